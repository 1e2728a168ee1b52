"""Works out, once, the answer for each prefix that has too many keys to read on a keystroke."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from operator import itemgetter
from os.path import commonprefix

from pyroaring import BitMap

from mcp_typeahead.completion.answer import FETCH_SIZE
from mcp_typeahead.matching.fold import successor
from mcp_typeahead.matching.tiers import SHORTEST_TEXT_WITH_TYPO, Match, Matching, Tier

from .layout import (
    IS_WHOLE_TEXT,
    LONGEST_HEAD,
    LONGEST_REPEATED_VALUE,
    SAMPLE_STEP,
    TIER_OF,
    Kind,
)

_IDS_BY_KIND = ", ".join(f"json_group_array(id) FILTER (WHERE kind = {kind})" for kind in Kind)
_IN_RANGE = "FROM keys WHERE part = :part AND key >= :start AND key < :end"


def write_heads(database: sqlite3.Connection, matching: Matching, *, repeat_values: bool) -> None:
    for part, samples in groupby(_samples(database), itemgetter(0)):
        shared = {_shared_start(one[1], other[1]) for one, other in pairwise(samples)}
        prefixes = {text[:length] for text in shared for length in range(len(text) + 1)}
        writer = _HeadWriter(database, part, matching, repeat_values)
        # Backwards, longer prefixes come before the shorter ones that are made up of them.
        for prefix in sorted(prefixes, reverse=True):
            writer.write(prefix)


def _shared_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 (these are no paths)


def _samples(database: sqlite3.Connection) -> Iterator[tuple[int, str]]:
    keys = database.execute(f"SELECT part, substr(key, 1, {LONGEST_HEAD}) FROM keys WHERE part > 0")
    return islice(keys, 0, None, SAMPLE_STEP)


class _HeadWriter:
    def __init__(
        self, database: sqlite3.Connection, part: int, matching: Matching, repeat_values: bool
    ) -> None:
        self._database = database
        self._part = part
        self._matching = matching
        self._repeat_values = repeat_values
        self._longer: dict[str, list[tuple[str, list[BitMap]]]] = defaultdict(list)

    def write(self, prefix: str) -> None:
        by_kind, following = self._gather(prefix)
        matching = BitMap.union(*by_kind)
        for_typos: list[bytes | None] = [None, None]
        if self._matching.typos and len(prefix) >= SHORTEST_TEXT_WITH_TYPO - 1:
            for_typos[0] = BitMap.union(*by_kind[: Kind.ALIAS + 1]).serialize()
            for_typos[1] = matching.serialize() if self._matching.mode is Match.WORDS else None
        hits = self._hits(prefix, by_kind)
        head = (self._part, prefix, len(matching), hits, following, *for_typos)
        self._database.execute("INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?, ?)", head)
        if prefix:
            self._longer[prefix[:-1]].append((prefix, by_kind))

    def _gather(self, prefix: str) -> tuple[list[BitMap], str]:
        """Reads only the keys that lie between longer heads, so each key is read once."""
        longer = self._longer.pop(prefix, [])[::-1]
        by_kind = [BitMap.union(BitMap(), BitMap(), *(ids[k] for _, ids in longer)) for k in Kind]
        following = {text[-1] for text, _ in longer}
        next_characters = "json_group_array(DISTINCT substr(key, :length + 1, 1))"
        cells = f"{next_characters if self._matching.typos else 'json_array()'}, {_IDS_BY_KIND}"
        starts = [prefix, *(successor(text) for text, _ in longer)]
        ends = [*(text for text, _ in longer), successor(prefix)]
        for start, end in zip(starts, ends, strict=True):
            gap = {"part": self._part, "start": start, "end": end, "length": len(prefix)}
            found = self._database.execute(f"SELECT json_array({cells}) {_IN_RANGE}", gap)
            characters, *found_by_kind = json.loads(found.fetchone()[0])
            following.update(characters)
            for ids, more in zip(by_kind, found_by_kind, strict=True):
                ids.update(more)
        return by_kind, "".join(sorted(following))

    def _hits(self, prefix: str, by_kind: list[BitMap]) -> str:
        """Tiers, numbers and values as three lists, which are quicker to parse than triples."""
        equal = self._database.execute(
            f"SELECT id FROM keys WHERE part = ? AND key = ? AND key <> '' AND {IS_WHOLE_TEXT}",
            (self._part, prefix),
        )
        by_tier = {Tier.EQUAL: BitMap(number for (number,) in equal)}
        for kind in Kind:
            by_tier[TIER_OF[kind]] = by_tier.get(TIER_OF[kind], BitMap()) | by_kind[kind]
        tiers: dict[int, int] = {}
        for tier in sorted(by_tier):
            for number in islice(by_tier[tier], FETCH_SIZE if len(tiers) < FETCH_SIZE else 0):
                tiers.setdefault(number, tier)
        numbers = list(tiers)[:FETCH_SIZE]
        values: list[str | None] = [None] * len(numbers)
        if self._repeat_values:
            short = f"""SELECT (SELECT value FROM rows WHERE id = wanted.value
                AND length(value) <= {LONGEST_REPEATED_VALUE}) FROM json_each(?) AS wanted"""
            values = [value for (value,) in self._database.execute(short, [json.dumps(numbers)])]
        columns = [[tiers[number] for number in numbers], numbers, values]
        return json.dumps(columns, ensure_ascii=False, separators=(",", ":"))
