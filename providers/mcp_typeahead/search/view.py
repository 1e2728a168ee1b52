"""An index as one request sees it from start to end, whatever changes meanwhile."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from pyroaring import BitMap

from .answer import PAGE_SIZE, Answer, Item, as_item, page_of, size_of
from .filters import Filters
from .matchers.close import RUNS_BELOW, CloseMatches, add_names_in, may_have_a_slip
from .matchers.modes import MATCHERS
from .matchers.parents import ParentFilter
from .matchers.ranking import Ranking, lowest_rows
from .matchers.shortlist import Shortlist
from .names import Candidates, NamedRow, Reach
from .storage.blocks import BlockReader
from .storage.cache import Cache
from .storage.dictionary import Dictionaries, as_bitmap, union_of
from .storage.layout import NO_ROWS, Layout, RowSet
from .storage.repeats import Numbers, Repeats, numbers_in
from .storage.row_table import RecentRows
from .text.fold import fold

# Every user types the same few short texts, and those match the most rows.
_FEWEST_MATCHES_TO_CACHE = 200
_ROWS_BETWEEN_PAUSES = 1000
_MOST_ROWS_TO_SEARCH_WIDELY = 100_000


class View:
    """The rows of the file; `changes/pending.py` adds changed rows. Any method may raise `Damaged`."""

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
        keys, matcher = MATCHERS[layout.matching.mode]
        self.matcher = matcher(dictionaries, layout.matching, keys)
        self._cache = cache
        self._recent_rows = RecentRows(blocks)
        self._every_row = BitMap(range(blocks.contents["rows"]))
        kinds = blocks.contents.get("parent_kinds", {})
        self._parents = [ParentFilter(layout.parents, kinds, each) for each in dictionaries.layers]
        self._has_other_texts = bool(blocks.contents["is_rich"] or layout.searched_count)

    async def search(self, text: str, filters: Filters) -> Answer:
        answer: Answer | None = self._cache.get(key := (text, filters))
        if answer is None:
            answer = await self._page(text.lstrip(), filters, is_refused=False)
            if (answer.total or 0) >= _FEWEST_MATCHES_TO_CACHE:
                self._cache.keep(key, answer, size_of(answer) + filters.size)
        return answer

    async def near(self, text: str, filters: Filters) -> Answer:
        """With close matches, also where suggestions have none."""
        return await self._page(text.strip(), filters, is_refused=True)

    def named(self, text: str, reach: Reach, filters: Filters) -> Candidates:
        """All rows within that reach of the text."""
        found: Candidates | None = self._cache.get(key := (text, reach, filters))
        if found is None:
            found = self._candidates(self._groups_within(reach, text), self._rows_under(filters))
            size = size_of(Answer(row.item for row in found.rows))
            self._cache.keep(key, found, size + filters.size)
        return found

    async def values(self, filters: Filters, most: int) -> list[str]:
        values: list[str] | None = self._cache.get(key := (most, filters))
        if values is None:
            allowed = self._rows_under(filters)
            values = await self._values_in(self.every_row() if allowed is None else allowed, most)
            self._cache.keep(key, values, size_of(Answer(values)) + filters.size)
        return values

    def spellings(self, parent: str, members: Sequence[str]) -> list[str]:
        """The parent's cells that differ from a member only in case, width or padding."""
        return self._parents[0].other_spellings(parent, members)

    def has(self, item: Item) -> bool:
        """Whether some row has this value and this title."""
        numbers = self.matcher.rows_of(item.value)[:_ROWS_BETWEEN_PAUSES]
        return any(as_item(row).title == item.title for row in self.read(list(numbers)))

    @cached_property
    def rows_that_repeat(self) -> RowSet:
        """Where lists have made several rows of one record, only records count."""
        if (values := self.blocks.contents.get("in_several_records")) is not None:
            return union_of(map(self.matcher.rows_of, values))
        return self.repeats.rows if self.repeats else NO_ROWS

    def every_row(self) -> RowSet:
        return self._every_row

    def best(self, rows: RowSet, count: int) -> Numbers:
        return lowest_rows(rows, count)

    def read(self, numbers: Sequence[int]) -> Sequence[str | Item]:
        return self._recent_rows.read(numbers)

    def _rows_under(self, filters: Filters) -> RowSet | None:
        """None stands for every row that the dictionaries have."""
        allowed = self._parents[0].rows_under(filters)
        if filters.skips_repeats and not self.layout.separator and self.rows_that_repeat:
            return (self.every_row() if allowed is None else allowed) - self.rows_that_repeat
        return allowed

    async def _values_in(self, allowed: RowSet, most: int) -> list[str]:
        if self.repeats and allowed:
            allowed = as_bitmap(self.repeats.value_of[numbers_in(allowed)].tobytes())
        numbers, values = list(allowed[:most]), list[str]()
        for start in range(0, len(numbers), _ROWS_BETWEEN_PAUSES):
            values += Answer(self.read(numbers[start : start + _ROWS_BETWEEN_PAUSES])).values
            await asyncio.sleep(0)
        return values

    async def _page(self, text: str, filters: Filters, is_refused: bool) -> Answer:
        allowed, has_text, repeats = self._rows_under(filters), bool(fold(text)), self.repeats
        if filters.without:
            left_out = union_of(map(self.matcher.rows_of, filters.without))
            allowed = (self.every_row() if allowed is None else allowed) - left_out
        rows_differ = has_text and self._has_other_texts
        if repeats and not (filters.parents or filters.without or rows_differ):
            allowed, repeats = repeats.best_rows, None
        ranking = Ranking(allowed, repeats, rows_differ, self.best)
        if has_text:
            await self.matcher.search(text, ranking)
            if (is_refused or self.layout.matching.typos) and len(ranking) < RUNS_BELOW:
                if is_refused or may_have_a_slip(text, ranking):
                    await self._add_close_matches(text, ranking, allowed, filters)
                row_count = len(self.every_row() if allowed is None else allowed)
                add_names_in(text, self.dictionaries, ranking, row_count)
        else:
            ranking.add(self.every_row())
        rows = ranking.rows
        total = ranking.total() if len(rows) > PAGE_SIZE and self.counts else None
        return page_of(self.read(rows), total)

    async def _add_close_matches(
        self, text: str, ranking: Ranking, allowed: RowSet | None, filters: Filters
    ) -> None:
        rows = self.every_row() if allowed is None else allowed
        # The cost grows with the whole index, so that size counts where it may.
        size = len(rows if filters.is_isolated else self.every_row())
        is_quick = size > _MOST_ROWS_TO_SEARCH_WIDELY
        shortlist = Shortlist(self.dictionaries, ranking, rows, is_quick)
        await CloseMatches(shortlist, ranking, self.read).add(text)

    def _candidates(
        self, groups: Iterator[tuple[str, RowSet]], allowed: RowSet | None
    ) -> Candidates:
        rows, is_whole = list[NamedRow](), True
        for alias, group in groups:
            ranking = Ranking(allowed, self.repeats, False, self.best)
            ranking.add(group)
            aliases = (alias,) if alias else ()
            rows += (NamedRow(as_item(row), aliases) for row in self.read(ranking.rows))
            is_whole &= not ranking.is_full
        return Candidates(rows, is_whole)

    def _groups_within(self, reach: Reach, text: str) -> Iterator[tuple[str, RowSet]]:
        """Rows that were found by an alias come with that alias, since we store it only as a key."""
        yield "", self.matcher.rows_of(text)
        if reach is Reach.VALUE:
            return
        for key_start in self.matcher.key_starts(text.strip(), reach):
            yield "", self.matcher.rows_named(key_start)
            yield from self.matcher.aliases_like(key_start)
        # `DE (Germany)` has no key, and is found by its value.
        for bracket in islice(re.finditer(r"\(", text), 3):
            yield "", self.matcher.rows_like_value(text[: bracket.start()].strip())
