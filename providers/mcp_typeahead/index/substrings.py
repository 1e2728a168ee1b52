"""`match: contains`. FTS5 finds three characters or more; shorter texts have stored answers."""

import json
import sqlite3
from collections import Counter, defaultdict
from operator import add
from typing import Any

from pyroaring import BitMap

from mcp_typeahead.completion.answer import FETCH_SIZE
from mcp_typeahead.matching.tiers import Tier

from .layout import ROW_BITS, SHORTEST_TRIGRAM_TEXT, TEXT_SEPARATOR, Hit

_MATCHING = f"""FROM substrings WHERE substrings MATCH :query
    AND rowid >= :part << {ROW_BITS} AND rowid < (:part + 1) << {ROW_BITS}"""
_NUMBER = f"rowid - (:part << {ROW_BITS})"


class _FirstRows:
    """For each gram, the first rows that hold it."""

    def __init__(self) -> None:
        self.of: dict[str, list[int]] = defaultdict(list)
        self._full: set[str] = set()

    def add(self, number: int, grams: set[str]) -> None:
        for gram in grams - self._full:
            self.of[gram].append(number)
            if len(self.of[gram]) == FETCH_SIZE:
                self._full.add(gram)


class SubstringWriter:
    """Takes the values of each part, best first."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._start_part()

    def add(self, part: int, number: int, names: list[str], aliases: list[str]) -> None:
        joined = TEXT_SEPARATOR.join(names), TEXT_SEPARATOR.join(aliases)
        insert = "INSERT INTO substrings (rowid, names, aliases) VALUES (?, ?, ?)"
        self._database.execute(insert, (part << ROW_BITS | number, *joined))
        grams = _grams(joined[0])
        self._in_names.add(number, grams)
        if aliases:
            self._in_aliases.add(number, alias_grams := _grams(joined[1]))
            grams |= alias_grams
        self._totals.update(grams)

    def end_part(self, part: int) -> None:
        names, aliases = self._in_names.of, self._in_aliases.of
        self._database.executemany(
            "INSERT INTO grams VALUES (?, ?, ?, ?, ?)",
            (
                (
                    part,
                    gram,
                    total,
                    json.dumps(names.get(gram, [])),
                    json.dumps(aliases.get(gram, [])),
                )
                for gram, total in sorted(self._totals.items())
            ),
        )
        self._start_part()

    def optimize(self) -> None:
        self._database.execute("INSERT INTO substrings (substrings) VALUES ('optimize')")

    def _start_part(self) -> None:
        self._totals = Counter[str]()
        self._in_names, self._in_aliases = _FirstRows(), _FirstRows()


def _grams(text: str) -> set[str]:
    return {*text, *map(add, text, text[1:])}


class Substrings:
    """The values of one part that hold one text."""

    def __init__(self, database: sqlite3.Connection, part: int, text: str) -> None:
        self._database = database
        self._part = part
        self._phrase = '"' + text.replace('"', '""') + '"'
        self._stored: Any = None
        if len(text) < SHORTEST_TRIGRAM_TEXT:
            select = "SELECT total, in_names, in_aliases FROM grams WHERE part = ? AND gram = ?"
            self._stored = database.execute(select, (part, text)).fetchone() or (0, "[]", "[]")

    def first_hits(self, with_aliases: bool) -> list[Hit]:
        tiers = {"names": Tier.NAME_SUBSTRING, "aliases": Tier.ALIAS}
        hits: list[Hit] = []
        for at, column in enumerate(["names", "aliases"] if with_aliases else ["names"], 1):
            if self._stored:
                numbers = json.loads(self._stored[at])
            else:
                select = f"SELECT {_NUMBER} {_MATCHING} ORDER BY rowid LIMIT {FETCH_SIZE}"
                numbers = [n for (n,) in self._run(select, f"{column} : {self._phrase}")]
            hits += [(tiers[column], number, None) for number in numbers]
        return hits

    def count(self) -> int:
        found = self._stored or self._run(f"SELECT count(*) {_MATCHING}", self._phrase).fetchone()
        return int(found[0])

    def numbers(self) -> BitMap:
        found = self._run(f"SELECT json_group_array({_NUMBER}) {_MATCHING}", self._phrase)
        return BitMap(json.loads(found.fetchone()[0]))

    def _run(self, select: str, query: str) -> sqlite3.Cursor:
        return self._database.execute(select, {"part": self._part, "query": query})
