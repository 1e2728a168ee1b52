"""JSON, JSON Lines and YAML: a list of strings, or of mappings."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import ijson
import yaml

from mcp_typeahead.config.document import NodeReader, Null, YamlMistake

from ..records import BadRecord
from .lines import MAX_LINE_LENGTH, bounded_lines, without_nul

_NOT_A_LIST = "the file must hold a list of strings or of mappings"
# Numbers stay as they were typed: 1.10 is not 1.1.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_CHUNK = 16 * 1024
_MAX_JSON_DEPTH = 1000


def read_json_lines(stream: TextIO) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(bounded_lines(stream), 1):
        try:
            if line.strip():
                yield number, _JSON.decode(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise BadRecord(number, f"invalid JSON: {cause}; write one record a line") from None


def read_json(stream: TextIO) -> Iterator[tuple[int, Any]]:
    records = ijson.sendable_list()
    parser = ijson.items_coro(records, "item")
    line, started, pending, opened = 1, False, 0, 0
    try:
        for piece in iter(lambda: stream.readline(_CHUNK), ""):
            without_nul(piece, line)
            if not started and piece.strip():
                started = True
                if not piece.lstrip().startswith("["):
                    raise BadRecord(line, f"{_NOT_A_LIST}; for one record a line, name it .jsonl")
            # The parser's memory grows with the square of the depth.
            opened += piece.count("[") + piece.count("{") - piece.count("]") - piece.count("}")
            pending += len(piece)
            if pending > MAX_LINE_LENGTH or opened > _MAX_JSON_DEPTH:
                raise BadRecord(line, "a record is too long or nested too deeply")
            parser.send(piece.encode())
            if records:
                yield from ((line, record) for record in records)
                records.clear()
                pending = opened = 0
            line += piece.endswith(("\n", "\r"))
        if not started:
            raise BadRecord(1, f"the file is empty; {_NOT_A_LIST}")
        parser.close()
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise BadRecord(line, f"invalid JSON: {cause}") from None


def read_yaml(stream: TextIO) -> Iterator[tuple[int, Any]]:
    reader = NodeReader(yaml.parse(stream, Loader=yaml.CBaseLoader))
    try:
        reader.next_event()
        while isinstance(reader.next_event(), yaml.DocumentStartEvent):
            yield from _yaml_list(reader)
            reader.next_event()
    except YamlMistake as mistake:
        raise BadRecord(mistake.line, str(mistake)) from None


def _yaml_list(reader: NodeReader) -> Iterator[tuple[int, Any]]:
    start = reader.next_event()
    if getattr(start, "value", None) == "":
        return
    if not isinstance(start, yaml.SequenceStartEvent):
        raise YamlMistake(start.start_mark.line + 1, _NOT_A_LIST)
    while not isinstance(event := reader.next_event(), yaml.SequenceEndEvent):
        reader.reset_limits()
        record = reader.node(event, ())
        if reader.recoverable:
            raise reader.recoverable[0]
        if isinstance(record, dict):
            record = {key: None if isinstance(cell, Null) else cell for key, cell in record.items()}
        yield event.start_mark.line + 1, record
