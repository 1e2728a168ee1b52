"""Live SQL takes a value for unique only where a constraint covers every row."""

import pytest

from mcp_typeahead.config.loading import load_config
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.rows import DatabaseRows
from support.backends import LIVE


@pytest.mark.parametrize("database", [*LIVE, "mariadb"], indirect=True)
async def test_which_constraints_make_a_value_unique(database, write):
    tables = {
        "keyed": "(id integer PRIMARY KEY)",
        "constrained": "(id varchar(9) UNIQUE)",
        "paired": "(id integer, b integer, PRIMARY KEY (id, b))",
        "other": "(id integer, b integer UNIQUE)",
    }
    if database.kind != "mariadb":
        tables["part"] = "(id integer); CREATE UNIQUE INDEX few ON part (id) WHERE id > 5"
    if database.kind not in ("mariadb", "sqlite"):
        tables["base"] = "(id integer PRIMARY KEY); CREATE TABLE heir () INHERITS (base)"
    url = database("".join(f"CREATE TABLE {name} {rest};" for name, rest in tables.items()))
    sources = ", ".join(f"{name}: {{table: {name}, value: id}}" for name in tables)
    unique = []
    for source in load_config(
        write(f'{{databases: {{d: "{url}"}}, sources: {{{sources}}}}}')
    ).sources.values():
        rows = DatabaseRows(source, Database(source.database.address))
        if (await rows.database.run_within(rows.statements, 60)).unique:
            unique.append(source.name)
        await rows.database.close()
    assert unique == ["keyed", "constrained"]
