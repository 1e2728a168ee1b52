"""Counts a journal's lines in one pass, in bounded memory."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from pyroaring import BitMap

from mcp_typeahead.observability.journal import CUT
from mcp_typeahead.observability.journal_lines import CheckedText, Line, Verdict

from .corrections import MAX_TEXT, Corrections, Place

TAKEN = "taken"  # a text that we would have refused, in a call that the host took
OUTCOMES = (*get_args(Verdict), TAKEN)

_MAX_PLACES = 2000
_MAX_TEXTS = 10_000  # for each outcome


class SeenTexts:
    """A set of each source's texts, in a few bytes each. Rarely, it has one that was not added."""

    def __init__(self) -> None:
        self._hashes = BitMap()

    def add(self, source: str, text: str) -> None:
        self._hashes.add(hash((source, text)) & 0xFFFFFFFF)

    def has(self, source: str, text: str) -> bool:
        return hash((source, text)) & 0xFFFFFFFF in self._hashes


class Tally:
    def __init__(self, lines: Iterable[Line | None]) -> None:
        self.calls = self.skipped_lines = 0
        self.taken_calls = self.failed_calls = self.refused_calls = 0
        self.first = self.last = ""
        self.counts: dict[Place, dict[str, int]] = {}
        self.texts: dict[str, dict[tuple[Place, str], int]] = {each: {} for each in OUTCOMES}
        self.values = SeenTexts()
        self.understood = SeenTexts()  # without a refusal, by us or by the host
        self.corrections = Corrections()
        self._places: dict[tuple[str, str, str, str], Place] = {}
        for line in lines:
            if line is None:
                self.skipped_lines += 1
            else:
                self._add_call(line)

    def commonest(self, outcome: str) -> list[tuple[tuple[Place, str], int]]:
        return Counter(self.texts[outcome]).most_common()

    def _add_call(self, line: Line) -> None:
        self.calls += 1
        self.last = line["time"]
        self.first = self.first or self.last
        has_refusal = False
        for checked in line["arguments"]:
            outcome: str = checked["verdict"]
            if outcome == "refused":
                has_refusal = True
                if line["host"] == "ok":
                    outcome = TAKEN
            self._note_meaning(checked, outcome)
            self._count_text(line, checked, outcome)
        self.corrections.add(line, has_refusal)
        if has_refusal and line["host"] == "ok":
            self.taken_calls += 1
        elif has_refusal and line["host"] == "error":
            self.failed_calls += 1
        elif has_refusal:
            self.refused_calls += 1

    def _note_meaning(self, checked: CheckedText, outcome: str) -> None:
        source = checked["source"]
        if "value" in checked:
            self.values.add(source, checked["value"])
        for value in checked.get("offered", ()):
            self.values.add(source, value)
        if outcome in (TAKEN, "rewritten", "allowed"):
            self.understood.add(source, checked["sent"])

    def _count_text(self, line: Line, checked: CheckedText, outcome: str) -> None:
        key = (line["kind"], line["name"], checked["name"], checked["source"])
        place = self._places.get(key)
        if place is None:
            if len(self._places) >= _MAX_PLACES:
                return
            place = self._places[key] = Place(*key)
            self.counts[place] = dict.fromkeys(OUTCOMES, 0)
        self.counts[place][outcome] += 1

        text = checked["sent"]
        if len(text) > MAX_TEXT:
            text = text[:MAX_TEXT] + CUT
        texts = self.texts[outcome]
        texts[place, text] = texts.get((place, text), 0) + 1
        if len(texts) > _MAX_TEXTS:  # forget the rarest, to make room
            self.texts[outcome] = dict(self.commonest(outcome)[: _MAX_TEXTS // 5])
