"""An open index."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Self

from pyroaring import BitMap

from mcp_typeahead.completion.answer import PAGE_SIZE, Answer, as_item, page_of, size_of
from mcp_typeahead.completion.query import Query, QueryKind
from mcp_typeahead.rows.row import Row

from .blocks import BlockReader, BlockWriter
from .builder import build, no_progress
from .cache import Cache
from .dictionary import Dictionaries
from .layout import Layout, RowSet
from .matchers import MATCHERS
from .parents import rows_under
from .ranking import Ranking
from .repeats import Repeats
from .row_table import read_rows

# Every user types the same few short texts, and those match the most rows.
_FEWEST_MATCHES_TO_CACHE = 200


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
        self.file = file
        self.row_count: int = blocks.contents["rows_read"]

    @classmethod
    def from_file(cls, file: Path, layout: Layout, *, counts: bool) -> Self:
        blocks = BlockReader(file.open("rb", buffering=0), file.stem)
        return cls(blocks, layout, counts=counts, file=file)

    @classmethod
    def in_memory(cls, layout: Layout, rows: Iterable[Row]) -> Self:
        memory = BytesIO()
        build(BlockWriter(memory, ""), layout, rows, no_progress)
        return cls(BlockReader(memory, ""), layout, counts=True)

    async def answer(self, query: Query) -> Answer:
        """Raises `Damaged`."""
        key = (query.kind, query.text, *query.parents.items())
        answer: Answer | None = self._cache.get(key)
        if answer is None:
            allowed = rows_under(query.parents, self._layout.parents, self._dictionaries)
            find = self._resolve if query.kind is QueryKind.RESOLVE else self._suggest
            answer = await find(query, allowed)
            if (answer.total or 0) >= _FEWEST_MATCHES_TO_CACHE:
                self._cache.keep(key, answer, size_of(answer))
        return answer

    def repeated_value(self) -> str | None:
        """Any value that breaks `unique`."""
        if self._repeats:
            return as_item(read_rows(self._blocks, [self._repeats.rows.min()])[0]).value
        return self._blocks.contents.get("copied_value")

    async def _suggest(self, query: Query, allowed: RowSet | None) -> Answer:
        has_other_texts = self._blocks.contents["is_rich"] or self._layout.alias_count
        rows_differ, repeats = bool(query.folded and has_other_texts), self._repeats
        if repeats and allowed is None and not rows_differ:
            allowed, repeats = repeats.best_rows, None
        ranking = Ranking(allowed, repeats, rows_differ)
        if query.folded:
            await self._matcher.search(query, ranking)
        else:
            ranking.add(BitMap(range(self._blocks.contents["rows"])))
        rows = ranking.rows
        total = ranking.total() if len(rows) > PAGE_SIZE and self._counts else None
        return page_of(read_rows(self._blocks, rows), total)

    async def _resolve(self, query: Query, allowed: RowSet | None) -> Answer:
        ranking = Ranking(allowed, self._repeats, rows_differ=True)
        for rows in self._matcher.spelled(query):
            ranking.add(rows)
            if len(ranking):
                break
        return page_of(read_rows(self._blocks, ranking.rows[:2]))
