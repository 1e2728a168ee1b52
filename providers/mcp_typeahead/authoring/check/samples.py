"""Finds parents under which a source has something to say, as a user would pick them."""

from functools import partial

from mcp_typeahead.completion.caller import Caller, claim_members
from mcp_typeahead.completion.graph import SourceOutline
from mcp_typeahead.completion.scope import Parents
from mcp_typeahead.errors import RequestError, SourceError
from mcp_typeahead.origins.remote.paging import MAX_SECONDS
from mcp_typeahead.project.project import Project


async def sample_parents(project: Project, source: SourceOutline, caller: Caller) -> Parents:
    """The caller's claims, and the first suggestion for each parent in a prompt that uses it."""
    claims = {p.name: claim_members(caller, p.claim) for p in source.parents if p.claim}
    parents = {name: members for name, members in claims.items() if members}
    for ref in project.catalog.refs.values():
        for argument in ref.arguments.values():
            if argument.source == source and not project.config.mistakes:
                picked: dict[str, str] = {}
                for ancestor in ref.ancestors[argument.name]:
                    ask = partial(project.catalog.complete, ref, ancestor.name, "", picked, caller)
                    try:
                        found = await project.when_fetched(ask, MAX_SECONDS)
                    except (RequestError, SourceError, KeyError):
                        continue  # that source is checked in its own turn
                    if found.items:
                        picked[ancestor.name] = found.items[0].value
                return parents | {
                    p: (picked[f],) for p, f in argument.parent_arguments.items() if f in picked
                }
    return parents
