"""What is wrong with an edit, though the file loads."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from mcp_typeahead.completion.errors import Overloaded, SourceFailure, Timeout
from mcp_typeahead.config.definitions import Config, ResourceDefinition, SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError, Mistake
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.dialects.base import Disconnected, Session, Unreachable
from mcp_typeahead.sql.pool import Database

from .project import Project

_VALIDATION_TIMEOUT = 2.0


async def refuse_bad_edit(project: Project, earlier: Config) -> None:
    """Raises `ConfigError`. SQL that has not changed is let be, so it holds up no other edit."""
    config = project.config
    if earlier.refs and not config.refs:  # as after a save that failed
        raise ConfigError([config.origin.mistake("no prompt or resource is left")])
    validations = []
    for name, source in config.sources.items():
        if (database := project.database_of(source)) and _differs(
            source, earlier.sources.get(name)
        ):
            validations.append(
                _mistake_in(source, database, LiveSource(source, database).statements)
            )
    for uri, resource in config.resources.items():
        database = project.database_of(resource)
        if database and _differs(resource, earlier.resources.get(uri)):
            validations.append(_mistake_in(resource, database, project.resources[uri].describe))
    if mistakes := list(filter(None, await asyncio.gather(*validations))):
        raise ConfigError(mistakes)


def _differs(now: SourceDefinition | ResourceDefinition, before: object) -> bool:
    return now.spec != getattr(before, "spec", None)


async def _mistake_in(
    definition: SourceDefinition | ResourceDefinition,
    database: Database,
    describe: Callable[[Session], Awaitable[object]],
) -> Mistake | None:
    try:
        await database.run(describe, time.monotonic() + _VALIDATION_TIMEOUT)
    except (Unreachable, Disconnected, Timeout, Overloaded):
        pass  # that says nothing about the edit
    except SourceFailure as failure:
        return definition.mistake_for(failure)
    return None
