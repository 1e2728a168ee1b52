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
    config, before = project.config, earlier.contents
    if earlier.refs and not config.refs:  # as after a save that failed
        raise ConfigError([config.location.mistake("no prompt, resource or tool is left")])
    validations = []
    for name, source in config.sources.items():
        rows = project.sources[name].origin
        if rows and _differs(source, earlier.sources.get(name)):
            validations.append(_mistake_in(source, rows.describe))
    for key, content in config.contents.items():
        query = project.contents[key].query
        if query and _differs(content, before.get(key)):
            validations.append(_mistake_in(content, query.validate))
    if mistakes := list(filter(None, await asyncio.gather(*validations))):
        raise ConfigError(mistakes)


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
