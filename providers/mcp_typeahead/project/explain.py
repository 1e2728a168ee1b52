"""`explain`: one keystroke, step by step."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from mcp_typeahead.completion.answer import NOTHING, Answer
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, SourceFailure, remedy
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.project.project import Project
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.lexer import placeholders
from mcp_typeahead.sql.live.dialect import Cells, Session, Statement
from mcp_typeahead.sql.live.pool import Database


@dataclass
class Step:
    purpose: str
    statement: Statement
    plan: list[str]
    seconds: float | None = None  # None when the answer did not need it


@dataclass
class Explanation:
    source: SourceDefinition
    scope: Scope | None  # None when an unset parent leaves nothing to ask
    index_file: Path | None = None
    index_age: float = 0
    steps: list[Step] = field(default_factory=list)
    answer: Answer = field(default_factory=lambda: NOTHING)
    failure: SourceFailure | None = None
    seconds: float = 0


def argument_of(ref: Ref, name: str) -> Argument:
    """A server answers nothing for an unknown argument. A person is better served by a hint."""
    if name not in ref.arguments:
        raise RequestError(f'"{ref.name}" has no argument "{name}"; {remedy(name, ref.arguments)}')
    return ref.arguments[name]


async def explain(
    project: Project, ref: Ref, name: str, text: str, context: Typed, caller: Caller
) -> Explanation:
    argument_of(ref, name)
    keystroke = await project.catalog.keystroke(ref, name, text, context, caller)
    if not (keystroke and keystroke.argument.source):
        raise RequestError(f'"{name}" has no source, so there is nothing to explain')
    definition = project.config.sources[keystroke.argument.source.name]
    explanation = Explanation(definition, scope := keystroke.scope)
    if scope is None:
        return explanation
    refresher = project.sources[definition.name].refresher
    if refresher and refresher.index:
        explanation.index_file, explanation.index_age = refresher.index.file, refresher.age or 0
    try:
        database = project.database_of(definition)
        if isinstance(database, Database) and not explanation.index_file:
            await _explain_live(
                DatabaseRows(definition, database), keystroke.text, scope, explanation
            )
        else:
            started = time.monotonic()
            explanation.answer = await keystroke.matches()
            explanation.seconds = time.monotonic() - started
    except SourceFailure as failure:
        explanation.failure = failure
    return explanation


async def _explain_live(
    rows: DatabaseRows, text: str, scope: Scope, explanation: Explanation
) -> None:
    live, timeout, typed = LiveSource(rows), rows.definition.spec.timeout, fold(text.lstrip())

    async def plan(session: Session) -> None:
        statements = await live.statements(session)
        if (selected := await statements.selection.narrowed(scope, session)) is None:
            return
        for purpose, statement in [
            ("Page among the highest-ranked rows", statements.leading_page(typed, selected)),
            ("Page", statements.page(typed, selected)),
            ("Count", statements.count(typed, selected)),
        ]:
            if statement:
                used = placeholders(statement.sql, rows.database.dialect.name)
                shown = Statement(
                    statement.sql, {name: statement.parameters[name] for name in used}
                )
                explanation.steps.append(Step(purpose, shown, await session.plan(statement)))

    async def answer(session: Session) -> Answer:
        return await live.page_in(
            text, scope, cast(Session, _Stopwatch(session, explanation.steps))
        )

    await rows.database.run_within(plan)
    started = time.monotonic()
    scope = replace(scope, deadline=started + timeout)
    try:
        explanation.answer = await rows.database.run_within(answer, timeout)
    finally:
        explanation.seconds = time.monotonic() - started


class _Stopwatch:
    """A session that notes how long each step takes."""

    def __init__(self, session: Session, steps: list[Step]) -> None:
        self._session = session
        self._steps = {step.statement.sql: step for step in steps}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def fetch(self, statement: Statement) -> Sequence[Cells]:
        started = time.monotonic()
        try:
            return await self._session.fetch(statement)
        finally:
            if step := self._steps.get(statement.sql):
                step.seconds = time.monotonic() - started
