"""The project that a server answers from, replaced whenever its files change."""

import asyncio
import glob
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from mcp_typeahead.config.definitions import Config
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.mistakes import ConfigError, Location, Mistake
from mcp_typeahead.config.ref_rules import missing_content
from mcp_typeahead.config.server_model import AuthSpec, ServerSpec
from mcp_typeahead.observability.unexpected import log_unexpected

from .edits import refuse_bad_edit
from .project import Project
from .registered import RegisteredHandler

log = logging.getLogger("mcp_typeahead")

# Polling also sees what file events miss: network mounts and swapped symlinks.
_POLL_SECONDS = 0.3
_RELOADED_SETTINGS = {"unknown_ref", "index_dir", "watch", "journal"}
Stamps = dict[Path, list[object]]


class ReloadingProject:
    def __init__(self, file: Path | None, *, needs_content: bool = True) -> None:
        """Raises `ConfigError`. Under `attach` and `wrap` the content comes from the host."""
        self._file = file
        self._absolute = file.absolute() if file else Path()
        self._needs_content = needs_content
        self._stamps = _stamps_of([self._absolute] if file else [])
        self._project: Project | None = None
        self._has_host = False
        # Both are as in the last edit, even one that was refused.
        self._auth_location: Location | None = None
        self._auth: AuthSpec | None = None
        self._project = self._load()
        self._config = self._project.config
        self._handlers: list[RegisteredHandler] = []
        self._retired: set[Project] = set()  # replaced or refused, and not closed yet
        self._runs = 0
        self._watching = asyncio.Lock()
        self._is_reload_due = False
        self.settings = self._config.server  # as they were at the start
        self._host = self._config.host
        self._is_retry_wanted = False
        self.is_ready = False
        self.reloads = 0
        self.mistakes: list[Mistake] = []  # for which the last edit was refused
        self.on_change: list[Callable[[], Awaitable[None]]] = []

    @property
    def project(self) -> Project:
        """The current project. After `close`, it is opened again."""
        if self._project is None:
            self._project = Project(self._config)
            self._add_handlers(self._project)
        return self._project

    @property
    def unapplied_auth(self) -> Location | None:
        """Where an edit has added or changed `server.auth`, which only a restart applies."""
        is_applied = self._auth is not None and self._auth == self.settings.auth
        return None if is_applied else self._auth_location

    @property
    def needs_restart(self) -> list[str]:
        """The keys whose edits have not taken effect."""
        keys = sorted(ServerSpec.model_fields.keys() - _RELOADED_SETTINGS)
        now = self._config.server
        changed = [f"server.{k}" for k in keys if getattr(now, k) != getattr(self.settings, k)]
        return changed if self._config.host == self._host else ["host", *changed]

    def retry_refused_edit(self) -> None:
        """Its cause may lie outside the file and be gone, such as a table that was missing."""
        self._is_retry_wanted = bool(self.mistakes)

    def stand_before_host(self) -> None:
        """Raises `ConfigError`, now or at an edit, for what only `serve` can do."""
        self._has_host = True
        self._refuse_auth_before_host(self._config)

    def _refuse_auth_before_host(self, config: Config) -> None:
        if self._has_host and config.server.auth:
            problem = "`attach` and `wrap` check no tokens; remove `auth`, and let the host do it"
            raise ConfigError([config.location.at("server", "auth").mistake(problem)])

    def register(self, handler: RegisteredHandler) -> None:
        """Add a handler to the current project and to every later one."""
        handler.add_to(self.project.catalog)
        self._handlers.append(handler)

    async def close(self) -> None:
        projects = self._open_projects()
        self._project, self._retired = None, set()
        await asyncio.gather(*(project.close() for project in projects))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Follow edits. Runs may overlap, as some hosts start one for each connection."""
        self._runs += 1
        try:
            async with asyncio.TaskGroup() as tasks:
                loading = tasks.create_task(self._get_ready())
                watching = tasks.create_task(self._watch(tasks))
                yield
                loading.cancel()
                watching.cancel()
        except ExceptionGroup as group:
            error = group.exceptions[0]  # the caller's own, since our tasks log theirs
            raise error from error.__cause__
        finally:
            self._runs -= 1
            if not self._runs:
                with anyio.CancelScope(shield=True):
                    await asyncio.shield(self.close())

    def _open_projects(self) -> list[Project]:
        return [project for project in (self._project, *self._retired) if project]

    async def _get_ready(self) -> None:
        with log_unexpected("loading the sources"):
            try:
                await self.project.ready()
            except ConfigError as error:
                _log_mistakes(error.mistakes)
        self.is_ready = True
        await self._remove_unused_indexes()

    async def _remove_unused_indexes(self) -> None:
        if self._file and self._project:
            with log_unexpected("removing unused indexes"):
                await asyncio.to_thread(self._project.remove_unused_indexes)

    async def _watch(self, tasks: asyncio.TaskGroup) -> None:
        async with self._watching:  # one run watches, and another takes over when it ends
            while self._file:
                with log_unexpected(f"reloading {self._file}"):
                    await self._wait_for_edit()
                    await self._reload()
                self._is_reload_due = False  # a cancelled reload stays due, for the next run
                self._is_retry_wanted = False
                for project in self._retired:
                    tasks.create_task(self._close_retired(project))

    async def _wait_for_edit(self) -> None:
        previous = self._stamps
        while not self._is_reload_due:
            await asyncio.sleep(_POLL_SECONDS)
            now = await asyncio.to_thread(_stamps_of, list(self._stamps))
            # Two polls in a row must agree, so that no half-written file is loaded.
            if now == previous and (now != self._stamps or self._is_retry_wanted):
                self._stamps, self._is_reload_due = now, True
            previous = now

    async def _reload(self) -> None:
        try:
            project = await asyncio.to_thread(self._load)
            self._retired.add(project)  # until it has passed the checks
            await refuse_bad_edit(project, self._config)
            await project.ready(except_shared_with=self._project)
            self._add_handlers(project)
        except ConfigError as error:
            if not (self._is_retry_wanted and error.mistakes == self.mistakes):
                _log_mistakes(error.mistakes)
                log.error("%s was not reloaded; the earlier answers stay", self._file)
            self.mistakes = error.mistakes
            return
        if project not in self._retired:  # `close` was called meanwhile, and has closed it
            await self._reload()
            return
        self._retired.remove(project)
        if self._project:
            self._retired.add(self._project)
        self._project, self._config = project, project.config
        self.reloads, self.mistakes = self.reloads + 1, []
        log.info("reloaded %s", self._file)
        for key in self.needs_restart:
            log.warning("%s has changed, and needs a restart", key)
        for notify in list(self.on_change):
            await notify()
        await self._remove_unused_indexes()

    async def _close_retired(self, project: Project) -> None:
        self._retired.discard(project)
        try:
            with log_unexpected("closing the earlier sources"):
                await project.close(keep_shared_with=self._open_projects)
        except asyncio.CancelledError:
            self._retired.add(project)  # for `close` to finish
            raise

    def _load(self) -> Project:
        if self._file is None:
            return Project(Config(Location(Path(), Path.cwd(), {})))
        # Mistakes name the file as it was given, unless a host has changed the working directory.
        is_same = self._file.absolute() == self._absolute
        config = load_config(self._file if is_same else self._absolute)
        # Keep the stamps from before the load, so that an edit during it causes another reload.
        self._stamps = {
            path: self._stamps.get(path, stamp) for path, stamp in _stamps_of(config.inputs).items()
        }
        names_auth = ("server", "auth") in config.location.lines
        self._auth_location = config.location.at("server", "auth") if names_auth else None
        self._auth = config.server.auth
        if self._project and self.unapplied_auth and not self._is_retry_wanted:
            log.error("server.auth has changed: `serve --http` answers 503 until it is restarted")
        self._refuse_auth_before_host(config)
        if self._needs_content:
            config.mistakes += list(_needs_of_a_host(config)) or list(missing_content(config))
        return Project(config, earlier=self._project)

    def _add_handlers(self, project: Project) -> None:
        try:
            for handler in self._handlers:
                handler.add_to(project.catalog)
        except ValueError as error:
            problem = f"a handler registered in Python no longer fits: {error}"
            raise ConfigError([project.config.location.mistake(problem)]) from None


def _log_mistakes(mistakes: list[Mistake]) -> None:
    for mistake in mistakes:
        log.error("%s", mistake if log.isEnabledFor(logging.DEBUG) else mistake.for_log)


def _needs_of_a_host(config: Config) -> Iterator[Mistake]:
    remedy = "run it with `typeahead wrap`, not `serve`"
    if config.host:
        yield config.location.at("host").mistake(f"the file has a `host`; {remedy}")
        return
    if config.server.watch:
        yield config.location.at("server", "watch").mistake(f"`watch` needs a host; {remedy}")
    for source in config.tool_sources:
        yield source.location.mistake(f'source "{source.name}" calls a host\'s tool; {remedy}')


def _stamps_of(patterns: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for pattern in patterns:
        stamps[pattern] = []
        for name in sorted({str(pattern), *glob.glob(str(pattern), recursive=True)}):  # noqa: PTH207
            with suppress(OSError, ValueError):
                status = Path(name).stat()
                stamps[pattern].append((name, status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps
