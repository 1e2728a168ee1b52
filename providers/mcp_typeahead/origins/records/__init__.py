"""Turns records, from any origin, into rows."""
