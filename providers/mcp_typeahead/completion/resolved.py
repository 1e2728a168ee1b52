"""A request's arguments, and what each of their texts stands for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from .graph import Ref
from .item_lists import items_in, joined
from .meanings import Ambiguous, Found, Meaning, Unknown
from .scope import ValueText

# The text of each argument. A tool's array arrives already split into its items.
Typed = Mapping[str, str | tuple[str, ...]]
TextKey = tuple[str, bool]


def text_key(text: str) -> TextKey:
    """The number 1979 is only a value, while the string may be a title. So they differ."""
    return text, isinstance(text, ValueText)


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(text for text, _ in dict.fromkeys(map(text_key, texts)))


@dataclass(frozen=True)
class Resolved:
    ref: Ref
    # For each argument that is set: one meaning, or one for each item of a list.
    meanings: Mapping[str, tuple[Meaning, ...]]

    @classmethod
    def as_typed(cls, ref: Ref, typed: Typed) -> Self:
        """Before any source is asked. Blank text is no value: some clients send every sibling."""
        meanings = {}
        for name, text in typed.items():
            if name in ref.arguments and "".join(text).strip():
                separator = ref.arguments[name].separator
                if isinstance(text, str):
                    text = tuple(items_in(text, separator, name)) if separator else (text,)
                if text:
                    meanings[name] = tuple(map(Meaning, distinct(text)))
        return cls(ref, meanings)

    def __contains__(self, name: str | None) -> bool:
        return name in self.meanings

    def with_meanings(self, name: str, meanings: Iterable[Meaning]) -> "Resolved":
        return Resolved(self.ref, {**self.meanings, name: tuple(meanings)})

    def without(self, *names: str) -> "Resolved":
        return Resolved(self.ref, {n: m for n, m in self.meanings.items() if n not in names})

    def texts_of(self, name: str) -> tuple[str, ...]:
        return tuple(meaning.text for meaning in self.meanings.get(name, ()))

    def values_of(self, name: str) -> tuple[str, ...]:
        """Text that did not resolve stays as it is. Empty for an argument that is unset."""
        return tuple(dict.fromkeys(meaning.value for meaning in self.meanings.get(name, ())))

    def unresolved(self, name: str) -> list[Meaning]:
        return [m for m in self.meanings.get(name, ()) if isinstance(m, Unknown | Ambiguous)]

    @property
    def texts(self) -> dict[str, str]:
        """For those who take only text, such as a host's prompt. A list is written out."""
        return {
            name: joined(value, self.ref.arguments[name].separator or ",")
            if isinstance(value, list)
            else value
            for name, value in self.values.items()
        }

    @property
    def values(self) -> dict[str, str | list[str]]:
        return {name: self._shaped(name, list(self.values_of(name))) for name in self.meanings}

    @property
    def titles(self) -> dict[str, str | list[str]]:
        """Each argument's title, or its value where it has none."""
        return {name: self._shaped(name, self._titles_of(name)) for name in self.meanings}

    def _titles_of(self, name: str) -> list[str]:
        titles = {m.value: m.row.item.title for m in self.meanings[name] if isinstance(m, Found)}
        return [titles.get(value) or value for value in self.values_of(name)]

    def _shaped(self, name: str, items: list[str]) -> str | list[str]:
        return items if self.ref.arguments[name].separator or items[1:] else items[0]
