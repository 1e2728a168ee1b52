"""Mistakes in a file, and where they stand."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

KeyPath = tuple[str | int, ...]
Problems = Iterator[tuple[KeyPath, str]]


@dataclass(frozen=True, order=True)
class Mistake:
    file: str
    line: int
    message: str
    detail: str = ""  # the end of the message that may quote a row, and is kept out of logs
    unset_at: KeyPath = field(default=(), compare=False)  # the key whose ${VAR} is not set

    @property
    def for_log(self) -> str:
        return str(self).removesuffix(f": {self.detail}")

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ConfigError(Exception):
    """A file cannot be loaded. The message has one `FILE:LINE: cause; remedy` line a mistake."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(set(mistakes))
        super().__init__("\n".join(map(str, self.mistakes)))


@dataclass(frozen=True)
class Location:
    """A key in a file, and through it the keys below."""

    file: Path
    folder: Path  # absolute; what relative paths in the file start from
    lines: Mapping[KeyPath, int]
    path: KeyPath = ()

    def at(self, *keys: str | int) -> "Location":
        return replace(self, path=self.path + keys)

    @property
    def line(self) -> int:
        """The line of this key, or of the closest key above it that was written."""
        written = (self.path[:length] for length in range(len(self.path), 0, -1))
        return next((self.lines[path] for path in written if path in self.lines), 1)

    def mistake(self, message: str, detail: str = "") -> Mistake:
        return Mistake(str(self.file), self.line, message, detail)

    def locate(self, path: str) -> Path:
        # Unlike Path's method, this leaves `~data` as it is when there is no such user.
        return self.folder / os.path.expanduser(path)  # noqa: PTH111

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"
