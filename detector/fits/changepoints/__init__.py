"""The posterior over where a series changed."""
