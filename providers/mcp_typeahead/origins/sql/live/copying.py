"""The statements that copy the rows under a scope's parents, and tell whether they have changed."""

from .dialect import Statement
from .selection import Rows
from .statements import Statements


class Copying:
    """None reads more than one row past the limit."""

    def __init__(self, statements: Statements, rows: Rows, limit: int) -> None:
        self._statements = statements
        self._rows = rows
        self._dialect = dialect = statements.relation.dialect
        self._texts = statements.text_cells
        self._copied = f", typeahead_copy AS (SELECT * FROM typeahead_rows LIMIT {limit + 1})\n"
        cells = [*self._texts, *(["row_rank"] if statements.columns.rank else [])]
        parts = (f"coalesce({dialect.text(cell)}, '')" for cell in cells if cell != "NULL")
        self._line = dialect.concatenated(*(each for part in parts for each in (part, "'|'")))

    def size(self) -> Statement:
        """Rows and characters."""
        return self._over_copy(
            "Size", f"SELECT count(*), sum(length({self._line})) FROM typeahead_copy"
        )

    def digest(self) -> Statement:
        return self._over_copy("Digest", f"SELECT {self._digest()} FROM typeahead_copy")

    def rows_and_digest(self) -> Statement:
        """In one statement, so that they agree. The digest is the title of a row without a value."""
        rank = self._statements.columns.rank
        rank = (
            self._dialect.sortable("row_rank", self._statements.type_of(rank)) if rank else "NULL"
        )
        digest = ["NULL", "NULL", self._digest(), *["NULL"] * (len(self._texts) - 2)]
        selects = (
            f"SELECT {', '.join(cells)} FROM typeahead_copy"
            for cells in ([rank, *self._texts], digest)
        )
        return self._over_copy("Copy", "\nUNION ALL ".join(selects))

    def _digest(self) -> str:
        return self._dialect.text(self._dialect.digest(self._line))

    def _over_copy(self, purpose: str, select: str) -> Statement:
        statement = self._statements.over_rows("", self._rows, self._copied + select)
        return statement._replace(purpose=purpose)
