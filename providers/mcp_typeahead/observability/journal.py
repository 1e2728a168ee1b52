"""The journal's file, to which any number of processes append."""

import json
import logging
import os
import re
import stat
from contextlib import suppress
from io import FileIO
from pathlib import Path

from .journal_lines import CheckedText, Line

log = logging.getLogger("mcp_typeahead")

MAX_FILE_BYTES = 400_000_000
MAX_LINE_BYTES = 16_000
CUT = "…"  # ends each text that was shortened to make its line fit
LINE_START = b'{"v":'

_MAX_TEXT = 100
_MAX_OFFERS = 3
_FIRST_KEYS = re.compile(rb'\{"v": ?\d+, ?"time":')
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Journal:
    """Each line is one write in append mode, so the lines of several processes do not mix."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._real_path = Path(os.path.realpath(path))
        self._file: FileIO | None = None
        self._opened: os.stat_result | None = None
        self._expected_size = 0  # unless someone else has written since we did
        self._is_failing = False

    def append(self, line: Line) -> None:
        """Never raises: a line that cannot be written is lost, and the next one is tried anew."""
        try:
            self._write(_encode(line))
        except (OSError, ValueError) as error:
            self.close()
            if not self._is_failing:
                log.warning("calls go on, but are not in the journal %s: %s", self.path, error)
            self._is_failing = True
        else:
            self._is_failing = False

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def _write(self, data: bytes) -> None:
        file, size = self._current_file()
        if size >= MAX_FILE_BYTES:
            self._rotate()
            file, size = self._current_file()
        if size and size != self._expected_size:
            _require_journal(file)
            file.seek(size - 1)
            if file.read(1) != b"\n":  # a torn line, which must not run into ours
                data = b"\n" + data
        if file.write(data) != len(data):
            raise OSError("there is no room for a whole line")
        self._expected_size = size + len(data)

    def _current_file(self) -> tuple[FileIO, int]:
        """The file that has the name now, and its size. Ours may have been moved or deleted."""
        if self._file and self._opened:
            try:
                status = self._real_path.stat()
                if os.path.samestat(status, self._opened):
                    return self._file, status.st_size
            except FileNotFoundError:
                pass
        self.close()
        self._real_path.parent.mkdir(parents=True, exist_ok=True)
        self._file = FileIO(str(self._real_path), "a+", opener=_open_privately)
        self._opened = os.fstat(self._file.fileno())
        self._expected_size = 0
        if not stat.S_ISREG(self._opened.st_mode):
            raise OSError("it is not a regular file")
        if self._opened.st_size == 0 and self._opened.st_mode & 0o077:
            self._real_path.chmod(0o600)  # someone else has made it, as `touch` does
        return self._file, self._opened.st_size

    def _rotate(self) -> None:
        from filelock import FileLock, Timeout

        self.close()
        path = self._real_path
        older = older_part(path)
        # A process that holds the lock is about to rotate, and need not be waited for.
        with suppress(Timeout), FileLock(f"{path}.lock", timeout=0, mode=0o600):
            if not path.exists() or path.stat().st_size < MAX_FILE_BYTES:
                return
            for each in filter(Path.exists, (path, older)):
                with FileIO(each) as file:
                    _require_journal(file)
            path.replace(older)


def older_part(path: Path) -> Path:
    """Where a full journal is moved to, in place of the one before."""
    return Path(f"{os.path.realpath(path)}.1")


def starts_as_journal(head: bytes) -> bool:
    """Whether a file with these first bytes is one, even if its first line is torn."""
    first_line = head.partition(b"\n")[0]
    is_torn = len(first_line) > 2 and b'{"v":1,"time":'.startswith(first_line)
    return is_torn or bool(_FIRST_KEYS.match(head))


def _require_journal(file: FileIO) -> None:
    file.seek(0)
    head = file.read(32)
    if head and not starts_as_journal(head):
        raise OSError(f"{file.name} holds something else; give `server.journal` another name")


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _encode(line: Line) -> bytes:
    """Only printable ASCII: JSON's escapes stand for all else."""
    # These two keys come first, since a journal is known by them.
    fields: dict[str, object] = {"v": line["v"], "time": line["time"], **line}
    text = _to_json(fields)
    if len(text) >= MAX_LINE_BYTES:
        # What was refused says the most, so it is the last to be left out.
        by_interest = sorted(line["arguments"], key=lambda each: each["verdict"] != "refused")
        kept = [_shortened(each) for each in by_interest[:100]]
        fields |= {"name": _cut(line["name"]), "session": _cut(line["session"])}
        while len(text := _to_json(fields | {"arguments": kept})) >= MAX_LINE_BYTES and kept:
            kept = kept[: len(kept) // 2]
    return f"{text}\n".encode()


def _shortened(checked: CheckedText) -> CheckedText:
    short = checked.copy()
    short["sent"] = _cut(checked["sent"])
    if "value" in checked:
        short["value"] = _cut(checked["value"])
    if "offered" in checked:
        short["offered"] = [_cut(each) for each in checked["offered"][:_MAX_OFFERS]]
    return short


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + CUT
