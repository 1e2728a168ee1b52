"""An index as its database sees it now. The index proposes rows, and the database decides."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Protocol

from mcp_typeahead.completion.copies.paths import LevelledSource
from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.meanings import Candidates, Meaning, Unknown
from mcp_typeahead.completion.scope import Scope, ValueText
from mcp_typeahead.completion.source import Source, Values
from mcp_typeahead.search.answer import Answer

# Folding every name reads the whole table. On a larger one, names are compared as they are stored.
MAX_ROWS_TO_FOLD = 50_000


class Verifier(Protocol):
    async def verify(
        self,
        scope: Scope,
        values: Sequence[str],
        names: Sequence[str] = (),
        spellings: Sequence[str] = (),
    ) -> Candidates:
        """In one query, the rows in the scope that have one of these values or names now.

        `spellings` are names in any case and with any accents.
        """

    async def values(self, scope: Scope) -> Values: ...


class VerifiedSource(Source):
    def __init__(
        self, copy: Source, refresher: IndexRefresher, origin: Verifier, loosely: bool
    ) -> None:
        self._copy = copy
        self._refresher = refresher
        self._origin = origin
        self._loosely = loosely

    async def suggest(self, text: str, scope: Scope) -> Answer:
        return await self._confirmed(self._copy.suggest, text, scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await self._confirmed(self._copy.near, text, scope)

    async def _confirmed(
        self, propose: Callable[[str, Scope], Awaitable[Answer]], text: str, scope: Scope
    ) -> Answer:
        is_current = self._is_current(scope)
        page = await propose(text, _unproven(scope))
        if is_current:
            return page
        witnesses = page.values
        if isinstance(self._copy, LevelledSource):  # a level has no row, but a path below it has
            witnesses = [
                await self._copy.first_path_in(value, _unproven(scope)) for value in witnesses
            ]
        rows = (await self._origin.verify(scope, witnesses)).rows
        now = {row.item.value: row.item for row in rows}
        kept = [
            now[witness] if witness == item.value else item
            for item, witness in zip(page.items, witnesses, strict=True)
            if witness in now
        ]
        total = None if page.has_more or page.total is None else len(kept)
        return Answer(kept, total, page.has_more, is_narrow=page.is_narrow)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        is_current = self._is_current(scope)
        if not is_current and all(isinstance(text, ValueText) for text in texts):
            return (await self._origin.verify(scope, texts)).meanings(texts, scope)
        proposed = await self._copy.resolve(texts, _unproven(scope))
        if is_current:
            return proposed
        values = {*texts, *(row.item.value for each in proposed for row in each.rows)}
        named = [m for m in proposed if not m.is_exact]
        typed = [each.text.strip() for each in named]
        stored = (row for each in named for row in each.rows)
        names = {*typed, *(n for row in stored for n in (row.item.title, *row.aliases) if n)}
        names.update(texts if scope.checks_titles else ())
        index = self._refresher.index
        is_small = index is None or index.row_count <= MAX_ROWS_TO_FOLD
        now = await self._origin.verify(
            scope, sorted(values), sorted(names), typed if is_small else ()
        )
        # A value that is gone may be a name by now, but nobody looked for all rows with that name.
        by_name = {each.text for each in named}
        return [
            each if each.text in by_name or each.value == each.text else Unknown(each.text)
            for each in now.meanings(texts, scope, loosely=self._loosely)
        ]

    async def values(self, scope: Scope) -> Values:
        return await (self._copy if self._is_current(scope) else self._origin).values(scope)

    def _is_current(self, scope: Scope) -> bool:
        index = self._refresher.index
        has_repeats = scope.is_tenant_key and index and index.breaks_unique
        return self._refresher.is_current and not has_repeats


def _unproven(scope: Scope) -> Scope:
    """The copy only proposes. The origin tells which values repeat."""
    return replace(scope, is_tenant_key=False)
