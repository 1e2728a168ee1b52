"""An index as one request sees it from start to end, whatever changes meanwhile."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from pyroaring import BitMap

from mcp_typeahead.completion.meanings import Candidates, Meaning, NamedRow, Unknown
from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Scope
from mcp_typeahead.completion.source import Source, Values

from .answer import PAGE_SIZE, Answer, Item, as_item, page_of, size_of
from .matchers.close import RUNS_BELOW, CloseMatches
from .matchers.modes import MATCHERS
from .matchers.parents import ParentFilter
from .matchers.ranking import Ranking, lowest_rows
from .matchers.shortlist import Shortlist
from .storage.blocks import BlockReader
from .storage.cache import Cache
from .storage.dictionary import Dictionaries, as_bitmap, union_of
from .storage.layout import NO_ROWS, Layout, RowSet
from .storage.repeats import Numbers, Repeats, numbers_in
from .storage.row_table import read_rows
from .text.fold import fold
from .text.keys import KeyKind
from .text.tiers import Match

# Every user types the same few short texts, and those match the most rows.
_FEWEST_MATCHES_TO_CACHE = 200
_ROWS_BETWEEN_PAUSES = 1000
_MOST_ROWS_TO_SEARCH_WIDELY = 100_000


class View(Source):
    """The rows of the file; `changes/pending.py` adds changed rows. Any job may raise `Damaged`."""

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
        self._every_row = BitMap(range(blocks.contents["rows"]))
        kinds = blocks.contents.get("parent_kinds", {})
        self._parents = [ParentFilter(layout.parents, kinds, each) for each in dictionaries.layers]
        self._value_kind = KeyKind(blocks.contents.get("value_kind", KeyKind.TEXT))
        self._has_other_texts = bool(blocks.contents["is_rich"] or layout.searched_count)

    async def suggest(self, text: str, scope: Scope) -> Answer:
        answer: Answer | None = self._cache.get(key := (text, scope.key))
        if answer is None:
            answer = await self._page(text.lstrip(), scope, self.layout.matching.typos)
            if (answer.total or 0) >= _FEWEST_MATCHES_TO_CACHE:
                self._cache.keep(key, answer, size_of(answer) + size_of_key(scope))
        return answer

    async def near(self, text: str, scope: Scope) -> Answer:
        return await self._page(text.strip(), scope, with_close_matches=True)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        meanings: list[Meaning] | None = self._cache.get(key := (tuple(texts), scope.key))
        if meanings is None:
            allowed = self._rows_under(scope)
            meanings = [self._meaning(text, allowed, scope) for text in texts]
            found = Answer(row.item for meaning in meanings for row in meaning.rows)
            self._cache.keep(key, meanings, size_of(found) + size_of_key(scope))
        return meanings

    async def values(self, scope: Scope) -> Values:
        values: list[str] | None = self._cache.get(key := (None, scope.key))
        if values is None:
            allowed = self._rows_under(scope)
            values = await self._values_in(self.every_row() if allowed is None else allowed)
            self._cache.keep(key, values, size_of(Answer(values)) + size_of_key(scope))
        return Values(values, self._value_kind)

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        return self._parents[0].other_spellings(parent, scope.parents[parent])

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
        return read_rows(self.blocks, numbers)

    def _rows_under(self, scope: Scope) -> RowSet | None:
        """None stands for every row that the dictionaries have."""
        allowed = self._parents[0].rows_under(scope)
        if scope.is_tenant_key and not self.layout.separator and self.rows_that_repeat:
            return (self.every_row() if allowed is None else allowed) - self.rows_that_repeat
        return allowed

    async def _values_in(self, allowed: RowSet) -> list[str]:
        if self.repeats and allowed:
            allowed = as_bitmap(self.repeats.value_of[numbers_in(allowed)].tobytes())
        numbers, values = list(allowed[: MAX_INHERITED_VALUES + 1]), list[str]()
        for start in range(0, len(numbers), _ROWS_BETWEEN_PAUSES):
            values += Answer(self.read(numbers[start : start + _ROWS_BETWEEN_PAUSES])).values
            await asyncio.sleep(0)
        return values

    async def _page(self, text: str, scope: Scope, with_close_matches: bool) -> Answer:
        allowed, has_text, repeats = self._rows_under(scope), bool(fold(text)), self.repeats
        if scope.without:
            left_out = union_of(map(self.matcher.rows_of, scope.without))
            allowed = (self.every_row() if allowed is None else allowed) - left_out
        rows_differ = has_text and self._has_other_texts
        if repeats and not (scope.parents or scope.without or rows_differ):
            allowed, repeats = repeats.best_rows, None
        ranking = Ranking(allowed, repeats, rows_differ, self.best)
        if has_text:
            await self.matcher.search(text, ranking)
            if with_close_matches and len(ranking) < RUNS_BELOW:
                shortlist = self._shortlist(ranking, allowed, scope)
                await CloseMatches(shortlist, ranking, self.read).add(text)
        else:
            ranking.add(self.every_row())
        rows = ranking.rows
        total = ranking.total() if len(rows) > PAGE_SIZE and self.counts else None
        return page_of(self.read(rows), total)

    def _shortlist(self, ranking: Ranking, allowed: RowSet | None, scope: Scope) -> Shortlist:
        rows = self.every_row() if allowed is None else allowed
        # The cost grows with the whole index, but its size must not change a tenant's answer.
        size = len(rows if scope.is_per_caller else self.every_row())
        is_quick = size > _MOST_ROWS_TO_SEARCH_WIDELY
        return Shortlist(self.dictionaries, ranking, ranking.rough_count(rows), is_quick)

    def _meaning(self, text: str, allowed: RowSet | None, scope: Scope) -> Meaning:
        is_smart = self.layout.matching.mode is Match.SMART
        for groups in self._rows_like(text, scope):
            rows, is_whole = list[NamedRow](), True
            for alias, group in groups:
                ranking = Ranking(allowed, self.repeats, False, self.best)
                ranking.add(group)
                aliases = (alias,) if alias else ()
                rows += (NamedRow(as_item(row), aliases) for row in self.read(ranking.rows))
                is_whole &= not ranking.is_full
            candidates = Candidates(rows, self._value_kind, is_whole)
            [meaning] = candidates.meanings([text], scope, loosely=is_smart)
            if not isinstance(meaning, Unknown):
                return meaning
        return Unknown(text)

    def _rows_like(self, text: str, scope: Scope) -> Iterator[list[tuple[str, RowSet]]]:
        """Ever looser steps. Rows that were found by an alias come with that alias."""
        having_value = ("", self.matcher.rows_of(text))
        if not scope.checks_titles:
            yield [having_value]
        # `DE (Germany)` has no key, and is found by its value.
        values = {text[: found.start()].strip() for found in islice(re.finditer(r"\(", text), 3)}
        shown = [
            ("", rows) for value in sorted(values) if (rows := self.matcher.rows_like_value(value))
        ]
        for start in self.matcher.key_starts(text.strip()):
            named = ("", self.matcher.rows_named(start))
            yield [having_value, named, *self.matcher.aliases_like(start), *shown]


def size_of_key(scope: Scope) -> int:
    return 70 * sum(map(len, scope.parents.values()))
