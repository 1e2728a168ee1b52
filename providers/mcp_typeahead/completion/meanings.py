"""What a text stands for. Every source gathers rows, and this one rule decides among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.matching.words import squeezed, symbols_of

from .answer import Item, shown_form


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


@dataclass(frozen=True)
class Unknown(Meaning):
    """No row has this text for its value or name."""


@dataclass(frozen=True)
class Ambiguous(Meaning):
    candidates: tuple[NamedRow, ...]

    @property
    def rows(self) -> Sequence[NamedRow]:
        return self.candidates


class Candidates(NamedTuple):
    """Rows that some texts may stand for, best first. Rows that none does are harmless."""

    rows: Sequence[NamedRow] = ()
    kind: KeyKind = KeyKind.TEXT
    is_whole: bool = True  # a list that was cut short proves no name unique

    def meanings(self, texts: Sequence[str], *, loosely: bool = False) -> list[Meaning]:
        """A value stands for itself. Other text must be a name of exactly one value.

        Case and accents never count. `loosely`, neither do spaces and punctuation.
        """
        by_value = {row.item.value: row for row in reversed(self.rows)}
        by_name = cache(self._by_name)

        def meaning(text: str) -> Meaning:
            if text in by_value:
                return Found(text, by_value[text], self.kind)
            for key in (fold, _loose_key) if loosely else (fold,):
                if (name := key(text.strip())) and (named := by_name(key).get(name)):
                    rows = tuple(named.values())
                    if rows[1:] or not self.is_whole:
                        return Ambiguous(text, rows)
                    return Found(text, rows[0], self.kind)
            return Unknown(text)

        return list(map(meaning, texts))

    def _by_name(self, key: Callable[[str], str]) -> dict[str, dict[str, NamedRow]]:
        found: dict[str, dict[str, NamedRow]] = {}
        for row in self.rows:
            for name in row.names:
                found.setdefault(key(name), {}).setdefault(row.item.value, row)
        return found


def _loose_key(text: str) -> str:
    letters = squeezed(folded := fold(text))
    return letters and "\0".join([letters, *symbols_of(folded)])
