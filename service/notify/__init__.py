"""Sending alerts to the destinations that the operator's routes name."""
