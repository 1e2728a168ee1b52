"""Finds a request's prompt, template or tool, and checks the size and characters of its text."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from mcp_typeahead.errors import RequestError, UnknownRefError, failing_to, remedy
from mcp_typeahead.search.answer import NOTHING, Answer
from mcp_typeahead.search.text.fold import NOT_STORABLE

from .caller import Caller
from .graph import TOOL_PREFIX, Argument, Ref, RefKind
from .item_lists import MAX_ITEMS
from .keystroke import Keystroke, keystroke_in
from .name_rules import NameRule
from .observed import ObservedSource
from .resolved import Resolved, Typed
from .resolver import Purpose, Resolver
from .submission import submit

MAX_TEXT_LENGTH = 1024
MAX_LIST_LENGTH = 16 * 1024  # of a `multiple` argument
MAX_CONTEXT_ENTRIES = 64


class Catalog:
    def __init__(
        self,
        refs: Iterable[Ref],
        sources: Mapping[str, ObservedSource],
        by_patterns: Callable[[str], Ref | None],
    ) -> None:
        """`by_patterns` gives the ref of a tool that we have not seen in a host's list."""
        self._by_patterns = by_patterns
        self.refs = {(ref.kind, ref.name): ref for ref in refs}
        self.sources = dict(sources)

    def visible(self, caller: Caller, kind: RefKind | None = None) -> list[Ref]:
        return [
            ref for ref in self.refs.values() if ref.exists_for(caller) and kind in (None, ref.kind)
        ]

    def find(self, name: str, caller: Caller, kind: RefKind | None = None) -> Ref:
        """Without a kind, the name is a ref's label, and a prompt comes before a template."""
        _check_text("the ref", name)
        for candidate in [kind] if kind else RefKind:
            is_labelled = not kind and candidate is RefKind.TOOL
            bare = name.removeprefix(TOOL_PREFIX) if is_labelled else name
            ref = self.refs.get((candidate, bare))
            if ref is None and candidate is RefKind.TOOL:
                ref = self._by_patterns(bare)
            if ref and ref.exists_for(caller) and (kind or ref.label == name):
                return ref
        visible = self.visible(caller, kind)
        has_tools = any(ref.kind is RefKind.TOOL for ref in visible)
        what = kind or ("prompt, resource or tool" if has_tools else "prompt or resource")
        known = (ref.name if kind else ref.label for ref in visible)
        raise UnknownRefError(f'unknown {what} "{name}"; {remedy(name, known)}')

    def find_to_complete(
        self,
        name: str,
        caller: Caller,
        unknown_ref: Literal["error", "empty"],
        kind: RefKind | None = None,
    ) -> Ref | None:
        """Like `find`, but under `unknown_ref: empty` an unknown ref gives None."""
        try:
            return self.find(name, caller, kind)
        except UnknownRefError:
            if unknown_ref == "error":
                raise
            return None

    async def complete(
        self, ref: Ref, name: str, text: str, context: Typed, caller: Caller
    ) -> Answer:
        with failing_to("complete", name, ref.name):
            keystroke = await self.keystroke(ref, name, text, context, caller)
            return keystroke.as_offered(await keystroke.matches()) if keystroke else NOTHING

    async def keystroke(
        self, ref: Ref, name: str, text: str, context: Typed, caller: Caller
    ) -> Keystroke | None:
        """The first half of `complete`. None for an argument without a source."""
        argument = ref.arguments.get(name)
        check_values(ref, context)
        _check_text("the text", text, _longest(argument))
        if not (argument and argument.source):
            return None
        return await keystroke_in(ref, argument, text, context, self.sources, caller)

    async def resolve(
        self, ref: Ref, typed: Typed, caller: Caller, *, may_destroy: bool = False
    ) -> Resolved:
        """For a request that is acted on. Raises a `Refusal`, among other errors."""
        check_values(ref, typed)
        return await submit(self.resolver(ref, caller, may_destroy=may_destroy), typed)

    def resolver(self, ref: Ref, caller: Caller, *, may_destroy: bool) -> Resolver:
        """The one by which `resolve` reads texts."""
        rule = NameRule.FOR_MODELS if ref.kind is RefKind.TOOL else NameRule.FOR_PEOPLE
        return Resolver(ref, self.sources, caller, Purpose.SUBMISSION, rule, may_destroy)


def _longest(argument: Argument | None) -> int:
    return MAX_LIST_LENGTH if argument and argument.separator else MAX_TEXT_LENGTH


def check_values(ref: Ref, values: Typed) -> None:
    if len(values) > MAX_CONTEXT_ENTRIES:
        raise RequestError(f"more than {MAX_CONTEXT_ENTRIES} arguments were sent")
    for name, text in values.items():
        # Free text, such as a pasted document, never reaches a source and may be long.
        longest = _longest(ref.arguments.get(name)) if name in ref.reaching_sources else None
        if isinstance(text, tuple) and len(text) > MAX_ITEMS:
            raise RequestError(f'"{name[:80]}" takes {MAX_ITEMS} items at most')
        for item in text if isinstance(text, tuple) else [text]:
            _check_text(f'"{name[:80]}"', item, longest)


def _check_text(what: str, text: str, longest: int | None = MAX_TEXT_LENGTH) -> None:
    if not isinstance(text, str):
        raise RequestError(f"{what} must be a string")
    if longest and len(text) > longest:
        raise RequestError(f"{what} is longer than {longest:,} characters")
    if NOT_STORABLE.search(text):
        raise RequestError(f"{what} holds a NUL character or a lone surrogate")
