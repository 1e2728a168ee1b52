"""An index as one request sees it: the rows under its scope."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Scope
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.answer import Answer, Item
from mcp_typeahead.search.filters import Filters, Under
from mcp_typeahead.search.names import Candidates, Reach

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.search.index import Index


class CopiedRows:
    def __init__(
        self, index: "Index", scope: Scope, *, is_current: bool = False, is_whole: bool = True
    ) -> None:
        if scope.is_tenant_key and not is_whole:
            raise SourceFailure(
                "its list is cut short, so `unique` cannot be verified; "
                "give what depends on it the claim too"
            )
        self.is_current = is_current  # these provably are the origin's rows, so they may decide
        self.is_whole = is_whole
        self.count = index.row_count
        self._view = index.view
        self._scope = scope
        self._filters = Filters(
            tuple(
                Under(name, each, scope.compared_as(name)) for name, each in scope.parents.items()
            ),
            scope.without,
            # A copy that only proposes leaves it to the origin to tell which values repeat.
            skips_repeats=scope.is_tenant_key and is_current,
            is_isolated=scope.is_per_caller,
        )

    async def suggest(self, text: str) -> Answer:
        page = await self._view.search(text, self._filters)
        return page if self.is_whole else Answer(page.items, None, has_more=True)

    async def near(self, text: str) -> Answer:
        return await self._view.near(text, self._filters)

    def named(self, text: str, reach: Reach) -> Candidates:
        found = self._view.named(text, reach, self._filters)
        return found if self.is_whole else Candidates(found.rows, False, may_lack_values=True)

    async def values(self) -> Sequence[str]:
        return await self._view.values(self._filters, MAX_INHERITED_VALUES + 1)

    def spellings(self, parent: str) -> Sequence[str]:
        return self._view.spellings(parent, self._scope.parents[parent])

    def has(self, item: Item) -> bool:
        """Whether we know its value under that title."""
        return self._view.has(item)

    async def value_behind(self, suggestion: str) -> str:
        """The value of a row that the origin must still have, for this suggestion to stand."""
        return suggestion
