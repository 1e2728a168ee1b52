"""`explain`: one keystroke, step by step."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.session_settings import as_option
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.remote_model import FetchSpec
from mcp_typeahead.config.sql.lexer import placeholders
from mcp_typeahead.errors import RequestError, SourceFailure, remedy
from mcp_typeahead.origins.remote.paging import fetch_listener
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database, statement_listener
from mcp_typeahead.printing import answer_lines, duration, how_many
from mcp_typeahead.search.answer import Answer

from .project import Project

Say = Callable[[str], None]

_VALUES_SHOWN = 10


class _Step(NamedTuple):
    database: Database
    source: str
    statement: Statement
    seconds: float


def argument_of(ref: Ref, name: str) -> Argument:
    """A server answers nothing for an unknown argument. A person is better served by a hint."""
    if name not in ref.arguments:
        raise RequestError(f'"{ref.name}" has no argument "{name}"; {remedy(name, ref.arguments)}')
    return ref.arguments[name]


async def explain(
    project: Project, ref: Ref, name: str, text: str, context: Typed, caller: Caller, say: Say
) -> None:
    """Runs the keystroke. Says what it has found, even when it then raises a `SourceFailure`."""
    if not (outline := argument_of(ref, name).source):
        raise RequestError(f'"{name}" has no source, so there is nothing to explain')
    source, steps, setting = project.config.sources[outline.name], list[_Step](), list[str]()
    has_scope, started = False, time.monotonic()

    def is_of_copy(step: _Step) -> bool:
        return step.database not in project.databases.values()

    async def press() -> Answer:
        nonlocal has_scope, started
        # If it is pressed again once a copy has been read, that is the keystroke to show.
        steps[:] = filter(is_of_copy, steps)
        started = time.monotonic()
        keystroke = await project.catalog.keystroke(ref, name, text, context, caller)
        assert keystroke
        setting[:] = _scope_lines(source, keystroke.scope, caller)
        has_scope = keystroke.scope is not None
        return await keystroke.matches()

    outcome: Answer | SourceFailure
    listening = statement_listener.set(lambda *step: steps.append(_Step(*step)))
    fetches: list[str] = []
    watching = fetch_listener.set(lambda *fetch: fetches.extend(_fetch_lines(*fetch)))
    try:
        outcome = await project.in_full(press)
    except SourceFailure as failure:
        outcome = failure
    finally:
        statement_listener.reset(listening)
        fetch_listener.reset(watching)
    say(f"Typed: {text!r}, which took {duration(time.monotonic() - started)} in all")
    say(f"Source: {source.name}, a {source.kind} source at {source.location}")
    for line in [*setting, *_index_lines(project, source), *fetches]:
        say(line)
    if not fetches and source.outline.is_remote:
        say("Nothing was fetched. A list that `cache` keeps needs no request.")
    if seconds := sum(step.seconds for step in steps if is_of_copy(step)):
        say(f"Copy: reading rows took {duration(seconds)}, in the background and not for each key")
    steps = [step for step in steps if not is_of_copy(step)]
    if not steps and isinstance(project.database_of(source), Database):
        say(f"No statement ran, since {_why_none_ran(project, source, outcome, has_scope)}.")
    if steps:
        say(f"Statements: {'; '.join(step.statement.purpose for step in steps)}")
    for step in list(steps):
        say("")
        say(f"{step.statement.purpose}: {duration(step.seconds)}, for source {step.source}")
        for line in await _statement_lines(step.statement, step.database, caller):
            say(f"  {line}")
    if isinstance(outcome, SourceFailure):
        raise outcome
    say("")
    say(f"Answer: {how_many(outcome)}")
    for line in answer_lines(outcome)[:_VALUES_SHOWN]:
        say(f"  {line}")


def _why_none_ran(
    project: Project, source: SourceDefinition, outcome: Answer | SourceFailure, has_scope: bool
) -> str:
    if isinstance(outcome, SourceFailure):
        return "the keystroke failed first"
    if not has_scope:
        return "the parents leave nothing to ask"
    refresher = project.sources[source.name].refresher
    if refresher and refresher.index:
        return "the index had the answer"
    return "`cache` had the answer"


def _scope_lines(source: SourceDefinition, scope: Scope | None, caller: Caller) -> Iterator[str]:
    session = source.outline.session
    if missing := session.missing_claims(caller):
        yield f"Nothing is asked without {' '.join(map(as_option, missing))}"
        return
    for name, text in session.for_caller(caller) or ():
        yield f"Setting: {name} = {text!r}"
    if scope is None:
        needed = ", ".join(parent.name for parent in source.outline.parents if not parent.optional)
        yield f"Nothing is asked, since a parent is unset or unresolved. It needs: {needed}"
        return
    for parent in source.outline.parents:
        via = f", via {', '.join(parent.via)}" if parent.via else ""
        yield f"Parent: {parent.name} = {_members(scope, parent.name)}{via}"
    if scope.without:
        yield f"Left out, as they are in the list: {', '.join(map(repr, scope.without))}"


def _index_lines(project: Project, source: SourceDefinition) -> Iterator[str]:
    refresher = project.sources[source.name].refresher
    if refresher and refresher.index and refresher.index.file:
        yield f"Index: {refresher.index.file}, {duration(refresher.age or 0)} old"
    elif source.spec.index:
        yield "Index: none yet, so the database answers."


def _fetch_lines(spec: FetchSpec, filling: Mapping[str, str], seconds: float) -> Iterator[str]:
    """The rest of the URL and of `with` may hold a secret."""
    asked = f"Call of the tool {spec.tool}"
    if spec.url:
        asked = f"{spec.method} request to {urlsplit(spec.url.get_secret_value()).hostname}"
    yield f"{asked}: {duration(seconds)}"
    yield from (f"  :{name} = {text!r}" for name, text in filling.items())


async def _statement_lines(statement: Statement, database: Database, caller: Caller) -> list[str]:
    settings = database.address.session.for_caller(caller)
    try:
        plan = await database.run_within(lambda session: session.plan(statement), settings=settings)
    except SourceFailure as failure:
        plan = [f"none: {failure}"]
    names = placeholders(statement.sql, database.dialect.name)
    return [
        *statement.sql.expandtabs().splitlines(),
        *(f":{name} = {statement.parameters[name]!r}" for name in names),
        "Plan:",
        *(f"  {line if len(line) < 160 else line[:159] + '…'}" for line in plan),
    ]


def _members(scope: Scope, parent: str) -> str:
    if inherited := scope.inherited.get(parent):
        above = inherited.scope
        under = (f"{name} = {_members(above, name)}" for name in [*above.parents, *above.inherited])
        return f"any of {inherited.name} under {' and '.join(under)}"
    members = scope.parents.get(parent, ())
    more = f", of {len(members):,} in all" if members[_VALUES_SHOWN:] else ""
    return " or ".join(map(repr, members[:_VALUES_SHOWN])) + more or "(unset)"
