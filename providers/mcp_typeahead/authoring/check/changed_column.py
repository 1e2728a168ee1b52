"""What `check` says about a source's `changed` and `key`."""

from collections.abc import AsyncIterator
from contextlib import suppress

from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.rows import SqlRows, as_stamp
from mcp_typeahead.search import stamps
from mcp_typeahead.search.rows import Stamp

_CHANGED, _KEY = ("index", "changed"), ("index", "key")


async def change_warnings(rows: SqlRows) -> AsyncIterator[SourceFailure]:
    """Yields warnings. Raises if the source's changes cannot be followed at all."""
    source = await rows.source()
    name, key = source.changed, ", ".join(source.key)
    with suppress(Timeout):
        highest = await rows.fetch(lambda source: source.highest_stamps(stamps.MAX_FIRST_ROWS))
        is_text = source.texts.type_of(name).is_text
        if problem := _stamp_problem(name, [as_stamp(cell) for (cell,) in highest], is_text):
            yield problem
        [(count, stamped, keyed, keys)] = await rows.fetch(lambda source: source.key_counts())
        if keyed < count:
            raise SourceFailure(
                f"{key} is NULL in {count - keyed:,} rows; pick another `key`", key=_KEY
            )
        if keys < count and rows.definition.spec.table:  # in a query, a join may repeat a key
            raise SourceFailure(f"{key} repeats; `key` must identify one row", key=_KEY)
        if stamped < count:
            yield SourceFailure(
                f"{name} is NULL in {count - stamped:,} rows; a row that is inserted without a "
                "stamp is found only at the next `refresh`, so give the column a default",
                key=_CHANGED,
            )


def _stamp_problem(name: str, highest: list[Stamp], is_text: bool) -> SourceFailure | None:
    """Returns a warning, and raises an error."""
    if not all(
        stamps.is_time(stamp) or (stamps.is_number(stamp) and not is_text) for stamp in highest
    ):
        problem = (
            f"{name} does not sort by time; it must hold numbers, or times as 2026-08-04 12:00:00"
        )
        raise SourceFailure(problem, key=_CHANGED)
    texts = [stamp for stamp in highest if isinstance(stamp, str) and stamps.is_time(stamp)]
    if future := sum(map(stamps.is_in_future, highest)):
        problem = (
            f"{name} lies in the future in {future:,} rows, which every poll reads; correct them"
        )
    elif texts and all(len(text) == len("2026-08-04") for text in texts):
        problem = f"{name} has no time of day, so a day's later changes may wait for a `refresh`"
    elif len({text[10:11] for text in texts}) > 1:
        problem = f"{name} is written both with T and with a space, which sort apart; use one form"
    else:
        return None
    return SourceFailure(problem, key=_CHANGED)
