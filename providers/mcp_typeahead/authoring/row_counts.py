"""How large a table is, at a bounded cost."""

from mcp_typeahead.completion.errors import Timeout
from mcp_typeahead.sql.live.dialect import Statement
from mcp_typeahead.sql.live.pool import Database
from mcp_typeahead.sql.live.relation import Relation


async def count_rows(database: Database, table: str, limit: int) -> int:
    """Gives `limit + 1` for more rows than that, and for a view that is slow to give them."""
    rows = f"SELECT 1 AS one {Relation(database.dialect, table).sql} LIMIT {limit + 1}"
    try:
        [(count,)] = await database.fetch(Statement(f"SELECT count(*) FROM ({rows}) AS t"), 2)
    except Timeout:
        return limit + 1
    return int(count)
