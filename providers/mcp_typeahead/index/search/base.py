"""What all modes share: a key for each whole text, by which a value is resolved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from mcp_typeahead.completion.answer import shown_form
from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.dictionary import Dictionaries, union_of
from mcp_typeahead.index.storage.layout import END, RowSet
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Matching

from .ranking import Ranking

NAMES = "names"  # values and titles
ALIASES = "aliases"  # also `search` texts; an alias's key ends in the text as it is stored
SHOWN = "shown"  # `DE (Germany)`, where it is resolved but not matched
# A value's key goes on with its exact text and this mark, so its rows are those of one value.
VALUE_MARK = "="


class Keys:
    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        self._whole = {group: writers.new(group) for group in (NAMES, ALIASES, SHOWN)}
        self._shown_group = NAMES if matching.show_title else SHOWN

    def add(
        self, number: int, value: str, title: str, aliases: Sequence[str], search: Sequence[str]
    ) -> None:
        """Rows come in the order of their numbers."""
        folded = fold(value)
        self.add_text(number, NAMES, value, folded, value + VALUE_MARK)
        if title:
            folded, shown = fold(title), shown_form(value, title)
            self.add_text(number, NAMES, title, folded)
            self.add_text(number, self._shown_group, shown, fold(shown))
        self.add_label(number, folded)
        for alias in filter(None, aliases):
            self.add_text(number, ALIASES, alias, fold(alias), alias)
        for text in filter(None, search):
            self.add_text(number, ALIASES, text, fold(text))

    def add_text(self, number: int, group: str, text: str, folded: str, ending: str = "") -> None:
        self._whole[group][f"{folded}{END}{ending}"].append(number)
        if group != SHOWN:
            self.add_inner_keys(number, group, folded)

    def add_inner_keys(self, number: int, group: str, folded: str) -> None:
        """For a mode that also matches inside a text."""

    def add_label(self, number: int, folded: str) -> None:
        """For a mode that orders by the title, else the value."""


class Matcher(ABC):
    def __init__(self, dictionaries: Dictionaries, matching: Matching) -> None:
        self._dictionaries = dictionaries
        self._matching = matching

    @abstractmethod
    async def search(self, typed: str, ranking: Ranking) -> None:
        """Add every matching row, tier by tier. The folded text is not empty."""

    def key_starts(self, text: str) -> Iterator[str]:
        """Of the whole texts that this one may be a spelling of, from the closest to the loosest."""
        yield self._key_of(fold(text))

    def rows_named(self, key_start: str) -> RowSet:
        return self._starting_with(key_start, NAMES, SHOWN)

    def aliases_like(self, key_start: str) -> Iterator[tuple[str, RowSet]]:
        aliases = self._dictionaries[ALIASES]
        for key in aliases.keys(key_start) if aliases else ():
            if alias := key.split(END, self._key_of("").count(END))[-1]:
                yield alias, aliases.equal_to(key)

    def rows_of(self, value: str) -> RowSet:
        return self._dictionaries[NAMES].equal_to(self._key_of(fold(value)) + value + VALUE_MARK)

    def _key_of(self, folded: str) -> str:
        """How the keys of the texts with this fold start."""
        return folded + END

    def _starting_with(self, prefix: str, *names: str) -> RowSet:
        return union_of([self._dictionaries[name].starting_with(prefix) for name in names])
