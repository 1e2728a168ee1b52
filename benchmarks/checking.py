"""A fast answer counts only if it is right. These come from plain SQL over the `reference` table."""

import sqlite3
from functools import cache

from tests.support import oracle

from mcp_typeahead.matching.fold import fold

_MATCHES = {
    "prefix": "folded >= :text AND folded < :text || x'ff'",
    "words": "instr(folded, :text) AND tier(name, :text) NOT NULL",
    "contains": "instr(folded, :text)",
    # One edit leaves one half of the text as it was.
    "typos": "(instr(folded, :front) = 1 OR instr(folded, :back)) AND tier(name, :text) NOT NULL",
}
# Other modes scan the whole table for each check, so only every so many are compared in full.
_SCAN_EVERY = 60


class Checker:
    def __init__(self, file, mode="prefix"):
        self._database = sqlite3.connect(file)
        self._mode = mode
        self._keys = {"typos": True} if mode == "typos" else {"match": mode}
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
        mode = "prefix" if not text or (self._mode == "typos" and len(text) < 4) else self._mode
        tier = "folded <> :text" if mode == "prefix" else "tier(name, :text)"
        values = (
            f"FROM reference WHERE {_MATCHES[mode]} AND (:country IS NULL OR country = :country)"
        )
        page = f"SELECT name {values} GROUP BY folded, name ORDER BY {tier}, max(population) DESC, folded, name"
        half = len(text) // 2
        bound = {"text": text, "country": country, "front": text[:half], "back": text[half + 1 :]}
        names = [name for (name,) in self._database.execute(f"{page} LIMIT 100", bound)]
        return names, self._database.execute(
            f"SELECT count(DISTINCT name) {values}", bound
        ).fetchone()[0]
