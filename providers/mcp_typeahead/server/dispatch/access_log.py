"""`--access-log`: a line for each request. It has only names that the file itself holds."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.errors import RequestError
from mcp_typeahead.observability.logs import ACCESS_LOG
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.protocol import (
    INVALID_PARAMS,
    ProtocolError,
)
from mcp_typeahead.server.wire import RATE_LIMITED

from .call_record import CallRecord
from .params import Completion, PromptRef, PromptRequest, ResourceRequest, TemplateRef, ToolCall

_OUTCOMES = {INVALID_PARAMS: "refused", -32002: "refused", RATE_LIMITED: "rate_limited"}


@contextmanager
def access_logged(method: str, project: Project, params: Any, record: CallRecord) -> Iterator[None]:
    started, failure = time.perf_counter(), None
    try:
        yield
    except ProtocolError as error:
        failure = _OUTCOMES.get(error.code, "error")
        raise
    except BaseException as error:
        failure = "cancelled" if isinstance(error, asyncio.CancelledError) else "error"
        raise
    finally:
        if ACCESS_LOG.isEnabledFor(logging.INFO):
            ms = round((time.perf_counter() - started) * 1000, 1)
            ref, argument = _known_names(project, params)
            fields = {"method": method, "ref": ref, "argument": argument or record.argument}
            ACCESS_LOG.info(
                "request",
                extra={"fields": fields | {"outcome": failure or record.outcome, "ms": ms}},
            )


def _known_names(project: Project, params: Any) -> tuple[str | None, str | None]:
    """The ref and the argument. One that the file lacks is typed text, and is left out."""
    refs, ref, argument = project.catalog.refs, None, None
    match params:
        case Completion(ref=PromptRef(name=name)):
            ref, argument = refs.get((RefKind.PROMPT, name)), params.argument.name
        case Completion(ref=TemplateRef(uri=uri)):
            ref, argument = refs.get((RefKind.RESOURCE, uri)), params.argument.name
        case PromptRequest(name=name):
            ref = refs.get((RefKind.PROMPT, name))
        case ResourceRequest(uri=uri):
            with suppress(RequestError):
                ref = next((resource.ref for resource, _ in project.resources_matching(uri)), None)
        case ToolCall(name=name) if (RefKind.TOOL, name) in refs:
            ref = refs[RefKind.TOOL, name]
        case ToolCall(arguments={"ref": label} as asked):  # `lookup` or `form`
            ref = next((each for each in refs.values() if each.label == label), None)
            argument = asked.get("argument")
    if ref is None:
        return None, None
    return ref.label, next((known for known in ref.arguments if known == argument), None)
