"""`explain`: one keystroke, step by step."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.keystroke import Keystroke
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
from mcp_typeahead.search.answer import NOTHING, Answer

from .project import Project

Say = Callable[[str], None]

_VALUES_SHOWN = 10
_NOT_FETCHED = (
    "Nothing was fetched: `cache` had the list, or an earlier keystroke had asked for it."
)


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


@dataclass
class Recording:
    """One keystroke, and what it asked of databases and APIs on its way."""

    project: Project
    ref: Ref
    name: str
    text: str
    context: Typed
    caller: Caller
    keystroke: Keystroke | None = None
    outcome: Answer | SourceFailure | RequestError | None = None
    _steps: list[_Step] = field(default_factory=list)
    _fetches: list[str] = field(default_factory=list)
    _started: float = field(default_factory=time.monotonic)
    _ended: float | None = None

    async def press(self) -> Answer:
        """Call it while `listening`. Waiting for a late list, and pressing again, count as one."""
        if self.outcome is not None:  # a copy has been read since, so this is the keystroke to show
            self._steps = list(filter(self._is_of_copy, self._steps))
            self._started = time.monotonic()
        self.keystroke = await self.project.catalog.keystroke(
            self.ref, self.name, self.text, self.context, self.caller
        )
        answer = self.outcome = await self.keystroke.matches() if self.keystroke else NOTHING
        return answer

    @contextmanager
    def listening(self) -> Iterator[None]:
        to_statements = statement_listener.set(self._note_statement)
        to_fetches = fetch_listener.set(self._note_fetch)
        try:
            yield
        except (SourceFailure, RequestError) as error:
            self.outcome = error
            raise
        finally:
            self._ended = time.monotonic()
            statement_listener.reset(to_statements)
            fetch_listener.reset(to_fetches)

    async def lines(self) -> list[str]:
        """Only the statements' plans are asked for now. A source's failure is left to the caller."""
        project, outcome = self.project, self.outcome
        assert outcome is not None
        assert self._ended
        if isinstance(outcome, RequestError):
            raise outcome
        if not (outline := self.ref.arguments[self.name].source):
            raise RequestError(f'"{self.name}" has no source, so there is nothing to explain')
        source = project.config.sources[outline.name]
        lines = [
            f"Typed: {self.text!r}, which took {duration(self._ended - self._started)} in all",
            f"Source: {source.name}, a {source.kind} source at {source.location}",
        ]
        scope = self.keystroke.scope if self.keystroke else None
        if self.keystroke:
            lines += _scope_lines(source, scope, self.caller)
        lines += [*_index_lines(project, source), *self._fetches]
        if scope and not self._fetches and source.outline.is_remote:
            lines.append(_NOT_FETCHED)
        if seconds := sum(step.seconds for step in self._steps if self._is_of_copy(step)):
            took = duration(seconds)
            lines.append(f"Copy: reading rows took {took}, in the background and not for each key")
        steps = [step for step in self._steps if not self._is_of_copy(step)]
        if steps:
            lines.append(f"Statements: {'; '.join(step.statement.purpose for step in steps)}")
        elif isinstance(project.database_of(source), Database):
            why = _why_none_ran(project, source, outcome, has_scope=scope is not None)
            lines.append(f"No statement ran, since {why}.")
        for database, name, statement, seconds in steps:
            lines += ["", f"{statement.purpose}: {duration(seconds)}, for source {name}"]
            lines += _indented(await _statement_lines(statement, database, self.caller))
        if isinstance(outcome, Answer):
            lines += ["", f"Answer: {how_many(outcome)}"]
            lines += _indented(answer_lines(outcome)[:_VALUES_SHOWN])
        return lines

    # Tasks that the keystroke started still report to us after it has ended.

    def _note_statement(
        self, database: Database, source: str, statement: Statement, seconds: float
    ) -> None:
        if self._ended is None:
            self._steps.append(_Step(database, source, statement, seconds))

    def _note_fetch(self, spec: FetchSpec, filling: Mapping[str, str], seconds: float) -> None:
        if self._ended is None:
            self._fetches += _fetch_lines(spec, filling, seconds)

    def _is_of_copy(self, step: _Step) -> bool:
        return step.database not in self.project.databases.values()


async def explain(
    project: Project, ref: Ref, name: str, text: str, context: Typed, caller: Caller, say: Say
) -> None:
    """Runs the keystroke. Says what it has found, even when it then raises a `SourceFailure`."""
    argument_of(ref, name)
    recording = Recording(project, ref, name, text, context, caller)
    with suppress(SourceFailure), recording.listening():
        await project.in_full(recording.press)
    for line in await recording.lines():
        say(line)
    if isinstance(recording.outcome, SourceFailure):
        raise recording.outcome


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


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
