"""`values`: a list in the YAML file."""

from mcp_typeahead.completion.columns import loosely
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.index.builder import RowSink

from .records import BadRecord, RowMaker


def feed_values(definition: SourceDefinition, sink: RowSink) -> None:
    records = list(enumerate(definition.spec.values or []))
    fields = {loosely(name): name for _, record in records for name in record}
    if not fields:
        return
    columns = definition.columns.among(list(fields.values()), by_name=True)
    try:
        for number, record in records:
            if loosely(columns.value or "") not in map(loosely, record):
                raise BadRecord(number, f'it has no "{columns.value}"; add one, or quote the text')
        rows = RowMaker(columns).rows(records, lambda: records)
        # Without a rank, the written order is the rank.
        sink(rows if columns.rank else ([-place, *row[1:]] for place, row in enumerate(rows)))
    except BadRecord as bad:
        problem = f"item {bad.number + 1}: {bad}"
        raise SourceFailure(problem, detail=bad.detail, key=("values", bad.number)) from None
