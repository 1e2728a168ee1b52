"""Runs the query of a resource or tool, on a database with a dialect or without one."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from mcp_typeahead.completion.scope import NumberText, Parents
from mcp_typeahead.completion.session_settings import SettingValues
from mcp_typeahead.config.sql import lexer
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.live.dialect import Cells, Session, Statement
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT, Database
from mcp_typeahead.origins.sql.live.relation import (
    Binder,
    Relation,
    convertible,
    require_lists_fit,
    with_room_for_numbers,
)
from mcp_typeahead.origins.sql.reading.base import IndexOnlyDatabase
from mcp_typeahead.origins.sql.rows import SqlRows, rows_in
from mcp_typeahead.search.rows import Row

Records = list[dict[str, Any]]
_BEFORE_ROW_COUNT = re.compile(r"\b(limit|offset|limit\s+:?\w+\s*,)\s*$", re.IGNORECASE)


class ContentQuery:
    def __init__(
        self,
        database: OpenDatabase,
        sql: str,
        exact: Collection[str] = (),
        numbers: Collection[str] = (),
    ) -> None:
        # For trying it out. What is left out is NULL, which `LIMIT :n` does not take.
        self.samples: Parents = {name: (NumberText(1),) for name in numbers}
        self._exact = exact
        self._database = database
        self._sql = sql

    async def records(
        self,
        parents: Parents,
        most: int,
        seconds: float,
        user: str = "",
        settings: SettingValues | None = None,
    ) -> Records:
        require_lists_fit(self._sql, self._database.address.dialect, parents, is_source=False)
        database = self._database
        if isinstance(database, Database):
            is_mysql = database.dialect.name == "mysql"
            sql = _with_row_counts(self._sql, parents) if is_mysql else self._sql
            relation = Relation(database.dialect, query=sql)
            return await database.run_within(
                partial(_live, relation, parents, self._exact, most), seconds, user, settings
            )
        work = partial(_as_written, database, self._sql, parents, self._exact, most)
        return await database.run(work, seconds, user)

    async def validate(self) -> None:
        """Run it with LIMIT 0, to learn whether the SQL is valid and our role may run it."""
        await self.records(self.samples, 0, COMMAND_TIMEOUT)


async def first_rows(rows: SqlRows, placeholders: Parents, most: int) -> list[Row]:
    """A source's first rows. On a live dialect, its SQL may have placeholders like a tool's."""
    await rows.describe()  # the table may have changed
    source, database = await rows.source(), rows.database
    if isinstance(database, Database):
        one_each = {name: members[:1] for name, members in placeholders.items()}
        query = ContentQuery(database, database.compiled(source.every_row()).sql)
        records = await query.records(one_each, most, COMMAND_TIMEOUT)
        found: list[Cells] = [list(record.values()) for record in records]
    else:
        _, found = await database.run(partial(database.read, source.every_row(), most))
    return list(rows_in(source.copied(found), source.columns))


def _with_row_counts(sql: str, parents: Parents) -> str:
    """MySQL takes neither NULL nor a converted parameter after LIMIT, so digits are written in."""

    def written(token: re.Match[str]) -> str:
        text = ",".join(parents.get(token["name"], ()))
        is_count = _BEFORE_ROW_COUNT.search(token.string, 0, token.start())
        return f" {text}" if is_count and re.fullmatch("[0-9]{1,19}", text) else token[0]

    return lexer.replace_placeholders(sql, "mysql", written)


async def _live(
    relation: Relation, parents: Parents, exact: Collection[str], most: int, session: Session
) -> Records:
    dialect, info = relation.dialect, await relation.describe(session)
    info = await with_room_for_numbers(info, relation, parents, session)
    binder = Binder(relation, info)
    fitting = await convertible(parents, binder.types, session)
    if fitting is None:
        return []
    [(rows, parameters)] = binder.bind(fitting, exact=exact)
    select = dialect.for_showing(f"SELECT * {rows} LIMIT {most}", info)
    return [dialect.record(row, info) for row in await session.fetch(Statement(select, parameters))]


def _as_written(
    database: IndexOnlyDatabase,
    sql: str,
    parents: Parents,
    exact: Collection[str],
    most: int,
    deadline: float,
) -> Records:
    from mcp_typeahead.origins.sql.reading.statements import bound  # loads SQLAlchemy

    statement = bound(sql, database.address.dialect, parents, exact)
    names, found = database.read(statement, most, deadline)
    return [dict(zip(names, row, strict=True)) for row in found]
