"""Checks a tool's arguments before the tool runs, and tells the model what it may send."""
