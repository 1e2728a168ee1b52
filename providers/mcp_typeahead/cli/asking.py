"""`complete` and `explain`."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.completion.meanings import Ambiguous
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.completion.session_settings import as_option
from mcp_typeahead.errors import failing_to, remedy
from mcp_typeahead.printing import answer_lines, complain, how_many, say
from mcp_typeahead.search.answer import NOTHING, Answer

from .opening import build_due_indexes, with_project
from .options import AsJson, Claims, File, Scopes, local_caller, pairs

if TYPE_CHECKING:
    from mcp_typeahead.project.project import Project

RefName = Annotated[
    str, typer.Argument(metavar="REF", help="A prompt's name, a URI template, or tool:NAME.")
]
ArgumentName = Annotated[str, typer.Argument(metavar="ARGUMENT")]
Text = Annotated[str, typer.Argument(metavar="TEXT", help="What has been typed so far.")]
Context = Annotated[
    list[str] | None, typer.Option("--with", metavar="NAME=VALUE", help="Another argument's value.")
]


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
    remarks: list[str] = []

    async def ask(project: "Project", caller: Caller) -> Answer:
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
            for claim in asked.source.missing_claims(caller):
                complain(f"This source gives nothing without {as_option(claim)}.")
        await build_due_indexes(project, found, argument)
        with redirect_stdout(sys.stderr), failing_to("complete", argument, found.name):
            return await project.in_full(partial(press, project, found, caller))

    async def press(project: "Project", found: Ref, caller: Caller) -> Answer:
        keystroke = await project.catalog.keystroke(found, argument, text, typed, caller)
        if keystroke is None:
            return NOTHING
        remarks[:] = _unresolved(keystroke.above)
        return keystroke.as_offered(await keystroke.matches())

    answer = with_project(file, caller, ask)
    complain(*remarks)
    if as_json:
        from mcp_typeahead.server.wire import completion_object  # loads pydantic

        print(json.dumps(completion_object(answer), ensure_ascii=not sys.stdout.isatty()))
    else:
        say(*answer_lines(answer))
        complain(f"({how_many(answer)})")


def _unresolved(parents: Resolved) -> Iterator[str]:
    for name in parents.meanings:
        outcome = (
            "so it gives no rows" if name in parents.ref.per_caller else "and is used as typed"
        )
        for meaning in parents.unresolved(name):
            cause = "names several values" if isinstance(meaning, Ambiguous) else "is no value"
            yield f'"{meaning.text}" {cause} of "{name}", {outcome}.'


def explain(
    file: File,
    ref: RefName,
    argument: ArgumentName,
    text: Text = "",
    context: Context = None,
    claims: Claims = None,
    scopes: Scopes = None,
) -> None:
    """Show one answer's parents, SQL or requests, parameters, plan and timings."""
    from mcp_typeahead.project import explain as explaining

    caller, typed = local_caller(claims, scopes), dict(pairs(context, "--with"))

    async def ask(project: "Project", caller: Caller) -> None:
        found = project.catalog.find(ref, caller)
        await build_due_indexes(project, found, argument)
        await explaining.explain(project, found, argument, text, typed, caller, say)

    with_project(file, caller, ask)
