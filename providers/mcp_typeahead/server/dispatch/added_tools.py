"""The tools that `lookup_tool` and `form_tool` add. One of the host's own keeps its name."""

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.config.server_model import ServerSpec
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.base import Host
from mcp_typeahead.server.tools.form_tool import FORM, FORM_PAGE, form_tools
from mcp_typeahead.server.tools.lookup import LOOKUP, lookup_tool
from mcp_typeahead.server.wire import Json


def added_names(settings: ServerSpec) -> list[str]:
    names = [LOOKUP] if settings.lookup_tool else []
    return [*names, FORM, FORM_PAGE] if settings.form_tool else names


async def added_entries(
    settings: ServerSpec, catalog: Catalog, host: Host, caller: Caller, client: Client
) -> list[Json]:
    refs = await host.listed(catalog.visible(caller))
    entries = [lookup_tool(refs)] if settings.lookup_tool else []
    entries += form_tools(refs, client) if settings.form_tool else []
    return [entry for entry in entries if not await host.tool(entry["name"])]
