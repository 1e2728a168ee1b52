"""Answers one question from one connection to an index."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter

from pydantic_core import from_json
from pyroaring import BitMap

from mcp_typeahead.completion.answer import FETCH_SIZE, NOTHING, PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.deadline import count_deadline
from mcp_typeahead.completion.query import Query, QueryKind
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Match, Tier
from mcp_typeahead.sql.dialects.base import SelectInfo
from mcp_typeahead.sql.dialects.sqlite import FUNCTIONS, DeadlineCheck, Sqlite
from mcp_typeahead.sql.relation import Relation
from mcp_typeahead.sql.statements import Statements

from .layout import (
    IS_WHOLE_TEXT,
    PAST,
    SAMPLE_STEP,
    TIER_OF,
    WORD_KEY_LENGTH,
    Hit,
    Kind,
    Layout,
    PrefixResult,
)
from .substrings import Substrings
from .typos import within_one_edit

_MOST_KEYS_WITHOUT_HEAD = 2 * SAMPLE_STEP
_REMEMBERED_PARTS = 1024
_TIER_AND_NUMBER = itemgetter(0, 1)
_TIER = " ".join(f"WHEN kind = {kind} THEN {tier}" for kind, tier in TIER_OF.items())
_KEYS = f"""SELECT CASE WHEN key = :text AND key <> '' AND {IS_WHOLE_TEXT} THEN {Tier.EQUAL}
    {_TIER} END, id, value
    FROM keys WHERE part = :part AND key >= :text AND key < :text {PAST} LIMIT :most"""
_HEAD = "SELECT total, hits FROM heads WHERE part = ? AND prefix = ?"
_HEAD_NUMBERS = "SELECT coalesce(matching, starting) FROM heads WHERE part = ? AND prefix = ?"
_CONFIRM = f"""SELECT :value FROM keys WHERE part = :part AND key = :text AND kind = {Kind.VALUE}
    AND :value = coalesce(value, (SELECT value FROM rows WHERE id = keys.id)) LIMIT 1"""
_RESOLVE = f"""SELECT DISTINCT id, value FROM keys
    WHERE part IN (:part, -:part) AND key = :text AND {IS_WHOLE_TEXT} LIMIT 2"""
_CUT_WORD = f"SELECT 1 FROM keys WHERE part = ? AND key = ? AND NOT {IS_WHOLE_TEXT} LIMIT 1"
_ITEMS = """SELECT rows.value, title, description
    FROM json_each(?) AS wanted CROSS JOIN rows ON rows.id = wanted.value"""


class TakesLonger(Exception):  # noqa: N818
    """The work for this question has no bound, so it must not run on the event loop."""


class Searcher:
    def __init__(self, uri: str, layout: Layout, count_timeout: float) -> None:
        self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self._layout = layout
        self._matching = layout.matching
        self._count_timeout = count_timeout
        self.deadline_check = DeadlineCheck()
        self._database.set_progress_handler(
            self.deadline_check, DeadlineCheck.STEPS_BETWEEN_CALLS // 4
        )
        self._database.execute("PRAGMA cache_size = -16000")
        for name, arity, function in FUNCTIONS:
            self._database.create_function(name, arity, function, deterministic=True)
        self._part_named = lru_cache(_REMEMBERED_PARTS)(self._find_part)
        self.row_count: int = self._database.execute("SELECT max(id) FROM rows").fetchone()[0] or 0

    def repeated_value(self) -> str | None:
        select = "SELECT value FROM rows GROUP BY value HAVING count(*) > 1 LIMIT 1"
        return next((value for (value,) in self._database.execute(select)), None)

    def answer(self, query: Query, *, bounded: bool) -> Answer:
        name, text = self._layout.part_name(query.parents), query.folded
        if name is None:
            return self._filter_rows(query, bounded)
        part = self._part_named(name)
        if part is None:
            return NOTHING
        if query.kind is QueryKind.RESOLVE:
            asked = {"part": part, "text": fold(query.text), "value": query.text}
            if self._database.execute(_CONFIRM, asked).fetchone():
                return page_of([query.text])
            spelled = dict(self._database.execute(_RESOLVE, {"part": part, "text": text}))
            return page_of(self._items(spelled, spelled.values()))
        if len(text) > WORD_KEY_LENGTH and self._has_cut_word(part, text):
            return self._filter_rows(query, bounded)
        if self._matching.forgives(text) or (self._matching.mode is Match.CONTAINS and text):
            if bounded:
                raise TakesLonger
            return self._search_widely(part, text)
        if head := self._head(part, text):
            return page_of(self._items(head.numbers, head.values), head.total)
        best = _best_of(self._starting_with(part, text, bounded))
        return page_of(self._items(best, best.values()), len(best))

    def _find_part(self, name: str) -> int | None:
        found = self._database.execute("SELECT part FROM parts WHERE name = ?", [name]).fetchone()
        return found[0] if found else None

    def _head(self, part: int, text: str) -> PrefixResult | None:
        found = self._database.execute(_HEAD, (part, text)).fetchone()
        return PrefixResult(found[0], *from_json(found[1], cache_strings=False)) if found else None

    def _starting_with(self, part: int, text: str, bounded: bool) -> list[Hit]:
        asked = {"part": part, "text": text, "most": _MOST_KEYS_WITHOUT_HEAD if bounded else -1}
        hits = self._database.execute(_KEYS, asked).fetchall()
        if bounded and len(hits) == _MOST_KEYS_WITHOUT_HEAD:
            raise TakesLonger
        return hits

    def _search_widely(self, part: int, text: str) -> Answer:
        """A lower tier is read only for the count, or when the higher ones leave room."""
        head = self._head(part, text)
        hits = head.hits() if head else self._starting_with(part, text, bounded=False)
        substrings = typos = None
        if self._matching.mode is Match.CONTAINS:
            substrings = Substrings(self._database, part, text)
            if len(_best_of(hit for hit in hits if hit[0] < Tier.NAME_SUBSTRING)) < FETCH_SIZE:
                hits += substrings.first_hits(with_aliases=self._layout.alias_count > 0)
        if self._matching.forgives(text) and len(_best_of(hits)) < FETCH_SIZE:
            typos = within_one_edit(self._database, part, text)
            hits += [(Tier.TYPO, number, None) for number in islice(typos, FETCH_SIZE)]

        def count() -> int:
            if substrings and not self._matching.forgives(text):
                return substrings.count()
            if substrings:
                exact = substrings.numbers()
            elif head:
                stored = self._database.execute(_HEAD_NUMBERS, (part, text)).fetchone()
                exact = BitMap.deserialize(stored[0])
            else:
                exact = BitMap([hit[1] for hit in hits])
            return exact.union_cardinality(typos or within_one_edit(self._database, part, text))

        best = _best_of(hits)
        return self._counted(self._items(best, best.values()), count)

    def _has_cut_word(self, part: int, text: str) -> bool:
        return bool(self._database.execute(_CUT_WORD, (part, text[:WORD_KEY_LENGTH])).fetchone())

    def _filter_rows(self, query: Query, bounded: bool) -> Answer:
        """No part has these parents, so the rows are asked as a live table would be."""
        if bounded:
            raise TakesLonger
        aliases, parents = self._layout.alias_columns, self._layout.parent_columns
        columns = Columns("value", ("title",), ("description",), "rank", tuple(aliases), parents)
        info = SelectInfo([*filter(None, columns.texts), "rank"])
        rows = Relation(Sqlite(), query="SELECT *, -id AS rank FROM rows")
        statements = Statements(rows, info, columns, self._matching, unique=False)
        run = self._database.execute
        if query.kind is QueryKind.RESOLVE:
            found = run(*statements.exact_value(query)).fetchall()
            return page_of([v for (v,) in found or run(*statements.values_spelled(query))])
        items = [Item(*row) for row in run(*statements.page(query))]
        return self._counted(items, lambda: run(*statements.count(query)).fetchone()[0])

    def _counted(self, items: Sequence[str | Item], count: Callable[[], int]) -> Answer:
        if len(items) <= PAGE_SIZE or not self._count_timeout:
            return page_of(items)
        self.deadline_check.deadline = count_deadline(
            self.deadline_check.deadline, self._count_timeout
        )
        try:
            return page_of(items, count())
        except sqlite3.OperationalError:
            if not self.deadline_check():
                raise
            return page_of(items)

    def _items(self, numbers: Iterable[int], values: Iterable[str | None]) -> Sequence[str | Item]:
        first = list(islice(values, FETCH_SIZE))
        if all(first):
            return first  # type: ignore[return-value]
        wanted = json.dumps(list(islice(numbers, FETCH_SIZE)))
        return list(map(Item._make, self._database.execute(_ITEMS, [wanted])))


def _best_of(hits: Iterable[Hit]) -> dict[int, str | None]:
    """Each value once, in order. A dict keeps a key in the place where it first came."""
    return {number: value for _, number, value in sorted(hits, key=_TIER_AND_NUMBER)}
