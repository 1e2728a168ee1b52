"""Seeded random rows and keystrokes, compared with the oracle on every backend."""

import functools
import random

import pytest

from support import oracle
from support.backends import COLUMNS, INDEX_ONLY, INDEXED, LIVE, MYSQL
from support.writes import writing

# Few letters, so that prefixes are shared by hundreds of rows and heads come into play.
PIECES = [*"aaaaaabbbbs", *"AÁSßłЖ北", " ", " ", "-", "%", "_", "\\", "’", "e\u0301", "ﬁ", "1"]
PARENTS = {"depends_on": {"land": "land", "kind": "kind"}}
RICH = {"title": "label", "description": "about", "search": ["alias"]}
SETTINGS = {
    "plain": {},
    "rich": RICH,
    "shown": {"title": "label", "show_title": True, "match": "words"},
    "described": {"description": "about"},
    "unique": {**RICH, "unique": True, "match": "words"},
    "words": {**RICH, "match": "words"},
    "contains": {**RICH, "match": "contains"},
    "plain-contains": {"match": "contains"},
    "words-typos": {**RICH, "match": "words", "typos": True},
    "joined": {"title": ["label", "alias"], "description": ["about", "land", "label"]},
    "joined-shown": {"title": ["alias", "label"], "show_title": True, "match": "words"},
    "by-title": {**RICH, "order_by": "title"},
    "by-title-unique": {**RICH, "order_by": "title", "unique": True, "match": "words"},
    "by-joined-title": {"title": ["about", "label"], "order_by": "title", "match": "contains"},
}
# Its rank keeps changing and stays the highest, so no answer may change with it.
BUSY = dict.fromkeys(COLUMNS) | {"name": "zzz", "score": 1000, "land": "p", "kind": "x"}


def random_rows(chance, unique):
    def text():
        start = chance.choice(["", "", "", "aaba", "aab "])
        return (start + "".join(chance.choices(PIECES, k=chance.randint(1, 6)))).strip()

    names = [text() for _ in range(1200)]
    names = sorted(set(names)) if unique else chance.choices(names, k=1800)
    return [
        {
            "name": name,
            "label": chance.choice([None, "", text()]),
            "about": chance.choice([None, "x", "Y"]),
            "alias": chance.choice([None, text()]),
            "score": chance.choice([None, -1, 0, chance.randint(0, 40), chance.randint(0, 40)]),
            "land": chance.choice(["p", "p", "p", "q", None]),
            "kind": chance.choice(["x", "x", "y"]),
        }
        for name in names
    ]


def keystrokes(chance, rows):
    yield from ["", "a", "aa", "aab", "aaba", "abab", "aabb", "-", "\u0301"]
    for _ in range(24):
        row = chance.choice(rows)
        whole = row[chance.choice(["name", "name", "label", "alias"])] or f"{row['name']} ("
        text = whole[chance.choice([0, 0, 0, 1, 2]) :][: chance.randint(1, 8)]
        at = chance.randrange(len(text) + 1)
        yield chance.choice(
            [text, text.upper(), text[:at] + chance.choice(["", "b", "Ж"]) + text[at + 1 :]]
        )


@functools.cache
def worked_out(setting):
    """Rows, and keystrokes with their matches. Backends share them, since the oracle is slow."""
    keys, chance = {"match": "prefix"} | SETTINGS[setting], random.Random(setting)
    rows, asked = [*random_rows(chance, keys.get("unique")), BUSY], []
    for text in keystrokes(chance, rows[:-1]):
        parents = chance.choice([{}, {}, {"land": "p"}, {"kind": "y"}, {"land": "p", "kind": "x"}])
        asked.append((text, parents, oracle.expected(rows, text, parents, keys)))
    return rows, asked


CASES = [(backend, setting) for setting in SETTINGS for backend in LIVE + INDEXED]
CASES += [(b, s) for b in MYSQL for s in SETTINGS]
CASES += [(b, s) for b in ["mariadb-index", "mysql-index", *INDEX_ONLY] for s in ("rich", "joined")]


@pytest.mark.parametrize(("backend", "setting"), CASES, indirect=["backend"])
async def test_every_backend_gives_the_documented_answer(backend, setting):
    keys = {"match": "prefix"} | SETTINGS[setting]
    rows, asked = worked_out(setting)
    async with (
        backend.holding(rows, **keys, **PARENTS) as ask,
        writing(lambda turn: ask.set_score(BUSY["name"], 1001 + turn)),
    ):
        for text, parents, matches in asked:
            answer, case = await ask(text, **parents), (text, parents)
            oracle.assert_agrees(answer, matches, keys.get("typos"), case)
            assert answer.total == max(len(matches), len(answer.items)), case
