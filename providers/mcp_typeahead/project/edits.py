"""What is wrong with an edit, though the file loads."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from mcp_typeahead.config.definitions import Config, ResourceDefinition, SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError, Mistake
from mcp_typeahead.core.errors import Fault, Overloaded, Timeout
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.database import Database
from mcp_typeahead.sql.dialect import Disconnected, Session, Unreachable

from .project import Project

_PATIENCE = 2.0


async def refuse_bad_edit(project: Project, earlier: Config) -> None:
    """Raises `ConfigError`. SQL that has not changed is let be, so it holds up no other edit."""
    config = project.config
    if earlier.refs and not config.refs:  # as after a save that failed
        raise ConfigError([config.origin.mistake("no prompt or resource is left")])
    trials = []
    for name, source in config.sources.items():
        if (database := project.database_of(source)) and _differs(
            source, earlier.sources.get(name)
        ):
            trials.append(_objection(source, database, LiveSource(source, database).statements))
    for uri, resource in config.resources.items():
        database = project.database_of(resource)
        if database and _differs(resource, earlier.resources.get(uri)):
            trials.append(_objection(resource, database, project.resources[uri].describe))
    if mistakes := list(filter(None, await asyncio.gather(*trials))):
        raise ConfigError(mistakes)


def _differs(now: SourceDefinition | ResourceDefinition, before: object) -> bool:
    return now.spec != getattr(before, "spec", None)


async def _objection(
    definition: SourceDefinition | ResourceDefinition,
    database: Database,
    describe: Callable[[Session], Awaitable[object]],
) -> Mistake | None:
    try:
        await database.run(describe, time.monotonic() + _PATIENCE)
    except (Unreachable, Disconnected, Timeout, Overloaded):
        pass  # that says nothing about the edit
    except Fault as fault:
        return definition.blame(fault)
    return None
