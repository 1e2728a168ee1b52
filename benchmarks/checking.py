"""A fast answer counts only if it is right. These checks run after the timing."""

import json
import random
import sqlite3
import time
from contextlib import closing

from tests.support.oracle import fold

from . import data

PAGE = 100
MOST_SAMPLED = 200
SECONDS_FOR_SQL = 20  # each sampled answer takes a scan of the whole table
# The first letter rules out most rows before the fold, which is slow.
_MATCHES = """
    CREATE TEMP TABLE matches AS
    SELECT rowid AS id, CASE WHEN :text = '' THEN false ELSE fold(name) = :text END AS is_equal, population FROM cities
    WHERE (:country IS NULL OR country = :country) AND CASE
        WHEN :text = '' THEN true
        WHEN name GLOB '[A-Za-z]*' AND lower(substr(name, 1, 1)) != substr(:text, 1, 1) THEN false
        ELSE instr(fold(name), :text) = 1 END"""
_BEST = f"SELECT * FROM matches ORDER BY is_equal DESC, population DESC LIMIT {PAGE}"
_OFFERED = "SELECT * FROM matches WHERE id IN (SELECT value FROM json_each(?))"


def check(answers, options, size, mode):
    """Each answer by itself, and a sample against plain SQL. Gives a row for the report."""
    for keystroke, *_, answer in answers:
        _check_presence(keystroke, answer)
    sample = random.Random(1).sample(answers, min(MOST_SAMPLED, len(answers)))
    deadline, checked = time.monotonic() + SECONDS_FOR_SQL, 0
    with closing(sqlite3.connect(data.database(options.data, size))) as database:
        database.create_function("fold", 1, fold.__wrapped__, deterministic=True)
        for keystroke, *_, answer in sample:
            _check_against_sql(database, keystroke, answer, mode)
            checked += 1
            if time.monotonic() > deadline:
                break
    return [f"Answers that agree with plain SQL, {size}", checked, f"a sample of {len(answers):,}"]


def _check_presence(keystroke, answer):
    """An answer that is complete has the id of the city that is being typed, and counts itself."""
    values = answer["values"]
    assert len(set(values)) == len(values), keystroke
    if answer["hasMore"]:
        assert answer.get("total", PAGE + 1) > len(values) == PAGE, keystroke
    else:
        assert keystroke.id is None or str(keystroke.id) in values, keystroke
        assert answer.get("total", len(values)) == len(values), keystroke


def _check_against_sql(database, keystroke, answer, mode):
    values = list(map(int, answer["values"]))
    for value in values:
        [(country,)] = database.execute("SELECT country FROM cities WHERE rowid = ?", [value])
        assert keystroke.country in (None, country), (keystroke, value)
    database.execute("DROP TABLE IF EXISTS temp.matches")
    asked = {"text": fold(keystroke.text.lstrip()), "country": keystroke.country}
    database.execute(_MATCHES, asked)
    [(count,)] = database.execute("SELECT count(*) FROM matches")
    # Rows of equal rank may come in any order, so their places are compared, and not their ids.
    best = [place for _, *place in database.execute(_BEST)]
    offered = {value: place for value, *place in database.execute(_OFFERED, [json.dumps(values)])}
    if mode == "prefix" or not keystroke.text:
        assert list(map(offered.get, values)) == best, keystroke
        assert answer["total"] == count, keystroke
    elif answer["hasMore"]:  # `smart` finds more than SQL does, but never less
        assert _equal_among(offered.values()) == _equal_among(best), keystroke
        assert answer["total"] >= count, keystroke
    else:
        assert len(offered) == count, keystroke


def _equal_among(places):
    return sum(is_equal for is_equal, _ in places)
