"""Why arguments were refused, worded so that a person or a model can mend them in one step."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcp_typeahead.errors import RequestError
from mcp_typeahead.search.answer import Item

from .meanings import Ambiguous, Meaning
from .resolved import Resolved
from .rewriting import AS_IT_IS

MAX_CANDIDATES = 10
_LONGEST_TEXT = 200
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # JSON leaves these


@dataclass(frozen=True)
class Problem:
    """An argument with a text that is none of its values."""

    argument: str
    unresolved: Sequence[Meaning]  # the rest is about the first
    near: Sequence[Item] = ()  # what it may have meant, nearest first
    is_elsewhere: bool = False  # it is a value under other parents
    needs: str | None = None  # an unset parent, without which the source gives nothing
    levels: Sequence[Item] = ()  # near it too, but only the starts of paths
    others: Sequence[Item] = ()  # the rest of its values, if it has only a few
    sent_as: Mapping[str, str] = field(default_factory=dict)  # by value, where that would not pass

    @property
    def text(self) -> str:
        return self.unresolved[0].text

    def to_send(self, items: Sequence[Item]) -> list[Item]:
        return [
            Item(self.sent_as[item.value], None, item.description)
            if item.value in self.sent_as
            else item
            for item in items
        ]


class Refusal(RequestError):  # noqa: N818
    def __init__(self, resolved: Resolved, problems: Sequence[Problem]) -> None:
        self.resolved = resolved
        self.problems = problems  # parents first
        super().__init__("\n\n".join(map(self.about, problems)))

    def about(self, problem: Problem, if_none_is_near: str = "") -> str:
        name, text, resolved = problem.argument, quoted(problem.text), self.resolved
        if problem.needs:
            return f'"{name}" needs "{problem.needs}" to be set too.'
        above = [each.name for each in resolved.ref.ancestors[name]]
        under = " and ".join(
            f"{each} = {_listed(resolved.texts_of(each))}" for each in above if each in resolved
        )
        advice = f"No value is near it. {if_none_is_near}".rstrip()
        near = problem.to_send(problem.near)
        if isinstance(first := problem.unresolved[0], Ambiguous):
            cause = f'{text} fits more than one value of "{name}".'
            if not first.candidates:
                cause = f'{text} is not among the values of "{name}" that its source has listed.'
                advice = "That list was cut short, so we cannot tell whether it exists."
                advice = f"{advice} {if_none_is_near}".rstrip()
            elif len(first.candidates) < 2:
                cause = f'{text} may fit more values of "{name}" than its source has listed.'
            if blank := " or ".join(f'"{each}"' for each in above if each not in resolved):
                cause += f" Setting {blank} may tell them apart."
        elif problem.is_elsewhere:
            cause = f'{text} is a value of "{name}", but not under {under}.'
            advice = "Change one of them."
        else:
            cause = f'{text} is not a value of "{name}"{f" under {under}" if under else ""}.'
        if near:
            advice = f'If one of these is meant, send it as "{name}":{_lines(near)}'
        if problem.others:
            advice += f"\nIts {'other ' if near else ''}values are:{_lines(problem.to_send(problem.others))}"
        if starts := _listed([item.value for item in problem.levels]):
            whole = f"Only a whole path is a value, not a folder such as {starts}."
            advice = f"{advice}\n{whole}" if near or problem.is_elsewhere else whole
        if others := [each.text for each in problem.unresolved[1:]]:
            advice += f"\nThese items did not resolve either: {_listed(others)}"
        return f"{cause}\n{advice}"


def taken_as(name: str, text: str, item: Item) -> str:
    if item.title == AS_IT_IS:
        return f"{name}: {quoted(item.value)} was sent as it is"
    title = f" ({shortened(item.title)})" if item.title else ""
    return f"{name}: {quoted(text)} was taken as {shortened(item.value)}{title}"


def shortened(text: str) -> str:
    """On one line, so that a row's text cannot pass for a line of ours."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}…"


def _lines(items: Sequence[Item]) -> str:
    return "".join(f"\n- {quoted(item.value, None)}{_about(item)}" for item in items)


def _about(item: Item) -> str:
    title = f" ({shortened(item.title)})" if item.title else ""
    return title + (f": {shortened(item.description)}" if item.description else "")


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(map(quoted, texts))


def quoted(text: str, longest: int | None = _LONGEST_TEXT) -> str:
    return json.dumps(text[:longest], ensure_ascii=False).translate(_LINE_BREAKS)
