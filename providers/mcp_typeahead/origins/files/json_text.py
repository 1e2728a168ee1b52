"""JSON and JSON Lines, parsed piece by piece."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

import ijson

from mcp_typeahead.origins.records.nesting import Unread
from mcp_typeahead.origins.records.row_maker import BadRecord

from .lines import MAX_LINE_LENGTH, bounded_lines, without_nul

# Numbers stay as they were typed: 1.10 is not 1.1.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_CHUNK = 16 * 1024
_MAX_DEPTH = 500  # well within Python's limit on recursion
_TOO_LARGE = "a record is too long or nested too deeply"
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity')
_STARTS, _ENDS = ("start_array", "start_map"), ("end_array", "end_map")


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.line = 1

    def documents(self) -> Iterator[Any]:
        for number, text in enumerate(bounded_lines(self._stream), 1):
            self.line = number
            try:
                if text.strip():
                    yield [_JSON.decode(text)]
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "nested too deeply")
                problem = f"invalid JSON: {cause}; write one record a line"
                raise BadRecord(self.line, problem) from None


class Json:
    def __init__(self, stream: TextIO) -> None:
        self.line = 1
        self._pending = 0  # characters read since the last entry began
        self._events = self._parse(stream)

    def documents(self) -> Iterator[Any]:
        return (document for _, document in self._entries(depth=0))

    def _entries(self, depth: int) -> Iterator[tuple[str, Any]]:
        self._limit(depth)
        key = ""
        for kind, value in self._events:
            self._pending = 0
            if kind == "map_key":
                key = value
            elif kind in _ENDS:
                return
            elif kind in _STARTS:
                is_list = kind == "start_array"
                yield key, Unread(is_list, self._entries(depth + 1), partial(self._read, kind))
            else:
                yield key, value

    def _read(self, start: str) -> Any:
        builder = ijson.ObjectBuilder()
        builder.event(start, None)
        for kind, value in self._events:
            builder.event(kind, value)
            if not builder.containers:
                break
            if kind in _STARTS:
                self._limit(len(builder.containers))
        return builder.value

    def _limit(self, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise BadRecord(self.line, _TOO_LARGE)

    def _parse(self, stream: TextIO) -> Iterator[tuple[str, Any]]:
        events, has_text = ijson.sendable_list(), False
        parser = ijson.basic_parse_coro(events)
        try:
            for piece in _pieces(stream):
                has_text = has_text or not piece.isspace()
                self._pending += len(piece)
                if self._pending > MAX_LINE_LENGTH:
                    raise BadRecord(self.line, _TOO_LARGE)
                parser.send(without_nul(piece, self.line).encode())
                yield from events
                events.clear()
                self.line += piece.endswith(("\n", "\r"))
            if not has_text:
                raise BadRecord(1, "the file is empty; it must hold a list")
            parser.close()
            yield from events
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0].rstrip(".")
            advice = "; for one record a line, name it .jsonl" if "trailing" in cause else ""
            raise BadRecord(self.line, f"invalid JSON: {cause}{advice}") from None


def _pieces(stream: TextIO) -> Iterator[str]:
    """Lines or parts of them, with null for the NaN and Infinity that Python writes."""
    quote = ""  # while a string of the last piece is still open
    while piece := stream.readline(_CHUNK):
        # Neither these words nor an escape may be cut in two.
        while piece[-1] in "\\-NaInfity" and len(piece) <= MAX_LINE_LENGTH:
            if not (following := stream.read(1)):
                break
            piece += following
        if "NaN" in piece or "Infinity" in piece:
            piece = _STRING_OR_NAN.sub(lambda found: found[1] or "null", quote + piece)[
                len(quote) :
            ]
        quote = '"' * ((quote + piece).replace("\\\\", "").replace('\\"', "").count('"') % 2)
        yield piece
