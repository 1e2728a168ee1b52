"""The rows that an author names, and how parents reach their placeholders."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mcp_typeahead.completion.caller import MAX_CLAIM_MEMBERS
from mcp_typeahead.completion.errors import RequestError
from mcp_typeahead.completion.query import Parents

from . import lexer
from .dialects.base import Dialect, SelectInfo, Session, SqlType

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|([^.]+)')


def name_parts(table: str) -> list[str]:
    """`a.b` is a table in a schema. `"a.b"` is a table with a dot in its name."""
    return [inside.replace('""', '"') or bare for inside, bare in _NAME_PART.findall(table)]


@dataclass(frozen=True)
class Relation:
    """A table with an optional condition, or a query."""

    dialect: Dialect
    table: str | None = None
    where: str | None = None
    query: str | None = None

    @property
    def alias(self) -> str:
        return self.dialect.quote(name_parts(self.table)[-1]) if self.table else "typeahead_query"

    @property
    def qualified_table(self) -> str:
        return ".".join(map(self.dialect.quote, name_parts(self.table or "")))

    @property
    def sql(self) -> str:
        """`FROM … WHERE …`, ready for more conditions."""
        if self.table is None:
            query = lexer.without_ending(self.query or "", self.dialect.name)
            return f"FROM ({query}) AS {self.alias} WHERE true"
        where = lexer.without_ending(self.where or "", self.dialect.name)
        return f"FROM {self.qualified_table} WHERE {f'({where})' if where else 'true'}"

    def column(self, name: str) -> str:
        # Unqualified, SQLite would take the name of a dropped column for a string.
        return f"{self.alias}.{self.dialect.quote(name)}"

    async def describe(self, session: Session) -> SelectInfo:
        return await session.describe(f"SELECT * {self.sql}")


class Binder:
    """Binds parents to a relation's placeholders, as the types that the database wants."""

    def __init__(self, relation: Relation, info: SelectInfo) -> None:
        self._dialect = relation.dialect
        self._sql = relation.sql
        self._info = info
        self._names = lexer.placeholders(self._sql, self._dialect.name)
        self._variants: list[str] = []
        self.types: dict[str, set[SqlType]] = {name: set() for name in self._names}
        self._variant(0)

    def bind(self, parents: Parents) -> Iterator[tuple[str, dict[str, str | None]]]:
        """`FROM … WHERE …` and its parameters: once, or once for each member of a list claim."""
        choices = [parents.get(name) or (None,) for name in self._names]
        if math.prod(map(len, choices)) > MAX_CLAIM_MEMBERS:
            raise RequestError(f"the claims have more than {MAX_CLAIM_MEMBERS} combinations")
        for number, texts in enumerate(itertools.product(*choices)):
            names = (_parameter(name, number) for name in self._names)
            yield self._variant(number), dict(zip(names, texts, strict=True))

    def _variant(self, number: int) -> str:
        uses = itertools.count()

        def converted(token: re.Match[str]) -> str:
            wanted = self._info.wanted.get(next(uses), SqlType())
            self.types[token["name"]].add(wanted)
            return self._dialect.parameter(_parameter(token["name"], number), wanted)

        if number == len(self._variants):
            sql = lexer.replace_placeholders(self._sql, self._dialect.name, converted)
            self._variants.append(sql)
        return self._variants[number]


def _parameter(name: str, number: int) -> str:
    return f"{name}_{number + 1}"


async def convertible(
    parents: Parents, types: Mapping[str, set[SqlType]], session: Session
) -> Parents | None:
    """Leave out text that cannot be its type. None when that leaves a parent with nothing."""
    kept = {}
    for name, members in parents.items():
        for sql_type in types.get(name, ()):
            members = tuple([text for text in members if await session.accepts(sql_type, text)])
        if not members:
            return None
        kept[name] = members
    return kept
