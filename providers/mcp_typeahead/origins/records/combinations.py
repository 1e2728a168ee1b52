"""Makes a row for each member of the lists in a record's `search` and parent cells."""

from collections.abc import Iterator
from itertools import product
from math import prod

from mcp_typeahead.search.rows import FurtherRow, Row

# Lists multiply, so the rows that they may make grow only with the members that were read.
FREE_ROWS = 100_000
ROWS_FOR_A_MEMBER = 20
MAX_RECORD_CHARACTERS = 16_000_000

Cell = list[str | None]


class TooManyRowsError(Exception):
    pass


class Combinations:
    def __init__(self) -> None:
        self._allowed = FREE_ROWS

    def rows(self, row: Row, search: list[Cell], parents: list[Cell]) -> Iterator[Row]:
        """No cell is empty. Parents narrow together, so only their lists multiply each other."""
        longest = max(map(len, search), default=1)
        count = longest * prod(map(len, parents))
        self._allowed += ROWS_FOR_A_MEMBER * sum(map(len, search + parents)) - count
        texts = [[row.value], [row.title], [row.description], *search, *parents]
        characters = sum(count // len(cell) * sum(len(t or "") for t in cell) for cell in texts)
        if self._allowed < 0 or characters > MAX_RECORD_CHARACTERS:
            raise TooManyRowsError(
                f"the lists of this record combine to {count:,} rows, which is past the limit; "
                "name fewer lists in `aliases`, `search` and `depends_on`"
            )
        further = FurtherRow(*row)
        for at in range(longest):
            aliases = [cell[at % len(cell)] for cell in search]
            for chosen in product(*parents):
                yield row._replace(search=aliases, parents=chosen)
                row = further
