"""Where each client keeps its settings, and how it reads them."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .documents.settings_file import SettingsFile

_SHELL_STYLE = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"
_EDITOR_STYLE = r"\$\{(?:env:(?P<name>\w+)|(?P<own>[^}]+))\}"


@dataclass(frozen=True)
class Client:
    name: str
    key: str  # under which its servers are
    variable: str | None = None  # the pattern of a variable in an entry
    passes_environment: bool = True  # or only a few names, such as PATH and HOME


CLAUDE_DESKTOP = Client("Claude Desktop", "mcpServers", passes_environment=False)
CLAUDE_CODE = Client("Claude Code", "mcpServers", _SHELL_STYLE)
VS_CODE = Client("VS Code", "servers", _EDITOR_STYLE)
CURSOR = Client("Cursor", "mcpServers", _EDITOR_STYLE)
GEMINI = Client("Gemini CLI", "mcpServers", _SHELL_STYLE + r"|\$(?P<bare>\w+)")
CODEX = Client("Codex", "mcp_servers", passes_environment=False)
ZED = Client("Zed", "context_servers")
WINDSURF = Client("Windsurf", "mcpServers", _EDITOR_STYLE)

_IN_A_PROJECT = {
    ".mcp.json": CLAUDE_CODE,
    ".vscode/mcp.json": VS_CODE,
    ".cursor/mcp.json": CURSOR,
    ".gemini/settings.json": GEMINI,
    ".codex/config.toml": CODEX,
    ".zed/settings.json": ZED,
}


def find_settings(platform: str = sys.platform) -> dict[Path, Client]:
    """The user's own files, and those of the project in the working folder."""
    home = Path.home()
    if platform == "win32":
        apps = _folder("APPDATA", home / "AppData/Roaming")
        zed = apps / "Zed"
    elif platform == "darwin":
        apps = home / "Library/Application Support"
        zed = home / ".config/zed"
    else:
        apps = _folder("XDG_CONFIG_HOME", home / ".config")
        zed = apps / "zed"
    packages = _folder("LOCALAPPDATA", home / "AppData/Local") / "Packages"
    desktops = [apps, *packages.glob("Claude_*/LocalCache/Roaming")]
    profiles = [*apps.glob("Code*/User"), *apps.glob("Code*/User/profiles/*")]
    known = {
        **{each / "Claude/claude_desktop_config.json": CLAUDE_DESKTOP for each in desktops},
        claude_codes_own_file(): CLAUDE_CODE,
        **{each / "mcp.json": VS_CODE for each in profiles},
        home / ".cursor/mcp.json": CURSOR,
        home / ".gemini/settings.json": GEMINI,
        _folder("CODEX_HOME", home / ".codex") / "config.toml": CODEX,
        zed / "settings.json": ZED,
        home / ".codeium/windsurf/mcp_config.json": WINDSURF,
        **{Path.cwd() / name: client for name, client in _IN_A_PROJECT.items()},
    }
    return {path: client for path, client in known.items() if path.is_file()}


def claude_codes_own_file() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def client_of(file: SettingsFile) -> Client:
    """By the file's name, or else by the key that holds its servers."""
    names = {"claude_desktop_config.json": CLAUDE_DESKTOP, "mcp_config.json": WINDSURF}
    for name, client in (_IN_A_PROJECT | names).items():
        if file.path.match(name):
            return client
    return next((client for client in (VS_CODE, CODEX, ZED) if file.at(client.key)), CLAUDE_CODE)


def project_of(settings: Path) -> Path | None:
    """The folder that the file belongs to, unless it is for all of the user's projects."""
    for name in _IN_A_PROJECT:
        if settings.match(name):
            folder = settings.parents[name.count("/")]
            return None if folder == Path.home() else folder
    return None
