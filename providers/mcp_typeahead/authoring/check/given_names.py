"""Finds the `names` whose value the source lacks."""

import time
from contextlib import suppress

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.meanings import Unknown
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.project.project import Project


async def name_warnings(
    project: Project, source: SourceDefinition, caller: Caller
) -> list[Mistake]:
    """A parent that is no column hides the rows under its other values, so then we cannot tell."""
    names = source.spec.names
    if not names or not all(p.column and not p.is_placeholder for p in source.outline.parents):
        return []
    warnings = []
    with suppress(SourceFailure, RequestError):  # the source's own check reports that
        scope = Scope({}, time.monotonic() + COMMAND_TIMEOUT, caller)
        ask = project.catalog.sources[source.name].resolve
        meanings = await ask(list(names.values()), scope, NameRule.ONLY_VALUES)
        for name, meaning in zip(names, meanings, strict=True):
            if isinstance(meaning, Unknown):
                problem = f'it has no value "{meaning.text}", so the name "{name}" finds nothing'
                warnings.append(source.mistake_for(SourceFailure(problem, key=("names", name))))
    return warnings
