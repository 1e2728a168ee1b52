"""Close matches: `Shortlist` proposes rows, and `Scorer` ranks them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from pyroaring import BitMap

from mcp_typeahead.search.answer import Item, as_item
from mcp_typeahead.search.storage.dictionary import Dictionaries
from mcp_typeahead.search.text.abbreviations import abbreviation_score
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.held_names import held_score, held_terms
from mcp_typeahead.search.text.scorer import MOST_WORDS, Scorer, readings_of, terms_of
from mcp_typeahead.search.text.styles import Style
from mcp_typeahead.search.text.words import without_camel_case, words_of

from .ranking import Ranking
from .shortlist import Shortlist
from .whole_names import WholeNames

RUNS_BELOW = 10  # values that match without it
_LETTERS_THAT_RULE_OUT_A_SLIP = 6
_LEAST_SCORE = 0.465
_LEAST_SCORE_BESIDE_MATCHES = 0.5
_LEAST_SHARE_OF_BEST = 0.6
# Among many names, nearly any long text holds one by chance.
_MANY_NAMES, _LEAST_SHARE_OF_TEXT = 2000, 0.25
_SURE_SCORE = 0.7
_MOST_WORDS_TO_RESPACE = 3


def add_names_in(text: str, dictionaries: Dictionaries, ranking: Ranking, row_count: int) -> None:
    """The names that stand whole in the text, the longest first. It takes a few look-ups."""
    if (words := words_of(fold(text))[:MOST_WORDS])[1:]:
        found = WholeNames(dictionaries, ranking).standing_in(words)
        for share, rows in sorted(found, key=lambda each: -each[0]):
            if share >= _LEAST_SHARE_OF_TEXT or row_count <= _MANY_NAMES:
                ranking.add(rows)


def may_have_a_slip(text: str, ranking: Ranking) -> bool:
    """A long text seldom matches by a slip."""
    return not ranking or sum(map(str.isalnum, text)) < _LETTERS_THAT_RULE_OUT_A_SLIP


class CloseMatches:
    """One search."""

    def __init__(
        self,
        shortlist: Shortlist,
        ranking: Ranking,
        read: Callable[[Sequence[int]], Sequence[str | Item]],
    ) -> None:
        self._shortlist = shortlist
        self._ranking = ranking
        self._read = read
        self._scores: dict[int, float] = {}
        self._readings: dict[int, list[list[str]]] = {}

    async def add(self, text: str) -> None:
        if not (typed := terms_of(text)):
            return
        ranking, scores, has_matches = self._ranking, self._scores, len(self._ranking) > 0
        is_quick = self._shortlist.is_quick
        await self._score(typed, has_matches, is_wide=not (has_matches or is_quick))
        # In a large index the wide search costs several times as much, so it comes second.
        is_in_doubt = is_quick and not has_matches and self._best_score < _SURE_SCORE
        if is_in_doubt and any(map(self._shortlist.may_be_far_off, typed)):
            await self._score(typed, needs_every_word=False, is_wide=True)
        parts = terms_of(without_camel_case(text))
        if parts and self._shortlist.is_in_style(Style.IDENTIFIER):
            await self._score_abbreviations(parts)
        if not has_matches and len(typed) <= _MOST_WORDS_TO_RESPACE:
            await self._score_other_readings(typed, parts)
        if not has_matches and typed[1:] and not self._has_enough:
            self._score_held_names(typed)
        least = _LEAST_SCORE_BESIDE_MATCHES if has_matches else _LEAST_SCORE
        least = max(least, _LEAST_SHARE_OF_BEST * self._best_score)
        close = ranking.in_order(BitMap(row for row in scores if scores[row] >= least)).tolist()
        for row in sorted(close, key=lambda row: -round(scores[row], 2)):
            ranking.add(BitMap([row]))

    @property
    def _best_score(self) -> float:
        return max(self._scores.values(), default=0)

    @property
    def _has_enough(self) -> bool:
        """Whether other readings of the text can be spared."""
        return self._best_score >= (_LEAST_SCORE if self._shortlist.is_quick else _SURE_SCORE)

    async def _score_abbreviations(self, typed: list[str]) -> None:
        rows = await self._shortlist.rows_that_abbreviate(typed)
        for row, names in self._names_of([*self._scores, *rows]):
            self._note(row, (abbreviation_score(typed, name) for name in names))
            await self._ranking.pause()

    def _score_held_names(self, typed: list[str]) -> None:
        held, weight_of = held_terms(typed), self._shortlist.weight_of
        scorer, are_codes = Scorer(typed, weight_of), self._shortlist.is_in_style(Style.CODE)
        for row, names in self._names_of(self._shortlist.rows_with(held, is_one_enough=are_codes)):
            possible = (name for name in names if not scorer.has_other_number(name))
            self._note(
                row, (held_score(typed, held, name, weight_of, are_codes) for name in possible)
            )

    async def _score_other_readings(self, typed: list[str], parts: list[str]) -> None:
        is_quick = self._shortlist.is_quick
        for reading in islice(self._respaced(typed, parts), 2 if is_quick else 5):
            if self._has_enough:
                break
            is_split = len(reading) > len(typed)
            await self._score(reading, is_split, is_wide=not (is_split or is_quick))

    def _respaced(self, typed: list[str], parts: list[str]) -> Iterator[list[str]]:
        """Without its spaces, or with one more: `newyrok`, `hazmat`."""
        if len(parts) > len(typed):
            yield parts
        if typed[1:] and "".join(typed).isalpha():
            yield ["".join(typed)]
        for at, word in enumerate(typed):
            for halves in self._shortlist.halves_of(word):
                yield [*typed[:at], *halves, *typed[at + 1 :]]

    async def _score(self, typed: list[str], needs_every_word: bool, is_wide: bool) -> None:
        if not (shares := await self._shortlist.rows_for(typed, needs_every_word, is_wide)):
            return
        scorer = Scorer(typed, self._shortlist.weight_of)
        for row, names in self._names_of(list(shares)):
            self._note(row, (scorer.score(n, needs_every_word=needs_every_word) for n in names))
            # Aliases are kept only as keys, so all we know is how much of the text they cover.
            if self._shortlist.has_aliases and not scorer.has_other_number(names[-1]):
                self._note(row, [0.75 * shares[row]])
            await self._ranking.pause()

    def _names_of(self, rows: list[int]) -> list[tuple[int, list[list[str]]]]:
        """Each row with the readings of its value, and then of its title."""
        unread = [row for row in rows if row not in self._readings]
        for row, cells in zip(unread, self._read(unread), strict=True):
            names = filter(None, as_item(cells)[:2])
            self._readings[row] = [terms for name in names for terms in readings_of(name)]
        return [(row, self._readings[row]) for row in dict.fromkeys(rows)]

    def _note(self, row: int, scores: Iterable[float]) -> None:
        self._scores[row] = max([self._scores.get(row, 0), *scores])
