"""Refuses graphs through which one caller could reach another's rows."""

from collections.abc import Iterable, Iterator

from mcp_typeahead.completion.graph import Ref, claim_in
from mcp_typeahead.completion.tenants import all_tenant_keys, tenant_keys

from .definitions import Config
from .mistakes import Problems


def guard_problems(ref: Ref) -> Problems:
    for name, argument in ref.arguments.items():
        if claim_in(name) is not None:
            yield (name,), f'"{name}" is filled from the token and cannot be an argument; rename it'
        for parent in argument.bind:
            if claim_in(parent) is not None:
                yield (name, "bind", parent), f'"{parent}" comes from the token only; remove it'
        if argument.source:
            reader = f'source "{argument.source.name}"'
            for problem in shared_rows_problems(ref, tenant_keys(ref, argument), reader):
                yield (name,), problem


def sources_of_tenant_keys(config: Config) -> Iterator[str]:
    for definition in config.refs:
        ref = definition.ref
        if ref.cycle():
            continue
        for key in all_tenant_keys(ref):
            if source := ref.arguments[key].source:
                yield source.name


def repeat_problem(value: str) -> str:
    return (
        f'"{value}" repeats, so callers could see each other\'s rows below it; '
        "suggest a key, or give what depends on it a claim_ parent too"
    )


def shared_rows_problems(ref: Ref, keys: Iterable[str], reader: str) -> Iterator[str]:
    for name in keys:
        source = ref.arguments[name].source
        if source and not source.unique:
            yield (
                f'{reader} depends on the per-caller "{name}", so two callers with an equal value '
                f"would share its rows; give it a claim_ parent too, or, if no value repeats "
                f'across callers, add `unique: true` to source "{source.name}"'
            )
