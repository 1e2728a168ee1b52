"""Refuses graphs through which one caller could reach another's rows."""

from collections.abc import Iterable, Iterator

from mcp_typeahead.completion.graph import Ref, SourceOutline, claim_in
from mcp_typeahead.sql.lexer import placeholders

from .definitions import Config
from .mistakes import Problems


def guard_problems(ref: Ref) -> Problems:
    for name, argument in ref.arguments.items():
        if claim_in(name) is not None:
            yield (name,), f'"{name}" is filled from the token and cannot be an argument; rename it'
        for parent in argument.bind:
            if claim_in(parent) is not None:
                yield (name, "bind", parent), f'"{parent}" comes from the token only; remove it'
        if argument.source and not argument.source.has_claim:
            reader = f'source "{argument.source.name}"'
            for problem in shared_rows_problems(ref, argument.parent_arguments.values(), reader):
                yield (name,), problem


def _only_keys(ref: Ref, parents: Iterable[str]) -> Iterator[tuple[str, SourceOutline]]:
    """For a reader without a claim of its own, a guarded parent's value is the only key."""
    for name in ref.guarded.intersection(parents):
        if source := ref.arguments[name].source:
            yield name, source


def sources_that_guard(config: Config) -> set[str]:
    """Those whose `unique` is all that keeps callers apart."""
    readers: list[tuple[Ref, Iterable[str]]] = [
        (definition.ref, argument.parent_arguments.values())
        for definition in config.refs
        for argument in definition.ref.arguments.values()
        if argument.source and not argument.source.has_claim
    ]
    for resource in config.resources.values():
        if resource.database:
            names = placeholders(resource.spec.query or "", resource.database.address.dialect)
            readers += [(resource.ref, names)] if not any(map(claim_in, names)) else []
    sound = ((ref, parents) for ref, parents in readers if not ref.cycle())
    return {source.name for ref, parents in sound for _, source in _only_keys(ref, parents)}


def shared_rows_problems(ref: Ref, parents: Iterable[str], reader: str) -> Iterator[str]:
    for name, source in _only_keys(ref, parents):
        if not source.unique:
            yield (
                f'{reader} depends on the guarded "{name}", so two callers with an equal value '
                f"would share its rows; give it a claim_ parent too, or, if no value repeats "
                f'across callers, add `unique: true` to source "{source.name}"'
            )
