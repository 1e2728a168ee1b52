"""An open index."""

import asyncio
from io import BytesIO
from pathlib import Path
from typing import Self

from pyroaring import BitMap

from mcp_typeahead.completion.answer import PAGE_SIZE, Answer, KeyAnswer, as_item, page_of, size_of
from mcp_typeahead.completion.query import MAX_INHERITED_VALUES, Query, QueryKind
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.rows.row import RowReader

from .blocks import BlockReader, BlockWriter
from .builder import build, no_progress
from .cache import Cache
from .dictionary import Dictionaries, as_bitmap, union_of
from .layout import Layout, RowSet
from .matchers import MATCHERS
from .parents import ParentFilter
from .ranking import Ranking
from .repeats import Repeats, numbers_in
from .row_table import read_rows

# Every user types the same few short texts, and those match the most rows.
_FEWEST_MATCHES_TO_CACHE = 200
_ROWS_BETWEEN_PAUSES = 1000


class Index:
    def __init__(
        self, blocks: BlockReader, layout: Layout, *, counts: bool, file: Path | None = None
    ) -> None:
        self._blocks = blocks
        self._layout = layout
        self._counts = counts
        self._cache = Cache()
        self._dictionaries = Dictionaries(blocks, self._cache)
        self._matcher = MATCHERS[layout.matching.mode](self._dictionaries, layout.matching)
        self._repeats = Repeats(blocks) if "repeated" in blocks.contents else None
        kinds = blocks.contents.get("parent_kinds", {})
        self._parents = ParentFilter(layout.parents, kinds, self._dictionaries)
        self._value_kind = KeyKind(blocks.contents.get("value_kind", KeyKind.TEXT))
        self.file = file
        self.row_count: int = blocks.contents["rows_read"]

    @classmethod
    def from_file(cls, file: Path, layout: Layout, *, counts: bool) -> Self:
        blocks = BlockReader(file.open("rb", buffering=0), file.stem)
        return cls(blocks, layout, counts=counts, file=file)

    @classmethod
    def in_memory(cls, layout: Layout, rows: RowReader) -> Self:
        memory = BytesIO()
        build(BlockWriter(memory, ""), layout, rows, no_progress)
        return cls(BlockReader(memory, ""), layout, counts=True)

    async def answer(self, query: Query) -> Answer:
        """Raises `Damaged`."""
        key = (query.text, query.key)
        answer: Answer | None = self._cache.get(key)
        if answer is None:
            answer = await self._find(query)
            if (
                query.kind is not QueryKind.SUGGEST
                or (answer.total or 0) >= _FEWEST_MATCHES_TO_CACHE
            ):
                members = sum(map(len, query.parents.values()))
                self._cache.keep(key, answer, size_of(answer) + 70 * members)
        return answer

    def repeated_value(self) -> str | None:
        """Any value that breaks `unique`."""
        if self._repeats:
            return as_item(read_rows(self._blocks, [self._repeats.rows.min()])[0]).value
        return self._blocks.contents.get("copied_value")

    async def _find(self, query: Query) -> Answer:
        if query.kind is QueryKind.SPELLINGS:
            return Answer(self._parents.other_spellings(query))
        allowed = self._parents.rows_under(query)
        if query.kind is QueryKind.RESOLVE:
            return await self._resolve(query, allowed)
        if query.kind is QueryKind.VALUES:
            return await self._values(self._every_row() if allowed is None else allowed)
        if query.without:
            left_out = union_of(map(self._matcher.rows_of, query.without))
            allowed = (self._every_row() if allowed is None else allowed) - left_out
        return await self._suggest(query, allowed)

    def _every_row(self) -> RowSet:
        return BitMap(range(self._blocks.contents["rows"]))

    async def _values(self, allowed: RowSet) -> Answer:
        if self._repeats and allowed:
            allowed = as_bitmap(self._repeats.value_of[numbers_in(allowed)].tobytes())
        numbers, values = list(allowed[: MAX_INHERITED_VALUES + 1]), list[str]()
        for start in range(0, len(numbers), _ROWS_BETWEEN_PAUSES):
            values += Answer(
                read_rows(self._blocks, numbers[start : start + _ROWS_BETWEEN_PAUSES])
            ).values
            await asyncio.sleep(0)
        return KeyAnswer(values, self._value_kind)

    async def _suggest(self, query: Query, allowed: RowSet | None) -> Answer:
        has_other_texts = self._blocks.contents["is_rich"] or self._layout.alias_count
        rows_differ, repeats = bool(query.folded and has_other_texts), self._repeats
        if repeats and allowed is None and not rows_differ:
            allowed, repeats = repeats.best_rows, None
        ranking = Ranking(allowed, repeats, rows_differ)
        if query.folded:
            await self._matcher.search(query, ranking)
        else:
            ranking.add(self._every_row())
        rows = ranking.rows
        total = ranking.total() if len(rows) > PAGE_SIZE and self._counts else None
        return page_of(read_rows(self._blocks, rows), total)

    async def _resolve(self, query: Query, allowed: RowSet | None) -> Answer:
        ranking = Ranking(allowed, self._repeats, rows_differ=True)
        for rows in self._matcher.spelled(query):
            ranking.add(rows)
            if len(ranking):
                break
        return KeyAnswer(read_rows(self._blocks, ranking.rows[:2]), self._value_kind)
