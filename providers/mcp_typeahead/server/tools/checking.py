"""Turns the arguments that a model sent into values that exist, or refuses the call."""

from dataclasses import dataclass
from typing import NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import Refusal, RequestError
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.completion.resolver import ArgumentResolver
from mcp_typeahead.server.wire import Json

from .arguments import as_sent, as_typed, sent_at, with_value
from .picks import Picks
from .refusals import advice_for, cause_of
from .schemas import ToolSchema

_Typed = dict[str, str | tuple[str, ...]]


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

    async def check(self, arguments: Json) -> CheckedCall:
        """Raises `RequestError`, `SourceError` or `InputRequired`."""
        ref, typed = self.ref, _Typed()
        wanted = {name: self.schema.wanted(name) for name in ref.arguments}
        sent = {name: sent_at(arguments, wanted[name].path) for name in ref.arguments}
        for name, argument in ref.arguments.items():
            if sent[name] is None:
                continue
            is_read = self.reads_all or name in ref.reaching_sources
            typed[name] = as_typed(argument, wanted[name], sent[name]) if is_read else "set"
            is_blank = sent[name] != [] and not "".join(typed[name]).strip()
            if is_blank and argument.strict and wanted[name].is_required:
                raise RequestError(f'"{ref.name}" needs the argument "{name}"')
        resolver, values = await self._resolved(typed)
        for name, text in typed.items():
            if (argument := ref.arguments[name]).source:
                value = as_sent(argument, wanted[name], sent[name], text, resolver)
                arguments = with_value(arguments, wanted[name].path, value)
        return CheckedCall(values, arguments)

    async def _resolved(self, typed: _Typed) -> tuple[ArgumentResolver, dict[str, str]]:
        """Each pick takes the place of its text in `typed`, and all is then checked again."""
        picked: set[tuple[str, str]] = set()
        while True:
            resolver = self.catalog.resolver(self.ref, typed, self.caller)
            try:
                return resolver, await resolver.submit()
            except Refusal as error:
                refusal = error
            name, cause = (
                refusal.argument,
                await cause_of(refusal, resolver, self.catalog, self.caller),
            )
            is_a_pick = (name, refusal.text) in picked
            if is_a_pick or (pick := await self.picks.pick(refusal, cause)) is None:
                advice = advice_for(refusal, self.ref.label if self.has_lookup else None)
                raise RequestError(f"{cause}\n{advice}")
            picked.add((name, pick))
            text = typed[name]
            typed[name] = (
                pick
                if isinstance(text, str)
                else tuple(pick if t == refusal.text else t for t in text)
            )
