"""What a form consists of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Argument, Missing, Ref, RefKind
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.completion.tenants import tenant_keys
from mcp_typeahead.config.definitions import Config, ResourceDefinition


@dataclass
class Field:
    name: str
    description: str | None = None
    required: bool = False
    has_source: bool = False
    strict: bool = False
    multiple: bool = False
    separator: str | None = None
    level_separator: str | None = None  # if its values are paths
    parents: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)  # the parents without which it has no values
    missing_claims: list[str] = field(default_factory=list)  # the caller lacks them

    def waits_for(self, values: Typed) -> list[str]:
        return [name for name in self.needs if not is_set(name, values)]


@dataclass
class Form:
    ref: str
    kind: RefKind
    title: str
    description: str | None
    fields: list[Field]


def is_set(name: str, values: Typed) -> bool:
    return bool("".join(values.get(name, "")).strip())


def form_of(config: Config, ref: Ref, entry: Mapping[str, Any], caller: Caller) -> Form:
    """`entry` is how a host lists the ref. It may have arguments that the file lacks."""
    definition = next((d for d in config.refs if d.ref.label == ref.label), None)
    specs: Mapping[str, Any] = {}
    if isinstance(definition, ResourceDefinition):
        specs = definition.spec.variables
    elif definition:
        specs = definition.spec.arguments
    listed = _listed_arguments(entry)
    # As declared, but never before a parent.
    ordered = {a.name: a for n, each in ref.arguments.items() for a in (*ref.ancestors[n], each)}
    fields = {name: _field(config, ref, argument, caller) for name, argument in ordered.items()}
    for name, theirs in listed.items():
        each = fields.setdefault(name, Field(name))
        each.description = _text(theirs.get("description"))
        each.required |= theirs.get("required") is True
    for name in specs.keys() & fields.keys():
        fields[name].description = specs[name].description or fields[name].description
    title = (definition and definition.spec.title) or _text(entry.get("title")) or ref.name
    about = (definition and definition.spec.description) or _text(entry.get("description"))
    return Form(ref.label, ref.kind, title, about, list(fields.values()))


def _field(config: Config, ref: Ref, argument: Argument, caller: Caller) -> Field:
    separator, parents = argument.separator, argument.parent_arguments
    # `{name}` and `{+name}` would leave a hole in a URI. `{?name}` and its like just drop out.
    is_in_path = ref.kind is RefKind.RESOURCE and argument.name in re.findall(
        r"\{\+?(\w+)", ref.name
    )
    required = argument.required or is_in_path
    plain = Field(argument.name, None, required, multiple=bool(separator), separator=separator)
    if (outline := argument.source) is None:
        return plain
    source = config.sources.get(outline.name)
    keys = tenant_keys(ref, argument)
    needs = [
        parents[p.name]
        for p in outline.parents
        if p.name in parents
        and (not p.optional or (parents[p.name] in keys and p.missing is not Missing.INHERIT))
    ]
    return replace(
        plain,
        has_source=True,
        strict=ref.is_strict(argument),
        level_separator=("/" if source.spec.folder else source.spec.levels) if source else None,
        parents=list(parents.values()),
        needs=needs,
        missing_claims=outline.missing_claims(caller),
    )


def _listed_arguments(entry: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    arguments = entry.get("arguments")
    objects = (a for a in arguments if isinstance(a, dict)) if isinstance(arguments, list) else ()
    return {argument["name"]: argument for argument in objects if _text(argument.get("name"))}


def _text(sent: object) -> str | None:
    return sent if isinstance(sent, str) else None
