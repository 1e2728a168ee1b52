"""Writes an index from a source's rows."""
