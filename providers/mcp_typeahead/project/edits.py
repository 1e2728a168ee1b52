"""Refuses an edit that loads but cannot work, such as SQL that the database rejects."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.config.definitions import Config, ContentDefinition, SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError, Mistake
from mcp_typeahead.errors import Overloaded, SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.dialect import Disconnected, Unreachable

from .project import Project

_VALIDATION_TIMEOUT = 2.0
Definition = SourceDefinition | ContentDefinition


async def refuse_bad_edit(project: Project, earlier: Config) -> None:
    """Raises `ConfigError`. Only changed SQL is validated, so old faults block no edit."""
    config = project.config
    if earlier.refs and not config.refs:  # as after a save that failed
        raise ConfigError([config.location.mistake("no prompt, resource or tool is left")])
    if mistakes := await rejected_sql(project, changed_since=earlier):
        raise ConfigError(mistakes)


async def rejected_sql(project: Project, changed_since: Config | None = None) -> list[Mistake]:
    earlier_sources = changed_since.sources if changed_since else {}
    earlier_contents = changed_since.contents if changed_since else {}
    validations = []
    for name, source in project.config.sources.items():
        rows = project.sources[name].origin
        if rows and _differs(source, earlier_sources.get(name)):
            validations.append(_mistake_in(source, rows.describe))
    for key, content in project.config.contents.items():
        query = project.contents[key].query
        if query and _differs(content, earlier_contents.get(key)):
            validations.append(_mistake_in(content, query.validate))
    return list(filter(None, await asyncio.gather(*validations)))


def _differs(now: Definition, before: Definition | None) -> bool:
    return before is None or now.spec != before.spec


async def _mistake_in(
    definition: Definition, describe: Callable[[], Awaitable[object]]
) -> Mistake | None:
    try:
        async with until(time.monotonic() + _VALIDATION_TIMEOUT):
            await describe()
    except (Unreachable, Disconnected, Timeout, Overloaded):
        pass  # that says nothing about the edit
    except SourceFailure as failure:
        return definition.mistake_for(failure)
    return None
