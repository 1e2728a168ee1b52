"""Finds the rows for typed text in an open index."""
