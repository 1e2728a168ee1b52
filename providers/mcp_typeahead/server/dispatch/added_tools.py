"""The tools that `lookup_tool` and `form_tool` add. A host's tool of the same name wins."""

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.config.server_model import ServerSpec
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.base import Host
from mcp_typeahead.server.tools.form_tool import FORM, FORM_PAGE, form_tools
from mcp_typeahead.server.tools.lookup import LOOKUP, lookup_tool
from mcp_typeahead.server.wire import Json


def added_names(settings: ServerSpec) -> list[str]:
    names = []
    if settings.lookup_tool:
        names.append(LOOKUP)
    if settings.form_tool:
        names += [FORM, FORM_PAGE]
    return names


async def added_entries(
    settings: ServerSpec, catalog: Catalog, host: Host, caller: Caller, client: Client
) -> list[Json]:
    refs = await host.listed(catalog.visible(caller))
    entries = []
    if settings.lookup_tool:
        entries.append(lookup_tool(refs))
    if settings.form_tool:
        entries += form_tools(refs, client)
    return [entry for entry in entries if not await host.tool(entry["name"])]
