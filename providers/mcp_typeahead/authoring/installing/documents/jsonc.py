"""JSON with comments and trailing commas. Tree-sitter says where each part lies in the text."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import tree_sitter_json
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_json.language()))


class JsonDocument:
    def __init__(self, text: str) -> None:
        self._bytes = text.encode()
        self._newline = b"\r\n" if "\r\n" in text else b"\n"

    def text(self) -> str:
        return self._bytes.decode()

    def data(self) -> Any:
        """Raises `ValueError`, which names the line."""
        return json.loads(_as_plain_json(self._bytes).decode().rstrip() or "{}")

    def set(self, place: Sequence[str], key: str, value: Any) -> None:
        holder = self._node(place)
        if pair := _pair(holder, key):
            old = pair.named_children[-1]
            self._replace(old.start_byte, old.end_byte, _written(value))
            return
        added = _written(key) + b": " + _written(value)
        if not holder.named_children:
            self._replace(holder.start_byte + 1, holder.start_byte + 1, added)
            return
        first = holder.named_children[0]
        self._replace(first.start_byte, first.start_byte, added + b"," + self._gap_before(first))

    def remove(self, place: Sequence[str], key: str) -> None:
        holder = self._node(place)
        if pair := _pair(holder, key):
            self._remove(pair)

    def prepend(self, place: Sequence[str], items: Sequence[str]) -> None:
        array = self._node(place)
        added = _written(list(items))[1:-1]
        if array.named_children:
            first = array.named_children[0]
            self._replace(
                first.start_byte, first.start_byte, added + b"," + self._gap_before(first)
            )
        else:
            self._replace(array.start_byte + 1, array.start_byte + 1, added)

    def remove_first(self, place: Sequence[str]) -> None:
        self._remove(self._node(place).named_children[0])

    def _node(self, place: Sequence[str]) -> Node:
        node = _PARSER.parse(_as_plain_json(self._bytes)).root_node.named_children[0]
        for key in place:
            pair = _pair(node, key)
            assert pair
            node = pair.named_children[-1]
        return node

    def _gap_before(self, node: Node) -> bytes:
        indent = self._bytes[: node.start_byte].rpartition(b"\n")[2]
        return self._newline + indent if indent.isspace() else b" "

    def _remove(self, member: Node) -> None:
        """Takes one comma with it: the next, or else the one before."""
        commas = [token for token in _tokens(self._bytes) if token.type == ","]
        after, before = member.next_sibling, member.prev_sibling
        assert after and before
        following = [c for c in commas if member.end_byte <= c.start_byte < after.end_byte]
        start, end = member.start_byte, member.end_byte
        if following:
            self._replace(following[0].start_byte, following[0].end_byte, b"")
            end = len(self._bytes) - len(self._bytes[end:].lstrip())
        else:
            start = len(self._bytes[:start].rstrip(b" "))
        self._replace(start, end, b"")
        if not following and before.type == ",":
            self._replace(before.start_byte, before.end_byte, b"")

    def _replace(self, start: int, end: int, new: bytes) -> None:
        """Comments within the old text stay, in front of the new."""
        kept = b"".join(
            self._bytes[token.start_byte : token.end_byte].rstrip() + self._newline
            for token in _tokens(self._bytes)
            if token.type == "comment" and start <= token.start_byte < end
        )
        self._bytes = self._bytes[:start] + kept + new + self._bytes[end:]


def _written(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _pair(holder: Node, key: str) -> Node | None:
    """Of two with the same key, the last one counts."""
    for pair in reversed(holder.named_children):
        if json.loads(pair.named_children[0].text or b"") == key:
            return pair
    return None


def _tokens(source: bytes) -> Iterator[Node]:
    waiting = [_PARSER.parse(source).root_node]
    while waiting:
        node = waiting.pop()
        if node.children and node.type != "string":
            waiting += reversed(node.children)
        elif not node.is_missing:
            yield node


def _as_plain_json(source: bytes) -> bytes:
    """With spaces for comments and trailing commas, so that all else keeps its position."""
    tokens = list(_tokens(source))
    blanked = [token for token in tokens if token.type == "comment"]
    code = [token for token in tokens if token.type != "comment"]
    for token, following in itertools.pairwise(code):
        if token.type == "," and following.type in ("]", "}"):
            blanked.append(token)
    plain = bytearray(source)
    for token in blanked:
        span = slice(token.start_byte, token.end_byte)
        plain[span] = re.sub(rb"[^\n]", b" ", source[span])
    return bytes(plain)
