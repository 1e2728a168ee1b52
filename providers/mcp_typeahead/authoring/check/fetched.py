"""Reads a `tool` or `url` source once."""

import time
from collections.abc import AsyncIterator

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.remote_model import TEXT, VALUE
from mcp_typeahead.errors import Declined, SourceFailure
from mcp_typeahead.origins.remote.lists import Listing, Lists
from mcp_typeahead.origins.remote.paging import MAX_SECONDS
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import FETCH_SIZE

from .samples import sample_parents


async def fetch_warnings(
    project: Project, lists: Lists, caller: Caller
) -> AsyncIterator[SourceFailure]:
    """An error is raised."""
    definition = lists.definition
    spec, needed = definition.spec, [p.name for p in definition.outline.parents if not p.optional]
    shown_by_get = {*lists.get.parents, *definition.columns.parents} if lists.get else set(needed)
    for name in set(needed) - shown_by_get:
        problem = f'`get` is never used, since it cannot show that a row lies under "{name}"'
        advice = "give it that parent, or name the parent's column in `depends_on`"
        yield SourceFailure(f"{problem}; {advice}", key=("get",))
    parents = await sample_parents(project, definition.outline, caller)
    unset = [name for name in spec.placeholders if name != TEXT and name not in parents]
    unread = SourceFailure(
        f"it was not read, since no value was found for {', '.join(unset)}; "
        "try it with `typeahead complete` and --with or --claim"
    )
    if set(unset) & set(needed):
        yield unread
        return
    scope = Scope(parents, time.monotonic() + 2 * MAX_SECONDS, caller)
    try:
        listing = await _listing(lists, scope)
    except Declined:
        if not unset:
            raise
        yield unread
        return
    if listing.lacking:
        yield listing.lacking
    if listing.index and listing.cut_by:
        problem = "its list is cut short, so no name resolves and other values are refused"
        yield SourceFailure(f"{problem}: {listing.cut_by}", key=("pages",))
    if listing.index and not (listing.index.row_count or parents):
        yield SourceFailure("it has no rows")
    values = [row.value for row in listing.rows if row.value]
    if listing.index:
        values = (await listing.index.view.suggest("", scope)).values
    if values and lists.get and {*lists.get.parents, *parents} <= shown_by_get & parents.keys():
        got = await lists.listing(scope, 0, {VALUE: values[0]}, FETCH_SIZE)
        if all(row.value != values[0] for row in got.rows):
            problem = "`get` did not find a value of the list"
            yield SourceFailure(problem, detail=values[0], key=("get",))


async def _listing(lists: Lists, scope: Scope) -> Listing:
    if TEXT not in lists.definition.spec.placeholders:
        return await lists.listing(scope)
    try:
        return await lists.listing(scope, 0, {TEXT: ""}, FETCH_SIZE)
    except Declined:  # some origins do not search for nothing
        return await lists.listing(scope, 0, {TEXT: "a"}, FETCH_SIZE)
