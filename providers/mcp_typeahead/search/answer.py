"""What a keystroke gets back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

PAGE_SIZE = 100
# One surplus value tells whether there are more.
FETCH_SIZE = PAGE_SIZE + 1


class Item(NamedTuple):
    """One suggestion, with an optional title and description for people to read."""

    value: str
    title: str | None = None
    description: str | None = None


Suggestion = str | Item | Mapping[str, Any]


def shown_form(value: str, title: str | None) -> str:
    return f"{value} ({title})" if title else value


def unmistakable(item: Item) -> str:
    """A text that stands for the item even where its value is another's title."""
    return shown_form(item.value, item.title or item.value)


def as_item(suggestion: Suggestion) -> Item:
    if isinstance(suggestion, Item):
        return suggestion
    if isinstance(suggestion, Mapping):
        return Item(suggestion["value"], suggestion.get("title"), suggestion.get("description"))
    return Item(suggestion)


class Answer:
    """Suggestions in order. `total` counts all matches, or is None when that is not known.

    `is_narrow` says that more may match once an index has been built.
    """

    __slots__ = ("_found", "_is_bare", "has_more", "is_narrow", "total")

    def __init__(
        self,
        values: Iterable[Suggestion] = (),
        total: int | None = None,
        has_more: bool = False,
        *,
        is_narrow: bool = False,
    ) -> None:
        # Bare strings stay as they are: making a hundred items costs more than finding them.
        found = tuple(values)
        kinds = set(map(type, found))
        self._is_bare = kinds <= {str}
        is_uniform = self._is_bare or kinds == {Item}
        self._found: tuple[Any, ...] = found if is_uniform else tuple(map(as_item, found))
        self.total = total
        self.has_more = has_more
        self.is_narrow = is_narrow

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(map(Item, self._found)) if self._is_bare else self._found

    @property
    def values(self) -> list[str]:
        """The strings that a client offers."""
        return list(self._found) if self._is_bare else [item.value for item in self._found]

    def uncounted(self) -> "Answer":
        """For a page that may lack looser matches. A full one keeps its count, which has none."""
        return self if self.has_more else Answer(self._found)

    def with_first(self, name: str) -> "Answer":
        """A value or title that is spelled just so goes before the others that equal it."""
        if self._is_bare:
            spelled = [name] if name in self._found else []
        else:
            spelled = [item for item in self._found if name == item.value or name == item.title]
        if spelled == list(self._found[: len(spelled)]):
            return self
        others = [each for each in self._found if each not in spelled]
        return Answer([*spelled, *others], self.total, self.has_more, is_narrow=self.is_narrow)

    def as_narrow(self) -> "Answer":
        return Answer(self._found, self.total, self.has_more, is_narrow=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and all(
            getattr(self, name) == getattr(other, name) for name in ("items", "total", "has_more")
        )

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Answer({self.values!r}, total={self.total}, has_more={self.has_more})"


class TitledAnswer(Answer):
    """The answer of a source with `show_title`."""

    __slots__ = ()

    @property
    def values(self) -> list[str]:
        return [shown_form(item.value, item.title) for item in self.items]


def is_rich(answer: Answer) -> bool:
    """Whether any item has a title or a description."""
    return not answer._is_bare and any(item.title or item.description for item in answer.items)


def size_of(answer: Answer) -> int:
    """Roughly the bytes that it takes in a cache, with its key."""
    texts = answer._found if answer._is_bare else [t for item in answer.items for t in item if t]
    return 2000 + (60 if answer._is_bare else 200) * len(answer._found) + sum(map(len, texts))


def page_of(found: Sequence[str | Item], total: int | None = None) -> Answer:
    """Cut up to `FETCH_SIZE` items to a page. A page that holds them all is its own total."""
    if len(found) <= PAGE_SIZE:
        return Answer(found, len(found))
    return Answer(found[:PAGE_SIZE], total, has_more=True)


NOTHING = page_of([])
