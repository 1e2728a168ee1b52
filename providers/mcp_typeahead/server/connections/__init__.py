"""Reaches a host in another process: as a command that we start, or at a URL."""
