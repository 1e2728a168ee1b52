"""Arguments that several commands take."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_typeahead.completion.caller import Caller

if TYPE_CHECKING:
    from mcp_typeahead.config.remote_model import HostSpec

File = Annotated[Path, typer.Argument(metavar="FILE", help="The YAML file.")]
Claims = Annotated[
    list[str] | None,
    typer.Option(
        "--claim", metavar="NAME=VALUE", help="A claim of the caller. Repeat it for a list."
    ),
]
Scopes = Annotated[
    list[str] | None, typer.Option("--scope", metavar="SCOPE", help="A scope of the caller.")
]
AllowAnonymous = Annotated[
    bool, typer.Option("--allow-anonymous", help="Listen beyond loopback without server.auth.")
]
HostUrl = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="A Streamable HTTP server instead.")
]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="'NAME: VALUE'", help="Sent to --url. May use ${VAR}."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def pairs(texts: list[str] | None, flag: str) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts or []]
    if not all(name and sign for name, sign, _ in split):
        raise typer.BadParameter("write NAME=VALUE", param_hint=flag)
    return [(name, value) for name, _, value in split]


def host_and_port(text: str, flag: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise typer.BadParameter("write PORT or HOST:PORT, such as 8000", param_hint=flag)
    return host.strip("[]") or "127.0.0.1", int(port)


def local_caller(claims: list[str] | None, scopes: list[str] | None) -> Caller:
    members: dict[str, list[str]] = {}
    for name, value in pairs(claims, "--claim"):
        members.setdefault(name.removeprefix("claim_"), []).append(value)
    held = {name: texts[0] if len(texts) == 1 else texts for name, texts in members.items()}
    subject = members["sub"][0] if "sub" in members else None
    return Caller(subject, " ".join(scopes or []).split(), held)


def http_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^/?#{}\s]+([/?]\S*)?", text):
        raise typer.BadParameter("it must start with https:// or http://", param_hint="--url")
    return text


def host_at(url: str, headers: list[str]) -> "HostSpec":
    from mcp_typeahead.config.remote_model import HostSpec

    return HostSpec.model_validate({"url": http_url(url), "headers": dict(map(header, headers))})


def header(text: str) -> tuple[str, str]:
    """Its errors never quote the value, which is often a secret."""
    try:
        text = re.sub(r"\$\{(\w+)\}", lambda variable: os.environ[variable[1]], text)
    except KeyError as unset:
        raise typer.BadParameter(f"{unset.args[0]} is not set", param_hint="--header") from None
    found = re.fullmatch(r"([A-Za-z0-9_.-]+) *[:=] *([ -~]*)", text.strip())
    if found is None:
        raise typer.BadParameter("write 'NAME: VALUE', in ASCII on one line", param_hint="--header")
    return found[1], found[2]
