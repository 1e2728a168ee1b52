"""Finds the refused texts that a session replaced by a value in its next try."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from mcp_typeahead.observability.journal_lines import CheckedText, Line

MAX_TEXT = 100  # a longer text is no name

_MAX_WAITING = 1000
_MAX_NAMES = 10_000
_MAX_PAUSE = timedelta(minutes=10)


class Place(NamedTuple):
    """An argument of a tool, prompt or resource, with the source that it had."""

    kind: str
    name: str
    argument: str
    source: str


class Corrections:
    def __init__(self) -> None:
        # For each refused text, the values that took its place.
        self.values: dict[tuple[Place, str], Counter[str]] = {}
        self._waiting: OrderedDict[tuple[str, str, str], Line] = OrderedDict()

    def add(self, line: Line, has_refusal: bool) -> None:
        key = (line["session"], line["kind"], line["name"])
        refused = self._waiting.pop(key, None)
        if refused and line["host"] == "ok" and not has_refusal and _is_soon(refused, line):
            for old, value in _replacements(refused["arguments"], line["arguments"]):
                place = Place(line["kind"], line["name"], old["name"], old["source"])
                self._count(place, old["sent"], value)
        if has_refusal and line["host"] != "ok" and line["session"]:
            self._waiting[key] = line
            if len(self._waiting) > _MAX_WAITING:
                self._waiting.popitem(last=False)

    def _count(self, place: Place, text: str, value: str) -> None:
        if max(len(text), len(value)) > MAX_TEXT:
            return
        # A text is never dropped to make room, since its other values would be forgotten.
        if (place, text) not in self.values and len(self.values) >= _MAX_NAMES:
            return
        values = self.values.setdefault((place, text), Counter())
        if value in values or len(values) < 2:  # two show that it has no one meaning
            values[value] += 1


def _is_soon(before: Line, after: Line) -> bool:
    try:
        pause = datetime.fromisoformat(after["time"]) - datetime.fromisoformat(before["time"])
    except (ValueError, TypeError):
        return False
    return pause <= _MAX_PAUSE


def _replacements(
    before: list[CheckedText], after: list[CheckedText]
) -> Iterator[tuple[CheckedText, str]]:
    gone, new = _missing(before, after), _missing(after, before)
    if any(each["verdict"] != "refused" for each in gone):
        return  # more has changed than had to, so it is another request
    for old in gone:
        rivals = [each for each in gone if each["name"] == old["name"]]
        successors = [each for each in new if each["name"] == old["name"]]
        if len(rivals) == len(successors) == 1 and "value" in successors[0]:
            yield old, successors[0]["value"]


def _missing(texts: list[CheckedText], others: list[CheckedText]) -> list[CheckedText]:
    sent = {(each["name"], each["sent"]) for each in others}
    return [each for each in texts if (each["name"], each["sent"]) not in sent]
