"""`levels`: answers for whole paths, from an index that holds them level by level."""

import asyncio
import heapq
from collections.abc import Sequence

from mcp_typeahead.completion.meanings import Found
from mcp_typeahead.completion.misplaced import (
    MOST_NAMESAKES,
    end_of_search,
    last_name,
    with_namesakes,
)
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES
from mcp_typeahead.concurrency.deadline import has_passed
from mcp_typeahead.search.answer import NOTHING, Answer, Item
from mcp_typeahead.search.filters import Filters, Under
from mcp_typeahead.search.levels import ABOVE, IS_WHOLE, above_cell, levels_of
from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.text.fold import fold

from .copied_rows import CopiedRows

_MOST_IN_A_LEVEL = 20_000


class CopiedPaths(CopiedRows):
    async def suggest(self, text: str) -> Answer:
        *upper, last = levels_of(text.lstrip(), self._separator)
        if (above := self._path_of(upper)) is None:
            return NOTHING
        without = [p.removeprefix(above) for p in self._filters.without if p.startswith(above)]
        page = await self._view.search(last, self._below(above)._replace(without=tuple(without)))
        items = [item._replace(value=above + item.value) for item in page.items]
        return Answer(items, page.total, page.has_more)

    async def near(self, text: str) -> Answer:
        deadline = self._scope.deadline
        near = await near_among_suggestions(self.suggest, text, deadline, self._separator)
        namesakes = await self._namesakes(text, end_of_search(deadline))
        return with_namesakes(text, near, namesakes, self._separator)

    def named(self, text: str, reach: Reach) -> Candidates:
        """Paths are exact, since one that is spelled otherwise may be a new one."""
        *upper, last = levels_of(text, self._separator)
        if upper and not last:
            last = upper.pop()
        found = self._view.named(last, Reach.VALUE, self._below("".join(upper), only_whole=True))
        return Candidates([NamedRow(row.item._replace(value=text)) for row in found.rows])

    async def values(self) -> Sequence[str]:
        most, values, waiting = MAX_INHERITED_VALUES + 1, list[str](), [""]
        while waiting and len(values) < most:
            above = waiting.pop()
            whole = await self._view.values(self._below(above, only_whole=True), most)
            values += (above + name for name in whole)
            names = await self._view.values(self._below(above), most)
            waiting += (above + name for name in names if name.endswith(self._separator))
        return values

    async def value_behind(self, suggestion: str) -> str:
        """A level has no row of its own, but the best path below it has."""
        path = suggestion
        while path.endswith(self._separator):
            below = (await self._view.search("", self._below(path))).values
            if not below:
                break
            path += below[0]
        return path

    async def _namesakes(self, text: str, deadline: float) -> list[Item]:
        """As many as there is time to find. Levels that the text names are searched first."""
        name, reach = last_name(text, self._separator), self._view.layout.matching.widest_reach
        whole = self._filters._replace(parents=(*self._filters.parents, Under(IS_WHOLE, ("yes",))))
        if not self._view.named(name, reach, whole._replace(without=())).rows:
            return []
        typed = {fold(level) for level in levels_of(text, self._separator)}
        found, waiting = list[Item](), [(0, 0, "")]
        while waiting and len(found) < MOST_NAMESAKES and not has_passed(deadline):
            unshared, depth, above = heapq.heappop(waiting)
            for row in self._view.named(name, reach, self._below(above, only_whole=True)).rows:
                path = above + row.item.value
                if fold(row.item.value) == fold(name) and path not in self._filters.without:
                    found.append(row.item._replace(value=path))
            for level in await self._view.values(self._below(above), _MOST_IN_A_LEVEL):
                if level.endswith(self._separator):
                    place = unshared - (fold(level) in typed), depth + 1
                    heapq.heappush(waiting, (*place, above + level))
            await asyncio.sleep(0)
        return found

    @property
    def _separator(self) -> str:
        return self._view.layout.separator or ""

    def _path_of(self, levels: Sequence[str]) -> str | None:
        """The levels may be typed in any case, and with or without accents."""
        path, reach = "", self._view.layout.matching.widest_reach
        for name in levels:
            found = self._view.named(name, reach, self._below(path))
            level = NameRule.FOR_PEOPLE.meaning(name, found, reach)
            if not isinstance(level, Found):
                return None
            path += level.value
        return path

    def _below(self, above: str, only_whole: bool = False) -> Filters:
        parents = [*self._filters.parents, Under(ABOVE, (above_cell(above),))]
        if only_whole:
            parents.append(Under(IS_WHOLE, ("yes",)))
        return self._filters._replace(parents=tuple(parents), without=())
