"""`init -- COMMAND` and `init --url`."""

import asyncio
import os
import re
from pathlib import Path

import typer

from mcp_typeahead.errors import RequestError
from mcp_typeahead.printing import say

from .options import header, http_url

_SERVERS = re.compile(r'"(mcpServers|context_servers|servers)"\s*:\s*\{|\[mcp_servers\b')
_HOW_TO_REACH_ONE = re.compile(r'\bcommand"?\s*[:=]|mcp_?servers|"type"\s*:\s*"(http|sse)"', re.I)


def init_from_host(
    command: list[str],
    url: str | None,
    headers: list[str],
    tools: list[str],
    samples: list[str],
    output: Path,
) -> None:
    from mcp_typeahead.authoring.drafting.host.draft import draft_from_host
    from mcp_typeahead.authoring.drafting.host.secrets import host_lines
    from mcp_typeahead.config.remote_model import HostSpec

    if output.absolute().parent != Path.cwd():  # the command will run in the file's folder
        command = [_absolute(word, is_program=at == 0) for at, word in enumerate(command)]
    sent = dict(map(header, headers))
    spec = {"url": http_url(url), "headers": sent} if url else {"command": command}
    named = ",".join(tools).replace(",", " ").split()
    given = dict(map(_sample, samples))
    drafted = asyncio.run(draft_from_host(HostSpec.model_validate(spec), named, given))
    if not drafted.has_guards:
        say(*drafted.notes)
        raise RequestError(
            "found nothing to guard, so no file was written. A draft needs a tool that only reads "
            "and lists some rows; or write a source by hand, from a table, a file or a URL"
        )
    unexpanded = [re.sub(r"^.*?[:=]", "", text).strip() for text in headers]
    names = [header(text)[0] for text in headers]
    host, variables = host_lines(command, url, dict(zip(names, unexpanded, strict=True)))
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        print("host:", *(f"  {line}" for line in host), *drafted.lines, sep="\n", file=file)
    say(f"Wrote {output}. {drafted.summary}", *drafted.notes)
    say(*(f"Set {name} to {what}, which is not in the file." for name, what in variables.items()))
    say(f"Next: typeahead check {output}, then have your client run typeahead wrap {output}")


def refuse_client_settings(path: Path) -> None:
    """They would pass for a data file."""
    if path.suffix.lower() not in (".json", ".jsonc", ".toml") or not path.is_file():
        return
    with path.open(encoding="utf-8", errors="replace") as file:
        text = file.read(1_000_000)
    if _SERVERS.search(text) and _HOW_TO_REACH_ONE.search(text):
        raise RequestError(f"{path} holds a client's settings; use: typeahead install {path}")


def _sample(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise typer.BadParameter("write --with NAME=VALUE")
    return name, value


def _absolute(word: str, is_program: bool) -> str:
    path = Path(word)
    is_path = os.access(word, os.F_OK) and (path.name != word or not is_program)
    return str(path.absolute()) if is_path else word
