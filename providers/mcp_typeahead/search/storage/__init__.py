"""The format of an index, and its files."""
