"""Refuses graphs through which one caller could reach another's rows."""

from collections.abc import Iterable, Iterator

from mcp_typeahead.core.graph import Ref, claim_in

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
            for problem in shared_rows_problems(ref, argument.fillers.values(), reader):
                yield (name,), problem


def shared_rows_problems(ref: Ref, parents: Iterable[str], reader: str) -> Iterator[str]:
    """For a reader without a claim of its own, a guarded parent's value is the only key."""
    for name in ref.guarded.intersection(parents):
        source = ref.arguments[name].source
        if source and not source.unique:
            yield (
                f'{reader} depends on the guarded "{name}", so two callers with an equal value '
                f"would share its rows; give it a claim_ parent too, or, if no value repeats "
                f'across callers, add `unique: true` to source "{source.name}"'
            )
