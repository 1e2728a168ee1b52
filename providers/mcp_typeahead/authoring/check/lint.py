"""What `check` can tell from the file alone."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from jinja2 import TemplateError

from mcp_typeahead.completion.columns import loosely
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.config.definitions import TITLES, Config, PromptDefinition, SourceDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.config.ref_rules import missing_content
from mcp_typeahead.config.sql.lexer import outermost_words
from mcp_typeahead.config.templates import fields_in, names_in
from mcp_typeahead.errors import nearest, remedy

_BY_NAME = ("value", "title", "description", "rank")
# What the APIs of Anthropic, OpenAI and Gemini all take.
_TOOL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_ARGUMENT_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_VARIABLE_IN_HOST = re.compile(r"[\w+.-]+://[^/{]*\{(?![/?#&])")


def template_errors(config: Config) -> Iterator[Mistake]:
    for definition in config.refs:
        given, spec = [TITLES], definition.spec
        templates = [(definition.location.at("template"), spec.template)]
        if isinstance(definition, PromptDefinition):
            messages = enumerate(definition.spec.messages or [])
            templates += [
                (definition.location.at("messages", n, "template"), m.template) for n, m in messages
            ]
        if definition.spec.query:
            given.append("rows")
        for origin, template in templates:
            with suppress(TemplateError, RecursionError):  # reported at load
                problems = _template_problems(template or "", definition.ref.arguments, given)
                yield from map(origin.mistake, problems)


def _template_problems(
    template: str, arguments: Collection[str], given: list[str]
) -> Iterator[str]:
    named = names_in(template).difference(given)
    for holder, field in fields_in(template):
        if holder in arguments:
            yield f'"{holder}" is text, with no "{field}"; for its title, write {TITLES}.{holder}'
        elif holder == TITLES:
            named.add(field)
    for name in named.difference(arguments):
        yield f'the template names "{name}", which is no argument; {remedy(name, arguments)}'


def _refused_names(config: Config) -> Iterator[Mistake]:
    advice = "use up to 64 of a-z, A-Z, 0-9, _ and -, and start with a letter"
    for tool in (each for each in config.tools.values() if each.has_content):
        if not _TOOL_NAME.fullmatch(tool.name):
            yield tool.location.mistake(f'model APIs refuse a tool called "{tool.name}"; {advice}')
        for name in tool.ref.arguments:
            if not _ARGUMENT_NAME.fullmatch(name):
                problem = f'model APIs refuse an argument called "{name}"; {advice}'
                yield tool.location.at("arguments", name).mistake(problem)


def file_warnings(config: Config) -> Iterator[Mistake]:
    if not (config.refs or config.sources or config.mistakes):
        yield config.location.mistake("the file serves nothing; add a prompt, a resource or a tool")
    hosts_tools = {(str(tool.location.file), tool.location.line) for tool in config.tools.values()}
    for lack in () if config.host else missing_content(config):
        if (lack.file, lack.line) in hosts_tools and not _serves_content(config):
            continue  # guarding a host's tools is what such a file is for
        yield Mistake(
            lack.file, lack.line, f"{lack.message}, unless a host serves it (attach, wrap)"
        )
    for definition in config.refs:
        is_tool = definition.ref.kind is RefKind.TOOL  # a model sends all arguments at once
        order = [] if is_tool else list(definition.ref.arguments)
        for at, argument in enumerate(definition.ref.arguments.values()):
            for parent in set(argument.parent_arguments.values()).intersection(order[at + 1 :]):
                yield definition.location.at("arguments", argument.name).mistake(
                    f'"{argument.name}" comes before its parent "{parent}"; '
                    "move it back, since clients ask in this order"
                )
            for needed in argument.source.parents if argument.source else ():
                if argument.bind.get(needed.name, "") is None and not needed.optional:
                    yield definition.location.at("arguments", argument.name, "bind").mistake(
                        f'"{argument.name}" can never be completed: its source needs the parent '
                        f'"{needed.name}" (`missing: {needed.missing}`), which `bind` leaves unset'
                    )
    yield from _refused_names(config)
    for settings in config.package_settings:
        yield from settings.unread()
    for uri, resource in config.resources.items():
        if _VARIABLE_IN_HOST.match(uri):
            yield resource.location.mistake(
                "a variable is in the URI's host position, where clients choke on a space; "
                "put a word first, as in geo://cities/{name}"
            )
    used = config.used_sources
    for name, source in config.sources.items():
        if name not in used and not source.settings and not config.mistakes:
            yield source.location.mistake(
                f'source "{name}" is unused; give it an argument, or remove it'
            )
        yield from _query_warnings(source)
        yield from _misspelt_fields(source)


def _serves_content(config: Config) -> bool:
    has_prompts = any(prompt.messages for prompt in config.prompts.values())
    return has_prompts or any(each.has_content for each in config.contents.values())


def _query_warnings(source: SourceDefinition) -> Iterator[Mistake]:
    spec, origin = source.spec, source.location
    if spec.query and source.database:
        dialect = source.database.address.dialect
        words = set(outermost_words(spec.query, dialect))
        is_distinct_on = "distinct on" in " ".join(outermost_words(spec.query, dialect))
        if words & {"limit", "fetch"}:
            problem = "rows past the query's LIMIT are never found; remove it, since we add our own"
            yield origin.at("query").mistake(problem)
        elif "order" in words and not is_distinct_on:  # DISTINCT ON picks rows by the order
            yield origin.at("query").mistake("ORDER BY has no effect; remove it, and set `rank`")


def _misspelt_fields(source: SourceDefinition) -> Iterator[Mistake]:
    spec, origin = source.spec, source.location
    used = {loosely(name) for name in [*source.columns.texts, spec.rank, *_BY_NAME] if name}
    for at, record in enumerate(spec.values or []):
        for name in record:
            if loosely(name) not in used:
                used.add(loosely(name))
                if len(record) > 1 and (meant := nearest(name, _BY_NAME, likeness=0.75)):
                    problem = f'nothing reads the field "{name}"; did you mean "{meant}"?'
                    yield origin.at("values", at).mistake(problem)
