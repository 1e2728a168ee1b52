"""Turns the arguments that a model sent into values that exist, or refuses the call."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import RequestError, remedy
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.meanings import Found
from mcp_typeahead.completion.refusal import Problem, Refusal
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.completion.scope import NumberText, ValueText
from mcp_typeahead.matching.keys import plain_number
from mcp_typeahead.server.wire import Json

from .arguments import Place, as_sent, as_typed, sent_at, with_value
from .picks import Picks
from .schemas import ArgumentSchema, ToolSchema

_Text = str | tuple[str, ...]
# A client gives up after some ten rounds of questions.
MOST_QUESTIONS_AN_ARGUMENT = 5


class _Sent(NamedTuple):
    argument: Argument
    expected: ArgumentSchema
    place: Place
    value: object
    text: _Text


class CheckedCall(NamedTuple):
    resolved: Resolved
    arguments: Json  # all that were sent, with the resolved ones replaced


@dataclass
class CallChecker:
    catalog: Catalog
    ref: Ref
    schema: ToolSchema
    caller: Caller
    picks: Picks
    has_lookup: bool
    reads_all: bool  # false for a host's tool, whose other arguments may be of any type

    _picked: dict[tuple[str, str], str] = field(default_factory=dict)  # by argument and text

    async def check(self, arguments: Json) -> CheckedCall:
        """Raises `RequestError`, `SourceError` or `InputRequired`."""
        ref = self.ref
        # A misspelt argument would leave our own query unnarrowed.
        for name in arguments.keys() - ref.arguments.keys() if self.reads_all else ():
            advice = remedy(name[:80], ref.arguments)
            raise RequestError(f'it has no argument "{name[:80]}"; {advice}')
        found = [
            each for argument in ref.arguments.values() for each in self._read(argument, arguments)
        ]
        resolved = await self._resolved(found)
        for argument, expected, place, sent, text in found:
            if argument.source:
                value_of = partial(self._value_of, resolved, argument.name)
                value = as_sent(argument, expected, sent, text, value_of)
                arguments = with_value(arguments, place, value)
        return CheckedCall(resolved, arguments)

    def _read(self, argument: Argument, arguments: Json) -> Iterator[_Sent]:
        expected = self.schema.argument(argument.name)
        is_read = self.reads_all or argument.name in self.ref.reaching_sources
        for place, sent in sent_at(arguments, expected.path):
            text = as_typed(argument, expected, sent) if is_read else "set"
            is_blank = sent != [] and not "".join(text).strip()
            if is_blank and argument.strict and expected.is_required:
                raise RequestError(f'it needs the argument "{argument.name}"')
            yield _Sent(argument, expected, place, sent, text)

    def _value_of(self, resolved: Resolved, name: str, text: str) -> str | None:
        text = self._picked.get((name, text), text)
        found = (each for each in resolved.meanings[name] if isinstance(each, Found))
        return next((each.value for each in found if each.text == text), None)

    def _typed(self, found: list[_Sent]) -> dict[str, _Text]:
        """With each pick in the place of its text."""
        typed: dict[str, _Text] = {}
        for name, text in ((each.argument.name, each.text) for each in found):
            items = tuple(self._picked.get((name, t), t) for t in _as_items(text) if t.strip())
            if name in typed or not isinstance(text, str):
                typed[name] = (*_as_items(typed.get(name, ())), *items)
            elif items:
                typed[name] = items[0]
        return typed

    async def _resolved(self, found: list[_Sent]) -> Resolved:
        """After each pick, all is checked again."""
        while True:
            try:
                return await self.catalog.resolve(self.ref, self._typed(found), self.caller)
            except Refusal as error:
                refusal, problem = error, error.problems[0]
            name, text = problem.argument, problem.text
            is_a_pick = any(n == name and pick == text for (n, _), pick in self._picked.items())
            pick = None if is_a_pick else _same_number(problem)
            if not (pick or is_a_pick) and len(problem.unresolved) <= MOST_QUESTIONS_AN_ARGUMENT:
                pick = await self.picks.pick(problem, self.ref.name)
            if pick is None:
                search = f', or search with lookup and the ref "{self.ref.label}"'
                advice = f"Do not guess: ask the user{search if self.has_lookup else ''}."
                raise RequestError(refusal.message(if_none_is_near=advice))
            is_offered = any(item.value == pick for item in problem.near)
            self._picked[name, text] = ValueText(pick) if is_offered else pick


def _as_items(text: _Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text


def _same_number(problem: Problem) -> str | None:
    """JSON cannot tell 1.5 from the value 1.50, so this is no guess."""
    same = [item.value for item in problem.near if plain_number(item.value) == problem.text]
    return same[0] if isinstance(problem.text, NumberText) and len(same) == 1 else None
