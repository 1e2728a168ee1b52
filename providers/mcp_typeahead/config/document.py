"""Reads YAML as mappings, lists and text: no scalar becomes a number, a date or a flag."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from .mistakes import ConfigError, KeyPath, Location, Mistake

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 32
# Aliases are counted as if written out, since a few lines of them can stand for gigabytes.
MAX_NODES = 500_000
MAX_CHARACTERS = 4 * MAX_FILE_BYTES
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; flatten it"


class Null(str):
    """An unquoted `null`, `~` or nothing. Whether that means "absent" depends on its place."""

    __slots__ = ()


class Bare(str):
    """An unquoted number, true or false in `with`. It is sent as text only where text is wanted."""

    __slots__ = ()


def as_json_data(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: as_json_data(member) for key, member in data.items()}
    if isinstance(data, list):
        return list(map(as_json_data, data))
    return json.loads(data) if isinstance(data, Bare) else data


class YamlMistake(Exception):  # noqa: N818
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class NodeReader:
    """Turns the parser's events into data, noting the line of each key and item."""

    def __init__(self, events: Iterator[Any], null: Callable[[str], object]) -> None:
        self._null = null  # makes what stands for an unquoted null
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.nodes = self._characters = self._deepest = 0
        self.lines: dict[KeyPath, int] = {}
        self.recoverable: list[YamlMistake] = []  # mistakes after which the reading can go on

    def next_event(self) -> Any:
        try:
            return next(self._events)
        except yaml.MarkedYAMLError as error:
            raise _syntax_mistake(error) from None
        except yaml.YAMLError as error:
            cause = str(error).splitlines()[0]
            raise YamlMistake(1, f"invalid YAML: {cause}; save the file as UTF-8 text") from error

    def reset_limits(self) -> None:
        self.nodes = self._characters = 0
        self.lines.clear()

    def node(self, event: Any, path: KeyPath) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise YamlMistake(line, f"*{event.anchor} has no anchor before it; quote the text")
            data, nodes, characters, height = self._anchors[event.anchor]
            self._count(line, nodes, characters, len(path) + height)
            return data
        nodes, characters, deepest = self.nodes, self._characters, self._deepest
        self._deepest = 0
        self._count(line, 1, len(getattr(event, "value", "")), len(path))
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.implicit[0] and event.value in ("", "~", "null", "Null", "NULL")
            data = self._null(event.value) if is_null else event.value
            if event.implicit[0] and "with" in path and _JSON_SCALAR.fullmatch(event.value):
                data = Bare(data)
        elif isinstance(event, yaml.SequenceStartEvent):
            data = self._sequence(path)
        else:
            data = self._mapping(path, in_braces=event.flow_style)
        if event.anchor:
            size = (self.nodes - nodes, self._characters - characters, self._deepest - len(path))
            self._anchors[event.anchor] = (data, *size)
        self._deepest = max(deepest, self._deepest)
        return data

    def key(self, event: Any, path: KeyPath) -> str:
        key = self.node(event, (*path, ""))
        if isinstance(key, list | dict):
            problem = "a key must be text; quote text that starts with { or ["
            raise YamlMistake(event.start_mark.line + 1, problem)
        return str(getattr(event, "value", key))  # as a key, `null` is text

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            self.lines[(*path, len(items))] = event.start_mark.line + 1
            items.append(self.node(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath, in_braces: bool) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        follows_text = False
        while not isinstance(event := self.next_event(), yaml.MappingEndEvent):
            line, key = event.start_mark.line + 1, self.key(event, path)
            value = self.next_event()
            if key in entries:
                first = self.lines[(*path, key)]
                message = f'"{key}" is already on line {first}; remove or rename one'
                self.recoverable.append(YamlMistake(line, message))
                self.node(value, (*path, ""))
            elif in_braces and follows_text and _has_no_colon(event, value):
                message = f'"{key}" is a key with no value; quote text that holds a comma'
                self.recoverable.append(YamlMistake(line, message))
            else:
                self.lines[(*path, key)] = line
                entries[key] = self.node(value, (*path, key))
                follows_text = bool(getattr(value, "value", ""))
        merged = entries.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise YamlMistake(self.lines[(*path, "<<")], "<< takes mappings, such as *anchor")
            entries = defaults | entries
        return entries

    def _count(self, line: int, nodes: int, characters: int, depth: int) -> None:
        self.nodes += nodes
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise YamlMistake(line, _TOO_DEEP)
        if self.nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
            raise YamlMistake(
                line,
                f"more than {MAX_NODES:,} entries or {MAX_CHARACTERS:,} characters with aliases "
                "written out; move long lists to a `file` source",
            )


def _has_no_colon(key: Any, value: Any) -> bool:
    """Detects `DC` in `{value: Washington, DC}`, which YAML reads as a key without a value."""
    return getattr(value, "value", None) == "" and value.end_mark.index - key.end_mark.index < 2


def _syntax_mistake(error: yaml.MarkedYAMLError) -> YamlMistake:
    cause = " ".join(filter(None, [error.problem, error.context]))
    mark = error.context_mark if "simple key" in cause else error.problem_mark
    line = mark.line + 1 if mark else 1
    if "depth" in cause:  # the parser looks ahead, and has a limit of its own
        return YamlMistake(line, _TOO_DEEP)
    if "escape" in cause or "hexdecimal" in cause:
        remedy = "put text with a backslash in single quotes"
    elif "expected ',' or" in cause and (opened := error.context_mark) and opened.line + 1 < line:
        remedy = f"add the comma, or close the bracket that line {opened.line + 1} opens"
    else:
        remedy = (
            "indent with spaces, put one after each key's colon, and quote text with : # { or ["
        )
    return YamlMistake(line, f"invalid YAML: {cause}; {remedy}")


def read_document(file: Path, mistakes: list[Mistake]) -> tuple[Any, Location]:
    """A mistake that stops the reading raises `ConfigError`. Others are added to `mistakes`."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise YamlMistake(1, "larger than 4 MiB; move long lists to a `file` source")
        reader = NodeReader(yaml.parse(content, Loader=yaml.CBaseLoader), Null)
        data = _only_document(reader)
    except OSError as error:
        problem = YamlMistake(1, f"cannot read the file: {error.strerror}; check its path")
    except YamlMistake as error:
        problem = error
        if isinstance(error.__cause__, yaml.reader.ReaderError):  # it counts bytes, not lines
            problem.line += content.count(b"\n", 0, error.__cause__.position)
    else:
        mistakes += [Mistake(str(file), m.line, str(m)) for m in reader.recoverable]
        return data, Location(file, file.absolute().parent, reader.lines)
    raise ConfigError([Mistake(str(file), problem.line, str(problem))])


def _only_document(reader: NodeReader) -> Any:
    reader.next_event()
    if isinstance(reader.next_event(), yaml.StreamEndEvent):
        return Null()
    data = reader.node(reader.next_event(), ())
    reader.next_event()
    if not isinstance(event := reader.next_event(), yaml.StreamEndEvent):
        raise YamlMistake(event.start_mark.line + 1, "a second document starts here; remove ---")
    return data
