"""`try` and `demo`."""

import socket
import sys
import threading
import webbrowser
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import typer

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability.logs import LogSettings

from .opening import with_project
from .options import AllowAnonymous, Claims, File, Scopes, host_and_port, local_caller


def try_form(
    file: File,
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help="Asked for, if left out.")
    ] = None,
    web: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve the form to a browser.")
    ] = None,
    allow_anonymous: AllowAnonymous = False,
    claims: Claims = None,
    scopes: Scopes = None,
) -> None:
    """Fill in a form with live drop-downs, in the terminal or in a browser."""
    caller = local_caller(claims, scopes)
    if web is not None:
        from mcp_typeahead.server.http.form_site import FormSite, is_loopback
        from mcp_typeahead.server.http.serve import HttpOptions, serve_http

        options = HttpOptions(*host_and_port(web, "--web"), allow_anonymous=allow_anonymous)
        site = FormSite(
            _announce, is_loopback(options.host), caller if claims or scopes else None, ref
        )
        if site.caller and not site.listens_on_loopback:
            problem = "--claim and --scope are for loopback; beyond it, a token has them"
            raise typer.BadParameter(problem)
        return serve_http(file, options, LogSettings(), site)
    if allow_anonymous:
        raise typer.BadParameter("--allow-anonymous needs --web")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise typer.BadParameter("`try` needs a terminal; in a script, use `typeahead complete`")
    from mcp_typeahead.form.terminal import fill_in
    from mcp_typeahead.project.project import Project
    from mcp_typeahead.server.trial import Trial

    async def in_terminal(project: Project, caller: Caller) -> None:
        async with aclosing(Trial()) as trial:
            await fill_in(await trial.forms(project, caller), ref)

    return with_project(file, caller, in_terminal, builds_indexes=True)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("typeahead-demo"),
    web: Annotated[bool, typer.Option("--web", help="Open its form in a browser instead.")] = False,
) -> None:
    """Write an example project, then type into its server with a real MCP client."""
    from mcp_typeahead.demo.example import write_example
    from mcp_typeahead.server.http.form_site import FormSite
    from mcp_typeahead.server.http.serve import HttpOptions, serve_http

    from .indexes import build
    from .tour import show_tour

    file = write_example(folder.absolute())
    build(file, only_missing=True)
    if not web:
        return show_tour(file)
    with socket.create_server(("127.0.0.1", 0)) as probe:  # the system picks a free port
        address = probe.getsockname()
    return serve_http(file, HttpOptions(*address), LogSettings(), FormSite(_open_browser))


def _announce(url: str) -> None:
    print(f"The form is at {url}  (Ctrl-C ends it)", flush=True)


def _open_browser(url: str) -> None:
    _announce(url)
    opening = threading.Timer(0.5, webbrowser.open, [url])  # by then we listen
    opening.daemon = True  # some browsers return only when they are closed
    opening.start()
