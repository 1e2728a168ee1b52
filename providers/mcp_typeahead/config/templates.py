"""Jinja, sandboxed. Arguments are data to a template and are never evaluated."""

from functools import lru_cache

from jinja2 import Template, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

TITLES = "titles"
_ENVIRONMENT = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, finalize=lambda value: "" if value is None else value
)


@lru_cache(maxsize=1024)
def compiled(template: str) -> Template:
    return _ENVIRONMENT.from_string(template)


def names_in(template: str) -> set[str]:
    return meta.find_undeclared_variables(_ENVIRONMENT.parse(template))


@lru_cache(maxsize=1024)
def fields_in(template: str) -> frozenset[tuple[str, str]]:
    """Each `name.field` and `name["field"]`, unless it is called or the template sets that name."""
    tree = _ENVIRONMENT.parse(template)
    called = {id(call.node) for call in tree.find_all(nodes.Call)}
    reads = [(r.node, r.attr) for r in tree.find_all(nodes.Getattr) if id(r) not in called]
    reads += [(r.node, getattr(r.arg, "value", 0)) for r in tree.find_all(nodes.Getitem)]
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    return frozenset(
        (holder.name, field)
        for holder, field in reads
        if isinstance(holder, nodes.Name) and holder.name not in own and isinstance(field, str)
    )
