"""An index as one query sees it from start to end, whatever changes meanwhile."""

import asyncio
from collections.abc import Sequence

from pyroaring import BitMap

from mcp_typeahead.completion.answer import PAGE_SIZE, Answer, Item, KeyAnswer, page_of, size_of
from mcp_typeahead.completion.query import MAX_INHERITED_VALUES, Query, QueryKind
from mcp_typeahead.index.storage.blocks import BlockReader
from mcp_typeahead.index.storage.cache import Cache
from mcp_typeahead.index.storage.dictionary import Dictionaries, as_bitmap, union_of
from mcp_typeahead.index.storage.layout import Layout, RowSet
from mcp_typeahead.index.storage.repeats import Numbers, Repeats, numbers_in
from mcp_typeahead.index.storage.row_table import read_rows
from mcp_typeahead.matching.keys import KeyKind

from .matchers import MATCHERS
from .parents import ParentFilter
from .ranking import Ranking, lowest_rows

# Every user types the same few short texts, and those match the most rows.
_FEWEST_MATCHES_TO_CACHE = 200
_ROWS_BETWEEN_PAUSES = 1000


class View:
    """By itself, the rows of the file. `changes/pending.py` has the view with changed rows."""

    def __init__(
        self,
        blocks: BlockReader,
        layout: Layout,
        dictionaries: Dictionaries,
        cache: Cache,
        repeats: Repeats | None,
        counts: bool,
    ) -> None:
        self.blocks = blocks
        self.layout = layout
        self.dictionaries = dictionaries
        self.repeats = repeats
        self.counts = counts
        self.matcher = MATCHERS[layout.matching.mode](dictionaries, layout.matching)
        self._cache = cache
        kinds = blocks.contents.get("parent_kinds", {})
        self._parents = [ParentFilter(layout.parents, kinds, each) for each in dictionaries.layers]
        self._value_kind = KeyKind(blocks.contents.get("value_kind", KeyKind.TEXT))
        self._has_other_texts = bool(blocks.contents["is_rich"] or layout.alias_count)

    async def answer(self, query: Query) -> Answer:
        """Raises `Damaged`."""
        key = (query.text, query.key)
        answer: Answer | None = self._cache.get(key)
        if answer is None:
            answer = await self._find(query)
            is_broad = (answer.total or 0) >= _FEWEST_MATCHES_TO_CACHE
            if is_broad or query.kind is not QueryKind.SUGGEST:
                members = sum(map(len, query.parents.values()))
                self._cache.keep(key, answer, size_of(answer) + 70 * members)
        return answer

    def every_row(self) -> RowSet:
        return BitMap(range(self.blocks.contents["rows"]))

    def best(self, rows: RowSet, count: int) -> Numbers:
        return lowest_rows(rows, count)

    def read(self, numbers: Sequence[int]) -> Sequence[str | Item]:
        return read_rows(self.blocks, numbers)

    def _rows_under(self, query: Query) -> RowSet | None:
        """None stands for every row that the dictionaries have."""
        return self._parents[0].rows_under(query)

    async def _find(self, query: Query) -> Answer:
        if query.kind is QueryKind.SPELLINGS:
            return Answer(self._parents[0].other_spellings(query))
        allowed = self._rows_under(query)
        if query.kind is QueryKind.RESOLVE:
            return self._resolve(query, allowed)
        if query.kind is QueryKind.VALUES:
            return await self._values(self.every_row() if allowed is None else allowed)
        if query.without:
            left_out = union_of(map(self.matcher.rows_of, query.without))
            allowed = (self.every_row() if allowed is None else allowed) - left_out
        return await self._suggest(query, allowed)

    async def _values(self, allowed: RowSet) -> Answer:
        if self.repeats and allowed:
            allowed = as_bitmap(self.repeats.value_of[numbers_in(allowed)].tobytes())
        numbers, values = list(allowed[: MAX_INHERITED_VALUES + 1]), list[str]()
        for start in range(0, len(numbers), _ROWS_BETWEEN_PAUSES):
            values += Answer(self.read(numbers[start : start + _ROWS_BETWEEN_PAUSES])).values
            await asyncio.sleep(0)
        return KeyAnswer(values, self._value_kind)

    async def _suggest(self, query: Query, allowed: RowSet | None) -> Answer:
        rows_differ, repeats = bool(query.folded) and self._has_other_texts, self.repeats
        if repeats and not (query.parents or query.without or rows_differ):
            allowed, repeats = repeats.best_rows, None
        ranking = Ranking(allowed, repeats, rows_differ, self.best)
        if query.folded:
            await self.matcher.search(query, ranking)
        else:
            ranking.add(self.every_row())
        rows = ranking.rows
        total = ranking.total() if len(rows) > PAGE_SIZE and self.counts else None
        return page_of(self.read(rows), total)

    def _resolve(self, query: Query, allowed: RowSet | None) -> Answer:
        ranking = Ranking(allowed, self.repeats, True, self.best)
        for rows in self.matcher.spelled(query):
            ranking.add(rows)
            if len(ranking):
                break
        return KeyAnswer(self.read(ranking.rows[:2]), self._value_kind)
