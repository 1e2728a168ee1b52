"""Finds rows for typed text: `build` makes an index, and `View` searches it."""
