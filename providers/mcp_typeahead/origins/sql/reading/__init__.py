"""Reads a source's rows from any database: to copy them, to poll them, and by value or name."""
