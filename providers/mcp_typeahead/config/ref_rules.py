"""Defines a prompt, resource or tool: its arguments, their graph and its templates."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from mcp_typeahead.completion.graph import (
    CLAIM_PREFIX,
    Argument,
    Missing,
    Ref,
    RefKind,
    claim_in,
    is_pattern,
)
from mcp_typeahead.completion.tenants import exact_in_query, tenant_keys, tenant_keys_of_query
from mcp_typeahead.errors import nearest, remedy

from .definitions import (
    Config,
    DatabaseDefinition,
    PromptDefinition,
    RefDefinition,
    ResourceDefinition,
    ToolDefinition,
)
from .guard_rules import (
    guard_problems,
    idle_claim_problem,
    misspelt_claim,
    shared_rows_problems,
    unchecked_parent_problems,
)
from .mistakes import Location, Mistake, Problems
from .model import ArgumentSpec, ContentSpec, PromptSpec, ResourceSpec, ToolSpec
from .scope import Entry, Scope
from .source_rules import select_problem
from .sql import lexer
from .sql.comparisons import compared_names, exactness_problems, list_problem


def define_prompt(spec: PromptSpec, entry: Entry[PromptSpec], scope: Scope) -> PromptDefinition:
    location = entry.location
    arguments = _arguments(spec.arguments, location.at("arguments"), scope)
    if spec.has_content or spec.messages:
        arguments = _with_unset_parents(arguments, scope)
    ref = Ref(RefKind.PROMPT, scope.prefix + entry.name, arguments, frozenset(spec.scopes))
    _check_graph(ref, entry, "arguments", scope)
    if spec.template is not None and spec.messages:
        scope.report(location.at("messages"), "a prompt has `template` or `messages`; remove one")
    database = _check_content(ref, spec, location, scope)
    for at, message in enumerate(spec.messages or []):
        _check_template(message.template, location.at("messages", at, "template"), scope)
    return PromptDefinition(_with_query(ref, spec, database), spec, location, ref.name, database)


def define_resource(
    spec: ResourceSpec, entry: Entry[ResourceSpec], scope: Scope
) -> ResourceDefinition | None:
    # The SDK takes over a second to import, which a file without resources is spared.
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

    location = entry.location
    try:
        uri = UriTemplate.parse(entry.name)
    except InvalidUriTemplate as error:
        scope.report(
            location, f"invalid URI template: {error}; write it like geo://cities/{{name}}"
        )
        return None
    names = uri.variable_names
    for name in spec.variables.keys() - set(names):
        problem = f'the URI has no variable "{name}"; {remedy(name, names)}'
        scope.report(location.at("variables", name), problem)
    variables = {name: spec.variables.get(name, ArgumentSpec()) for name in names}
    arguments = _arguments(variables, location.at("variables"), scope)
    if spec.has_content:
        arguments = _with_unset_parents(arguments, scope)
    ref = Ref(RefKind.RESOURCE, entry.name, arguments, frozenset(spec.scopes))
    _check_graph(ref, entry, "variables", scope)
    database = _check_content(ref, spec, location, scope)
    ref = _with_query(ref, spec, database)
    name = scope.prefix + spec.name if spec.name else entry.name
    return ResourceDefinition(ref, spec, location, name, database, uri)


def define_tool(spec: ToolSpec, entry: Entry[ToolSpec], scope: Scope) -> ToolDefinition:
    location = entry.location
    arguments = _arguments(spec.arguments, location.at("arguments"), scope, of_tool=True)
    for name, argument in arguments.items():
        bind = {**_dotted_parents(argument, list(arguments)), **argument.bind}
        written = spec.arguments[name]
        for key in ("rewrite", "unless", "on_failure"):
            if getattr(written, key) and written.source is None:
                problem = f'"{key}" needs a source; add one or remove it'
                scope.report(location.at("arguments", name, key), problem)
        for other in written.unless.keys() - arguments.keys() if spec.has_content else ():
            problem = f'the tool has no argument "{other}"; {remedy(other, arguments)}'
            scope.report(location.at("arguments", name, "unless", other), problem)
        arguments[name] = replace(
            argument,
            bind=bind,
            rewrite=written.rewrite,
            unless={other: tuple(values) for other, values in written.unless.items()},
            passes_on_failure=(written.on_failure or spec.on_failure) == "pass",
        )
    if spec.has_content:
        arguments = _with_unset_parents(arguments, scope)
    # A tool without content is a host's, which knows nothing of a package's prefix.
    # Model APIs refuse a dot in a tool's name.
    prefix = scope.prefix.replace(".", "_") if spec.has_content else ""
    ref = Ref(RefKind.TOOL, prefix + entry.name, arguments, frozenset(spec.scopes))
    ref = replace(ref, by_pattern=is_pattern(entry.name))
    _check_graph(ref, entry, "arguments", scope)
    database = _check_content(ref, spec, location, scope)
    return ToolDefinition(_with_query(ref, spec, database), spec, location, ref.name, database)


# By the section of the file.
DEFINERS: dict[str, Callable[[Any, Entry[Any], Scope], RefDefinition | None]] = {
    "prompts": define_prompt,
    "resources": define_resource,
    "tools": define_tool,
}


def missing_content(config: Config) -> Iterator[Mistake]:
    """What a file needs only when it is the whole server, with no host to serve its content."""
    for prompt in config.prompts.values():
        if not prompt.messages and not config.has_mistake_at(
            prompt.location, "template", "messages"
        ):
            problem = f'prompt "{prompt.ref.name}" has no text; add `template` or `messages`'
            yield prompt.location.mistake(problem)
    for (kind, name), each in config.contents.items():
        if kind is RefKind.PROMPT or (kind is RefKind.TOOL and name in config.package_guards):
            continue
        if each.ref.by_pattern:
            yield each.location.mistake(f'"{name}" is a pattern, which is only for a host\'s tools')
        elif not each.has_content and not config.has_mistake_at(each.location, "query", "template"):
            yield each.location.mistake(
                f'{kind} "{name}" has no content; add `query` or `template`'
            )


def graph_problems(ref: Ref) -> Problems:
    """Each problem, with its key below `arguments` or `variables`."""
    for argument in ref.arguments.values():
        yield from _binding_problems(ref, argument)
    if cycle := ref.cycle():
        yield (
            (cycle[0],),
            f"arguments depend on each other in a cycle: {' -> '.join(cycle)}; "
            "cut it with `bind: {PARENT: null}`",
        )
    else:
        yield from guard_problems(ref)


def _arguments(
    specs: Mapping[str, ArgumentSpec], location: Location, scope: Scope, *, of_tool: bool = False
) -> dict[str, Argument]:
    arguments = {}
    for name, spec in specs.items():
        source = None
        if spec.source is not None:
            source = scope.source(spec.source, location.at(name, "source"))
        elif spec.strict or spec.allow or spec.bind:
            key = next(key for key in ("strict", "allow", "bind") if getattr(spec, key))
            scope.report(location.at(name, key), f'"{key}" needs a source; add one or remove it')
        outline = source.outline if source else None
        is_strict = spec.strict
        if "strict" not in spec.model_fields_set:
            # Values that need titles are ids, which nobody can make up.
            is_strict = outline is not None and (of_tool or outline.has_titles)
        arguments[name] = Argument(
            name, outline, spec.bind, spec.required, is_strict, spec.multiple, tuple(spec.allow)
        )
    return arguments


def _might_fill(parent: str, names: Collection[str]) -> bool:
    """Whether one of these arguments or sources may be meant for the parent, as `team_id` is."""
    return any(parent in name for name in names) or bool(nearest(parent, names, likeness=0.7))


def _with_unset_parents(arguments: dict[str, Argument], scope: Scope) -> dict[str, Argument]:
    """Unbinds the optional parents that are named after a source, and that no argument fills.

    Any other name may be a misspelt claim. In a file that uses claims, even such a parent might be
    a forgotten guard.
    """
    if any(source and source.outline.has_claim for source in scope.sources.values()):
        return arguments
    source_names = {name.rpartition(".")[2] for name in scope.sources}  # without their package
    completed = {}
    for name, argument in arguments.items():
        others = [other for other in arguments.values() if other is not argument]
        names = [other.name for other in others] + [o.source.name for o in others if o.source]
        parents = argument.source.parents if argument.source else ()
        unset = {
            parent.name: None
            for parent in parents
            if parent.column and parent.optional and parent.name in source_names
            if not _might_fill(parent.name, names)
        }
        completed[name] = replace(argument, bind={**unset, **argument.bind})
    return completed


def _dotted_parents(argument: Argument, names: list[str]) -> dict[str, str]:
    """`filter.store` fills the parent `store` of `filter.customer`, with no need for `bind`."""
    found = {}
    for parent in argument.parent_arguments:
        sibling = f"{argument.name.rpartition('.')[0]}.{parent}"
        nested = [name for name in names if name.endswith(f".{parent}")]
        if sibling in names:
            found[parent] = sibling
        elif len(nested) == 1 and parent not in names:
            found[parent] = nested[0]
    return found


def _check_content(
    ref: Ref, spec: ContentSpec, location: Location, scope: Scope
) -> DatabaseDefinition | None:
    """Returns the query's database."""
    _check_template(spec.template, location.at("template"), scope)
    if spec.query is None:
        return None
    database = scope.database(spec.database, location)
    dialect = database.address.dialect if database else "postgresql"
    for problem in _query_problems(_with_query(ref, spec, database), spec.query, dialect):
        scope.report(location.at("query"), problem)
    return database


