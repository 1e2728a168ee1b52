"""An entry with `wrap` in front of its server, and the way back."""

import re
from pathlib import Path
from typing import Any

from mcp_typeahead.authoring.drafting.host.secrets import host_lines
from mcp_typeahead.authoring.naming import free_name, words

from .servers import URL_KEYS, Server, UnfitError

URL_VARIABLE = "TYPEAHEAD_HOST_URL"
_PLAIN_URL = re.compile(r"https?://[\w.:\[\]-]+(/([a-z_.-]{0,15}|v\d+))*")  # a path may be a key
_HEADER_KEYS = ("headers", "http_headers")
_REMOTE_KEYS = (*URL_KEYS, *_HEADER_KEYS, "env_http_headers", "bearer_token_env_var")


def header_variables(server: Server) -> dict[str, str]:
    """For each header, the variable of `env` to which its value moves."""
    names: dict[str, str] = {}
    for header in server.headers:
        wish = words(header).encode("ascii", "ignore").decode()
        names[header] = free_name([f"typeahead_header_{wish}"], names.values())
    return {header: name.upper() for header, name in names.items()}


def has_plain_url(server: Server) -> bool:
    """Whether its URL may be shown: it has no variable, and nothing that looks like a secret."""
    _, variables = host_lines([], server.url, {})
    return not variables and bool(_PLAIN_URL.fullmatch(server.url))


def wrapped(server: Server, typeahead: str, file: Path) -> dict[str, Any]:
    start = [typeahead, "wrap", str(file)]
    if server.command:
        return _with_command(server, [*start, "--", *server.command])
    entry = {key: value for key, value in server.entry.items() if key not in _REMOTE_KEYS}
    if "type" in entry:
        entry["type"] = "stdio"
    forwarded = [name for _, name in server.headers_from_environment.values()]
    if has_plain_url(server) and not server.headers and not forwarded:
        return _with_command(server.with_entry(entry), [*start, "--url", server.url])
    # Other users can read a process's arguments, but not its environment.
    moved = {name: server.headers[header] for header, name in header_variables(server).items()}
    entry["env"] = {**(server.keys.env or {}), URL_VARIABLE: server.url, **moved}
    if forwarded:
        entry["env_vars"] = [*server.keys.env_vars, *forwarded]
    return _with_command(server.with_entry(entry), start)


def unwrapped(server: Server, original: Server | None) -> dict[str, Any]:
    """Values come from today's entry, which the user may have edited. `original` gives the shape."""
    command = server.command
    if "--" in command[:-1]:
        entry = _with_command(server, command[command.index("--") + 1 :])
        if entry.get("args") == [] and not (original and "args" in original.entry):
            del entry["args"]
        return entry
    if original is None or original.url_key is None:
        raise UnfitError("no backup has its earlier entry")
    entry = {k: v for k, v in server.entry.items() if k not in ("command", "args", "env_vars")}
    env = dict(entry.pop("env", None) or {})
    for key in (*_REMOTE_KEYS, "type", "env_vars"):
        if key in original.entry:
            entry[key] = original.entry[key]
    entry[original.url_key] = env.pop(URL_VARIABLE, original.url)
    if "--url" in command[:-1]:
        entry[original.url_key] = command[command.index("--url") + 1]
    variables = header_variables(original)
    headers = {header: env.pop(name) for header, name in variables.items() if name in env}
    for key in _HEADER_KEYS:
        if key in entry:
            entry[key] = {header: headers[header] for header in entry[key] if header in headers}
    if env or "env" in original.entry:
        entry["env"] = env
    return entry


def _with_command(server: Server, command: list[str]) -> dict[str, Any]:
    if server.is_nested:
        nested = server.entry["command"] | {"path": command[0], "args": command[1:]}
        return server.entry | {"command": nested}
    return server.entry | {"command": command[0], "args": command[1:]}
