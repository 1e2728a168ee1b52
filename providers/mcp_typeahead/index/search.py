"""Answers one question from one connection to an index."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import itemgetter

from pyroaring import BitMap

from mcp_typeahead.core.answer import FETCH_SIZE, NOTHING, PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.core.columns import Columns
from mcp_typeahead.core.deadline import count_deadline
from mcp_typeahead.core.matching import Match, Tier
from mcp_typeahead.core.source import Goal, Question
from mcp_typeahead.sql.dialect import Shape
from mcp_typeahead.sql.relation import Relation
from mcp_typeahead.sql.sqlite import FUNCTIONS, Alarm, Sqlite
from mcp_typeahead.sql.statements import Statements

from .layout import IS_WHOLE_TEXT, PAST, SAMPLE_STEP, TIER_OF, WORD_KEY_LENGTH, Hit, Kind, Layout
from .substrings import Substrings
from .typos import within_one_edit

_MOST_KEYS_WITHOUT_HEAD = 2 * SAMPLE_STEP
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
        self.alarm = Alarm()
        self._database.set_progress_handler(self.alarm, Alarm.STEPS_BETWEEN_CALLS // 4)
        self._database.execute("PRAGMA cache_size = -16000")
        for name, arity, function in FUNCTIONS:
            self._database.create_function(name, arity, function, deterministic=True)
        self.row_count: int = self._database.execute("SELECT max(id) FROM rows").fetchone()[0] or 0

    def repeated_value(self) -> str | None:
        select = "SELECT value FROM rows GROUP BY value HAVING count(*) > 1 LIMIT 1"
        return next((value for (value,) in self._database.execute(select)), None)

    def close(self) -> None:
        self._database.close()

    def answer(self, question: Question, *, bounded: bool) -> Answer:
        name, text = self._layout.part_name(question.parents), question.folded
        if name is None:
            return self._filter_rows(question, bounded)
        found = self._database.execute("SELECT part FROM parts WHERE name = ?", [name]).fetchone()
        if found is None:
            return NOTHING
        (part,) = found
        if question.goal is Goal.CONFIRM:
            asked = {"part": part, "text": text, "value": question.text}
            confirmed = self._database.execute(_CONFIRM, asked)
            return page_of([Item(*row) for row in confirmed])
        if question.goal is Goal.RESOLVE:
            spelled = self._database.execute(_RESOLVE, {"part": part, "text": text})
            return page_of(self._items(dict(spelled.fetchall())))
        if len(text) > WORD_KEY_LENGTH and self._has_cut_word(part, text):
            return self._filter_rows(question, bounded)
        if self._matching.forgives(text) or (self._matching.mode is Match.CONTAINS and text):
            if bounded:
                raise TakesLonger
            return self._search_widely(part, text)
        hits, total = self._starting_with(part, text, bounded)
        best = _best_of(hits)
        return page_of(self._items(best), total or len(best))

    def _starting_with(self, part: int, text: str, bounded: bool) -> tuple[list[Hit], int | None]:
        """The best hits and their total from a head, or else all hits."""
        if head := self._database.execute(_HEAD, (part, text)).fetchone():
            return list(zip(*json.loads(head[1]), strict=True)), head[0]
        asked = {"part": part, "text": text, "most": _MOST_KEYS_WITHOUT_HEAD if bounded else -1}
        hits = self._database.execute(_KEYS, asked).fetchall()
        if bounded and len(hits) == _MOST_KEYS_WITHOUT_HEAD:
            raise TakesLonger
        return hits, None

    def _search_widely(self, part: int, text: str) -> Answer:
        """A lower tier is read only for the count, or when the higher ones leave room."""
        hits, head_total = self._starting_with(part, text, bounded=False)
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
            elif head_total:
                stored = self._database.execute(_HEAD_NUMBERS, (part, text)).fetchone()
                exact = BitMap.deserialize(stored[0])
            else:
                exact = BitMap([hit[1] for hit in hits])
            return exact.union_cardinality(typos or within_one_edit(self._database, part, text))

        return self._counted(self._items(_best_of(hits)), count)

    def _has_cut_word(self, part: int, text: str) -> bool:
        return bool(self._database.execute(_CUT_WORD, (part, text[:WORD_KEY_LENGTH])).fetchone())

    def _filter_rows(self, question: Question, bounded: bool) -> Answer:
        """No part has these parents, so the rows are asked as a live table would be."""
        if bounded:
            raise TakesLonger
        aliases, parents = self._layout.alias_columns, self._layout.parent_columns
        columns = Columns("value", "title", "description", "rank", tuple(aliases), parents)
        shape = Shape([*filter(None, columns.texts), "rank"])
        rows = Relation(Sqlite(), query="SELECT *, -id AS rank FROM rows")
        statements = Statements(rows, shape, columns, self._matching, unique=False)
        run = self._database.execute
        items = [Item(*row) for row in run(*statements.page(question))]
        return self._counted(items, lambda: run(*statements.count(question)).fetchone()[0])

    def _counted(self, items: Sequence[str | Item], count: Callable[[], int]) -> Answer:
        if len(items) <= PAGE_SIZE or not self._count_timeout:
            return page_of(items)
        self.alarm.deadline = count_deadline(self.alarm.deadline, self._count_timeout)
        try:
            return page_of(items, count())
        except sqlite3.OperationalError:
            if not self.alarm():
                raise
            return page_of(items)

    def _items(self, best: dict[int, str | None]) -> Sequence[str | Item]:
        values = list(islice(best.values(), FETCH_SIZE))
        if None not in values:
            return values  # type: ignore[return-value]
        numbers = json.dumps(list(islice(best, FETCH_SIZE)))
        return list(map(Item._make, self._database.execute(_ITEMS, [numbers])))


def _best_of(hits: Iterable[Hit]) -> dict[int, str | None]:
    """Each value once, in order. A dict keeps a key in the place where it first came."""
    return {number: value for _, number, value in sorted(hits, key=_TIER_AND_NUMBER)}