def _with_query(ref: Ref, spec: ContentSpec, database: DatabaseDefinition | None) -> Ref:
    if database is None:
        return ref
    names = lexer.placeholders(spec.query or "", database.address.dialect)
    return replace(ref, placeholders=names, session_claims=database.address.session.claims)


def _check_graph(ref: Ref, entry: Entry[Any], key: str, scope: Scope) -> None:
    # An argument that was invalid is already reported, and would now seem to be missing.
    if not any(path[0] == "arguments" and len(path) <= 2 for path in entry.dropped):
        for keys, problem in graph_problems(ref):
            scope.report(entry.location.at(key, *keys), problem)
        if ref.cycle():
            return
        sources = {name: source.outline for name, source in scope.sources.items() if source}
        if len(sources) == len(scope.sources):  # else an argument may only seem to be free text
            for keys, problem in unchecked_parent_problems(ref, sources):
                scope.report(entry.location.at(key, *keys), problem)
        for argument in ref.arguments.values():
            for problem in _placeholder_problems(ref, argument):
                scope.report(entry.location.at(key, argument.name), problem)


def _placeholder_problems(ref: Ref, argument: Argument) -> Iterator[str]:
    """Those in a source's SQL that depend on which argument fills a placeholder."""
    if not (argument.source and argument.source.sql):
        return
    sql, dialect = argument.source.sql
    for parent, name in argument.parent_arguments.items():
        if parent not in lexer.placeholders(sql, dialect) or name not in ref.arguments:
            continue
        problems = [
            ref.arguments[name].separator and list_problem(sql, dialect, parent, is_source=True)
        ]
        if name in tenant_keys(ref, argument):
            problems += exactness_problems(sql, dialect, [parent])
        yield from (f'in source "{argument.source.name}", {each}' for each in problems if each)


