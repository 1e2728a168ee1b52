"""Shows whether an argument takes a column: its values work, and an invented one does not."""

import re
import string
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from mcp_typeahead.authoring.invented import invented_like

from .calls import Answer, Calls
from .shapes import Column
from .tools import Argument, Tool

_WORDS_FOR_A_ROW = ("me", "@me", "self", "current", "default", "latest", "all")
_PATHS = ["/*", "*./*", "~*", "?:*", "*\\*"]  # other ways to write a relative path


class Verdict(Enum):
    TAKES = auto()
    REJECTS = auto()  # the column's values fail
    UNCLEAR = auto()
    OPEN = auto()  # it takes more than any list has, as a filter does


@dataclass
class Finding:
    verdict: Verdict
    value: str = ""  # one that worked
    shows_the_row: bool = False  # the reply has another cell of that value's row
    allow: list[str] = field(default_factory=list)


@dataclass
class Trial:
    calls: Calls
    tool: Tool
    argument: Argument
    others: dict[str, Any]  # the tool's other required arguments

    async def of(self, column: Column, tries: int) -> Finding:
        """Several values are tried, since one row may be empty, or of another type."""
        texts, verdict = column.texts, Verdict.REJECTS
        for value in list(dict.fromkeys([texts[0], texts[-1], *texts]))[:tries]:
            answer = await self.ask(value)
            if answer.has_failed:
                continue
            if await self._works(value, column):
                if await self._is_open(value, column):
                    return Finding(Verdict.OPEN)
                return Finding(Verdict.TAKES, value, _shows_row(answer, column, value))
            if not answer.is_empty:
                is_data = isinstance(answer.data, list | dict)  # plain text may be an error
                return Finding(Verdict.UNCLEAR if is_data else Verdict.REJECTS)
            verdict = Verdict.UNCLEAR
        return Finding(verdict)

    async def also_taken(self, column: Column, value: str) -> list[str]:
        """What works though no list has it, for `allow`."""
        words = dict.fromkeys([*self.argument.choices[:6], *_WORDS_FOR_A_ROW])
        if self.argument.is_number:
            return []
        taken = [
            w for w in words if w not in column.texts and await self._works_as(w, value, column)
        ]
        return taken + (_PATHS if await self._works_as(f"./{value}", value, column) else [])

    async def ask(self, value: str) -> Answer:
        sent: Any = int(value) if self.argument.is_number and value.isdecimal() else value
        sent = [sent] if self.argument.is_array else sent
        return await self.calls.ask(self.tool, self.others | {self.argument.path: sent})

    async def _is_open(self, value: str, column: Column) -> bool:
        invented = _invented(value, column, 1)
        present, absent = await self.ask(value), await self.ask(invented)
        if _without_flags(absent.text.replace(invented, value)) == _without_flags(present.text):
            return not absent.has_failed  # it is there to tell whether a name exists
        if value.isdecimal():
            return False
        # A revision in git may be a branch, but also a tag, a hash or an expression.
        for text in dict.fromkeys([value[:-1], *value.split()[:1], f"{value}~0"]):
            if text and text not in column.texts and await self._works_as(text, value, column):
                return True
        return False

    async def _works_as(self, text: str, value: str, column: Column) -> bool:
        """Plain text where a value gives data is an error, whatever it says."""
        is_plain = (await self.ask(text)).data is None
        return is_plain == ((await self.ask(value)).data is None) and await self._works(
            text, column
        )

    async def _works(self, text: str, column: Column) -> bool:
        """Whether the answer is another than for an invented text of the same form."""
        answer = await self.ask(text)
        if answer.has_failed:
            return False
        invented = _invented(text, column, 1)
        control = await self.ask(invented)
        if control.has_failed:
            return not control.is_trouble
        if answer.is_empty or _are_alike(control, invented, answer, text):
            return False
        if control.is_empty:
            return (
                answer.data is not None or control.text in ("", "null") or not control.reply.texts
            )
        if isinstance(control.data, list):
            return False
        # An error without `isError`, in any language, is the same for each invented text.
        second = _invented(text, column, 2)
        return _are_alike(control, invented, await self.ask(second), second)


def _invented(text: str, column: Column, number: int) -> str:
    """With letters for letters and digits for digits, so that it passes a check of the form."""
    if text.isdecimal():
        return str(int(invented_like(text)) + number)
    alphabets = [string.digits, "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"]
    step = 2 + number
    shifted = {ord(c): a[(at + step) % len(a)] for a in alphabets for at, c in enumerate(a)}
    # A prefix that all values share, and a file's extension, belong to the form.
    parts = re.fullmatch(r"(?s)([A-Za-z]+[-_]|\./|)(.+?)(\.[a-z]{2,4}|)", text)
    head, body, tail = parts.groups() if parts else ("", text, "")
    invented = head + body.translate(shifted) + tail
    if invented == text or len(body) < 3 or invented in column.texts:
        return f"{head}{body.translate(shifted)}90{number}7{tail}"
    return invented


def _are_alike(one: Answer, sent: str, other: Answer, sent_to_other: str) -> bool:
    """But for the value, which a reply may quote, and for numbers such as a request's id."""
    expected = one.text.lower().replace(sent.lower(), sent_to_other.lower())
    noise = r"[0-9a-f-]*\d[0-9a-f-]*"
    return re.sub(noise, "0", expected[:5000]) == re.sub(noise, "0", other.text.lower()[:5000])


def _without_flags(text: str) -> str:
    return re.sub("true|false", "", text.lower())


def _shows_row(answer: Answer, column: Column, value: str) -> bool:
    row = column.of.rows[column.texts.index(value)]
    cells = [str(row[other.path]) for other in column.of.columns if other != column]
    return any(len(c) > 2 and not c.isdecimal() and c in answer.text for c in cells if c != value)
