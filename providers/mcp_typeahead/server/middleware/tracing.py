"""A span for each request, which continues the client's trace and holds no typed text."""

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from opentelemetry import propagate
from opentelemetry.trace import StatusCode

from mcp_typeahead.observability import telemetry
from mcp_typeahead.server.context import Context


async def trace_request(ctx: Context, call_next: CallNext) -> HandlerResult:
    carrier = {key: text for key, text in (ctx.meta or {}).items() if isinstance(text, str)}
    method = ctx.method[:64]
    with telemetry.span(method, {"mcp.method.name": method}, propagate.extract(carrier)) as span:
        try:
            return await call_next(ctx)
        except MCPError as error:
            span.set_attribute("rpc.response.status_code", str(error.code))
            span.set_status(StatusCode.ERROR)
            raise
