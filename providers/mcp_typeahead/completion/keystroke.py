"""One keystroke: resolve the arguments above it, then ask its source for a page."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from mcp_typeahead.search.answer import NOTHING, Answer, TitledAnswer

from .caller import Caller
from .graph import Argument, Ref
from .item_lists import quoted_if_needed, split_last
from .meanings import Found
from .name_rules import NameRule
from .observed import ObservedSource
from .resolved import Resolved, Typed
from .resolver import Purpose, Resolver
from .scope import Scope


class Keystroke(NamedTuple):
    argument: Argument
    source: ObservedSource
    scope: Scope | None  # None when the parents leave nothing to ask
    text: str  # of a list, only the last item
    head: str  # the text before that item
    above: Resolved

    async def matches(self) -> Answer:
        return await self.source.suggest(self.text, self.scope) if self.scope else NOTHING

    def as_offered(self, answer: Answer) -> Answer:
        """With the texts that a client puts into the field."""
        if self.argument.source and self.argument.source.show_title:
            answer = TitledAnswer(
                answer.items, answer.total, answer.has_more, is_narrow=answer.is_narrow
            )
        if separator := self.argument.separator:  # clients replace the whole field
            texts = (self.head + quoted_if_needed(value, separator) for value in answer.values)
            whole = [item._replace(value=t) for item, t in zip(answer.items, texts, strict=True)]
            answer = Answer(whole, answer.total, answer.has_more, is_narrow=answer.is_narrow)
        return answer


async def keystroke_in(
    ref: Ref,
    argument: Argument,
    text: str,
    context: Typed,
    sources: Mapping[str, ObservedSource],
    caller: Caller,
) -> Keystroke:
    assert argument.source
    deadline = time.monotonic() + argument.source.longest_wait
    resolver = Resolver(ref, sources, caller, Purpose.KEYSTROKE, deadline=deadline)
    earlier, head = list[str](), ""
    if argument.separator:
        earlier, head, text = split_last(text, argument.separator, argument.name)
    ancestors = ref.ancestors[argument.name]
    above = Resolved.as_typed(ref, {a.name: context.get(a.name, "") for a in ancestors})
    for ancestor in ancestors:
        above = await resolver.resolve(ancestor, above)
    resolver.require_parents(argument, above)
    source, scope = resolver.source_of(argument), await resolver.scope_for(argument, above)
    if scope and earlier:
        if not argument.source.is_handler:
            meanings = await source.resolve(earlier, scope, NameRule.FOR_PEOPLE)
            earlier = [each.value for each in meanings if isinstance(each, Found)]
        scope = replace(scope, without=tuple(earlier))
    return Keystroke(argument, source, scope, text, head, above)
