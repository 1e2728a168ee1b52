"""The rows that an author names, and how parents reach their placeholders."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.caller import MAX_CLAIM_MEMBERS
from mcp_typeahead.completion.errors import RequestError
from mcp_typeahead.completion.scope import Parents
from mcp_typeahead.sql import lexer

from .dialect import Dialect, SelectInfo, Session, SqlType

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|([^.]+)')
THEN_IS = re.compile(r"\s*is\b", re.IGNORECASE)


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
    def names(self) -> dict[str, Any]:
        """The parameters by which `SystemSql` takes a table."""
        *_, schema, table = None, None, *name_parts(self.table or "")
        return {"schema": schema, "table": table or "", "qualified": self.qualified_table}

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
        self.types: dict[str, set[SqlType]] = {name: set() for name in self._names}
        self._with_parameters("", 0, frozenset(), {})  # fills `types`

    def bind(self, parents: Parents, prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
        """`FROM … WHERE …` and its parameters, whose names get the prefix.

        A parent with several values fills `IN (:name)`. Anywhere else, each gets a turn.
        """
        may_be_lists = lexer.list_placeholders(self._sql, self._dialect.name)
        lists = frozenset(name for name in may_be_lists if len(parents.get(name, ())) > 1)
        listed = {f"{prefix}{n}_list": self._dialect.list_parameter(parents[n]) for n in lists}
        for number, texts in enumerate(combinations(parents, self._names, lists)):
            parameters, own_sql = dict(listed), {}
            for name, text in zip(self._names, texts, strict=True):
                parameters[key := f"{prefix}{name}_{number + 1}"] = self._dialect.bindable(text)
                members = parents[name] if name in lists else [text or ""]
                if written := self._dialect.written_out(key, members):
                    parameters |= zip(written, members, strict=True)
                    own_sql[name] = ", ".join(written.values())
            yield self._with_parameters(prefix, number, lists, own_sql), parameters

    def _with_parameters(
        self, prefix: str, number: int, lists: frozenset[str], own_sql: Mapping[str, str]
    ) -> str:
        uses = itertools.count()

        def converted(token: re.Match[str]) -> str:
            name, wanted = token["name"], self._info.wanted.get(next(uses), SqlType())
            self.types[name].add(wanted)
            is_tested_for_null = THEN_IS.match(self._sql, token.end())
            if name in own_sql and not is_tested_for_null:
                return own_sql[name]
            if name in lists and not is_tested_for_null:
                return self._dialect.members(f"{prefix}{name}_list", wanted)
            return self._dialect.parameter(f"{prefix}{name}_{number + 1}", wanted)

        return lexer.replace_placeholders(self._sql, self._dialect.name, converted)


def combinations(
    parents: Parents, names: Sequence[str], lists: Collection[str]
) -> Iterator[tuple[str | None, ...]]:
    """A text for each name, in every way. Those that go into `lists` need only one turn."""
    choices = [(parents.get(name) or (None,))[: 1 if name in lists else None] for name in names]
    if math.prod(map(len, choices)) > MAX_CLAIM_MEMBERS:
        raise RequestError(
            f"the parents have more than {MAX_CLAIM_MEMBERS} combinations; "
            "only `IN (:name)` takes more"
        )
    return itertools.product(*choices)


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
