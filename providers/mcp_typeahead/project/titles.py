"""`titles.NAME` in a template: an argument's title, or its value where it has none."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import SimpleNamespace

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import RequestError
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.config.templates import TITLES, fields_in


async def titles_for(
    templates: Iterable[str], catalog: Catalog, ref: Ref, values: Mapping[str, str], caller: Caller
) -> dict[str, SimpleNamespace]:
    """Each costs a keystroke, so only those that a template names are looked up."""
    if TITLES in ref.arguments:
        return {}
    named = {field for text in templates for holder, field in fields_in(text) if holder == TITLES}
    titles = {name: values[name] for name in named if name in values}
    for name, value in titles.items():
        with suppress(RequestError):  # a parent that it needs is unset
            found = (await catalog.complete(ref, name, value, values, caller)).items
            titles[name] = next((item.title for item in found if item.value == value), "") or value
    return {TITLES: SimpleNamespace(**titles)}
