"""Jinja, sandboxed. Arguments are data to a template and are never evaluated."""

from functools import lru_cache

from jinja2 import Template, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

_ENVIRONMENT = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, finalize=lambda value: "" if value is None else value
)


@lru_cache(maxsize=1024)
def compiled(template: str) -> Template:
    return _ENVIRONMENT.from_string(template)


def names_in(template: str) -> set[str]:
    return meta.find_undeclared_variables(_ENVIRONMENT.parse(template))
