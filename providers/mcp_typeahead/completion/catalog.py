"""Finds a request's prompt, template or tool, and checks the size and characters of its text."""

from collections.abc import Iterable, Mapping
from typing import Literal

from mcp_typeahead.matching.fold import NOT_STORABLE

from .answer import NOTHING, Answer
from .caller import Caller
from .errors import RequestError, UnknownRefError, remedy
from .graph import TOOL_PREFIX, Argument, Ref, RefKind
from .item_lists import MAX_ITEMS
from .query import Source
from .resolver import ArgumentResolver, Typed

MAX_TEXT_LENGTH = 1024
MAX_LIST_LENGTH = 16 * 1024  # of a `multiple` argument
MAX_CONTEXT_ENTRIES = 64


class Catalog:
    def __init__(
        self, refs: Iterable[Ref], sources: Mapping[str, Source], tables: Mapping[str, object]
    ) -> None:
        self.refs = {(ref.kind, ref.name): ref for ref in refs}
        self.sources = dict(sources)
        self._tables = tables

    def visible(self, caller: Caller, kind: RefKind | None = None) -> list[Ref]:
        return [
            ref for ref in self.refs.values() if ref.exists_for(caller) and kind in (None, ref.kind)
        ]

    def find(self, name: str, caller: Caller, kind: RefKind | None = None) -> Ref:
        """Without a kind, the name is a ref's label, and a prompt comes before a template."""
        _check_text("the ref", name)
        for candidate in [kind] if kind else RefKind:
            is_labelled = not kind and candidate is RefKind.TOOL
            ref = self.refs.get((candidate, name.removeprefix(TOOL_PREFIX * is_labelled)))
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
        self, ref: Ref, argument: str, text: str, context: Typed, caller: Caller
    ) -> Answer:
        return await self.complete_with(self.resolver(ref, context, caller), argument, text)

    async def complete_with(self, resolver: ArgumentResolver, argument: str, text: str) -> Answer:
        asked = resolver.ref.arguments.get(argument)
        check_typed(asked, text)
        return await resolver.suggest(asked, text) if asked else NOTHING

    async def resolve(self, ref: Ref, typed: Typed, caller: Caller) -> dict[str, str]:
        """The arguments that are set, each as the value that its text stands for."""
        return await self.resolver(ref, typed, caller).submit()

    def resolver(self, ref: Ref, typed: Typed, caller: Caller) -> ArgumentResolver:
        _check_values(ref, typed)
        return ArgumentResolver(ref, self.sources, self._tables, typed, caller)


def check_typed(argument: Argument | None, text: str) -> None:
    _check_text("the text", text, _longest(argument))


def _longest(argument: Argument | None) -> int:
    return MAX_LIST_LENGTH if argument and argument.separator else MAX_TEXT_LENGTH


def _check_values(ref: Ref, values: Typed) -> None:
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
