"""Tells whether a file has changed, without reading it."""

import time
from pathlib import Path

# A file's times advance in ticks, so a second write within one tick would not show.
SECONDS_TO_SETTLE = 0.02
_SECONDS_IN_COARSE_TICK = 2.0  # on file systems that keep no fractions


def version_of(file: Path, rest: float = 0.0) -> str | None:
    """Equal only while the file is unchanged. None just after a write, when that is not sure."""
    try:
        status = file.stat()
    except OSError as error:
        return f"error {error.errno}"
    tick = SECONDS_TO_SETTLE if status.st_ctime % 1 else _SECONDS_IN_COARSE_TICK
    if any(
        abs(time.time() - changed) < max(tick, rest)
        for changed in (status.st_ctime, status.st_mtime)
    ):
        return None
    return repr((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
