"""Handlers that Python code registers, beside or in place of a file."""

from dataclasses import dataclass, replace

from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import Argument, Parent, Ref, RefKind, SourceOutline
from mcp_typeahead.config.ref_rules import graph_problems
from mcp_typeahead.sources.handler import Handler, HandlerSource

from .source_factory import observed


@dataclass(frozen=True)
class RegisteredHandler:
    ref: str
    argument: str
    parents: tuple[str, ...]
    timeout: float
    function: Handler

    def add_to(self, catalog: Catalog) -> None:
        """Raises `ValueError`, and adds nothing, where a file would have a mistake."""
        kinds = [kind for kind in RefKind if (kind, self.ref) in catalog.refs]
        kind = kinds[0] if kinds else RefKind.RESOURCE if "{" in self.ref else RefKind.PROMPT
        ref = catalog.refs.get((kind, self.ref), Ref(kind, self.ref, {}))
        declared = ref.arguments.get(self.argument, Argument(self.argument))
        if declared.source:
            raise ValueError(f'"{self.argument}" of "{self.ref}" has a source already')
        name, parents = f"{self.ref}/{self.argument}", tuple(map(Parent, self.parents))
        outline = SourceOutline(name, parents, self.timeout, is_handler=True)
        free_text = {parent.name: Argument(parent.name) for parent in parents if not parent.claim}
        arguments = {**free_text, **ref.arguments, self.argument: replace(declared, source=outline)}
        ref = replace(ref, arguments=arguments)
        for _, problem in graph_problems(ref):
            raise ValueError(problem)
        catalog.sources[name] = observed(HandlerSource(self.function), outline)
        catalog.refs[kind, self.ref] = ref
