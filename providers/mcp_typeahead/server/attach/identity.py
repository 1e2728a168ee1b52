"""All by which a server in this process may tell one client from another, besides its token."""

from collections.abc import Hashable

from mcp_typeahead.server.context import Context
from mcp_typeahead.server.hosts.proxied import is_per_request
from mcp_typeahead.server.sdk_internals import connection_stack
from mcp_typeahead.server.wire import is_modern

_PER_REQUEST_HEADERS = ("content-length", "mcp-method", "mcp-name", "mcp-param-")


def identity_of(ctx: Context) -> Hashable:
    """A host may go by any header, the URL or the client's address, and before 2026 by session."""
    request = ctx.request
    headers = getattr(request, "headers", None)
    if request and headers:
        kept = [
            (name, text)
            for name, text in sorted(headers.items(), key=lambda header: header[0])
            if not (name.startswith(_PER_REQUEST_HEADERS) or is_per_request(name))
        ]
        return str(request.url), request.client and request.client.host, *kept
    return None if is_modern(ctx.protocol_version) else connection_stack(ctx)
