"""The write path: from a request's columns to one commit for each stream."""
