"""Close matches: `Shortlist` proposes rows, and `Scorer` ranks them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from pyroaring import BitMap

from mcp_typeahead.search.answer import Item, as_item
from mcp_typeahead.search.text.scorer import Scorer, terms_of

from .ranking import Ranking
from .shortlist import Shortlist

_RUNS_BELOW = 10  # values that match without it
_LETTERS_THAT_RULE_OUT_A_SLIP = 6
_LEAST_SCORE = 0.465
_LEAST_SCORE_BESIDE_MATCHES = 0.5
_LEAST_SHARE_OF_BEST = 0.6
_SURE_SCORE = 0.7
_MOST_WORDS_TO_RESPACE = 3


def wants_close_matches(text: str, ranking: Ranking, is_refused: bool) -> bool:
    """A long text seldom matches by a slip. But a refused one is known to be wrong."""
    if len(ranking) >= _RUNS_BELOW:
        return False
    return is_refused or not ranking or sum(map(str.isalnum, text)) < _LETTERS_THAT_RULE_OUT_A_SLIP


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

    async def add(self, text: str) -> None:
        if not (typed := terms_of(text)):
            return
        ranking, scores, has_matches = self._ranking, self._scores, len(self._ranking) > 0
        await self._score(typed, needs_every_word=has_matches)
        if not has_matches and len(typed) <= _MOST_WORDS_TO_RESPACE:
            await self._score_other_readings(typed)
        least = _LEAST_SCORE_BESIDE_MATCHES if has_matches else _LEAST_SCORE
        least = max(least, _LEAST_SHARE_OF_BEST * max(scores.values(), default=0))
        close = ranking.in_order(BitMap(row for row in scores if scores[row] >= least)).tolist()
        for row in sorted(close, key=lambda row: -round(scores[row], 2)):
            ranking.add(BitMap([row]))

    async def _score_other_readings(self, typed: list[str]) -> None:
        is_quick = self._shortlist.is_quick
        for reading in islice(self._respaced(typed), 2 if is_quick else 5):
            if max(self._scores.values(), default=0) >= (_LEAST_SCORE if is_quick else _SURE_SCORE):
                break
            await self._score(reading, needs_every_word=len(reading) > len(typed))

    def _respaced(self, typed: list[str]) -> Iterator[list[str]]:
        """Without its spaces, or with one more: `newyrok`, `hazmat`."""
        if typed[1:] and "".join(typed).isalpha():
            yield ["".join(typed)]
        for at, word in enumerate(typed):
            for halves in self._shortlist.halves_of(word):
                yield [*typed[:at], *halves, *typed[at + 1 :]]

    async def _score(self, typed: list[str], needs_every_word: bool) -> None:
        if not (shares := await self._shortlist.rows_for(typed, needs_every_word)):
            return
        scorer = Scorer(typed, self._shortlist.weight_of)
        for (row, share), cells in zip(shares.items(), self._read(list(shares)), strict=True):
            names = [terms_of(name) for name in as_item(cells)[:2] if name]
            scores = [scorer.score(name, needs_every_word=needs_every_word) for name in names]
            # Aliases are kept only as keys, so all we know is how much of the text they cover.
            if self._shortlist.has_aliases and not scorer.has_other_number(names[-1]):
                scores.append(0.75 * share)
            self._scores[row] = max(self._scores.get(row, 0), *scores)
            await self._ranking.pause()
