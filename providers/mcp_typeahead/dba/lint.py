"""What `check` can tell from the file alone."""

import re
from collections.abc import Iterator

from jinja2 import TemplateError

from mcp_typeahead.config.definitions import Config, PromptDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.config.ref_rules import missing_content
from mcp_typeahead.config.templates import names_in
from mcp_typeahead.core.errors import remedy

_VARIABLE_IN_HOST = re.compile(r"[\w+.-]+://[^/{]*\{(?![/?#&])")


def template_errors(config: Config) -> Iterator[Mistake]:
    for definition in config.refs:
        known, spec = list(definition.ref.arguments), definition.spec
        templates = [(definition.origin.at("template"), spec.template)]
        if isinstance(definition, PromptDefinition):
            messages = enumerate(definition.spec.messages or [])
            templates += [
                (definition.origin.at("messages", n, "template"), m.template) for n, m in messages
            ]
        elif definition.spec.query:
            known.append("rows")
        for origin, template in templates:
            try:
                unknown = names_in(template or "") - set(known)
            except (TemplateError, RecursionError):
                continue  # reported at load
            for name in sorted(unknown):
                yield origin.mistake(
                    f'the template names "{name}", which is no argument; {remedy(name, known)}'
                )


def file_warnings(config: Config) -> Iterator[Mistake]:
    for lack in missing_content(config):
        yield Mistake(
            lack.file, lack.line, f"{lack.message}, unless a host serves it (attach, wrap)"
        )
    for definition in config.refs:
        order = list(definition.ref.arguments)
        for at, argument in enumerate(definition.ref.arguments.values()):
            for parent in set(argument.fillers.values()).intersection(order[at + 1 :]):
                yield definition.origin.at("arguments", argument.name).mistake(
                    f'"{argument.name}" comes before its parent "{parent}"; '
                    "move it back, since clients ask in this order"
                )
    for uri, resource in config.resources.items():
        if _VARIABLE_IN_HOST.match(uri):
            yield resource.origin.mistake(
                "a variable is in the URI's host position, where clients choke on a space; "
                "put a word first, as in geo://cities/{name}"
            )
    used = {a.source.name for d in config.refs for a in d.ref.arguments.values() if a.source}
    for name, source in config.sources.items():
        if name not in used and not source.is_packaged and not config.mistakes:
            yield source.origin.mistake(
                f'source "{name}" is unused; give it an argument, or remove it'
            )
