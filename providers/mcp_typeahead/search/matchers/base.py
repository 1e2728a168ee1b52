"""What all modes share: keys for whole texts, which resolve, and for words, which are close."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import add, not_

from mcp_typeahead.search.answer import shown_form
from mcp_typeahead.search.names import Reach
from mcp_typeahead.search.storage.dictionary import Dictionaries, union_of
from mcp_typeahead.search.storage.dictionary_writer import KeyGroup, KeyWriters
from mcp_typeahead.search.storage.layout import END, RowSet
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.in_bulk import each_of, keys_of_tokens, words_of_each
from mcp_typeahead.search.text.latin import latin_spelling
from mcp_typeahead.search.text.scorer import MOST_WORDS, initials_of
from mcp_typeahead.search.text.spellings import folded_spellings
from mcp_typeahead.search.text.styles import Style, have_style
from mcp_typeahead.search.text.tiers import Matching

from .ranking import Ranking

NAMES = "names"  # values and titles
ALIASES = "aliases"  # also `search` texts; an alias's key ends in the text as it is stored
IDS = "ids"  # a value that is a plain number has this one key, as its name and as its word
NAME_WORDS = "names words"
ALIAS_WORDS = "aliases words"
# The Latin spellings of names and aliases in other scripts. Resolving never reads these two.
LATIN_NAMES = "latin names"
LATIN_WORDS = "latin words"
# These three describe the title, else the value.
STYLES = "styles"
WORD_COUNTS = "word counts"
INITIALS = "initials"
# A value's key goes on with its exact text and this mark, so its rows are those of one value.
VALUE_MARK = "="
_ID = re.compile("0|[1-9][0-9]*")
_ONLY_IDS = re.compile("(?:0\0|[1-9][0-9]*+\0)*+")


@dataclass
class Texts:
    """Some cells of one column, with the numbers of their rows."""

    numbers: Sequence[int]
    texts: Sequence[str]

    @classmethod
    def filled(cls, numbers: Sequence[int], cells: Sequence[str]) -> "Texts":
        return cls(numbers, cells).where(cells)

    def where(self, is_kept: Sequence[object]) -> "Texts":
        if all(is_kept):
            return self
        return Texts(list(compress(self.numbers, is_kept)), list(compress(self.texts, is_kept)))

    @cached_property
    def folded(self) -> list[str]:
        return each_of(self.texts, fold)


class Keys:
    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        self._groups = writers.groups
        self._ids = writers.new(IDS)
        self._whole = {group: writers.new(group) for group in (NAMES, ALIASES)}
        self._tokens = {
            NAMES: writers.new(NAME_WORDS, expand=keys_of_tokens),
            ALIASES: writers.new(ALIAS_WORDS, expand=keys_of_tokens),
        }
        self._latin_names = writers.new(LATIN_NAMES)
        self._latin_words = writers.new(LATIN_WORDS, expand=keys_of_tokens)
        self._styles = writers.new(STYLES, by_prefix=False)
        self._word_counts = writers.new(WORD_COUNTS, by_prefix=False)
        self._initials = writers.new(INITIALS, by_prefix=False)
        self._show_title = matching.show_title

    def add(
        self,
        numbers: Sequence[int],
        values: Sequence[str],
        titles: Sequence[str],
        aliases: Sequence[Sequence[str]],
        search: Sequence[Sequence[str]],
    ) -> None:
        """Rows come in the order of their numbers."""
        every, are_ids = Texts(numbers, values), _are_ids(values)
        ids, others = every.where(are_ids), every.where(list(map(not_, are_ids)))
        if KeyGroup.EXACT in self._groups:
            self._ids.add(ids.texts, ids.numbers)
        self._add_texts(NAMES, others, [value + VALUE_MARK for value in others.texts])
        names = [every, titled := Texts.filled(numbers, titles)]
        self._add_texts(NAMES, titled)
        if self._show_title:
            names.append(Texts(numbers, list(map(shown_form, values, titles))).where(titles))
            self._add_texts(NAMES, names[-1])
        searched = [Texts.filled(numbers, column) for column in (*aliases, *search)]
        for at, texts in enumerate(searched):
            self._add_texts(ALIASES, texts, texts.texts if at < len(aliases) else None)
        if KeyGroup.LABELS in self._groups:
            for labels in (titled, every.where(list(map(not_, titles)))):
                self.add_labels(labels.numbers, words_of_each(labels.folded))
                for style in Style:
                    styled = labels.where(have_style(style, labels.texts)).numbers
                    self._styles.add([style.value] * len(styled), styled)
            for texts in (others, titled, *searched):
                self._add_latin(texts)
        if KeyGroup.TEXTS in self._groups:
            self.add_inner_keys(NAMES, names)
            self.add_inner_keys(ALIASES, searched)

    def _add_texts(self, group: str, texts: Texts, endings: Sequence[str] | None = None) -> None:
        if KeyGroup.TEXTS in self._groups:
            keys = self.keys_of(texts.folded)
            self._whole[group].add(
                list(map(add, keys, endings)) if endings else keys, texts.numbers
            )
        if KeyGroup.WORDS in self._groups:
            self._tokens[group].add_several(list(map(str.split, texts.texts)), texts.numbers)

    def _add_latin(self, texts: Texts) -> None:
        others = texts.where(list(map(not_, map(str.isascii, texts.texts))))
        latin = Texts.filled(others.numbers, [latin_spelling(text) or "" for text in others.texts])
        self._latin_names.add(self.keys_of(latin.folded), latin.numbers)
        self._latin_words.add_several(list(map(str.split, latin.texts)), latin.numbers)

    @staticmethod
    def keys_of(folded: Sequence[str]) -> list[str]:
        """How the keys of the texts with each fold start."""
        return [text + END for text in folded]

    def add_inner_keys(self, group: str, columns: Sequence[Texts]) -> None:
        """For a mode that needs more keys."""

    def add_labels(self, numbers: Sequence[int], words: list[list[str]]) -> None:
        self._word_counts.add(list(map(str, map(len, words))), numbers)
        initials = [initials_of(each[:MOST_WORDS]) if each[1:] else () for each in words]
        self._initials.add_several(initials, numbers)


def _are_ids(values: Sequence[str]) -> Sequence[object]:
    if _ONLY_IDS.fullmatch("\0".join([*values, ""])):  # much quicker than a match for each
        return [True] * len(values)
    return list(map(_ID.fullmatch, values))


def rows_starting_with(dictionaries: Dictionaries, prefix: str, *names: str) -> RowSet:
    """In any of these dictionaries. An id counts as if it had the keys of any other value."""
    sets = [dictionaries[name].starting_with(prefix) for name in names]
    if prefix[:1].isdigit() and (NAMES in names or NAME_WORDS in names):
        digits, *rest = prefix.split(END)
        if set(rest) <= {digits, ""}:
            sets.append(dictionaries[IDS].starting_with(digits + "\0" if rest else digits))
    return union_of(sets)


class Matcher(ABC):
    def __init__(self, dictionaries: Dictionaries, matching: Matching, keys: type[Keys]) -> None:
        self._keys_of = keys.keys_of
        self._dictionaries = dictionaries
        self._matching = matching

    @abstractmethod
    async def search(self, typed: str, ranking: Ranking) -> None:
        """Add every matching row, tier by tier. The folded text is not empty."""

    def key_starts(self, text: str, reach: Reach) -> list[str]:
        """How the keys of the whole texts within that reach of this one start."""
        if reach is not Reach.SPELLED:
            return [self._key_of(fold(text))]
        folds = folded_spellings(text, lambda start: self._has(start, NAMES, ALIASES))
        return self._keys_of(sorted(folds))

    def rows_named(self, key_start: str) -> RowSet:
        return self._starting_with(key_start, NAMES)

    def aliases_like(self, key_start: str) -> Iterator[tuple[str, RowSet]]:
        aliases = self._dictionaries[ALIASES]
        for key in aliases.keys(key_start) if aliases else ():
            if alias := key.split(END, self._key_of("").count(END))[-1]:
                yield alias, aliases.equal_to(key)

    def rows_of(self, value: str) -> RowSet:
        if _ID.fullmatch(value):
            return self._dictionaries[IDS].equal_to(value)
        return self._dictionaries[NAMES].equal_to(self._key_of(fold(value)) + value + VALUE_MARK)

    def rows_like_value(self, text: str) -> RowSet:
        """Those whose value has the text's fold."""
        start, names = self._key_of(fold(text)), self._dictionaries[NAMES]
        keys = (key + "\0" for key in names.keys(start) if key != start)
        return self.rows_of(text) | names.starting_with_any(keys)

    def _key_of(self, folded: str) -> str:
        return self._keys_of([folded])[0]

    def _starting_with(self, prefix: str, *names: str) -> RowSet:
        return rows_starting_with(self._dictionaries, prefix, *names)

    def _has(self, prefix: str, *names: str) -> bool:
        return any(self._dictionaries[name].has(prefix) for name in (*names, IDS))
