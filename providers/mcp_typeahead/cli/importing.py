"""Imports make many objects and no garbage, so the collector only slows them down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_without_gc() -> Iterator[None]:
    """Hides all objects so far from the collector for good. Only for a process of our own."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000)  # the drivers that a file needs are imported later
        gc.enable()
