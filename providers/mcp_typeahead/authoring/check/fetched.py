"""Reads a `tool` or `url` source once."""

import time
from collections.abc import AsyncIterator
from dataclasses import replace

from mcp_typeahead.authoring.invented import invented_like
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.copies.copy import MAX_ROWS
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.remote_model import TEXT, VALUE
from mcp_typeahead.errors import Declined, SourceFailure
from mcp_typeahead.origins.remote.origin import Listing, RemoteOrigin
from mcp_typeahead.origins.remote.paging import MAX_SECONDS
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import FETCH_SIZE

from .samples import sample_parents


async def fetch_warnings(
    project: Project, origin: RemoteOrigin, caller: Caller
) -> AsyncIterator[SourceFailure]:
    """An error is raised."""
    definition = origin.definition
    spec, needed = definition.spec, [p.name for p in definition.outline.parents if not p.optional]
    shown_by_get = {*origin.get.parents, *definition.columns.parents} if origin.get else set(needed)
    for name in set(needed) - shown_by_get:
        problem = f'`get` is never used, since it cannot show that a row lies under "{name}"'
        advice = "give it that parent, or name the parent's column in `depends_on`"
        yield SourceFailure(f"{problem}; {advice}", key=("get",))
    if origin.can_search and not origin.get and _is_strict(project, definition.name):
        problem = "a strict argument takes only the ids that a search for them finds"
        yield SourceFailure(f"{problem}; add `get`, so that every real id passes", key=("with",))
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
        listing = await _listing(origin, scope)
    except Declined:
        if not unset:
            raise
        yield unread
        return
    if listing.lacking:
        yield listing.lacking
    if cut_by := listing.pages_problem if origin.can_search else listing.cut_by:
        problem = "its list is cut short, so no name resolves and other values are refused"
        yield SourceFailure(f"{problem}: {cut_by}", key=("pages",))
    elif await _has_a_page_0(origin, scope, listing):
        problem = "its pages count from 0, so the first is never read"
        raise SourceFailure(
            f"{problem}; add `{spec.pages and spec.pages.page}: 0` to `with`", key=("pages",)
        )
    if not (listing.rows or parents or origin.can_search):
        yield SourceFailure("it has no rows")
    values = [row.value for row in listing.rows if row.value]
    if values and origin.get and {*origin.get.parents, *parents} <= shown_by_get & parents.keys():
        got = await origin.fetch(scope, {VALUE: values[0]}, FETCH_SIZE)
        if all(row.value != values[0] for row in got.rows):
            problem = "`get` did not find a value of the list"
            yield SourceFailure(problem, detail=values[0], key=("get",))
    if origin.get and (warning := await _try_invented(origin, scope, values)):
        yield warning


async def _has_a_page_0(origin: RemoteOrigin, scope: Scope, listing: Listing) -> bool:
    """Unless the replies give a total, only asking for it shows that."""
    spec = origin.definition.spec
    counter = spec.pages and spec.pages.page
    if not counter or "." in counter or counter in spec.with_ or origin.can_search:
        return False
    only_page_0 = spec.model_copy(update={"with_": spec.with_ | {counter: 0}, "pages": None})
    trial = RemoteOrigin(replace(origin.definition, spec=only_page_0), seconds_to_keep=0)
    try:
        rows = (await trial.fetch(scope, {}, MAX_ROWS)).rows
    except SourceFailure:
        return False
    finally:
        await trial.close()
    return bool(rows) and {row.value for row in rows}.isdisjoint(row.value for row in listing.rows)


async def _try_invented(
    origin: RemoteOrigin, scope: Scope, values: list[str]
) -> SourceFailure | None:
    """Raises if `get` finds a value that cannot exist."""
    invented = invented_like(values[0] if values else "")
    try:
        got = await origin.fetch(scope, {VALUE: invented}, FETCH_SIZE)
    except SourceFailure as failure:
        problem = "for an unknown value, `get` fails and does not say that the row is not there"
        return SourceFailure(f"{problem}: {failure}", detail=failure.detail, key=("get",))
    if any(row.value == invented for row in got.rows):
        problem = "`get` found an invented value, so every value would pass"
        advice = "make it match only the reply for a row that exists"
        raise SourceFailure(f"{problem}; {advice}", detail=invented, key=("get",))
    return None


def _is_strict(project: Project, source: str) -> bool:
    return any(
        argument.source and argument.source.name == source and ref.is_strict(argument)
        for ref in project.catalog.refs.values()
        if not ref.cycle()
        for argument in ref.arguments.values()
    )


async def _listing(origin: RemoteOrigin, scope: Scope) -> Listing:
    if not origin.can_search:
        return await origin.fetch(scope, {}, MAX_ROWS)
    try:
        return await origin.fetch(scope, {TEXT: ""}, FETCH_SIZE)
    except Declined:  # some origins do not search for nothing
        return await origin.fetch(scope, {TEXT: "a"}, FETCH_SIZE)
