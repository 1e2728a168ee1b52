"""What is wrong with a running project right now, for someone who watches it while they edit."""

import asyncio

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.config.mistakes import ConfigError, Mistake

from .edits import rejected_sql
from .project import Project
from .reloading import ReloadingProject

_SECONDS_BETWEEN_LOOKS = 1.5


class Troubles:
    """It looks in the background, and only while it is being asked."""

    def __init__(self) -> None:
        self._tasks = BackgroundTasks("looking for troubles")
        self._looking: asyncio.Task[None] | None = None
        self._project: Project | None = None  # that was looked at last
        self._in_sql: list[Mistake] = []
        self._in_rows: list[Mistake] = []

    def of(self, reloading: ReloadingProject) -> list[Mistake]:
        """As of the last look. The next also tries a refused edit again."""
        if self._looking is None or self._looking.done():
            self._looking = self._tasks.start(self._look(reloading))
        if self._project is not reloading.project:
            return []
        return sorted({*self._in_sql, *self._in_rows})

    async def aclose(self) -> None:
        await self._tasks.cancel()

    async def _look(self, reloading: ReloadingProject) -> None:
        reloading.retry_refused_edit()
        with reloading.project.in_use() as project:
            in_sql = []
            if self._in_sql or project is not self._project:  # SQL that has passed is left alone
                in_sql = await rejected_sql(project)
            in_rows = await _mistakes_in_rows(project)
        self._project, self._in_sql, self._in_rows = project, in_sql, in_rows
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)


async def _mistakes_in_rows(project: Project) -> list[Mistake]:
    try:
        await project.ready()  # it reads a file again if that has changed
    except ConfigError as error:
        return error.mistakes
    return []
