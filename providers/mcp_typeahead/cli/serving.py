"""`serve`, `wrap` and `demo`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Claims, File, Scopes, local_caller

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
    allow_anonymous: Annotated[
        bool, typer.Option("--allow-anonymous", help="Listen beyond loopback without server.auth.")
    ] = False,
    claims: Claims = None,
    scopes: Scopes = None,
    log_json: LogJson = False,
    debug: Debug = False,
    otel: Otel = False,
    access_log: AccessLog = False,
) -> None:
    """Run the MCP server."""
    from mcp_typeahead.observability.logs import LogSettings

    if http is None and (workers > 1 or allow_anonymous):
        raise typer.BadParameter("--workers and --allow-anonymous need --http")
    if http is not None and (claims or scopes):
        raise typer.BadParameter("--claim and --scope are for stdio; on HTTP the token has them")
    log_settings = LogSettings(log_json, debug, otel, access_log, names_process=workers > 1)
    log_settings.start()
    if http is None:
        from mcp_typeahead.server.stdio.serve import serve_stdio

        return serve_stdio(file, local_caller(claims, scopes))
    host, _, port = http.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise typer.BadParameter("write PORT or HOST:PORT, such as 8000", param_hint="--http")
    from mcp_typeahead.server.http.serve import HttpOptions, serve_http

    options = HttpOptions(host.strip("[]") or "127.0.0.1", int(port), workers, allow_anonymous)
    return serve_http(file, options, log_settings)


def wrap(
    file: File,
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The server to run.")
    ],
    claims: Claims = None,
    scopes: Scopes = None,
    log_json: LogJson = False,
    debug: Debug = False,
    otel: Otel = False,
    access_log: AccessLog = False,
) -> None:
    """Add completions to any stdio MCP server."""
    from mcp_typeahead.observability.logs import LogSettings
    from mcp_typeahead.server.proxy import wrap as wrapping

    LogSettings(log_json, debug, otel, access_log).start()
    raise typer.Exit(wrapping.wrap(file, command, local_caller(claims, scopes)))


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("typeahead-demo"),
) -> None:
    """Write an example project, then type into its server with a real MCP client."""
    from mcp_typeahead.demo.example import write_example

    from .indexes import build
    from .tour import show_tour

    file = write_example(folder.absolute(), print)
    build(file, only_missing=True)
    show_tour(file)
