"""What a key such as `table` or `url` makes of a source."""

from collections.abc import Set
from dataclasses import dataclass

from pydantic import BaseModel

# The other keys that a kind may take.
OF_EVERY_KIND = frozenset({"names"})
OF_ANY_PARENT = frozenset({"depends_on", "unique"})
OF_ROWS = OF_ANY_PARENT | {"value", "title", "description", "aliases", "search", "rank"}
OF_ROWS |= {"match", "typos", "order_by", "show_title", "levels"}
OF_FILES = OF_ROWS | {"encoding", "quoting", "sheet", "rows"}
OF_FOLDERS = frozenset({"glob", "folders", "hidden", "outside", "timeout"})
OF_SQL = OF_ROWS | {"database", "timeout", "count_timeout", "cache", "index"}
OF_REMOTE = OF_ROWS - {"levels"} | {"with_", "rows", "pattern", "format", "pages", "get"}
OF_REMOTE |= {"cache", "timeout"}


@dataclass(frozen=True)
class Kind:
    """On a key of `SourceSpec`, it registers a kind of source."""

    folder: str  # in `origins/`; its module `opening` has the function `open_source`
    keys: Set[str]


def kinds_in(spec: type[BaseModel]) -> dict[str, Kind]:
    """By key. Those that the class itself declares come first."""
    keys = dict.fromkeys([*spec.__annotations__, *spec.model_fields])
    marks = ((key, mark) for key in keys for mark in spec.model_fields[key].metadata)
    return {key: mark for key, mark in marks if isinstance(mark, Kind)}
