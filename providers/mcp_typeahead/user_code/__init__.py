"""Finds and runs users' loaders and handlers."""
