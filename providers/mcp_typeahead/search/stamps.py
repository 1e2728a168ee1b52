"""Which stamps must still be watched. They are those above a floor, which follows at a distance.

A transaction may commit a minute after its stamp, so the floor rises to a stamp only a minute after
that was seen. It also stays a hundred rows below the top, where a few wrong stamps cannot lift it.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from .rows import ChangeReader, Stamp

LONGEST_TRANSACTION = 61.0  # seconds, with one more for stamps that are cut to the second
ROWS_ABOVE_FLOOR = 100
MAX_FIRST_ROWS = 10_000  # above the floor of a new index
_ANY_TIME_ZONE = timedelta(days=1)


class Start(NamedTuple):
    """Polling state, recorded just before a build reads the rows."""

    floor: Stamp | None
    rows_above: int
    highest: Stamp | None
    # A bulk update left more rows than we watch, so a transaction may still commit below the floor.
    # Its rows then show only a minute after the rebuild.
    may_be_open: bool = False


async def read_start(changes: ChangeReader) -> Start:
    try:
        stamps = await changes.highest_stamps(MAX_FIRST_ROWS)
        highest, settled = next(iter(stamps), None), next_floor(stamps)
        # Nobody has watched these stamps, so only their times can show which are a minute old.
        if (time := _as_time(settled)) is not None:
            before = time - timedelta(seconds=LONGEST_TRANSACTION)
            for stamp in stamps:
                if (_as_time(stamp) or time) < before:
                    return Start(stamp, stamps.index(stamp), highest)
        if len(stamps) < MAX_FIRST_ROWS:
            return Start(None, len(stamps), highest)
        floor = stamps[-1]
        may_be_open = time > datetime.now(UTC) - _ANY_TIME_ZONE if time else floor == settled
        return Start(floor, stamps.index(floor), highest, may_be_open)
    finally:
        await changes.close()


def next_floor(highest_first: Sequence[Stamp]) -> Stamp | None:
    """What may become the floor in a minute. None while there are too few rows."""
    start = next((at for at, stamp in enumerate(highest_first) if not is_in_future(stamp)), None)
    below = highest_first[start + ROWS_ABOVE_FLOOR :] if start is not None else ()
    return next(iter(below), None)


def is_in_future(stamp: Stamp) -> bool:
    time = _as_time(stamp)
    return stamp == "infinity" or (time is not None and time > datetime.now(UTC) + _ANY_TIME_ZONE)


def is_time(stamp: Stamp) -> bool:
    return _as_time(stamp) is not None or str(stamp).startswith(("000", "infinity", "-infinity"))


def is_number(stamp: Stamp) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", str(stamp)))


def _as_time(stamp: Stamp | None) -> datetime | None:
    if isinstance(stamp, str) and stamp[4:5] == "-" and stamp > "0002":
        with suppress(ValueError):
            time = datetime.fromisoformat(stamp)
            return time.replace(tzinfo=time.tzinfo or UTC)
    return None
