"""Handlers that Python code registers, beside or in place of a file."""

from dataclasses import dataclass, replace

from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import (
    CLAIM_PREFIX,
    TOOL_PREFIX,
    Argument,
    Parent,
    Ref,
    RefKind,
    SourceOutline,
)
from mcp_typeahead.completion.observed import ObservedSource
from mcp_typeahead.completion.tenants import tenant_keys_of_query
from mcp_typeahead.config.guard_rules import HIDDEN_BY_HANDLER, misspelt_claim, shared_rows_problems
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
        outline = SourceOutline(
            name, parents, self.timeout, rows_hidden_by=HIDDEN_BY_HANDLER, is_handler=True
        )
        free_text = {parent.name: Argument(parent.name) for parent in parents if not parent.claim}
        for parent in free_text.keys() - ref.arguments.keys():
            if claim := _claim_meant_by(parent, catalog):
                problem = f'"{parent}" is no argument of "{self.ref}", and any caller could set it'
                raise ValueError(f'{problem}; did you mean "{claim}"?')
        strict = declared.strict or ref.kind is RefKind.TOOL
        filled = replace(declared, source=outline, strict=strict)
        arguments = {**free_text, **ref.arguments, self.argument: filled}
        ref = replace(ref, arguments=arguments)
        for _, problem in graph_problems(ref):
            raise ValueError(problem)
        keys = tenant_keys_of_query(ref, ref.placeholders)
        for problem in shared_rows_problems(ref, keys, "the query"):
            raise ValueError(problem)
        catalog.sources[name] = ObservedSource(HandlerSource(self.function), name)
        catalog.refs[ref.kind, ref.name] = ref


def _claim_meant_by(parent: str, catalog: Catalog) -> str | None:
    """A parent that looks like a claim, or that other sources take from the token."""
    arguments = (argument for ref in catalog.refs.values() for argument in ref.arguments.values())
    if any(argument.source and parent in argument.source.claims for argument in arguments):
        return CLAIM_PREFIX + parent
    return misspelt_claim(parent)