def _binding_problems(ref: Ref, argument: Argument) -> Problems:
    if argument.source is None:
        return
    name, source = argument.name, argument.source
    parents = [parent.name for parent in source.parents if parent.claim is None]
    for parent in argument.bind.keys() - set(parents):
        problem = f'source "{source.name}" has no parent "{parent}" to bind'
        if claim_in(parent) is None:
            yield (name, "bind", parent), f"{problem}; {remedy(parent, parents)}"
    for declared in source.parents:
        above = ref.arguments.get(argument.parent_arguments.get(declared.name, ""))
        if (
            declared.missing is Missing.INHERIT
            and above
            and not (above.source and above.source.has_rows)
        ):
            yield (
                (name,),
                f'"{name}" inherits through "{above.name}", which needs a source with rows for that; '
                "give it one, or remove `missing: inherit`",
            )
    others = [other for other in ref.arguments if other != name]
    for parent, parent_argument in argument.parent_arguments.items():
        if parent_argument not in ref.arguments:
            problem = (
                f'"{name}" depends on "{parent_argument}", which is no argument of "{ref.name}"'
            )
            advice = _how_to_fill(parent, nearest(parent_argument, others))
            yield (name, "bind", parent), f"{problem}; {advice}"


def _how_to_fill(parent: str, similar_argument: str | None) -> str:
    if claim := misspelt_claim(parent):
        return f'did you mean "{claim}", which comes from the caller\'s token?'
    return (
        f"add it, or write `bind: {{{parent}: {similar_argument or 'ARGUMENT'}}}`, "
        f'or call it "{CLAIM_PREFIX}{parent}" to take it from the caller\'s token. '
        f"`bind: {{{parent}: null}}` leaves it unset, so that it filters nothing"
    )


def _query_problems(ref: Ref, query: str, dialect: lexer.DialectName) -> Iterator[str]:
    if problem := select_problem(query, dialect):
        yield problem
    names = lexer.placeholders(query, dialect)
    for name in names:
        if name not in ref.arguments and claim_in(name) is None:
            what = (
                "variable of the URI"
                if ref.kind is RefKind.RESOURCE
                else f"argument of the {ref.kind}"
            )
            yield f":{name} is no {what}; {remedy(name, ref.arguments)}"
        elif name in ref.arguments and ref.arguments[name].separator:
            yield from filter(None, [list_problem(query, dialect, name, is_source=False)])
    if not ref.cycle():
        inexact = list(exactness_problems(query, dialect, exact_in_query(ref, names)))
        yield from inexact or _idle_claim_problems(ref, query, dialect)
        yield from shared_rows_problems(ref, tenant_keys_of_query(ref, names), "the query")


def _idle_claim_problems(ref: Ref, query: str, dialect: lexer.DialectName) -> Iterator[str]:
    """A claim that is only selected must not pass for the filter that a per-caller argument needs."""
    names = set(lexer.placeholders(query, dialect))
    compared = compared_names(query, dialect)
    if tenant_keys_of_query(ref, compared) - tenant_keys_of_query(ref, names):
        yield from map(idle_claim_problem, sorted(filter(claim_in, names - compared)))


def _check_template(template: str | None, location: Location, scope: Scope) -> None:
    if template is None:
        return  # a file without templates does not load Jinja
    from jinja2 import TemplateSyntaxError

    from .templates import compiled

    try:
        compiled(template)
    except TemplateSyntaxError as error:
        scope.report(location, f"line {error.lineno} of the template is not Jinja: {error.message}")
    except (RecursionError, SyntaxError):
        scope.report(location, "the template is nested too deeply; flatten it")
