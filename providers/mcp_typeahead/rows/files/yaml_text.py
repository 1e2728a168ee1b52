"""YAML, parsed one record at a time."""

from collections.abc import Iterator
from typing import Any, TextIO

import yaml

from mcp_typeahead.config.document import MAX_DEPTH, MAX_NODES, NodeReader, Null, YamlMistake

from .nesting import Unread

# Aliases can repeat a large entry without end, so the total grows only with the file.
_ENTRIES_FOR_A_CHARACTER = 10


class Yaml:
    def __init__(self, stream: TextIO) -> None:
        self.reader = NodeReader(yaml.parse(stream, Loader=yaml.CBaseLoader))
        self.line = 1
        self._entries = 0

    def documents(self) -> Iterator[Any]:
        self.reader.next_event()
        while isinstance(self.reader.next_event(), yaml.DocumentStartEvent):
            node = self.node(self.reader.next_event(), 0)
            yield [] if node is None else node
            self.reader.next_event()

    def node(self, event: Any, depth: int) -> Any:
        """What has an anchor is read whole, since an alias may need it later."""
        self.line = event.start_mark.line + 1
        is_container = isinstance(event, yaml.CollectionStartEvent)
        if is_container and not (event.anchor and depth) and depth < MAX_DEPTH:
            return _Container(self, event, depth)
        return self.read(event)

    def read(self, event: Any) -> Any:
        self.reader.reset_limits()
        data = self.reader.node(event, ())
        if self.reader.recoverable:
            raise self.reader.recoverable[0]
        data = self._without_nulls(data)
        if self._entries > 2 * MAX_NODES + _ENTRIES_FOR_A_CHARACTER * event.start_mark.index:
            raise YamlMistake(self.line, "aliases repeat too much of the file; use fewer")
        return data

    def _without_nulls(self, data: Any) -> Any:
        self._entries += 1
        if isinstance(data, dict):
            return {key: self._without_nulls(cell) for key, cell in data.items()}
        if isinstance(data, list):
            return [self._without_nulls(member) for member in data]
        return None if isinstance(data, Null) else data


class _Container(Unread):
    def __init__(self, document: Yaml, start: Any, depth: int) -> None:
        self._document = document
        self._start = start
        self._depth = depth
        self.is_list = isinstance(start, yaml.SequenceStartEvent)

    def entries(self) -> Iterator[tuple[str, Any]]:
        reader = self._document.reader
        while not isinstance(event := reader.next_event(), yaml.CollectionEndEvent):
            key = ""
            if not self.is_list:
                reader.reset_limits()
                if not isinstance(key := reader.node(event, ()), str):
                    raise YamlMistake(event.start_mark.line + 1, "a key must be text")
                event = reader.next_event()
            yield str(key), self._document.node(event, self._depth + 1)

    def read(self) -> Any:
        return self._document.read(self._start)

    def skip(self) -> None:
        for _, child in self.entries():
            if isinstance(child, Unread):
                child.skip()
