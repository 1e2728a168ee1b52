"""Runs the query of a resource or tool, on a database with a dialect or without one."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol

from mcp_typeahead.completion.query import Parents
from mcp_typeahead.sql.databases import OpenDatabase
from mcp_typeahead.sql.live.dialect import Session, Statement
from mcp_typeahead.sql.live.pool import Database
from mcp_typeahead.sql.live.relation import Binder, Relation, convertible
from mcp_typeahead.sql.reading.base import IndexOnlyDatabase
from mcp_typeahead.sql.reading.statements import bound

Records = list[dict[str, Any]]


class ContentQuery(Protocol):
    async def records(
        self, parents: Parents, most: int, seconds: float, user: str = ""
    ) -> Records: ...

    async def validate(self) -> None:
        """Run it for no row, which shows whether it is sound and whether our role may."""


def content_query(database: OpenDatabase, sql: str) -> ContentQuery:
    if isinstance(database, Database):
        return _LiveQuery(database, sql)
    return _QueryAsWritten(database, sql)


class _LiveQuery(ContentQuery):
    def __init__(self, database: Database, sql: str) -> None:
        self._database = database
        self._relation = Relation(database.dialect, query=sql)

    async def records(self, parents: Parents, most: int, seconds: float, user: str = "") -> Records:
        return await self._database.run_within(partial(self._fetch, parents, most), seconds, user)

    async def validate(self) -> None:
        await self._database.run_within(partial(self._fetch, {}, 0))

    async def _fetch(self, parents: Parents, most: int, session: Session) -> Records:
        dialect, info = self._relation.dialect, await self._relation.describe(session)
        binder, records = Binder(self._relation, info), Records()
        fitting = await convertible(parents, binder.types, session)
        for rows, parameters in binder.bind(fitting) if fitting is not None else ():
            select = dialect.for_showing(f"SELECT * {rows} LIMIT {most - len(records)}", info)
            found = await session.fetch(Statement(select, parameters))
            records = _with_new(records, (dialect.record(row, info) for row in found))
        return records


class _QueryAsWritten(ContentQuery):
    def __init__(self, database: IndexOnlyDatabase, sql: str) -> None:
        self._database = database
        self._sql = sql

    async def records(self, parents: Parents, most: int, seconds: float, user: str = "") -> Records:
        return await self._database.run(partial(self._fetch, parents, most), seconds, user)

    async def validate(self) -> None:
        await self._database.run(partial(self._fetch, {}, 0))

    def _fetch(self, parents: Parents, most: int, deadline: float) -> Records:
        records = Records()
        for statement in bound(self._sql, self._database.address.dialect, parents):
            names, found = self._database.read(statement, most - len(records), deadline)
            records = _with_new(records, (dict(zip(names, row, strict=True)) for row in found))
        return records


def _with_new(earlier: Records, found: Iterable[dict[str, Any]]) -> Records:
    """Members of a list can share a row, which the query itself would give once."""
    return earlier + [record for record in found if record not in earlier]
