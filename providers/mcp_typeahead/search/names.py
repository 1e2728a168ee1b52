"""Rows with all of their names, for telling which row a text stands for."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from .answer import Item, shown_form


class Reach(IntEnum):
    """How far a text may be from a row. A wider reach costs more, so it is tried later."""

    VALUE = 0  # it is the value, exactly
    FOLDED = 1  # it is one of the row's names, but for case and accents
    SPELLED = 2  # the same, also but for the kind of gap, and a comma or full stop after a word
    LOOSE = 3  # the same, also but for all spaces and punctuation


class NamedRow(NamedTuple):
    item: Item
    aliases: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        value, title, _ = self.item
        if title:
            return (value, title, shown_form(value, title), *self.aliases)
        return (value, *self.aliases)


class Candidates(NamedTuple):
    """Rows that a text may stand for, best first. Rows that it does not stand for are harmless."""

    rows: Sequence[NamedRow] = ()
    is_whole: bool = True  # a list that was cut short proves no name unique
    may_lack_values: bool = False  # nor, with this, that a value does not exist
