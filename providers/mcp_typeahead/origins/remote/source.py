"""`tool` and `url`. A fetched list serves keystrokes; what is rewritten or refused is fetched again."""

from collections.abc import Sequence

from mcp_typeahead.completion.copies.scoped import MAX_ROWS
from mcp_typeahead.completion.meanings import (
    Ambiguous,
    Candidates,
    Meaning,
    NamedRow,
    Unknown,
)
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Source, Values
from mcp_typeahead.config.remote_model import TEXT, VALUE
from mcp_typeahead.search.answer import FETCH_SIZE, PAGE_SIZE, Answer
from mcp_typeahead.search.text.tiers import Match

from .lists import Listing, Lists

MOST_ROWS_OF_A_SEARCH = 1000  # to resolve a name; a keystroke needs only its page


class RemoteSource(Source):
    def __init__(self, lists: Lists, verifies: bool) -> None:
        self._lists = lists
        self._verifies = verifies
        self._spec = lists.definition.spec
        self._columns = lists.definition.columns
        self._searches = TEXT in self._spec.placeholders

    async def close(self) -> None:
        await self._lists.close()

    async def suggest(self, text: str, scope: Scope) -> Answer:
        asked = {TEXT: text.strip()} if self._searches else {}
        listing = await self._lists.listing(
            scope, self._since(scope), asked, FETCH_SIZE if asked else MAX_ROWS
        )
        if listing.index:
            answer = await listing.index.view.suggest(text, scope)
            return Answer(answer.items, None, has_more=True) if listing.cut_by else answer
        found = {row.item.value: row.item for row in reversed(self._rows_under(listing, scope))}
        order = dict.fromkeys(row.value or "" for row in listing.rows)
        items = [found[value] for value in order if value in found and value not in scope.without]
        # Only the origin knows whether it has given all that match.
        return Answer(items[:PAGE_SIZE], None, bool(listing.cut_by) or len(items) > PAGE_SIZE)

    async def near(self, text: str, scope: Scope) -> Answer:
        if self._searches:
            return await near_among_suggestions(self, text, scope)
        index = (await self._lists.listing(scope, self._since(scope))).index
        assert index
        return await index.view.near(text, scope)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        """An exact value in a list that has not expired passes, unless the source is per-caller."""
        meanings = []
        for text in texts:
            meaning = await self._meaning(
                text, scope, self._since(scope) if scope.is_per_caller else 0
            )
            if self._verifies and not meaning.is_exact:
                meaning = await self._meaning(text, scope, scope.began_ns)
            meanings.append(meaning)
        return meanings

    async def values(self, scope: Scope) -> Values:
        index = (await self._lists.listing(scope, self._since(scope))).index
        assert index
        return await index.view.values(scope)

    def _since(self, scope: Scope) -> int:
        return scope.began_ns if self._verifies else 0

    async def _meaning(self, text: str, scope: Scope, since_ns: int) -> Meaning:
        asked = {TEXT: text.strip()} if self._searches else {}
        most_rows = MOST_ROWS_OF_A_SEARCH if asked else MAX_ROWS
        listing = await self._lists.listing(scope, since_ns, asked, most_rows)
        if listing.index:
            rows = list((await listing.index.view.resolve([text], scope))[0].rows)
        else:
            rows = self._rows_under(listing, scope)
        has_asked_for_it = self._can_get_under(scope) and all(r.item.value != text for r in rows)
        if has_asked_for_it:
            got = await self._lists.listing(scope, since_ns, {VALUE: text}, FETCH_SIZE)
            rows += (row for row in self._rows_under(got, scope) if row.item.value == text)
        candidates = Candidates(rows, is_whole=not listing.cut_by)
        [meaning] = candidates.meanings([text], scope, loosely=self._spec.match is Match.SMART)
        is_unproven = isinstance(meaning, Unknown) and listing.cut_by and not has_asked_for_it
        return Ambiguous(text, ()) if is_unproven else meaning

    def _can_get_under(self, scope: Scope) -> bool:
        """Only if its answer shows that the row lies under each parent."""
        get = self._lists.get
        return get is not None and scope.parents.keys() <= {*get.parents, *self._columns.parents}

    def _rows_under(self, listing: Listing, scope: Scope) -> list[NamedRow]:
        wanted = [scope.parents.get(name) for name in self._columns.parents]
        return [
            row.named(self._columns)
            for row in listing.rows
            if row.value
            if all(
                members is None or cell in members
                for cell, members in zip(row.parents, wanted, strict=True)
            )
        ]
