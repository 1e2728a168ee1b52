"""What all modes share: keys for whole texts, which resolve, and for words, which are close."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from mcp_typeahead.completion.answer import shown_form
from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.dictionary import Dictionaries, union_of
from mcp_typeahead.index.storage.layout import END, RowSet
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.scorer import MOST_WORDS, initials_of
from mcp_typeahead.matching.tiers import Matching
from mcp_typeahead.matching.words import keys_of_token, words_of

from .ranking import Ranking

NAMES = "names"  # values and titles
ALIASES = "aliases"  # also `search` texts; an alias's key ends in the text as it is stored
SHOWN = "shown"  # `DE (Germany)`, where it is resolved but not matched
NAME_WORDS = "names words"
ALIAS_WORDS = "aliases words"
# These two describe the title, else the value.
WORD_COUNTS = "word counts"
INITIALS = "initials"
# A value's key goes on with its exact text and this mark, so its rows are those of one value.
VALUE_MARK = "="


class Keys:
    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        self._whole = {group: writers.new(group) for group in (NAMES, ALIASES, SHOWN)}
        self._tokens = {
            NAMES: writers.new(NAME_WORDS, expand=keys_of_token),
            ALIASES: writers.new(ALIAS_WORDS, expand=keys_of_token),
        }
        self._word_counts = writers.new(WORD_COUNTS, by_prefix=False)
        self._initials = writers.new(INITIALS, by_prefix=False)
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
        self.add_label(number, words_of(folded))
        for alias in filter(None, aliases):
            self.add_text(number, ALIASES, alias, fold(alias), alias)
        for text in filter(None, search):
            self.add_text(number, ALIASES, text, fold(text))

    def add_text(self, number: int, group: str, text: str, folded: str, ending: str = "") -> None:
        self._whole[group][self.key_of(folded) + ending].append(number)
        if group != SHOWN:
            tokens = self._tokens[group]
            for token in text.split():
                tokens[token].append(number)
            self.add_inner_keys(number, group, text, folded)

    @staticmethod
    def key_of(folded: str) -> str:
        """How the keys of the texts with this fold start."""
        return folded + END

    def add_inner_keys(self, number: int, group: str, text: str, folded: str) -> None:
        """For a mode that needs more keys."""

    def add_label(self, number: int, words: list[str]) -> None:
        self._word_counts[str(len(words))].append(number)
        for initials in initials_of(words[:MOST_WORDS]):
            self._initials[initials].append(number)


class Matcher(ABC):
    def __init__(self, dictionaries: Dictionaries, matching: Matching, keys: type[Keys]) -> None:
        self._key_of = keys.key_of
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

    def _starting_with(self, prefix: str, *names: str) -> RowSet:
        return union_of([self._dictionaries[name].starting_with(prefix) for name in names])
