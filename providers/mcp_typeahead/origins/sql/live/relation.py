"""The rows that an author names, and how parents reach their placeholders."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from mcp_typeahead.completion.caller import MAX_CLAIM_MEMBERS
from mcp_typeahead.completion.scope import NumberText, Parents
from mcp_typeahead.config.sql import lexer
from mcp_typeahead.config.sql.comparisons import (
    Comparison,
    comparisons,
    list_problem,
    rewritten,
    with_lists,
    without_between,
)
from mcp_typeahead.errors import RequestError

from .dialect import Dialect, SelectInfo, Session, SqlType

_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|([^.]+)')
# A parameter that `Binder` names for a placeholder, unless a test of its text makes it exact.
CONVERTED_PARAMETER = re.compile(
    r"(?:parent\d+_)*(?P<name>\w+?)_(?:\d+(?:_item\d+)?|(?P<list>list))"
)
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

    @property
    def for_every_caller(self) -> str:
        """`sql`, with no placeholder to narrow it."""
        widened = rewritten(self.sql, self.dialect.name, lambda _: "true")
        return lexer.replace_placeholders(widened, self.dialect.name, lambda _: "NULL")

    async def describe(self, session: Session) -> SelectInfo:
        info = await session.describe(f"SELECT * {self.sql}")
        return await session.with_sampled_types(info, f"SELECT * {self.for_every_caller}")


class Binder:
    """Binds parents to a relation's placeholders, as the types that the database wants."""

    def __init__(self, relation: Relation, info: SelectInfo) -> None:
        self._dialect = relation.dialect
        self._sql = relation.sql
        self._info = info
        self._names = lexer.placeholders(self._sql, self._dialect.name)
        self.types: dict[str, set[SqlType]] = {name: set() for name in self._names}
        for use, name in enumerate(t["name"] for t in self._tokens() if t["name"]):
            self.types[name].add(info.wanted.get(use, SqlType()))

    def _tokens(self) -> Iterator[re.Match[str]]:
        return lexer.tokens(self._sql, self._dialect.name)

    def bind(
        self, parents: Parents, prefix: str = "", exact: Collection[str] = ()
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """`FROM … WHERE …` and its parameters, whose names get the prefix.

        A parent with several values fills `IN (:name)` or `= :name`. Elsewhere, each gets a turn.
        The `exact` ones equal only a cell with the same text.
        """
        dialect, several = self._dialect, several_in(parents, self._names)
        require_lists_fit(self._sql, dialect.name, parents, is_source=True)
        sql = with_lists(without_between(self._sql, dialect.name), dialect.name, several)
        lists = lexer.list_placeholders(sql, dialect.name).intersection(several)
        ordered = {each.name for each in comparisons(sql, dialect.name) if not each.is_equality}
        endings = {name: "_exact" * (name in exact and name not in ordered) for name in self._names}
        list_keys = {name: f"{prefix}{name}_list{endings[name]}" for name in lists}
        listed = {key: dialect.list_parameter(parents[name]) for name, key in list_keys.items()}
        for number, texts in enumerate(combinations(parents, self._names, lists), 1):
            parameters, bound = dict(listed), {}
            for name, text in zip(self._names, texts, strict=True):
                parameters[key := f"{prefix}{name}_{number}{endings[name]}"] = dialect.bindable(
                    text
                )
                members = parents[name] if name in lists else [text or ""]
                written = dialect.written_out(key, members) or {}
                parameters |= zip(written, members, strict=False)
                bound[name] = _Bound(key, list_keys.get(name), text, list(written.values()))
            compared = rewritten(sql, dialect.name, partial(self._compared, bound, exact))
            yield self._with_parameters(compared, bound), parameters

    def _compared(
        self, bound: Mapping[str, "_Bound"], exact: Collection[str], each: Comparison
    ) -> str | None:
        dialect, (key, list_key, text, written) = self._dialect, bound[each.name]
        if each.name in exact and each.is_equality:
            value = dialect.members(list_key, None) if list_key else dialect.text(f":{key}")
            return each.exactly(dialect.text(f"({each.operand})"), value)
        if written[1:]:  # MariaDB compares a list with a DECIMAL as floats, but one item exactly
            tests = " OR ".join(f"{each.operand} = {item}" for item in written)
            return f"({'NOT ' * each.is_negated}({tests}))"
        return None if list_key else dialect.with_number(each, text or "")

    def _with_parameters(self, sql: str, bound: Mapping[str, "_Bound"]) -> str:
        uses = itertools.count()

        def converted(token: re.Match[str]) -> str:
            if token["name"] not in bound:
                return token[0]  # `_compared` wrote it
            key, list_key, _, written = bound[token["name"]]
            wanted = self._info.wanted.get(next(uses), SqlType())
            if THEN_IS.match(sql, token.end()) or not (written or list_key):
                return self._dialect.parameter(key, wanted)
            return ", ".join(written) or self._dialect.members(list_key or "", wanted)

        return lexer.replace_placeholders(sql, self._dialect.name, converted)


class _Bound(NamedTuple):
    key: str  # of the parameter with its text
    list_key: str | None  # of the one with all its texts
    text: str | None
    written: Sequence[str]  # by `Dialect.written_out`


def several_in(parents: Parents, names: Sequence[str]) -> list[str]:
    return [name for name in names if len(parents.get(name, ())) > 1]


def require_lists_fit(
    sql: str, dialect: lexer.DialectName, parents: Parents, *, is_source: bool
) -> None:
    """Only a request shows whether a claim is a list."""
    for name in several_in(parents, lexer.placeholders(sql, dialect)):
        if problem := list_problem(sql, dialect, name, is_source=is_source):
            raise RequestError(problem)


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


async def with_room_for_numbers(
    info: SelectInfo, relation: Relation, parents: Parents, session: Session
) -> SelectInfo:
    """`count > :x` asks for an integer, but must hold for 1.5 too."""
    wanted = dict(info.wanted)
    names = (token["name"] for token in lexer.tokens(relation.sql, relation.dialect.name))
    for use, name in enumerate(filter(None, names)):
        if use in wanted and wanted[use].name in ("smallint", "integer", "bigint"):
            for text in parents.get(name, ()):
                if isinstance(text, NumberText) and not await session.accepts(wanted[use], text):
                    wanted[use] = SqlType("numeric", converts=True)
    return replace(info, wanted=wanted)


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
