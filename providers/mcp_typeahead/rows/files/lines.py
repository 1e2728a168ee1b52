"""A file's lines, none longer than the limit."""

from collections.abc import Iterator
from typing import TextIO

from ..records import BadRecord

MAX_LINE_LENGTH = 1_000_000


def bounded_lines(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise BadRecord(number, f"the line is longer than {MAX_LINE_LENGTH:,} characters")
        yield without_nul(line, number)


def without_nul(text: str, line: int) -> str:
    if "\0" in text:
        raise BadRecord(
            line, "it holds a NUL character; remove it, or set `encoding:` if it is UTF-16"
        )
    return text


def read_text(stream: TextIO) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(bounded_lines(stream), 1) if line.strip())
