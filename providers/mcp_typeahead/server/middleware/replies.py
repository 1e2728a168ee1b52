"""Makes sure that a request ends in something that the SDK can send, whatever our code does."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp_types import INTERNAL_ERROR
from pydantic import ValidationError
from pydantic_core import to_json

from mcp_typeahead.server.context import Context

log = logging.getLogger("mcp_typeahead")


async def ensure_reply(ctx: Context, call_next: CallNext) -> HandlerResult:
    """An SDK middleware. Without it, a reply that is not JSON, or an exception that is not an
    `Exception`, would end the SDK's tasks and with them all other requests.
    """
    with faults_as_internal_errors():
        result = await call_next(ctx)
        to_json(result)
        return result


@contextmanager
def faults_as_internal_errors() -> Iterator[None]:
    try:
        try:
            yield
        except MCPError as refusal:
            to_json(refusal.error)
            raise
    except (MCPError, ValidationError):  # the SDK reports the latter as invalid params
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        log.exception("a request failed unexpectedly")
        raise MCPError(INTERNAL_ERROR, "Internal server error") from None
