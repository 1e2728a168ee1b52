"""`values`: a list in the YAML file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mcp_typeahead.completion.columns import Columns, loosely
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.row_maker import BadRecord, RowMaker
from mcp_typeahead.search.rows import Row


@dataclass(frozen=True)
class ListRows(Origin):
    records: Sequence[Mapping[str, str]]
    columns: Columns

    async def describe(self) -> Columns:
        return self._columns()

    def stream(self) -> Iterator[Row]:
        columns, records = self._columns(), list(enumerate(self.records))
        try:
            for number, record in records:
                if any(self.records) and loosely(columns.value or "") not in map(loosely, record):
                    problem = f'it has no "{columns.value}"; add one, or quote the text'
                    raise BadRecord(number, problem)
            keeps_written_order = not columns.rank and columns.order_by != "title"
            for place, row in enumerate(RowMaker(columns).rows(records, lambda: records)):
                yield row._replace(rank=-place) if keeps_written_order else row
        except BadRecord as bad:
            problem = f"item {bad.number + 1}: {bad}"
            raise SourceFailure(problem, detail=bad.detail, key=("values", bad.number)) from None

    def _columns(self) -> Columns:
        fields = {loosely(name): name for record in self.records for name in record}
        return self.columns.among(list(fields.values()), by_name=True) if fields else self.columns
