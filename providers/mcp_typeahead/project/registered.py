"""Handlers that Python code registers, beside or in place of a file."""

from dataclasses import dataclass, replace

from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import (
    TOOL_PREFIX,
    Argument,
    Parent,
    Ref,
    RefKind,
    SourceOutline,
)
from mcp_typeahead.completion.observed import ObservedSource
from mcp_typeahead.config.ref_rules import graph_problems
from mcp_typeahead.origins.python.handler import Handler, HandlerSource


@dataclass(frozen=True)
class RegisteredHandler:
    ref: str
    argument: str
    parents: tuple[str, ...]
    timeout: float
    function: Handler

    def add_to(self, catalog: Catalog) -> None:
        """Raises `ValueError`, and adds nothing, where a file would have a mistake."""
        kind = RefKind.RESOURCE if "{" in self.ref else RefKind.PROMPT
        new = Ref(kind, self.ref, {})
        if self.ref.startswith(TOOL_PREFIX):
            new = Ref(RefKind.TOOL, self.ref.removeprefix(TOOL_PREFIX), {})
        ref = next((known for known in catalog.refs.values() if known.label == self.ref), new)
        declared = ref.arguments.get(self.argument, Argument(self.argument))
        if declared.source:
            raise ValueError(f'"{self.argument}" of "{self.ref}" has a source already')
        name, parents = f"{self.ref}/{self.argument}", tuple(map(Parent, self.parents))
        outline = SourceOutline(name, parents, self.timeout, is_handler=True)
        free_text = {parent.name: Argument(parent.name) for parent in parents if not parent.claim}
        strict = declared.strict or ref.kind is RefKind.TOOL
        filled = replace(declared, source=outline, strict=strict)
        arguments = {**free_text, **ref.arguments, self.argument: filled}
        ref = replace(ref, arguments=arguments)
        for _, problem in graph_problems(ref):
            raise ValueError(problem)
        catalog.sources[name] = ObservedSource(HandlerSource(self.function), name)
        catalog.refs[ref.kind, ref.name] = ref
