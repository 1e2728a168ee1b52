"""`check`: runs everything that a user's typing would, and says what went wrong and where."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace

from mcp_typeahead.authoring.policies import secured_tables
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.copies.copy import MAX_ROWS
from mcp_typeahead.completion.copies.store import FileStore
from mcp_typeahead.completion.scope import Parents, Scope
from mcp_typeahead.completion.session_settings import as_option
from mcp_typeahead.config.definitions import Config, DatabaseDefinition, SourceDefinition
from mcp_typeahead.config.guard_rules import repeat_problem, sources_of_tenant_keys
from mcp_typeahead.config.mistakes import ConfigError, Mistake
from mcp_typeahead.config.remote_rules import host_problems
from mcp_typeahead.errors import RequestError, SourceFailure, Timeout
from mcp_typeahead.origins.opening import index_folder
from mcp_typeahead.origins.remote.origin import RemoteOrigin
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT, Database
from mcp_typeahead.origins.sql.rows import SqlRows
from mcp_typeahead.project.content import ContentReader
from mcp_typeahead.project.open_sources import OpenSource
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.queries import first_rows
from mcp_typeahead.search.build.row_sorter import MAX_TEXT_LENGTH
from mcp_typeahead.search.text.fold import fold

from .changed_column import change_warnings
from .fetched import fetch_warnings
from .given_names import name_warnings
from .lint import file_warnings, template_errors
from .orphans import orphan_warnings
from .remedies import HOW_TO_SPEED_UP, how_to_verify, with_remedy
from .row_security import RowSecurityCheck
from .samples import sample_parents
from .sql_rows import repeated_value, seconds_to_verify, too_long_value

SLOW_ANSWER = 0.1
_HARD_TO_FOLD = "Łódź-İß Ägypten ΟΔΟΣ Москва ﬁ’"


@dataclass
class Findings:
    errors: list[Mistake] = field(default_factory=list)
    warnings: list[Mistake] = field(default_factory=list)


async def check(config: Config, caller: Caller) -> Findings:
    project = Project(config, builds_indexes=False, lenient=True)
    async with AsyncExitStack() as stack, project:
        checker = _Checker(project, caller)
        await checker.meet_host(stack)
        findings = await checker.run()
    return Findings(sorted(set(findings.errors)), sorted(set(findings.warnings)))


class _Checker:
    def __init__(self, project: Project, caller: Caller) -> None:
        self._project = project
        self._caller = caller
        self._errors = [*project.mistakes, *template_errors(project.config)]
        self._warnings = list(file_warnings(project.config))
        self._guarding = set(sources_of_tenant_keys(project.config))
        self._uncallable = {source.name for source in project.config.tool_sources}

    async def meet_host(self, stack: AsyncExitStack) -> None:
        """The session lasts until the stack is closed."""
        config = self._project.config
        if config.host is None or any(host_problems(config.host)):
            for source in config.tool_sources:
                self._warn(source, "it was not read, since that needs a `host` in the file")
            return
        from mcp_typeahead.server.connections.connecting import (
            connected,  # the SDK is slow to import
        )

        from .host_names import call_errors, hint_warnings, ref_errors

        try:
            connecting = connected(config.host, config.location.folder, config.location.file)
            host = await stack.enter_async_context(connecting)
        except SourceFailure as failure:
            self._errors.append(config.location.at("host").mistake(failure.in_full()))
            return
        self._caller = replace(self._caller, host=host)
        self._errors += ref_errors(self._project, host.lists)
        for source in config.tool_sources:
            self._warnings += hint_warnings(source, host.lists["tools/list"])
            if errors := list(call_errors(source, host.lists["tools/list"])):
                self._errors += errors
            else:
                self._uncallable.remove(source.name)

    async def run(self) -> Findings:
        config = self._project.config
        self._check_public_key()
        self._check_index_folder()
        usable = {
            name for name, database in config.databases.items() if await self._is_usable(database)
        }
        for name, opened in self._project.sources.items():
            definition = config.sources[name]
            database = self._project.database_of(definition)
            if name in self._uncallable or config.has_mistake_at(
                definition.location, "query", "where"
            ):
                continue
            try:
                if isinstance(opened.origin, RemoteOrigin):
                    async for warning in fetch_warnings(self._project, opened.origin, self._caller):
                        self._warnings.append(definition.mistake_for(warning))
                elif definition.database is None:
                    await self._check_source(definition, opened)
                elif definition.database.name not in usable:
                    continue
                elif isinstance(opened.origin, SqlRows):
                    await self._check_sql_source(opened, opened.origin)
                self._warnings += await name_warnings(self._project, definition, self._caller)
                if opened.origin and not definition.outline.is_remote:
                    self._warnings += await orphan_warnings(self._project, definition)
            except SourceFailure as failure:
                self._errors.append(definition.mistake_for(await with_remedy(failure, database)))
        for reader in self._project.contents.values():
            content = reader.definition
            is_sound = not config.has_mistake_at(content.location, "query")
            if is_sound and content.database and content.database.name in usable:
                await self._check_query(reader, self._project.databases[content.database.name])
        return Findings(self._errors, self._warnings)

    def _check_public_key(self) -> None:
        config = self._project.config
        if config.server.auth and config.server.auth.public_key:
            from mcp_typeahead.server.http.tokens import JwtVerifier  # the SDK is slow to import

            try:
                JwtVerifier(config.server.auth, config.location)
            except ConfigError as error:
                self._errors += error.mistakes

    def _check_index_folder(self) -> None:
        config = self._project.config
        stores = [o.refresher.store for o in self._project.sources.values() if o.refresher]
        is_needed = any(isinstance(store, FileStore) for store in stores)
        folder = index_folder(config)
        existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not existing.is_dir():
            problem = f"{existing} is not a folder"
        elif is_needed and not os.access(existing, os.W_OK | os.X_OK):
            problem = f"this user cannot write in {existing}"
        else:
            return
        if is_needed or config.server.index_dir:
            message = f"no index can be built, since {problem}; set `server.index_dir` to a folder"
            found = self._errors if is_needed and not existing.is_dir() else self._warnings
            found.append(config.location.at("server", "index_dir").mistake(message))

    async def _is_usable(self, definition: DatabaseDefinition) -> bool:
        database = self._project.databases[definition.name]
        subject, mistake = f'database "{definition.name}"', definition.location.mistake
        if not isinstance(database, Database):
            if database.address.dialect == "other":
                advice = "we never commit, but cannot make its sessions read-only; use a read-only account"
                self._warnings.append(mistake(f"{subject}: {advice}"))
            return True
        database.act_as(self._caller)
        try:
            can_write = await database.fetch(Statement(database.dialect.system.writable_table))
            secured = await secured_tables(database)
        except SourceFailure as failure:
            self._errors.append(mistake(f"{subject}: {failure.in_full()}"))
            return False
        if can_write:
            advice = "we only ever read, so connect with a role that has SELECT alone"
            self._warnings.append(mistake(f"{subject}: the role can write; {advice}"))
        session = database.address.session
        missing = session.missing_claims(self._caller)
        knows_role = not (missing and session.has_rights_of_caller)
        config = self._project.config
        self._warnings += RowSecurityCheck(config, definition.name, secured, knows_role).warnings()
        if missing:
            options = " ".join(map(as_option, missing))
            self._warnings.append(
                mistake(f"{subject}: its sources and queries were not run; add {options}")
            )
            return False
        folded = database.dialect.fold(database.dialect.text(":text"))
        try:
            [(found,)] = await database.fetch(
                Statement(f"SELECT {folded}", {"text": _HARD_TO_FOLD})
            )
            if found != fold(_HARD_TO_FOLD):
                raise SourceFailure("it gives other letters")
        except SourceFailure as failure:
            needs = (
                "live sources need PostgreSQL 13 with ICU and UTF8, MySQL 8.0.17 or MariaDB 10.6, "
                "or later ones; else add `index: true`"
            )
            sources = self._project.config.sources.values()
            if any(source.database is definition and not source.spec.index for source in sources):
                problem = f"{subject} cannot fold accents ({failure.in_full()}); {needs}"
                self._errors.append(mistake(problem))
                return False
        return True

    async def _check_source(self, definition: SourceDefinition, opened: OpenSource) -> None:
        await opened.source.ready()
        index = opened.refresher.index if opened.refresher else None
        self._report_long_text(definition, index.too_long if index else None)
        for warning in index.warnings if index else ():
            self._warn(definition, warning)
        if index is None:
            parents = await sample_parents(self._project, definition.outline, self._caller)
            await self._time_keystrokes(definition, [parents])
        elif not index.row_count:
            self._warn(definition, "it has no rows")
        elif definition.spec.unique and not definition.spec.levels:
            self._report_repeat(definition, index.repeated_value())

    async def _check_sql_source(self, opened: OpenSource, rows: SqlRows) -> None:
        definition, spec = rows.definition, rows.definition.spec
        sampled = await sample_parents(self._project, definition.outline, self._caller)
        placeholders = [parent.name for parent in definition.outline.parents if not parent.column]
        bound = {name: sampled[name] for name in placeholders if name in sampled}
        row = None
        try:
            row = next(iter(await first_rows(rows, bound, 1)), None)
            if row is None and not placeholders:
                self._warn(definition, "it has no rows; check its condition, and row security")
            if spec.unique:
                under = None if self._is_key_of_all_callers(definition) else bound
                self._report_repeat(definition, await repeated_value(rows, under))
        except Timeout:
            self._warn(definition, f"its rows could not be checked within {COMMAND_TIMEOUT:g} s")
        if spec.index and spec.index.changed:
            self._warnings += [definition.mistake_for(w) async for w in change_warnings(rows)]
        cells = zip(definition.columns.parents, row.parents if row else (), strict=False)
        every = {name: (cell,) for name, cell in cells if cell} | bound
        needed = {p.name for p in definition.outline.parents if not p.optional}
        fewest = {name: members for name, members in every.items() if name in needed}
        settings = [fewest] if fewest == every else [fewest, every]
        if spec.index is None and definition.matching.needs_index:
            await self._check_copies(opened, rows, settings)
        self._report_long_text(definition, await too_long_value(opened, rows, fewest))
        if spec.index is None and not await self._time_keystrokes(definition, settings):
            return
        if row and (seconds := await seconds_to_verify(opened, row, fewest)) > SLOW_ANSWER:
            self._warn(
                definition, f"verifying a row took {seconds * 1000:.0f} ms; {how_to_verify(rows)}"
            )

    def _is_key_of_all_callers(self, definition: SourceDefinition) -> bool:
        return definition.name in self._guarding and not definition.outline.rows_hidden_by

    async def _check_copies(
        self, opened: OpenSource, rows: SqlRows, settings: Sequence[Parents]
    ) -> None:
        """Makes them too, so that the keystrokes that are timed are those of a server in use."""
        definition = rows.definition
        with suppress(Timeout):  # the keystrokes that are timed report it
            scope = Scope(settings[0], time.monotonic() + COMMAND_TIMEOUT, self._caller)
            if await rows.size(scope) is None:
                under = " under its parents" if settings[0] else ""
                self._warn(
                    definition,
                    f"it has over {MAX_ROWS:,} rows{under}, or too much text, to find close matches "
                    "live; add `index: true`, or `match: prefix` if prefixes are enough",
                )
            for parents in settings:
                deadline = time.monotonic() + definition.spec.timeout
                await opened.source.suggest("", Scope(parents, deadline, self._caller))
                await opened.source.wait()

    async def _time_keystrokes(
        self, definition: SourceDefinition, settings: Iterable[Parents]
    ) -> bool:
        """Types into the source, and returns whether that was quick enough."""
        source, slowest = self._project.catalog.sources[definition.name], 0.0
        for parents in settings:
            if definition.spec.handler and not all(
                p.optional or p.name in parents for p in definition.outline.parents
            ):
                continue  # it would never be called without them
            text = ""
            for _ in range(2):  # nothing typed, then the first letter of the first value
                started = time.monotonic()
                scope = Scope(
                    parents, started + definition.spec.timeout, self._caller, may_be_old=True
                )
                try:
                    answer = await source.suggest(text, scope)
                except RequestError:
                    break
                slowest = max(slowest, time.monotonic() - started)
                text = answer.items[0].value[0] if answer.items else "a"
        if slowest > SLOW_ANSWER:
            how = (
                HOW_TO_SPEED_UP
                if definition.database
                else "do less for each request, or use a loader"
            )
            self._warn(definition, f"a keystroke took {slowest * 1000:.0f} ms; {how}")
        return slowest <= SLOW_ANSWER

    async def _check_query(self, reader: ContentReader, database: OpenDatabase) -> None:
        content = reader.definition
        try:
            assert reader.query
            await reader.query.records(
                reader.query.samples, content.spec.max_rows, content.spec.timeout
            )
        except SourceFailure as failure:
            self._errors.append(content.mistake_for(await with_remedy(failure, database)))

    def _report_long_text(self, definition: SourceDefinition, value: str | None) -> None:
        if value is not None:
            problem = f'the row "{value}" has a text of over {MAX_TEXT_LENGTH:,} characters'
            self._warn(definition, f"{problem}, which our copy cuts; shorten it")

    def _report_repeat(self, definition: SourceDefinition, value: str | None) -> None:
        if value is None:
            return
        if definition.name in self._guarding:
            problem = repeat_problem(value)
            self._errors.append(definition.mistake_for(SourceFailure(problem, key=("unique",))))
        else:
            self._warn(definition, f'"{value}" repeats; remove `unique`', "unique")

    def _warn(self, definition: SourceDefinition, problem: str, *key: str) -> None:
        self._warnings.append(definition.mistake_for(SourceFailure(problem, key=key)))
