"""`serve` and `wrap`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mcp_typeahead.observability.logs import LogSettings

from .importing import importing_without_gc
from .options import (
    AllowAnonymous,
    Claims,
    File,
    Headers,
    HostUrl,
    Scopes,
    host_and_port,
    host_at,
    local_caller,
)

LogJson = Annotated[bool, typer.Option("--log-json", help="Log one JSON object a line.")]
Debug = Annotated[bool, typer.Option("--debug", help="Log details, which may quote text and rows.")]
AccessLog = Annotated[bool, typer.Option("--access-log", help="Log a line for each request.")]
Otel = Annotated[bool, typer.Option("--otel", help="Export spans and metrics by OTLP.")]


def serve(
    file: File,
    http: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Serve HTTP, at /mcp, in place of stdio."),
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes, on HTTP.")] = 1,
    allow_anonymous: AllowAnonymous = False,
    claims: Claims = None,
    scopes: Scopes = None,
    log_json: LogJson = False,
    debug: Debug = False,
    otel: Otel = False,
    access_log: AccessLog = False,
) -> None:
    """Run the MCP server."""
    if http is None and (workers > 1 or allow_anonymous):
        raise typer.BadParameter("--workers and --allow-anonymous need --http")
    if http is not None and (claims or scopes):
        raise typer.BadParameter("--claim and --scope are for stdio; on HTTP the token has them")
    log_settings = LogSettings(log_json, debug, otel, access_log, names_process=workers > 1)
    if http is None:
        with importing_without_gc():
            from mcp_typeahead.server.stdio.pipes import run_with_client
            from mcp_typeahead.server.stdio.serve import serve_stdio

        log_settings.start()
        return run_with_client(partial(serve_stdio, file, local_caller(claims, scopes)))
    with importing_without_gc():
        from mcp_typeahead.server.http.serve import HttpOptions, serve_http

    options = HttpOptions(*host_and_port(http, "--http"), workers, allow_anonymous)
    return serve_http(file, options, log_settings)


def wrap(
    file: File,
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- COMMAND...", help="In place of the file's `host`."),
    ] = None,
    url: HostUrl = None,
    headers: Headers = None,
    claims: Claims = None,
    scopes: Scopes = None,
    log_json: LogJson = False,
    debug: Debug = False,
    otel: Otel = False,
    access_log: AccessLog = False,
) -> None:
    """Add completions and checked tool arguments to any MCP server."""
    with importing_without_gc():
        from mcp_typeahead.server.stdio.pipes import run_with_client
        from mcp_typeahead.server.wrap import serve as wrapping

    if (command and url) or (headers and not url):
        raise typer.BadParameter("give either `-- COMMAND...`, or --url with any --header")
    connecting = None
    if url:
        from mcp_typeahead.server.connections.remote import remote_server

        connecting = remote_server(host_at(url, headers or []))
    elif command:
        from mcp_typeahead.server.connections.child import child_process

        connecting = child_process(command, {}, Path.cwd())
    LogSettings(log_json, debug, otel, access_log).start()
    caller = local_caller(claims, scopes)
    raise typer.Exit(run_with_client(partial(wrapping.wrap, file, connecting, caller)))
