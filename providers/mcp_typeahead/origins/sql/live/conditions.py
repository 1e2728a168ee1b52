"""Matching and its tiers, as SQL over the columns of `typeahead_rows`."""

import re
from collections.abc import Callable, Sequence

from mcp_typeahead.search.text.fold import successor
from mcp_typeahead.search.text.tiers import WORD_BREAK, Match, Matching, Tier
from mcp_typeahead.search.text.words import letters_alike, word_characters

from .dialect import Dialect
from .key_ranges import KeyRanges
from .loose_names import loose_pattern

# The title without NULLIF, to match the advised index.
MATCHED_TITLE = "matched_title"
_MOST_WORDS = 16
_UUID = "-".join("_" * length for length in (8, 4, 4, 4, 12))


class Conditions:
    def __init__(
        self,
        dialect: Dialect,
        matching: Matching,
        has_title: bool,
        aliases: Sequence[str],
        searched: Sequence[str],
        keys: KeyRanges | None,
    ) -> None:
        self._keys = keys
        self._dialect = dialect
        self._matching = matching
        self._searched = list(searched)  # the aliases, and the texts that only find a row
        self._shown_form = dialect.concatenated("value", "' ('", "title", "')'")
        names, shown = (
            (["value", MATCHED_TITLE], [self._shown_form]) if has_title else (["value"], [])
        )
        self._spellings = [*names, *aliases, *shown]
        self._names = names + shown if matching.show_title else names

    def parameters(self, typed: str) -> dict[str, object]:
        words = enumerate(self._words_in(typed))
        of_words = {f"word{at}": self._dialect.patterns(word)["word"] for at, word in words}
        parameters = {"text": typed, **self._dialect.patterns(typed), **of_words}
        if self._keys:
            parameters |= self._keys.range_parameters(typed)
            parameters |= self._keys.name_parameters(typed.partition(" (")[0])
        return parameters

    def spells(self, is_list: bool, only: str | None = None) -> str:
        """One of a row's names, or `only` that one, is `:text` or is in the list `:texts`."""
        dialect, names = self._dialect, [only] if only else self._spellings
        if is_list:
            return self._any(
                lambda name: dialect.among(name, dialect.members("texts", None)), names
            )
        return self._any_from_start(self._equals, names)

    def loose_parameters(self, folded: str, start: str) -> dict[str, object]:
        folded = self._dialect.patterns(folded).get("text", folded)  # as the dialect spells it
        letters = "".join(word_characters(folded))
        first, alike = letters[:1], "".join(map(letters_alike, letters))
        return {
            "text": start,
            **self._dialect.patterns(start or first),
            "loose": loose_pattern(folded) or "$never",
            "first_letter": first,
            "next_letter": successor(first),
            **(self._keys.name_parameters(alike) if self._keys else {}),
        }

    def resembles(self, names: Sequence[str], has_start: bool) -> str:
        """One of these fits the pattern `:loose`, and with `has_start` it starts with `:text`."""
        tests = []
        for name in names:
            test = self._dialect.fits_loosely(name)
            if self._keys and name == "value":
                test = f"{self._keys.is_named} AND {test}"
            if has_start:
                test = f"{self._any_from_start(self._test(Match.PREFIX), [name])} AND {test}"
            tests.append(test)
        return f"({' OR '.join(tests) or 'false'})"

    def matches(self, typed: str) -> str:
        texts = self._names + self._searched
        if self._matching.mode is Match.SMART:
            starts = self._any_from_start(self._test(Match.PREFIX), texts, typed)
            return f"({starts} OR {self._has_every_word(typed, texts)})"
        if self._matching.mode is Match.PREFIX:
            return self._any_from_start(self._test(Match.PREFIX), texts, typed)
        return self._any(self._test(self._matching.mode), texts)

    def tier(self, typed: str, *, is_match: bool) -> str:
        """NULL for a row that does not match, unless the caller knows that it `is_match`."""
        mode, texts = self._matching.mode, self._names + self._searched
        tests = {
            Tier.EQUAL: self._any(self._equals, texts),
            Tier.NAME_PREFIX: self._any(self._test(Match.PREFIX), self._names),
        }
        if mode is Match.SMART:
            tests[Tier.NAME_WORD] = self._has_every_word(typed, self._names)
        elif mode is not Match.PREFIX:
            tests[Tier.NAME_WORD] = self._any(self._test(Match.WORDS), self._names)
        if mode is Match.CONTAINS:
            tests[Tier.NAME_SUBSTRING] = self._any(self._test(Match.CONTAINS), self._names)
        if self._searched:
            tests[Tier.ALIAS] = self.matches(typed)
        otherwise = f" ELSE {tests.popitem()[0].value}" if is_match else ""
        cases = " ".join(f"WHEN {test} THEN {tier.value}" for tier, test in tests.items())
        return f"CASE {cases}{otherwise} END"

    def _words_in(self, typed: str) -> list[str]:
        if self._matching.mode is not Match.SMART:
            return []
        return (list(filter(None, re.split(WORD_BREAK, typed))) or [typed])[:_MOST_WORDS]

    def _has_every_word(self, typed: str, texts: Sequence[str]) -> str:
        """In any order, each at the start of a word. A UUID matches only from its own start."""
        value = f"CASE WHEN value LIKE '{_UUID}' THEN '' ELSE value END"
        parts = (value if text == "value" else f"coalesce({text}, '')" for text in texts)
        spaced = self._dialect.concatenated(*(each for part in parts for each in (part, "' '")))
        test = self._test(Match.WORDS)(self._dialect.fold(self._dialect.text(spaced)))
        tests = (test.replace(":word", f":word{at}") for at in range(len(self._words_in(typed))))
        return f"({' AND '.join(tests)})"

    def _test(self, mode: Match) -> Callable[[str], str]:
        return self._dialect.matches[mode].format

    def _equals(self, folded: str) -> str:
        return f"{folded} = :text"

    def _any(self, test: Callable[[str], str], texts: Sequence[str]) -> str:
        return "(" + " OR ".join(test(self._dialect.fold(text)) for text in texts) + ")"

    def _any_from_start(
        self, test: Callable[[str], str], texts: Sequence[str], start: str | None = None
    ) -> str:
        """Without a `start`, the parameters name a whole value."""
        fold = self._dialect.fold
        tests = (f"{self._may_start(text, start)} AND {test(fold(text))}" for text in texts)
        return "(" + " OR ".join(tests) + ")"

    def _may_start(self, text: str, start: str | None) -> str:
        """Folding is slow, so most rows are ruled out by their key or their first characters."""
        dialect, keys = self._dialect, self._keys
        if text == self._shown_form:
            is_shown = keys.is_named if keys else dialect.may_be_shown(dialect.fold("value"))
            return f"{is_shown} AND {dialect.may_start(text)}"
        if keys and text == "value":
            return keys.is_named if start is None else keys.starts_with(start)
        return dialect.may_start(text)
