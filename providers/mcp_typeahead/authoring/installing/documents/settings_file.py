"""One reading of a settings file, and how it is replaced."""

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcp_typeahead.errors import RequestError

from .jsonc import JsonDocument
from .toml import TomlDocument

Place = tuple[str, ...]  # the keys that lead to a value
Document = JsonDocument | TomlDocument


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = path.read_bytes()
        try:
            self.data = self._document().data()
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise RequestError(f"{path} is left alone: line {line} is not UTF-8") from None
        except ValueError as error:
            raise RequestError(f"{path} is left alone, as it cannot be parsed: {error}") from None

    def at(self, *place: str) -> dict[str, Any]:
        """The mapping there, or else an empty one."""
        found = self.data
        for key in place:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def with_entries(self, entries: Mapping[Place, dict[str, Any]]) -> bytes:
        document = self._document()
        for place, entry in entries.items():
            _edit(document, place, self.at(*place), entry)
        edited = document.data()
        for place, entry in entries.items():
            found = edited
            for key in place:
                found = found[key]
            if found != entry:
                raise RequestError(f"{self.path} is left alone: we cannot edit {place[-1]} there")
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        return mark + document.text().encode()

    def replace(self, content: bytes) -> None:
        """In one step, so that a client reads either the old file or the new one."""
        target = self.path.resolve()  # a symbolic link stays one
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".typeahead-") as folder:
            new = Path(folder, target.name)
            with new.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if sys.platform != "win32":
                status = target.stat()
                os.chown(new, status.st_uid, status.st_gid)
            shutil.copymode(target, new)
            if target.read_bytes() != self.content:
                raise RequestError(f"{self.path} has just changed; run the command again")
            new.replace(target)

    def _document(self) -> Document:
        text = self.content.decode("utf-8-sig")
        return TomlDocument(text) if self.path.suffix == ".toml" else JsonDocument(text)


def _edit(document: Document, place: Place, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Touches only what differs, so that the comments among the rest stay where they are."""
    for key, value in new.items():
        before = old.get(key)
        if key in old and before == value:
            continue
        if isinstance(before, dict) and isinstance(value, dict):
            _edit(document, (*place, key), before, value)
        elif _ends_with(value, before):
            document.prepend((*place, key), value[: len(value) - len(old[key])])
        elif _ends_with(before, value):
            for _ in range(len(old[key]) - len(value)):
                document.remove_first((*place, key))
        else:
            document.set(place, key, value)
    for key in old:
        if key not in new:
            document.remove(place, key)


def _ends_with(longer: Any, shorter: Any) -> bool:
    if not (isinstance(longer, list) and isinstance(shorter, list)):
        return False
    return longer[len(longer) - len(shorter) :] == shorter
