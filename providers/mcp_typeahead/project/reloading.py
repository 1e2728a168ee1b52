"""The project that a server answers from, replaced whenever its files change."""

import asyncio
import glob
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.config.ref_rules import missing_content
from mcp_typeahead.config.server_model import ServerSpec

from .edits import refuse_bad_edit
from .project import Project

log = logging.getLogger("mcp_typeahead")

# A few calls of stat() also see what file events miss: network mounts and swapped symlinks.
_LOOK_EVERY = 0.3
_RELOADED_SETTINGS = {"unknown_ref", "index_dir"}
Stamps = dict[Path, list[object]]


class ReloadingProject:
    def __init__(self, file: Path) -> None:
        """Raises `ConfigError`."""
        self._file = file
        self._stamps = _stamps_of([file.absolute()])
        self.project = self._load()
        self.settings = self.project.config.server  # as they were at the start
        self.is_ready = False
        self.on_change: list[Callable[[], Awaitable[None]]] = []
        self._retiring: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._get_ready()), asyncio.create_task(self._watch())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await asyncio.gather(self.project.close(), *self._retiring)

    async def _get_ready(self) -> None:
        try:
            await self.project.ready()
        except ConfigError as error:
            _log_mistakes(error)
        self.is_ready = True

    async def _watch(self) -> None:
        previous = self._stamps
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            now = await asyncio.to_thread(_stamps_of, list(self._stamps))
            # The same at two looks in a row, so that no half-written file is loaded.
            if now != self._stamps and now == previous:
                self._stamps = now
                await self._reload()
            previous = now

    async def _reload(self) -> None:
        project = None
        try:
            project = await asyncio.to_thread(self._load)
            await refuse_bad_edit(project, self.project.config)
            await project.ready()
            self.project, project = project, self.project
        except ConfigError as error:
            _log_mistakes(error)
            log.error("%s was not reloaded; the earlier answers stay", self._file)
            return
        finally:
            if project:
                retiring = asyncio.create_task(project.close())
                self._retiring.add(retiring)
                retiring.add_done_callback(self._retiring.discard)
        log.info("reloaded %s", self._file)
        for key in ServerSpec.model_fields.keys() - _RELOADED_SETTINGS:
            if getattr(self.project.config.server, key) != getattr(self.settings, key):
                log.warning("server.%s has changed, and needs a restart", key)
        for notify in list(self.on_change):
            await notify()

    def _load(self) -> Project:
        config = load_config(self._file)
        # What was seen before the load stands, so that a change during it is seen as one.
        self._stamps = {
            path: self._stamps.get(path, stamp) for path, stamp in _stamps_of(config.inputs).items()
        }
        config.mistakes += list(missing_content(config))
        return Project(config)


def _log_mistakes(error: ConfigError) -> None:
    for mistake in error.mistakes:
        log.error("%s", mistake if log.isEnabledFor(logging.DEBUG) else mistake.for_log)


def _stamps_of(patterns: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for pattern in patterns:
        stamps[pattern] = []
        for name in sorted({str(pattern), *glob.glob(str(pattern), recursive=True)}):  # noqa: PTH207
            with suppress(OSError):
                status = Path(name).stat()
                stamps[pattern].append((name, status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps
