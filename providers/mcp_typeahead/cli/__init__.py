"""The `typeahead` command. Each command imports what it needs, so that `--help` is quick."""

from .app import main

__all__ = ["main"]
