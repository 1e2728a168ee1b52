"""`install`."""

import asyncio
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_typeahead.errors import RequestError
from mcp_typeahead.printing import say, table

if TYPE_CHECKING:
    from mcp_typeahead.authoring.installing.installation import Change


def install(
    settings: Annotated[
        Path | None,
        typer.Argument(metavar="[SETTINGS]", help="A client's file. Without it, list them."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put the entries back.")] = False,
) -> None:
    """Guard each server in a client's settings file."""
    if settings is None:
        _list_settings(["--undo"] if undo else [])
        return
    from mcp_typeahead.authoring.installing.installation import Installation
    from mcp_typeahead.authoring.installing.servers import UnfitError

    installation = Installation(settings)
    if not installation.servers:
        raise RequestError(f"{settings} names no MCP server")
    changes = []
    for server in installation.servers:
        try:
            if undo:
                changes.append(installation.unwrapping(server))
                say(f"{server.label}: will run without typeahead.")
            else:
                changes.append(asyncio.run(installation.wrapping(server)))
                _show(changes[-1])
        except UnfitError as reason:
            say(f"{server.label}: left as it is: {reason}")
    if not changes:
        say("Nothing has changed.")
        return
    if not yes:
        typer.confirm("Change the settings file?", abort=True)
    backup = installation.apply(changes)
    say(f"Changed {settings}. Its backup is {backup}", "Restart your client.")
    if not undo:
        _say_what_is_next(settings, changes)


def _list_settings(flags: list[str]) -> None:
    from mcp_typeahead.authoring.installing.clients import find_settings

    found = find_settings()
    if not found:
        raise RequestError("found no client's settings; name the file: typeahead install SETTINGS")
    say(*table((client.name, _typed("install", path, *flags)) for path, client in found.items()))


def _show(change: "Change") -> None:
    """Without the server's own arguments and headers, which may be secrets."""
    server = change.server
    say(f"{server.label}: {change.summary}")
    if server.command:
        say(f"  will run: {_typed('wrap', change.file, '--', server.command[0])} …")
    elif "--url" in change.entry["args"]:
        say(f"  will run: {_typed(*change.entry['args'])}")
    else:
        say(f"  will run: {_typed('wrap', change.file)}, with its URL and headers in `env`")


def _say_what_is_next(settings: Path, changes: list["Change"]) -> None:
    from mcp_typeahead.authoring.installing.guard_file import variables_to_set

    say("The guards only watch, for now. Once you have used the servers, run:")
    say(*(f"  {_typed('report', change.file)}" for change in changes))
    say("After you edit a file, run:")
    for change in changes:
        names = variables_to_set(change.server, change.file.read_text("utf-8", "replace"))
        remark = f"  # first set {', '.join(names)}, from the server's entry" if names else ""
        say(f"  {_typed('check', change.file)}{remark}")
    say(f"To go back: {_typed('install', settings, '--undo')}")


def _typed(*arguments: str | Path) -> str:
    command = ["typeahead", *map(str, arguments)]
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
