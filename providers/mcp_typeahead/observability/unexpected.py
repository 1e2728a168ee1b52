"""Keeps background work going after an exception that nothing else handles."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("mcp_typeahead")


@contextmanager
def log_unexpected(work: str) -> Iterator[None]:
    """Log an exception and go on. Its message may quote rows, so only `--debug` shows that."""
    try:
        yield
    except Exception as error:
        log.error("%s failed with an unexpected %s", work, type(error).__name__)
        log.debug("%s failed", work, exc_info=True)
