"""The journal's format: one JSON object a line, for each call that was checked."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

VERSION = 1

# `allowed` passed with no row, by `allow` or `strict: false`. `unchecked` could not be decided.
Verdict = Literal["passed", "rewritten", "allowed", "refused", "unchecked"]


class CheckedText(TypedDict):
    """One text of an argument that has a source. A list gives one for each item."""

    name: str  # the argument's
    source: str
    sent: str
    verdict: Verdict
    value: NotRequired[str]  # if it passed or was rewritten
    offered: NotRequired[list[str]]  # if it was refused


class Line(TypedDict):
    v: int
    time: str  # ISO 8601, in UTC
    session: str
    kind: str  # tool, prompt or resource
    name: str  # for a resource, its template
    watch: bool  # the verdicts were not acted on, except for per-caller arguments
    arguments: list[CheckedText]
    host: Literal["ok", "error"] | None  # None if the call did not reach it, or was cancelled
