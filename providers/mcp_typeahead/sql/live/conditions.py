"""Matching and its tiers, as SQL over the columns of `typeahead_rows`."""

from collections.abc import Callable, Sequence

from mcp_typeahead.matching.tiers import Match, Matching, Tier

from .dialect import Dialect

# The title without NULLIF, to match the advised index.
MATCHED_TITLE = "matched_title"


class Conditions:
    def __init__(
        self,
        dialect: Dialect,
        matching: Matching,
        has_title: bool,
        aliases: Sequence[str],
        searched: Sequence[str],
    ) -> None:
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
        return {"text": typed, **self._dialect.patterns(typed)}

    def spells(self, is_list: bool, only: str | None = None) -> str:
        """One of a row's names, or `only` that one, is `:text` or is in the list `:texts`."""
        dialect, names = self._dialect, [only] if only else self._spellings
        if is_list:
            return self._any(
                lambda name: dialect.among(name, dialect.members("texts", None)), names
            )
        return self._any_from_start(self._equals, names)

    def matches(self) -> str:
        texts = self._names + self._searched
        if self._matching.mode is Match.PREFIX:
            return self._any_from_start(self._test(Match.PREFIX), texts)
        return self._any(self._test(self._matching.mode), texts)

    def tier(self, *, is_match: bool) -> str:
        """NULL for a row that does not match, unless the caller knows that it `is_match`."""
        mode, texts = self._matching.mode, self._names + self._searched
        tests = {
            Tier.EQUAL: self._any(self._equals, texts),
            Tier.NAME_PREFIX: self._any(self._test(Match.PREFIX), self._names),
        }
        if mode is not Match.PREFIX:
            tests[Tier.NAME_WORD] = self._any(self._test(Match.WORDS), self._names)
        if mode is Match.CONTAINS:
            tests[Tier.NAME_SUBSTRING] = self._any(self._test(Match.CONTAINS), self._names)
        if self._searched:
            tests[Tier.ALIAS] = self._any(self._test(self._matching.mode), self._searched)
        otherwise = f" ELSE {tests.popitem()[0].value}" if is_match else ""
        cases = " ".join(f"WHEN {test} THEN {tier.value}" for tier, test in tests.items())
        return f"CASE {cases}{otherwise} END"

    def _test(self, mode: Match) -> Callable[[str], str]:
        return self._dialect.matches[mode].format

    def _equals(self, folded: str) -> str:
        return f"{folded} = :text"

    def _any(self, test: Callable[[str], str], texts: Sequence[str]) -> str:
        return "(" + " OR ".join(test(self._dialect.fold(text)) for text in texts) + ")"

    def _any_from_start(self, test: Callable[[str], str], texts: Sequence[str]) -> str:
        """Folding is slow, so most rows are ruled out by their first characters."""
        dialect = self._dialect
        shown = f"{dialect.may_be_shown(dialect.fold('value'))} AND "
        tests = (
            (shown if text == self._shown_form else "")
            + f"{dialect.may_start(text)} AND {test(dialect.fold(text))}"
            for text in texts
        )
        return "(" + " OR ".join(tests) + ")"
