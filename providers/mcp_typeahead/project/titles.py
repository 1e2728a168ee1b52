"""`titles.NAME` in a template: an argument's title, or its value where it has none."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import RequestError
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.completion.item_lists import with_lists
from mcp_typeahead.completion.resolver import ArgumentResolver
from mcp_typeahead.config.templates import TITLES, fields_in


async def titles_for(
    templates: Iterable[str], catalog: Catalog, ref: Ref, values: Mapping[str, str], caller: Caller
) -> dict[str, SimpleNamespace]:
    """Each costs a keystroke, so only those that a template names are looked up."""
    if TITLES in ref.arguments:
        return {}
    named = {field for text in templates for holder, field in fields_in(text) if holder == TITLES}

    async def title(name: str, value: str) -> str:
        return await title_of(catalog.resolver(ref, values, caller), name, value) or value

    titles: dict[str, str | list[str]] = {}
    for name, each in with_lists(ref, {n: values[n] for n in named if n in values}).items():
        is_one = isinstance(each, str)
        titles[name] = (
            await title(name, str(each)) if is_one else [await title(name, v) for v in each]
        )
    return {TITLES: SimpleNamespace(**titles)}


async def title_of(resolver: ArgumentResolver, name: str, value: str) -> str | None:
    one = replace(resolver.ref.arguments[name], separator=None)
    with suppress(RequestError):  # a parent that it needs is unset
        found = (await resolver.suggest(one, value)).items
        return next((item.title for item in found if item.value == value), None)
    return None
