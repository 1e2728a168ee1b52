"""What a text stands for. Every source gathers rows, and this one rule decides among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from mcp_typeahead.search.answer import Item, shown_form
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.text.words import numbers_with_marks, squeezed, symbols_of

from .scope import Scope

_Key = tuple[str, ...]  # equal for two spellings of one name


class NamedRow(NamedTuple):
    item: Item
    aliases: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        value, title, _ = self.item
        return (value, *((title, shown_form(value, title)) if title else ()), *self.aliases)


@dataclass(frozen=True)
class Meaning:
    """By itself, text that no source was asked about."""

    text: str

    @property
    def value(self) -> str:
        return self.text

    @property
    def rows(self) -> Sequence[NamedRow]:
        return ()

    @property
    def is_exact(self) -> bool:
        """Whether the text is a row's value just as it stands."""
        return isinstance(self, Found) and self.value == self.text


@dataclass(frozen=True)
class Found(Meaning):
    row: NamedRow
    kind: KeyKind = KeyKind.TEXT  # how its column compares, for when it becomes a parent

    @property
    def value(self) -> str:
        return self.row.item.value

    @property
    def rows(self) -> Sequence[NamedRow]:
        return (self.row,)

    @property
    def is_by_name(self) -> bool:
        """Whether the text is a title or an alias, and does not merely resemble the value."""
        value, *others = map(_loose_key, self.row.names)
        return _loose_key(self.text.strip()) in set(others) - {value}


@dataclass(frozen=True)
class Unknown(Meaning):
    """No row has this text for its value or name."""


@dataclass(frozen=True)
class Ambiguous(Meaning):
    candidates: tuple[NamedRow, ...]

    @property
    def is_also_a_value(self) -> bool:
        return any(row.item.value == self.text for row in self.candidates)

    @property
    def rows(self) -> Sequence[NamedRow]:
        return self.candidates


class Candidates(NamedTuple):
    """Rows that some texts may stand for, best first. Rows that none does are harmless."""

    rows: Sequence[NamedRow] = ()
    kind: KeyKind = KeyKind.TEXT
    is_whole: bool = True  # a list that was cut short proves no name unique

    def meanings(
        self, texts: Sequence[str], scope: Scope, *, loosely: bool = False
    ) -> list[Meaning]:
        """A value stands for itself. Other text must be a name of exactly one value.

        Case and accents never count. `loosely`, neither do spaces and punctuation, away from digits.
        """
        by_value = {row.item.value: row for row in reversed(self.rows)}
        by_name = cache(self._by_name)

        def meaning(text: str) -> Meaning:
            if row := by_value.get(text):
                rivals = self._titled(text) if scope.checks_titles else ()
                return Ambiguous(text, (row, *rivals)) if rivals else Found(text, row, self.kind)
            for key in (_key, _loose_key) if loosely else (_key,):
                if named := by_name(key).get(key(text.strip())):
                    rows = tuple(named.values())
                    if rows[1:] or not self.is_whole:
                        return Ambiguous(text, rows)
                    return Found(text, rows[0], self.kind)
            return Unknown(text)

        return list(map(meaning, texts))

    def _titled(self, text: str) -> list[NamedRow]:
        """The rows that have this title, but another value."""
        others = {row.item.value: row for row in self.rows if row.item.value != text}
        return [row for row in others.values() if _key(row.item.title or "") == _key(text)]

    def _by_name(self, key: Callable[[str], _Key]) -> dict[_Key, dict[str, NamedRow]]:
        found: dict[_Key, dict[str, NamedRow]] = {}
        for row in self.rows:
            for name in row.names:
                found.setdefault(key(name), {}).setdefault(row.item.value, row)
        return found


def _key(text: str) -> _Key:
    return (fold(text), *numbers_with_marks(text))


def _loose_key(text: str) -> _Key:
    folded = fold(text)
    return (squeezed(folded) or folded, *symbols_of(folded), *numbers_with_marks(text))
