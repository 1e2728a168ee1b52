"""Turns the arguments that a model sent into values that exist, or refuses the call."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import Refusal, RequestError, remedy
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.query import NumberText
from mcp_typeahead.completion.resolver import ArgumentResolver
from mcp_typeahead.matching.keys import plain_number
from mcp_typeahead.server.wire import Json

from .arguments import Place, as_sent, as_typed, sent_at, with_value
from .picks import Picks
from .refusals import worded
from .schemas import ToolSchema, Wanted

_Text = str | tuple[str, ...]
# A client gives up after some ten rounds of questions.
MOST_QUESTIONS_AN_ARGUMENT = 5


class _Sent(NamedTuple):
    argument: Argument
    wanted: Wanted
    place: Place
    value: object
    text: _Text


class CheckedCall(NamedTuple):
    values: dict[str, str]  # as text, for our own query and template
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
        resolver, values = await self._resolved(found)
        for argument, wanted, place, sent, text in found:
            if argument.source:
                value_of = partial(self._value_of, resolver, argument.name)
                value = as_sent(argument, wanted, sent, text, value_of)
                arguments = with_value(arguments, place, value)
        return CheckedCall(values, arguments)

    def _read(self, argument: Argument, arguments: Json) -> Iterator[_Sent]:
        wanted = self.schema.wanted(argument.name)
        is_read = self.reads_all or argument.name in self.ref.reaching_sources
        for place, sent in sent_at(arguments, wanted.path):
            text = as_typed(argument, wanted, sent) if is_read else "set"
            is_blank = sent != [] and not "".join(text).strip()
            if is_blank and argument.strict and wanted.is_required:
                raise RequestError(f'it needs the argument "{argument.name}"')
            yield _Sent(argument, wanted, place, sent, text)

    def _value_of(self, resolver: ArgumentResolver, name: str, text: str) -> str | None:
        return resolver.values.get((name, self._picked.get((name, text), text)))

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

    async def _resolved(self, found: list[_Sent]) -> tuple[ArgumentResolver, dict[str, str]]:
        """After each pick, all is checked again."""
        while True:
            resolver = self.catalog.resolver(self.ref, typed := self._typed(found), self.caller)
            try:
                return resolver, await resolver.submit()
            except Refusal as error:
                refusal = error
            name, text = refusal.argument, refusal.text
            is_a_pick = any(n == name and pick == text for (n, _), pick in self._picked.items())
            pick = None if is_a_pick else _same_number(refusal)
            if (
                not (pick or is_a_pick)
                and len(resolver.unknown[name]) <= MOST_QUESTIONS_AN_ARGUMENT
            ):
                pick = await self.picks.pick(refusal, self.ref.name)
            if pick is None:
                alone = self.catalog.resolver(self.ref, {name: (text,)}, self.caller)
                raise RequestError(await worded(refusal, resolver, alone, typed, self.has_lookup))
            self._picked[name, text] = pick


def _as_items(text: _Text) -> tuple[str, ...]:
    return (text,) if isinstance(text, str) else text


def _same_number(refusal: Refusal) -> str | None:
    """JSON cannot tell 1.5 from the value 1.50, so this is no guess."""
    same = [item.value for item in refusal.near if plain_number(item.value) == refusal.text]
    return same[0] if isinstance(refusal.text, NumberText) and len(same) == 1 else None
