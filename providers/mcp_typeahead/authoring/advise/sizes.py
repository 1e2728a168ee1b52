"""How much room an index will take, estimated from a sample of its table."""

import re

from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.live.relation import Relation

from .wanted_indexes import WantedIndex

_SAMPLED_ROWS = 2000
_MOST_COUNTED_ROWS = 10_000_000
_PAGE_FILL = 0.9


async def rows_by_statistics(database: Database, table: Relation) -> int:
    """0 if the database keeps none."""
    sql = database.dialect.system.estimated_rows
    found = await database.fetch(Statement(sql, table.names)) if sql else ()
    return max(0, int(found[0][0] or 0)) if found else 0


async def estimated_size(database: Database, index: WantedIndex) -> str:
    system, table = database.dialect.system, index.table
    rows = await rows_by_statistics(database, table)
    rows = rows or await database.count_rows(table.table or "", _MOST_COUNTED_ROWS)
    # MySQL's key on a long text ends with the length that it holds.
    cells = [re.sub(r"\(\d+\)$", "", key) for key in (*index.keys, *index.covered)]
    width = " + ".join(f"coalesce({system.stored_bytes}({cell}), 0)" for cell in cells)
    sample = f"SELECT {width} AS width FROM {table.qualified_table} LIMIT {_SAMPLED_ROWS}"
    [(average,)] = await database.fetch(Statement(f"SELECT avg(width) FROM ({sample}) AS sampled"))
    if average is None:  # row security may hide every row
        return "size unknown"
    megabytes = rows * (float(average) + system.index_entry_bytes) / _PAGE_FILL / 2**20
    return f"about {megabytes:,.0f} MB" if megabytes >= 1 else "under 1 MB"
