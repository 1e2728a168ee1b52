"""`explain`: one keystroke, step by step."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, remedy
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.printing import answer_lines, duration, how_many
from mcp_typeahead.project.project import Project
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.lexer import DialectName, placeholders
from mcp_typeahead.sql.live.dialect import Cells, Session, Statement
from mcp_typeahead.sql.live.pool import Database

Say = Callable[[str], None]

_VALUES_SHOWN = 10


def argument_of(ref: Ref, name: str) -> Argument:
    """A server answers nothing for an unknown argument. A person is better served by a hint."""
    if name not in ref.arguments:
        raise RequestError(f'"{ref.name}" has no argument "{name}"; {remedy(name, ref.arguments)}')
    return ref.arguments[name]


async def explain(
    project: Project, ref: Ref, name: str, text: str, context: Typed, caller: Caller, say: Say
) -> None:
    """Says what it has found so far, even when it then raises a `SourceFailure`."""
    argument_of(ref, name)
    keystroke = await project.catalog.keystroke(ref, name, text, context, caller)
    if not (keystroke and keystroke.argument.source):
        raise RequestError(f'"{name}" has no source, so there is nothing to explain')
    source, scope = project.config.sources[keystroke.argument.source.name], keystroke.scope
    say(f"Source: {source.name}, a {source.kind} source at {source.origin}")
    if scope is None:
        needed = ", ".join(parent.name for parent in source.outline.parents if not parent.optional)
        say(f"Nothing is asked, since a parent is unset or unresolved. It needs: {needed}")
        return
    for parent in source.outline.parents:
        via = f", via {', '.join(parent.via)}" if parent.via else ""
        say(f"Parent: {parent.name} = {_members(scope, parent.name)}{via}")
    if scope.without:
        say(f"Left out, as they are in the list: {', '.join(map(repr, scope.without))}")
    refresher, database = project.sources[source.name].refresher, project.database_of(source)
    if refresher and refresher.index and refresher.index.file:
        say(f"Index: {refresher.index.file}, {duration(refresher.age or 0)} old")
    elif source.spec.index:
        say("Index: none yet, so the database answers. Run `typeahead index build`.")
    if isinstance(database, Database) and not (refresher and refresher.index):
        answer, seconds = await _live(DatabaseRows(source, database), keystroke.text, scope, say)
    else:
        started = time.monotonic()
        answer, seconds = await keystroke.matches(), time.monotonic() - started
    say("")
    say(f"Answer: {how_many(answer)} in {duration(seconds)}")
    for line in answer_lines(answer)[:_VALUES_SHOWN]:
        say(f"  {line}")


async def _live(rows: DatabaseRows, text: str, scope: Scope, say: Say) -> tuple[Answer, float]:
    """Says each statement. Returns the answer, and the seconds that it took."""
    live, timeout, typed = LiveSource(rows), rows.definition.spec.timeout, fold(text.lstrip())
    took: dict[str, str] = {}

    async def plan(session: Session) -> list[tuple[str, Statement, list[str]]]:
        statements = await live.statements(session)
        if (selected := await statements.selection.narrowed(scope, session)) is None:
            return []
        steps = {
            "Page among the highest-ranked rows": statements.leading_page(typed, selected),
            "Page": statements.page(typed, selected),
            "Count": statements.count(typed, selected),
        }
        return [(name, each, await session.plan(each)) for name, each in steps.items() if each]

    async def answer(session: Session) -> Answer:
        in_time = replace(scope, deadline=started + timeout)
        return await live.page_in(text, in_time, cast(Session, _Stopwatch(session, took)))

    planned = await rows.database.run_within(plan)
    started = time.monotonic()
    try:
        return await rows.database.run_within(answer, timeout), time.monotonic() - started
    finally:
        for purpose, statement, plan_lines in planned:
            say("")
            say(f"{purpose}: {took.get(statement.sql, 'not needed')}")
            for line in _statement_lines(statement, rows.database.dialect.name, plan_lines):
                say(f"  {line}")


def _statement_lines(statement: Statement, dialect: DialectName, plan: list[str]) -> Iterator[str]:
    yield from statement.sql.expandtabs().splitlines()
    for name in placeholders(statement.sql, dialect):
        yield f":{name} = {statement.parameters[name]!r}"
    yield "Plan:"
    yield from (f"  {line if len(line) < 160 else line[:159] + '…'}" for line in plan)


def _members(scope: Scope, parent: str) -> str:
    if inherited := scope.inherited.get(parent):
        above = inherited.scope
        under = (f"{name} = {_members(above, name)}" for name in [*above.parents, *above.inherited])
        return f"any of {inherited.name} under {' and '.join(under)}"
    members = scope.parents.get(parent, ())
    more = f", of {len(members):,} in all" if members[_VALUES_SHOWN:] else ""
    return " or ".join(map(repr, members[:_VALUES_SHOWN])) + more or "(unset)"


class _Stopwatch:
    """A session that notes how long each statement takes."""

    def __init__(self, session: Session, took: dict[str, str]) -> None:
        self._session = session
        self._took = took

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def fetch(self, statement: Statement) -> Sequence[Cells]:
        started = time.monotonic()
        try:
            return await self._session.fetch(statement)
        finally:
            self._took[statement.sql] = duration(time.monotonic() - started)
