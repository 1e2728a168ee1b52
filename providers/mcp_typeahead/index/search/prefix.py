"""`match: prefix`, and the order of tiers that `words` and `contains` extend."""

from mcp_typeahead.index.storage.dictionary import union_of
from mcp_typeahead.index.storage.layout import RowSet
from mcp_typeahead.matching.fold import fold

from .base import ALIASES, NAMES, Matcher
from .ranking import Ranking
from .typos import starting_within_one_edit


class PrefixMatcher(Matcher):
    async def search(self, typed: str, ranking: Ranking) -> None:
        text = fold(typed)
        ranking.add(self._starting_with(self._key_of(text), NAMES, ALIASES))
        for rows in await self._tiers(NAMES, text, ranking):
            ranking.add(rows)
        if self._dictionaries[ALIASES]:
            ranking.add(union_of(await self._tiers(ALIASES, text, ranking)))
        if self._matching.forgives(text):
            dictionaries = [self._dictionaries[NAMES], self._dictionaries[ALIASES]]
            ranking.add(await starting_within_one_edit(dictionaries, text, ranking))

    async def _tiers(self, group: str, text: str, ranking: Ranking) -> list[RowSet]:
        return [self._dictionaries[group].starting_with(text)]
