"""Adds what to do to what a database or a deadline said."""

import re

from mcp_typeahead.errors import SourceFailure, Timeout, nearest, remedy
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.rows import SqlRows

HOW_TO_SPEED_UP = "add `index: true`, or create the indexes that `typeahead advise` prints"
_UNKNOWN_NAME = re.compile(r"no such (table|column): ([^;]+)|(relation|column) (.+) does not exist")


def how_to_verify(rows: SqlRows) -> str:
    """`advise` knows only the tables of a database with a live dialect."""
    spec, columns = rows.definition.spec, rows.definition.columns
    names = [columns.value or "value", *([*columns.title, *columns.aliases] if spec.index else [])]
    by_hand = f"index each of these columns in the database: {', '.join(names)}"
    if spec.table and rows.database.address.can_be_live:
        return f"create the indexes that `typeahead advise` prints, or under a view, {by_hand}"
    return by_hand


async def with_remedy(failure: SourceFailure, database: OpenDatabase | None) -> SourceFailure:
    message = str(failure)
    if isinstance(failure, Timeout):
        advice = f"raise `timeout`, or {HOW_TO_SPEED_UP}" if database else "raise `timeout`"
    elif message.startswith("permission denied"):
        advice = "GRANT this role each column that is read here, or USAGE on the schema"
    elif database and (unknown := _UNKNOWN_NAME.match(message)) and "Perhaps" not in message:
        kind, name = filter(None, unknown.groups())
        advice = await _other_name(kind, name.replace('"', "").removeprefix("main."), database)
    else:
        return failure
    return SourceFailure(f"{message.rstrip('.')}; {advice}", key=failure.key)


async def _other_name(kind: str, name: str, database: OpenDatabase) -> str:
    from mcp_typeahead.authoring.reflection import reflect  # loads SQLAlchemy

    tables = await reflect(database)
    known = [table.name for table in tables]
    if kind == "column":
        name, known = name.rpartition(".")[2], [c for table in tables for c in table.columns]
    near = nearest(name, known)
    if near is None and kind == "column":
        return "check its name, or if it is text, put it in single quotes"
    is_lowered = near is not None and near != name == near.lower()
    return remedy(name, known) + (" In SQL, it needs those double quotes." if is_lowered else "")
