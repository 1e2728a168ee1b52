"""What every source owes its callers. Mainly a test of handlers, which match for themselves."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

from mcp_typeahead.authoring.check.samples import sample_parents
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import Answer, Item

_AWKWARD_TEXTS = ["%", "_", "\\", "'", '"', "(", "[", "*", " ", "é", "北", "🙂", "x" * 1024]
_VALUES_TRIED = 3


async def violations(project: Project, caller: Caller, samples: Mapping[str, str]) -> list[str]:
    found = []
    for definition in project.config.sources.values():
        try:
            problems = [
                SourceFailure(problem)
                async for problem in _violations_of(project, definition, caller, samples)
            ]
        except SourceFailure as failure:
            problems = [failure]
        found += [str(definition.mistake_for(problem)) for problem in problems]
    return found


async def _violations_of(
    project: Project, definition: SourceDefinition, caller: Caller, samples: Mapping[str, str]
) -> AsyncIterator[str]:
    outline = definition.outline
    given = {p.name: (samples[p.name],) for p in outline.parents if p.name in samples}
    parents = {**await sample_parents(project, outline, caller), **given}
    if not all(parent.optional or parent.name in parents for parent in outline.parents):
        return  # no prompt of the package shows what to set them to

    if (settings := outline.session.for_caller(caller)) is None:
        return

    source = project.catalog.sources[outline.name]

    def scope() -> Scope:
        deadline = time.monotonic() + outline.longest_wait
        return Scope(parents, deadline, caller, may_be_old=True, settings=settings)

    async def ask(text: str) -> Answer:
        with suppress(RequestError):
            return await source.suggest(text, scope())
        return Answer()

    async def is_found(item: Item) -> bool:
        """A handler may search by title alone, cut its list short, or turn down short text."""
        with suppress(RequestError):
            pages = [await source.suggest(text, scope()) for text in item[:2] if text]
            return any(page.has_more or item.value in page.values for page in pages)
        return True

    first = await ask("")
    if (await ask("")).items != first.items:
        yield "the same request gave two answers; give the values a fixed order"
    if first.total is not None and first.has_more != (first.total > len(first.items)):
        yield f"total {first.total} and has_more {first.has_more} disagree with its values"
    for item in first.items[:_VALUES_TRIED]:
        if outline.is_handler and not await is_found(item):
            yield f'"{item.value}" is not found by its own text or title, so typing it hides it'
    for text in _AWKWARD_TEXTS:
        try:
            await ask(text)
        except SourceFailure as failure:
            yield f"the text {text[:10]!r} fails: {failure.in_full()}"
