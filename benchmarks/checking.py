"""A fast answer counts only if it is right. These come from plain SQL over the `reference` table."""

import sqlite3
from contextlib import closing
from functools import cache
from itertools import product

from tests.support import oracle

from mcp_typeahead.matching.fold import fold

_MATCHES = {
    "prefix": "folded >= :text AND folded < :text || x'ff'",
    "words": "instr(folded, :text) AND tier(name, :text) NOT NULL",
    "contains": "instr(folded, :text)",
}
# Other modes scan the whole table for each check, so only every so many are compared in full.
_SCAN_EVERY = 60


class Checker:
    def __init__(self, file, mode="prefix"):
        self._database = sqlite3.connect(file)
        self._mode = mode
        self._keys = {"match": mode}
        self._database.create_function("tier", 2, self._tier)
        self.expected = cache(self._expected)

    def check(self, records):
        for at, (keystroke, _, answer) in enumerate(records):
            text = fold(keystroke.text)
            assert all(self._tier(value, text) is not None for value in answer["values"]), keystroke
            assert answer["hasMore"] or keystroke.city in (None, *answer["values"]), keystroke
            if self._mode == "prefix" or at % _SCAN_EVERY == 1:
                assert self.is_right(keystroke, answer), (keystroke, answer)

    def is_right(self, keystroke, answer):
        values, total = self.expected(keystroke.text, keystroke.country)
        return (answer["values"], answer.get("total", total), answer["hasMore"]) == (
            values,
            total,
            total > 100,
        )

    def _tier(self, name, text):
        return oracle.tier_of({"name": name}, text, self._keys)

    def _expected(self, typed, country):
        text = fold(typed.lstrip())
        mode = self._mode if text else "prefix"
        tier = "folded <> :text" if mode == "prefix" else "tier(name, :text)"
        values = (
            f"FROM reference WHERE {_MATCHES[mode]} AND (:country IS NULL OR country = :country)"
        )
        page = f"SELECT name {values} GROUP BY folded, name ORDER BY {tier}, max(population) DESC, folded, name"
        bound = {"text": text, "country": country}
        names = [name for (name,) in self._database.execute(f"{page} LIMIT 100", bound)]
        return names, self._database.execute(
            f"SELECT count(DISTINCT name) {values}", bound
        ).fetchone()[0]


def check_presence(records):
    """An answer that is complete has the name that is being typed, and counts itself."""
    for keystroke, _, answer in records:
        values = answer["values"]
        assert len(set(values)) == len(values), keystroke
        if answer["hasMore"]:
            assert answer.get("total", 101) > len(values) == 100, keystroke
        else:
            assert keystroke.city in (None, *values), keystroke
            assert answer.get("total", len(values)) == len(values), keystroke


def check_parents(records, file, tenants):
    """Each value that was offered has a row under the keystroke's parents and these tenants."""
    unseen = {(value, k.country, k.kind) for k, _, answer in records for value in answer["values"]}
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT name, country, kind, tenant FROM cities"
        for name, country, kind, tenant in connection.execute(query):
            if not tenants or tenant in tenants:
                unseen.difference_update(product([name], [country, None], [kind, None]))
    assert not unseen, unseen.pop()
