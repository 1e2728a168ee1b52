"""YAML, parsed one record at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

import yaml

from mcp_typeahead.config.document import MAX_DEPTH, MAX_NODES, NodeReader, YamlMistake
from mcp_typeahead.origins.records.nesting import Unread

# Aliases can repeat a large entry without end, so the total grows only with the file.
_ENTRIES_FOR_A_CHARACTER = 10


class Yaml:
    def __init__(self, stream: TextIO) -> None:
        self._reader = NodeReader(yaml.parse(stream, Loader=yaml.CBaseLoader), lambda _: None)
        self.line = 1
        self._nodes = 0

    def documents(self) -> Iterator[Any]:
        self._reader.next_event()
        while isinstance(self._reader.next_event(), yaml.DocumentStartEvent):
            node = self._node(self._reader.next_event(), 0)
            yield [] if node is None else node
            self._reader.next_event()

    def _node(self, event: Any, depth: int) -> Any:
        """What has an anchor is read whole, since an alias may need it later."""
        self.line = event.start_mark.line + 1
        is_container = isinstance(event, yaml.CollectionStartEvent)
        if is_container and not (event.anchor and depth) and depth < MAX_DEPTH:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            return Unread(is_list, self._entries(is_list, depth + 1), partial(self._read, event))
        return self._read(event)

    def _entries(self, is_list: bool, depth: int) -> Iterator[tuple[str, Any]]:
        while not isinstance(event := self._reader.next_event(), yaml.CollectionEndEvent):
            key = ""
            if not is_list:
                self._reader.reset_limits()
                key, event = self._reader.key(event, ()), self._reader.next_event()
            yield key, self._node(event, depth)

    def _read(self, event: Any) -> Any:
        self._reader.reset_limits()
        data = self._reader.node(event, ())
        if self._reader.recoverable:
            raise self._reader.recoverable[0]
        self._nodes += self._reader.nodes
        if self._nodes > 2 * MAX_NODES + _ENTRIES_FOR_A_CHARACTER * event.start_mark.index:
            raise YamlMistake(self.line, "aliases repeat too much of the file; use fewer")
        return data
