"""Turns the text that one request has for its arguments into values, parents first."""

import time
from collections.abc import Mapping

from .answer import NOTHING, Answer, Item, TitledAnswer
from .caller import Caller, claim_members
from .errors import RequestError, SourceError, SourceFailure
from .graph import Argument, Missing, Ref
from .near_matches import near_matches, quoted
from .query import Parents, Query, QueryKind, Source
from .tenants import tenant_keys

NEAR_MATCHES = 5


class ArgumentResolver:
    def __init__(
        self, ref: Ref, sources: Mapping[str, Source], typed: Mapping[str, str], caller: Caller
    ) -> None:
        self._ref = ref
        self._sources = sources
        self._caller = caller
        self._deadline = float("inf")
        self._verified: set[str] = set()  # arguments whose value their source has
        # Blank text is no value: some clients send every sibling, filled or not.
        self.values = {
            name: text for name, text in typed.items() if name in ref.arguments and text.strip()
        }

    async def suggest(self, argument: Argument, text: str) -> Answer:
        if argument.source is None:
            return NOTHING
        self._deadline = time.monotonic() + argument.source.longest_wait
        try:
            parents = await self.resolved_parents(argument)
            answer = await self._ask(argument, text, parents, QueryKind.SUGGEST)
        except SourceFailure as failure:
            raise self._failure("complete", argument, failure) from failure
        if argument.source.show_title:
            return TitledAnswer(answer.items, answer.total, answer.has_more)
        return answer

    async def submit(self) -> dict[str, str]:
        """Resolve every argument that is set, and refuse what a strict one does not offer."""
        for argument in self._ref.parents_first:
            try:
                if argument.source and argument.name in self.values:
                    await self._accept(argument)
            except SourceFailure as failure:
                raise self._failure("resolve", argument, failure) from failure
        return self.values

    async def resolved_parents(self, argument: Argument) -> Parents | None:
        """What narrows an argument's source; None when the source has nothing to give."""
        for ancestor in self._ref.ancestors[argument.name]:
            if ancestor.source and ancestor.name in self.values:
                await self._resolve(ancestor, verify=ancestor.name in self._ref.guarded)
        self._require_parents(argument)
        return self._parents(argument)

    async def near_matches(self, argument: Argument, text: str) -> list[Item]:
        """What the text may have meant, nearest first. The parents must be resolved already."""
        assert argument.source
        parents, deadline = self._parents(argument), time.monotonic() + argument.source.longest_wait
        return await near_matches(
            text, lambda part: self._ask(argument, part, parents, QueryKind.SUGGEST), deadline
        )

    async def _accept(self, argument: Argument) -> None:
        strict = argument.strict or argument.name in self._ref.guarded
        await self._resolve(argument, verify=strict)
        if strict and argument.name not in self._verified:
            self._require_parents(argument)
            text = self.values[argument.name]
            near = quoted((await self.near_matches(argument, text))[:NEAR_MATCHES])
            hint = f"; did you mean {near}?" if near else ""
            raise RequestError(f'"{text}" is not a value of "{argument.name}"{hint}')

    async def _resolve(self, argument: Argument, *, verify: bool) -> None:
        assert argument.source
        if argument.source.is_handler and not verify:
            return  # a handler knows no other spellings, so it is asked only to verify
        text, parents = self.values[argument.name], self._parents(argument)
        found = (await self._ask(argument, text, parents, QueryKind.RESOLVE)).items
        if len(found) == 1:
            self.values[argument.name] = found[0].value
            self._verified.add(argument.name)

    def _require_parents(self, argument: Argument) -> None:
        assert argument.source
        for parent in argument.source.parents:
            parent_argument = argument.parent_arguments.get(parent.name, parent.name)
            is_set = argument.parent_arguments.get(parent.name) in self.values
            if parent.missing is Missing.ERROR and parent.claim is None and not is_set:
                raise RequestError(f'"{argument.name}" needs "{parent_argument}" to be set first')

    def _parents(self, argument: Argument) -> Parents | None:
        assert argument.source
        if not tenant_keys(self._ref, argument) <= self._verified:
            return None
        parents = {}
        for parent in argument.source.parents:
            parent_argument = argument.parent_arguments.get(parent.name)
            if parent.claim is not None:
                members = claim_members(self._caller, parent.claim)
            else:
                members = (self.values[parent_argument],) if parent_argument in self.values else ()
            if members:
                parents[parent.name] = members
            elif not parent.optional:
                return None
        return parents

    async def _ask(
        self, argument: Argument, text: str, parents: Parents | None, kind: QueryKind
    ) -> Answer:
        assert argument.source
        if parents is None:
            return NOTHING
        deadline = min(self._deadline, time.monotonic() + argument.source.longest_wait)
        query = Query(text, parents, deadline, kind, self._caller)
        return await self._sources[argument.source.name].answer(query)

    def _failure(self, verb: str, argument: Argument, failure: SourceFailure) -> SourceError:
        return SourceError(
            f'cannot {verb} "{argument.name}" of "{self._ref.name}": {failure.public}'
        )
