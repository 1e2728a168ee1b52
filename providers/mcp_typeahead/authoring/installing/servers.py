"""A server's entry in a settings file, read as its client would read it."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from dotenv import dotenv_values
from pydantic import BaseModel, Field, ValidationError

from mcp_typeahead.config.remote_model import HostSpec

from .clients import CLAUDE_CODE, GEMINI, Client, claude_codes_own_file, client_of, project_of
from .documents.settings_file import Place, SettingsFile

URL_KEYS = ("httpUrl", "serverUrl", "url")
_OWN_LOGIN_KEYS = ("oauth", "auth", "authProviderType", "headersHelper")


class UnfitError(Exception):
    """Says why a server is left as it is."""


class _Keys(BaseModel):
    """The keys that we read, with their types."""

    command: str | None = None
    path: str | None = None  # Zed's older shape has it, within `command`
    args: list[str] | None = None
    env: dict[str, str | int | float | None] | None = None
    cwd: str | None = None
    env_file: str | None = Field(None, alias="envFile")
    env_vars: list[str] = []
    headers: dict[str, str] = {}
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str | None = None


@dataclass(frozen=True)
class Server:
    client: Client
    place: Place
    entry: dict[str, Any]
    project: Path | None
    is_switched_off: bool = False  # by a list outside of its entry

    @property
    def name(self) -> str:
        return self.place[-1]

    @property
    def label(self) -> str:
        return f"{self.name} (in {self.project})" if self.place[0] == "projects" else self.name

    @property
    def is_nested(self) -> bool:
        return isinstance(self.entry.get("command"), dict)

    @property
    def keys(self) -> _Keys:
        try:
            return _Keys.model_validate(self.entry["command"] if self.is_nested else self.entry)
        except ValidationError as error:
            raise UnfitError(f"its `{error.errors()[0]['loc'][0]}` has the wrong type") from None

    @property
    def command(self) -> list[str]:
        """As written. It is empty for a remote server."""
        program = self.keys.path if self.is_nested else self.keys.command
        return [program, *(self.keys.args or [])] if program else []

    @property
    def url_key(self) -> str | None:
        return next((key for key in URL_KEYS if isinstance(self.entry.get(key), str)), None)

    @property
    def url(self) -> str:
        return str(self.entry[self.url_key]) if self.url_key else ""

    @property
    def headers(self) -> dict[str, str]:
        return self.keys.headers | self.keys.http_headers

    @property
    def headers_from_environment(self) -> dict[str, tuple[str, str]]:
        """Codex's. Each has the text before the variable, and the variable's name."""
        found = {header: ("", name) for header, name in self.keys.env_http_headers.items()}
        if token := self.keys.bearer_token_env_var:
            found["Authorization"] = ("Bearer ", token)
        return found

    @property
    def is_wrapped(self) -> bool:
        names = [PureWindowsPath(word).stem for word in self.command]  # it takes either slash
        return any(
            program in ("typeahead", "mcp_typeahead") and verb in ("wrap", "serve")
            for program, verb in itertools.pairwise(names)
        )

    @property
    def folder(self) -> Path:
        start = self.project or Path.home()
        return start / Path(self.expanded(self.keys.cwd or "")).expanduser()

    @property
    def env(self) -> dict[str, str]:
        found: dict[str, Any] = {n: os.environ.get(n) for n in self.keys.env_vars}
        if self.keys.env_file:
            found |= dotenv_values(self.folder / self.expanded(self.keys.env_file))
        for name, value in (self.keys.env or {}).items():
            found[name] = None if value is None else self.expanded(str(value))
        return {name: value for name, value in found.items() if value is not None}

    def with_entry(self, entry: dict[str, Any]) -> "Server":
        return replace(self, entry=entry)

    def require_fit(self) -> None:
        entry = self.entry
        if self.is_switched_off or entry.get("disabled") or entry.get("enabled") is False:
            raise UnfitError("it is disabled")
        if self.is_wrapped:
            raise UnfitError("it already runs through typeahead")
        if self.command:
            return
        if not self.url:
            raise UnfitError("it has neither a command nor a URL")
        is_sse = self.url.partition("?")[0].rstrip("/").endswith("/sse")
        is_sse = is_sse or (self.client is GEMINI and self.url_key == "url")
        if entry.get("type", "sse" if is_sse else "http") == "sse":
            raise UnfitError("it uses SSE, and `wrap` needs Streamable HTTP")
        if not re.match("https?://", self.expanded(self.url)):
            raise UnfitError("its URL does not start with https:// or http://")
        for key in _OWN_LOGIN_KEYS:
            if entry.get(key):
                raise UnfitError(f"the client signs in to it with `{key}`, which would be lost")

    def host(self) -> HostSpec:
        if self.command:
            command = [self.expanded(word) for word in self.command]
            spec = {"command": command, "env": self.env, "cwd": str(self.folder)}
            return HostSpec.model_validate(spec)
        headers = {name: self.expanded(value) for name, value in self.headers.items()}
        for header, (before, name) in self.headers_from_environment.items():
            headers[header] = before + _from_environment(name, None)
        try:
            return HostSpec.model_validate({"url": self.expanded(self.url), "headers": headers})
        except ValidationError:  # which would quote them
            raise UnfitError("its URL or one of its headers is not valid") from None

    def expanded(self, text: str, *, hides_environment: bool = False) -> str:
        """With `hides_environment`, such a variable becomes `${NAME}`, and not its value."""

        def value_of(found: re.Match[str]) -> str:
            parts = found.groupdict()
            if parts.get("own"):
                return self._own_variable(parts["own"])
            name = parts["name"] or parts["bare"]
            if hides_environment:
                return f"${{{name}}}"
            return _from_environment(name, parts.get("default"))

        return re.sub(self.client.variable, value_of, text) if self.client.variable else text

    def _own_variable(self, name: str) -> str:
        known = {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
        if self.project:
            known["workspaceFolder"] = str(self.project)
            known["workspaceFolderBasename"] = self.project.name
        if name not in known:
            raise UnfitError(f"only {self.client.name} knows ${{{name}}}, so we cannot try it")
        return known[name]


def _from_environment(name: str, default: str | None) -> str:
    if default is not None:
        return os.environ.get(name) or default
    if name not in os.environ:
        raise UnfitError(f"it needs the variable {name}; set it, and run this again")
    return os.environ[name]


def servers_in(file: SettingsFile) -> Iterator[Server]:
    client = client_of(file)
    holders: dict[Place, Path | None] = {(): project_of(file.path)}
    if client is CLAUDE_CODE:
        holders |= {("projects", folder): Path(folder) for folder in file.at("projects")}
    for holder, project in holders.items():
        switched_off = file.at(*holder).get("disabledMcpServers") or []
        allowed = None
        if project and file.path.name == ".mcp.json":
            switched_off = _declined_in_claude_code(project)
        if client is GEMINI:
            switched_off = file.at("mcp").get("excluded") or []
            allowed = file.at("mcp").get("allowed")
        for name in file.at(*holder, client.key):
            place = (*holder, client.key, name)
            is_off = name in switched_off or (allowed is not None and name not in allowed)
            yield Server(client, place, file.at(*place), project, is_off)


def _declined_in_claude_code(project: Path) -> list[str]:
    """It keeps the user's choice about a project's servers in its other files."""
    folders = [project / ".claude", Path.home() / ".claude"]
    places: dict[Path, Place] = {
        folder / name: () for folder in folders for name in ("settings.json", "settings.local.json")
    }
    places[claude_codes_own_file()] = ("projects", str(project))
    names: list[str] = []
    for path, place in places.items():
        if path.is_file():
            choices = SettingsFile(path).at(*place)
            names += choices.get("disabledMcpjsonServers") or []
            names += choices.get("disabledMcpServers") or []
    return names
