"""The statements that copy the rows under a scope's parents. They read one row past the limit."""

from mcp_typeahead.search.build.row_sorter import MAX_TEXT_LENGTH

from .dialect import Statement
from .selection import Selected
from .statements import Statements


def size(limit: int, statements: Statements, selected: Selected) -> Statement:
    """Rows and characters."""
    cells = [cell for cell in statements.text_cells if cell != "NULL"]
    length = " + ".join(f"coalesce(length({cell}), 0)" for cell in cells)
    return _over_copy("Size of the copy", f"count(*), sum({length})", limit, statements, selected)


def rows(limit: int, statements: Statements, selected: Selected) -> Statement:
    rank = "NULL"
    if column := statements.columns.rank:
        rank = statements.relation.dialect.sortable("row_rank", statements.type_of(column))
    cells = ", ".join([rank, *statements.text_cells])
    return _over_copy("Copy", cells, limit, statements, selected)


def too_long(limit: int, statements: Statements, selected: Selected) -> Statement:
    """The start of the value of a row with a text that an index has to cut."""
    matched = [cell for cell in statements.text_cells if cell not in ("NULL", "description")]
    length = statements.relation.dialect.length
    test = " OR ".join(f"{length}({cell}) > {MAX_TEXT_LENGTH}" for cell in matched)
    statement = _over_copy("Long text", "substr(value, 1, 100)", limit, statements, selected)
    return statement._replace(sql=f"{statement.sql} WHERE {test} LIMIT 1")


def _over_copy(
    purpose: str, cells: str, limit: int, statements: Statements, selected: Selected
) -> Statement:
    copied = f", typeahead_copy AS (SELECT * FROM typeahead_rows LIMIT {limit + 1})"
    statement = statements.over_rows("", selected, f"{copied}\nSELECT {cells} FROM typeahead_copy")
    return statement._replace(purpose=purpose)
