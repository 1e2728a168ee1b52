"""The rows under some parents: a union within each parent, and an intersection across."""

from collections.abc import Iterator, Mapping, Sequence

from mcp_typeahead.search.filters import Filters
from mcp_typeahead.search.storage.dictionary import Dictionaries
from mcp_typeahead.search.storage.dictionary_writer import KeyWriters
from mcp_typeahead.search.storage.layout import RowSet
from mcp_typeahead.search.text.keys import KeyKind, loosest_key

from .base import Texts

_THEN = "\x1f"  # in a key of the spellings, between the loosest form and the cell


class ParentKeys:
    """Writes one parent: each cell with its rows, and how the cells are spelled."""

    def __init__(self, writers: KeyWriters, position: int) -> None:
        self._rows = writers.new(f"parent {position}", by_prefix=False)
        self._spellings = writers.new(f"parent {position} spellings", by_prefix=False)

    def add(self, cells: Texts) -> None:
        for cell, number in dict(zip(cells.texts, cells.numbers, strict=True)).items():
            if cell not in self._rows and (loose := loosest_key(cell)) != cell:
                self._spellings.add([loose + _THEN + cell], [number])
        self._rows.add(cells.texts, cells.numbers)


class ParentFilter:
    def __init__(
        self, names: Sequence[str], kinds: Mapping[str, str], dictionaries: Dictionaries
    ) -> None:
        self._names = names
        self._kinds = {name: KeyKind(kinds.get(name, KeyKind.TEXT)) for name in names}
        self._dictionaries = dictionaries

    def rows_under(self, filters: Filters) -> RowSet | None:
        """None when no parent narrows the rows."""
        allowed: RowSet | None = None
        for name, members, kind in filters.parents:
            if name in self._names:
                rows = self._rows_of(self._names.index(name), members, kind or self._kinds[name])
                allowed = rows if allowed is None else allowed & rows
        return allowed

    def other_spellings(self, name: str, members: Sequence[str]) -> list[str]:
        position = self._names.index(name)
        cells = {cell for member in members for cell in self._spellings(position, member)}
        return sorted(cells.difference(members))

    def _rows_of(self, position: int, members: tuple[str, ...], kind: KeyKind) -> RowSet:
        dictionary = self._dictionaries[f"parent {position}"]
        rows: RowSet | None = dictionary.cache.get(key := (dictionary.name, members, kind))
        if rows is None:
            cells = set(members)
            for member in members if kind is not KeyKind.TEXT else ():
                alike = self._spellings(position, member)
                cells.update(cell for cell in alike if kind.normal(cell) == kind.normal(member))
            rows = dictionary.starting_with_any(cell + "\0" for cell in sorted(cells))
            dictionary.cache.keep_rows(key, rows, key_size=70 * len(members))
        return rows

    def _spellings(self, position: int, text: str) -> Iterator[str]:
        loose = loosest_key(text)
        if loose != text and self._dictionaries[f"parent {position}"].has(loose + "\0"):
            yield loose
        if spellings := self._dictionaries[f"parent {position} spellings"]:
            yield from (key.removeprefix(loose + _THEN) for key in spellings.keys(loose + _THEN))
