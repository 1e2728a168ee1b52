"""Whether an index that a table has, under any name, already has the keys that we want."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mcp_typeahead.origins.sql.live.dialect import Cells

# PostgreSQL gives an expression back with its own casts, brackets, quotes and capitals.
_TOKEN = re.compile(
    r"""::text\b | \bCAST\( | \bAS\ text\)
    | (?P<string>'(?:[^']|'')*') | "(?P<name>(?:[^"]|"")*)" | (?P<word>\w+|[^\s()])""",
    re.VERBOSE,
)


def has_index_starting_with(wanted: Sequence[str], index_keys: Iterable[Cells]) -> bool:
    """`index_keys` are the rows of `SystemSql.index_keys`."""
    indexes = defaultdict(list)
    for index, key in index_keys:
        indexes[index].append(_tokens(key))
    return any(keys[: len(wanted)] == list(map(_tokens, wanted)) for keys in indexes.values())


def _tokens(sql: str) -> list[str]:
    tokens = (t["string"] or t["name"] or (t["word"] or "").lower() for t in _TOKEN.finditer(sql))
    return list(filter(None, tokens))
