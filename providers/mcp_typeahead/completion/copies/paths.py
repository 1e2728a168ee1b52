"""`levels`: answers for whole paths from a source that holds them level by level."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_typeahead.completion.meanings import Found, Meaning, NamedRow, Unknown
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Scope
from mcp_typeahead.completion.source import Source, Values
from mcp_typeahead.search.answer import NOTHING, Answer
from mcp_typeahead.search.levels import ABOVE, IS_WHOLE, above_cell, levels_of


class LevelledSource(Source):
    def __init__(self, levels: Source, separator: str) -> None:
        self._levels = levels
        self._separator = separator

    async def suggest(self, text: str, scope: Scope) -> Answer:
        *upper, last = levels_of(text.lstrip(), self._separator)
        if (above := await self._path_of(upper, scope)) is None:
            return NOTHING
        without = tuple(p.removeprefix(above) for p in scope.without if p.startswith(above))
        page = await self._levels.suggest(last, replace(_below(above, scope), without=without))
        items = [item._replace(value=above + item.value) for item in page.items]
        return Answer(items, page.total, page.has_more)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await near_among_suggestions(self, text, scope, self._separator)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        return [await self._meaning(text, scope) for text in texts]

    async def values(self, scope: Scope) -> Values:
        values: list[str] = []
        waiting = [""]
        while waiting and len(values) <= MAX_INHERITED_VALUES:
            above = waiting.pop()
            whole = await self._levels.values(_below(above, scope, only_whole=True))
            values += (above + name for name in whole.values)
            names = (await self._levels.values(_below(above, scope))).values
            waiting += (above + name for name in names if name.endswith(self._separator))
        return Values(values)

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        return await self._levels.spellings(parent, scope)

    async def first_path_in(self, path: str, scope: Scope) -> str:
        """The best whole path that starts with this level. A whole path gives itself."""
        while path.endswith(self._separator):
            below = (await self._levels.suggest("", _below(path, scope))).values
            if not below:
                break
            path += below[0]
        return path

    async def _meaning(self, text: str, scope: Scope) -> Meaning:
        """Paths are exact, since one that is spelled otherwise may be a new one."""
        *upper, last = levels_of(text, self._separator)
        if upper and not last:
            last = upper.pop()
        [level] = await self._levels.resolve([last], _below("".join(upper), scope, only_whole=True))
        if isinstance(level, Found) and level.is_exact:
            return Found(text, NamedRow(level.row.item._replace(value=text)))
        return Unknown(text)

    async def _path_of(self, levels: Sequence[str], scope: Scope) -> str | None:
        """The levels may be typed in any case, and with or without accents."""
        path = ""
        for name in levels:
            [level] = await self._levels.resolve([name], _below(path, scope))
            if not isinstance(level, Found):
                return None
            path += level.value
        return path


def _below(above: str, scope: Scope, only_whole: bool = False) -> Scope:
    level = {ABOVE: (above_cell(above),)} | ({IS_WHOLE: ("yes",)} if only_whole else {})
    return replace(scope, parents={**scope.parents, **level}, without=(), checks_titles=False)
