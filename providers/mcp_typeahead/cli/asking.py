"""`complete`, `explain` and `try`."""

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_typeahead.completion.answer import NOTHING, Answer
from mcp_typeahead.completion.errors import remedy
from mcp_typeahead.printing import answer_lines, complain, duration, how_many, say
from mcp_typeahead.server.wire import completion_object

from .opening import with_project
from .options import AsJson, Claims, File, Scopes, local_caller, pairs

if TYPE_CHECKING:
    from mcp_typeahead.authoring.explain import Explanation
    from mcp_typeahead.completion.query import Query
    from mcp_typeahead.project.project import Project

RefName = Annotated[
    str, typer.Argument(metavar="REF", help="A prompt's name, a URI template, or tool:NAME.")
]
ArgumentName = Annotated[str, typer.Argument(metavar="ARGUMENT")]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="What has been typed so far.")]
Context = Annotated[
    list[str] | None, typer.Option("--with", metavar="NAME=VALUE", help="Another argument's value.")
]
_VALUES_EXPLAINED = 10


def complete(
    file: File,
    ref: RefName,
    argument: ArgumentName,
    text: Text = "",
    context: Context = None,
    as_json: AsJson = False,
    claims: Claims = None,
    scopes: Scopes = None,
) -> None:
    """Print one answer."""
    caller, typed = local_caller(claims, scopes), dict(pairs(context, "--with"))

    async def ask(project: "Project") -> Answer:
        named = [each for each in project.catalog.refs.values() if each.label == ref]
        if not any(each.exists_for(caller) for each in named):
            for hidden in named:
                complain(f'"{ref}" needs --scope for each of {", ".join(sorted(hidden.scopes))}')
        found = project.catalog.find_to_complete(ref, caller, project.config.server.unknown_ref)
        if found is None:
            return NOTHING
        # A client gets no error for these, but a person has most likely mistyped.
        for name in {argument, *typed} - found.arguments.keys():
            complain(f'"{ref}" has no argument "{name}"; {remedy(name, found.arguments)}')
        asked = found.arguments.get(argument)
        if asked and asked.source:
            for parent in asked.source.parents:
                if parent.claim and parent.claim not in caller.claims:
                    complain(f"This source gives nothing without --claim {parent.claim}=VALUE.")
            if project.lacks_index(asked.source.name):
                has_levels = project.config.sources[asked.source.name].spec.levels
                meanwhile = "" if has_levels else ", so it answers live"
                complain(f"This source has no index yet{meanwhile}. Run `typeahead index build`.")
        with redirect_stdout(sys.stderr):
            resolver = project.catalog.resolver(found, typed, caller)
            answer = await project.catalog.complete_with(resolver, argument, text)
        for name, texts in resolver.unknown.items():
            complain(
                *(f'"{each}" is not one value of "{name}", and is used as typed.' for each in texts)
            )
        return answer

    answer = with_project(file, ask)
    if as_json:
        print(json.dumps(completion_object(answer), ensure_ascii=not sys.stdout.isatty()))
    else:
        say(*answer_lines(answer))
        complain(f"({how_many(answer)})")


def explain(
    file: File,
    ref: RefName,
    argument: ArgumentName,
    text: Text = "",
    context: Context = None,
    claims: Claims = None,
    scopes: Scopes = None,
) -> None:
    """Show one answer's parents, SQL, parameters, plan and timings."""
    from mcp_typeahead.authoring import explain as explaining

    caller, typed = local_caller(claims, scopes), dict(pairs(context, "--with"))

    async def ask(project: "Project") -> "Explanation":
        found = project.catalog.find(ref, caller)
        return await explaining.explain(project, found, argument, text, typed, caller)

    explanation = with_project(file, ask)
    _show(explanation)
    if explanation.failure:
        raise explanation.failure


def _show(explanation: "Explanation") -> None:
    source, query = explanation.source, explanation.query
    say(f"Source: {source.name}, a {source.kind} source at {source.origin}")
    if query is None:
        needed = ", ".join(parent.name for parent in source.outline.parents if not parent.optional)
        return say(f"Nothing is asked, since a parent is unset or unresolved. It needs: {needed}")
    for parent in source.outline.parents:
        via = f", via {', '.join(parent.via)}" if parent.via else ""
        say(f"Parent: {parent.name} = {_members(query, parent.name)}{via}")
    if query.without:
        say(f"Left out, as they are in the list: {', '.join(map(repr, query.without))}")
    if explanation.index_file:
        say(f"Index: {explanation.index_file}, {duration(explanation.index_age)} old")
    elif source.spec.index:
        say("Index: none yet, so the database answers. Run `typeahead index build`.")
    for step in explanation.steps:
        say(
            "",
            f"{step.purpose}: {'not needed' if step.seconds is None else duration(step.seconds)}",
        )
        say(*(f"  {line}" for line in step.statement.sql.expandtabs().splitlines()))
        say(*(f"  :{name} = {value!r}" for name, value in step.statement.parameters.items()))
        say(
            "  Plan:",
            *(f"    {line if len(line) < 160 else line[:159] + '…'}" for line in step.plan),
        )
    if not explanation.failure:
        say("", f"Answer: {how_many(explanation.answer)} in {duration(explanation.seconds)}")
        say(*(f"  {line}" for line in answer_lines(explanation.answer)[:_VALUES_EXPLAINED]))
    return None


def _members(query: "Query", parent: str) -> str:
    if inherited := query.inherited.get(parent):
        above = inherited.query
        under = (f"{name} = {_members(above, name)}" for name in [*above.parents, *above.inherited])
        return f"any of {inherited.source} under {' and '.join(under)}"
    members = query.parents.get(parent, ())
    more = f", of {len(members):,} in all" if members[_VALUES_EXPLAINED:] else ""
    return " or ".join(map(repr, members[:_VALUES_EXPLAINED])) + more or "(unset)"


def try_form(
    file: File,
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help="Asked for, if left out.")
    ] = None,
    claims: Claims = None,
    scopes: Scopes = None,
) -> None:
    """Fill in a prompt in the terminal, with live drop-downs."""
    from mcp_typeahead.form.terminal import fill_in

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise typer.BadParameter("`try` needs a terminal; in a script, use `typeahead complete`")
    caller = local_caller(claims, scopes)
    with_project(file, lambda project: fill_in(project, ref, caller), builds_indexes=True)
