"""The YAML file for one server. It holds no secret."""

import itertools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from mcp_typeahead.authoring.drafting.host.secrets import host_lines
from mcp_typeahead.authoring.drafting.writing import mapping, scalar

from .entries import URL_VARIABLE, has_plain_url, header_variables
from .servers import Server, UnfitError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def guard_text(server: Server, file: Path, drafted: Sequence[str]) -> str:
    host = _local_host(server) if server.command else _remote_host(server)
    lines = [
        "server:",
        "  watch: true  # take this line out to enforce the guards",
        f"  journal: {scalar(file.stem + '.jsonl')}",
        "host:",
        *(f"  {line}" for line in host),
        *drafted,
    ]
    secrets = _secrets(server)
    if any(secret in line for secret in secrets for line in lines):
        lines = [line for line in lines if not line.startswith("#")]  # notes quote the server
    if any(secret in line for secret in secrets for line in lines):
        raise UnfitError("its draft would hold one of its secrets")
    return "\n".join(lines) + "\n"


def variables_to_set(server: Server, text: str) -> list[str]:
    """What `check` needs from the shell, since only the client's settings have the values."""
    names = re.findall(r"(?<!\$)\$\{(\w+)(?::-)?\}", text)
    names += [name for name in server.env if name not in _paths(server)]
    return list(dict.fromkeys(names))


def _local_host(server: Server) -> list[str]:
    """For `check` and its like. `wrap` gets the command from the entry."""
    command = [server.expanded(word, hides_environment=True) for word in server.command]
    lines, variables = host_lines(command, None, {})
    names = [*variables, *(name for word in command for name in _VARIABLE.findall(word))]
    for name in names:  # with a default, so that `wrap` starts without them
        lines = [re.sub(rf"\$?\$\{{{name}\}}", f"${{{name}:-}}", line) for line in lines]
    lines.append(f"cwd: {scalar(str(server.folder))}")
    if paths := [f"{scalar(name)}: {scalar(path)}" for name, path in _paths(server).items()]:
        lines.append(f"env: {mapping(paths)}")
    return lines


def _paths(server: Server) -> dict[str, str]:
    """The only values of `env` that are surely no secrets: paths that exist."""
    return {
        name: value
        for name, value in server.env.items()
        if Path(value).is_absolute() and os.access(value, os.F_OK)
    }


def _remote_host(server: Server) -> list[str]:
    default = f":-{server.url}" if has_plain_url(server) else ""
    values = {header: f"${{{name}}}" for header, name in header_variables(server).items()}
    for header, (before, name) in server.headers_from_environment.items():
        values[header] = f"{before}${{{name}:-}}"
    headers = [f'{scalar(header)}: "{value}"' for header, value in values.items()]
    lines = [f"url: {json.dumps(f'${{{URL_VARIABLE}{default}}}')}"]
    return [*lines, f"headers: {mapping(headers)}"] if headers else lines


def _secrets(server: Server) -> list[str]:
    host, paths = server.host(), _paths(server)
    secrets = []
    for name, value in (host.plain_env | host.plain_headers).items():
        _, variables = host_lines(["program", f"{name}={value}"], None, {})
        if variables and name not in paths:
            secrets.append(value.removeprefix("Bearer "))
    command = host.command or []
    for previous, word in itertools.pairwise(command):
        _, variables = host_lines([previous, word], None, {})
        if variables and not os.access(word, os.F_OK):
            secrets.append(word)
    return [secret for secret in secrets if len(secret) >= 8]  # a short one may be there by chance
