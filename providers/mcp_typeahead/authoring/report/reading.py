"""Reads a journal's lines, oldest first, and passes over whatever else it holds."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from mcp_typeahead.observability.journal import LINE_START, MAX_LINE_BYTES, older_part
from mcp_typeahead.observability.journal_lines import VERSION, Line

_LINE = TypeAdapter(Line).validator


def read_journal(path: Path) -> Iterator[Line | None]:
    """None stands for a line that is torn, foreign, or of another version."""
    with ExitStack() as stack:
        files = []
        for part in (older_part(path), path):  # both are opened first, in case of a rotation
            with suppress(FileNotFoundError):
                files.append(stack.enter_context(part.open("rb")))
        for file in files:
            starts_a_line = True
            for data in iter(partial(file.readline, 2 * MAX_LINE_BYTES), b""):
                if starts_a_line and not data.isspace():
                    yield _parse(data)
                starts_a_line = data.endswith(b"\n")


def _parse(data: bytes) -> Line | None:
    line: Line
    try:
        line = _LINE.validate_json(data)
    except ValueError:
        # It may follow a torn line, or hold half a surrogate pair, which only `json` reads.
        try:
            line = _LINE.validate_python(json.loads(data[max(data.rfind(LINE_START), 0) :]))
        except (ValueError, RecursionError):
            return None
    return line if line["v"] == VERSION else None
