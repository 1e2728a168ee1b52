"""`typos: true`. Tries the edits of the typed text that the stored keys make possible."""

import json
import sqlite3
from collections.abc import Iterator

from pyroaring import BitMap

from mcp_typeahead.matching.tiers import starts_within_one_edit

from .layout import IS_WHOLE_TEXT, PAST

_FOLLOWING = "SELECT following FROM heads WHERE part = ? AND prefix = ?"
_KEYS_UNDER = f"""SELECT key, id FROM keys
    WHERE part = :part AND key >= :start AND key < :start {PAST} AND {IS_WHOLE_TEXT}"""
_HEADS_OF_EDITS = """SELECT prefix, starting FROM json_each(:edits) AS edit
    CROSS JOIN heads ON part = :part AND prefix = edit.value"""
_KEYS_OF_EDITS = f"""SELECT json_group_array(keys.id) FROM json_each(:edits) AS edit
    CROSS JOIN keys ON part = :part AND keys.key >= edit.value AND keys.key < edit.value {PAST}
    WHERE {IS_WHOLE_TEXT}"""


def within_one_edit(database: sqlite3.Connection, part: int, text: str) -> BitMap:
    """Every value with a text that starts like the typed one, give or take one typo."""
    found, edits = BitMap(), {text[:-1]}  # that one covers every edit of the last character
    for at in range(len(text) - 1):
        head = database.execute(_FOLLOWING, (part, text[:at])).fetchone()
        if head is None:
            # Few keys are left, and they cover every edit from here on.
            few = database.execute(_KEYS_UNDER, {"part": part, "start": text[:at]})
            found.update([number for key, number in few if starts_within_one_edit(key, text)])
            break
        edits.update(_edits_at(text, at, following=head[0]))
    asked = {"part": part, "edits": json.dumps(list(edits), ensure_ascii=False)}
    for prefix, starting in database.execute(_HEADS_OF_EDITS, asked):
        found |= BitMap.deserialize(starting)
        edits.remove(prefix)
    asked["edits"] = json.dumps(sorted(edits), ensure_ascii=False)
    found.update(json.loads(database.execute(_KEYS_OF_EDITS, asked).fetchone()[0]))
    return found


def _edits_at(text: str, at: int, following: str) -> Iterator[str]:
    before, after = text[:at], text[at + 1 :]
    yield before + after
    yield before + after[0] + text[at] + after[1:]
    for character in following:
        yield before + character + after
        yield before + character + text[at:]
