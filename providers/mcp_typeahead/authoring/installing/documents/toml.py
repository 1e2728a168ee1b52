"""TOML, through tomlkit."""

import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit
from tomlkit.items import Item, Null, Table, Whitespace


class TomlDocument:
    def __init__(self, text: str) -> None:
        tomllib.loads(text)  # its errors always name the line
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._document = tomlkit.parse(text.replace("\r\n", "\n"))

    def text(self) -> str:
        return self._document.as_string().replace("\n", self._newline)

    def data(self) -> Any:
        return tomllib.loads(self.text())

    def set(self, place: Sequence[str], key: str, value: Any) -> None:
        if isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
        self._item(place)[key] = value

    def remove(self, place: Sequence[str], key: str) -> None:
        holder = self._item(place)
        removed = holder[key]
        del holder[key]
        if isinstance(holder, Table):
            for comment in _comments_in(removed):
                holder.add(tomlkit.comment(comment.lstrip("# ")))

    def prepend(self, place: Sequence[str], items: Sequence[str]) -> None:
        for item in reversed(items):
            self._item(place).insert(0, item)

    def remove_first(self, place: Sequence[str]) -> None:
        del self._item(place)[0]

    def _item(self, place: Sequence[str]) -> Any:
        item: Any = self._document
        for key in place:
            item = item[key]
        return item


def _comments_in(item: Any) -> Iterator[str]:
    if isinstance(item, Item) and not isinstance(item, Whitespace | Null) and item.trivia.comment:
        yield item.trivia.comment
    if isinstance(item, Table):
        for _, member in item.value.body:
            yield from _comments_in(member)
