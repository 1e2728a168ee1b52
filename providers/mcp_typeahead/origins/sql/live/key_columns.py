"""A column that holds a value or a parent, and the conditions that compare it as a key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mcp_typeahead.search.text.keys import KeyKind, plain_number

from .dialect import Dialect, SelectInfo, Session, SqlType, Statement
from .relation import Binder, Relation

_NUMBER_TYPES = {"smallint", "integer", "bigint", "numeric", "real", "double precision"}
# A constant in a UNION with a column is compared as that column is. So the database itself tells
# us, without reading a row, what it takes for equal.
_TRIALS = {
    KeyKind.CASE_BLIND: ("'é'", "'É'"),
    KeyKind.ASCII_CASE_BLIND: ("'a'", "'A'"),
    KeyKind.NUMBER: ("7.5", "'7.50'"),
}


@dataclass(frozen=True)
class KeyColumn:
    dialect: Dialect
    sql: str
    type: SqlType
    kind: KeyKind

    @classmethod
    async def described(
        cls, relation: Relation, info: SelectInfo, name: str, session: Session
    ) -> Self:
        sql_type, kind = info.types.get(name, SqlType()), KeyKind.TEXT
        column = cls(relation.dialect, relation.column(name), sql_type, kind)
        if sql_type.key_kind:
            return replace(column, kind=sql_type.key_kind)
        if sql_type.name in _NUMBER_TYPES:
            return replace(column, kind=KeyKind.NUMBER)
        if sql_type.name and not sql_type.is_text:
            return column
        rows, parameters = next(Binder(relation, info).bind({}))
        trials = {k: t for k, t in _TRIALS.items() if not (sql_type.name and k is KeyKind.NUMBER)}
        tests = (
            f"(SELECT cell = {other} FROM (SELECT {column.sql} AS cell {rows} AND 1 = 0 "
            f"UNION ALL SELECT {one} LIMIT 1) AS typeahead_trial)"
            for one, other in trials.values()
        )
        [outcomes] = await session.fetch(Statement(f"SELECT {', '.join(tests)}", parameters))
        passed = (kind for kind, is_equal in zip(trials, outcomes, strict=True) if is_equal)
        return replace(column, kind=next(passed, KeyKind.TEXT))

    @property
    def text(self) -> str:
        return self.dialect.text(self.sql)

    @property
    def _ignores_more_than_case(self) -> bool:
        """MySQL's `_ci` collations ignore accents and padding too, which our index does not."""
        return self.kind.is_case_blind and self.type.name.endswith("_ci")

    async def possible(self, texts: Sequence[str], session: Session) -> list[str]:
        """Leaves out what cannot be of its type, since that would fail the whole statement."""
        return [t for t in texts if not self.type.converts or await session.accepts(self.type, t)]

    def among(self, texts: Sequence[str], kind: KeyKind, name: str) -> tuple[str, dict[str, Any]]:
        """The condition that it holds one of the texts, and the parameter of that name."""
        dialect, column = self.dialect, self.sql
        is_own_rule = kind is self.kind is not KeyKind.TEXT
        if kind is KeyKind.NUMBER and not all(map(plain_number, texts)):
            is_own_rule = False
        is_blind = kind.is_case_blind and (not is_own_rule or self._ignores_more_than_case)
        tests = []
        if len(texts) == 1:
            if is_own_rule:
                tests.append(f"{column} = {dialect.parameter(name, self.type)}")
            if is_blind:
                tests.append(f"{dialect.case_blind(column)} = {dialect.case_blind(f':{name}')}")
            condition = " AND ".join(tests) or dialect.equals(column, self.type, name, texts[0])
            return condition, {name: texts[0]}
        as_text = dialect.members(name, None)
        if self.type.takes_text and (is_own_rule or not is_blind):
            tests.append(f"{column} IN ({dialect.members(name, self.type)})")
        if is_blind:
            members = f"SELECT {dialect.case_blind('member')} FROM ({as_text}) AS typeahead_members"
            tests.append(f"{dialect.case_blind(column)} IN ({members})")
        elif not is_own_rule:
            tests.append(dialect.among(self.text, as_text))
        return " AND ".join(tests), {name: dialect.list_parameter(texts)}

    def among_rows(self, other: "KeyColumn", rows: Sequence[str], kind: KeyKind) -> str:
        """The condition that it holds what the other column has in some `FROM … WHERE …`."""
        are_numbers = self.kind is other.kind is KeyKind.NUMBER
        is_one_type = self.type == other.type and self.type.takes_text
        if kind.is_case_blind and not (is_one_type and kind is self.kind):
            ours, theirs = map(self.dialect.case_blind, (self.sql, other.sql))
        elif kind.is_case_blind and self._ignores_more_than_case:  # the bare column has the index
            ours = f"({self.sql}, {self.dialect.case_blind(self.sql)})"
            theirs = f"{other.sql}, {self.dialect.case_blind(other.sql)}"
        elif are_numbers or (is_one_type and kind is self.kind is other.kind) or kind.is_case_blind:
            ours, theirs = self.sql, other.sql
        else:
            ours, theirs = self.text, other.text
        return f"{ours} IN ({' UNION ALL '.join(f'SELECT {theirs} {each}' for each in rows)})"
