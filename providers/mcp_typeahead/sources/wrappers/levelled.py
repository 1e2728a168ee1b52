"""`levels`: answers for whole paths from a source that holds them level by level."""

from dataclasses import replace

from mcp_typeahead.completion.answer import NOTHING, Answer, page_of
from mcp_typeahead.completion.query import MAX_INHERITED_VALUES, Query, QueryKind, Source
from mcp_typeahead.rows.levels import ABOVE, IS_WHOLE, above_cell, levels_of

from .wrapper import Wrapper


class LevelledSource(Wrapper):
    def __init__(self, inner: Source, separator: str) -> None:
        super().__init__(inner)
        self._separator = separator

    async def answer(self, query: Query) -> Answer:
        if query.kind is QueryKind.SPELLINGS:
            return await self._inner.answer(query)
        if query.kind is QueryKind.VALUES:
            return Answer(await self._all_values(query))
        is_resolving = query.kind is QueryKind.RESOLVE
        *upper, last = levels_of(query.text.lstrip(), self._separator)
        if is_resolving and upper and not last:
            last = upper.pop()
        above = ""
        for name in upper:  # typed in any case, and with or without accents
            found = (
                await self._below(above, replace(query, text=name, kind=QueryKind.RESOLVE))
            ).items
            if len(found) != 1:
                return NOTHING
            above += found[0].value
        without = tuple(
            path.removeprefix(above) for path in query.without if path.startswith(above)
        )
        answer = await self._below(above, replace(query, text=last, without=without), is_resolving)
        items = [item._replace(value=above + item.value) for item in answer.items]
        return page_of(items) if is_resolving else Answer(items, answer.total, answer.has_more)

    async def _all_values(self, query: Query) -> list[str]:
        values: list[str] = []
        waiting = [""]
        while waiting and len(values) <= MAX_INHERITED_VALUES:
            above = waiting.pop()
            values += (above + name for name in (await self._below(above, query, True)).values)
            names = (await self._below(above, query)).values
            waiting += (above + name for name in names if name.endswith(self._separator))
        return values

    async def _below(self, above: str, query: Query, only_whole: bool = False) -> Answer:
        level = {ABOVE: (above_cell(above),)} | ({IS_WHOLE: ("yes",)} if only_whole else {})
        return await self._inner.answer(replace(query, parents={**query.parents, **level}))
