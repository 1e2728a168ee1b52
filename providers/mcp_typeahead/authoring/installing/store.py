"""Where the YAML files, journals and backups of one settings file lie: in the user's own folder."""

import hashlib
import os
import re
import time
import unicodedata
from pathlib import Path

import platformdirs

_RESERVED_ON_WINDOWS = r"con|prn|aux|nul|com\d|lpt\d"


def installed_files() -> list[Path]:
    return sorted(_root().glob("*/*.yaml"))


class Store:
    def __init__(self, settings: Path) -> None:
        self._settings = settings
        real = settings.resolve()
        self.folder = _root() / f"{_plain(real.stem)}-{_digest(bytes(real))}"

    def file_for(self, place: tuple[str, ...]) -> Path:
        """A server's name may be any text, and two projects may use the same."""
        name = _plain(place[-1])
        if name != place[-1] or len(place) > 2 or re.fullmatch(_RESERVED_ON_WINDOWS, name):
            name += "-" + _digest(ascii(place).encode())
        return self.folder / f"{name}.yaml"

    def is_ours(self, file: Path) -> bool:
        """Also that of another settings file, since a project's folder may have been moved."""
        return file.is_relative_to(_root())

    def write(self, file: Path, content: bytes) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        partial = file.with_name(f"{file.name}.partial")
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(content)
        partial.replace(file)

    def back_up(self, content: bytes, successor: bytes) -> Path:
        """Not beside the settings, where a copy of their secrets might get committed."""
        name = f"{time.time_ns()}-{_digest(successor)}{self._settings.suffix}"
        backup = self.folder / "backups" / name
        self.write(backup, content)
        return backup

    def backups(self, successor: bytes | None = None) -> list[Path]:
        """The newest first. With `successor`, only those that we replaced with that content."""
        digest = "*" if successor is None else _digest(successor)
        found = self.folder.glob(f"backups/*-{digest}{self._settings.suffix}")
        return sorted(found, reverse=True)


def _root() -> Path:
    return platformdirs.user_config_path("mcp-typeahead", appauthor=False) / "installed"


def _plain(name: str) -> str:
    """Letters, their marks and digits of any script, in one form, as a file system may fold them."""
    folded = unicodedata.normalize("NFC", name.casefold())
    kept = "".join(c if c == "_" or unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    return "-".join(kept.split())[:40] or "server"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
