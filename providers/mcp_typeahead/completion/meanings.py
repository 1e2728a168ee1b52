"""What a text turned out to stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_typeahead.search.names import NamedRow


@dataclass(frozen=True)
class Meaning:
    """By itself, text that no source was asked about."""

    text: str

    @property
    def value(self) -> str:
        return self.text

    @property
    def rows(self) -> Sequence[NamedRow]:
        return ()

    @property
    def is_exact(self) -> bool:
        """Whether the text is a row's value just as it stands."""
        return isinstance(self, Found) and self.value == self.text


@dataclass(frozen=True)
class Found(Meaning):
    row: NamedRow

    @property
    def value(self) -> str:
        return self.row.item.value

    @property
    def rows(self) -> Sequence[NamedRow]:
        return (self.row,)


@dataclass(frozen=True)
class Unknown(Meaning):
    """No row has this text for its value or name."""


@dataclass(frozen=True)
class Unchecked(Meaning):
    """Its source could not decide, and `on_failure` lets it pass."""


@dataclass(frozen=True)
class Ambiguous(Meaning):
    candidates: tuple[NamedRow, ...]
    is_cut: bool = False  # the source may have more rows than it has listed

    @property
    def is_also_a_value(self) -> bool:
        return any(row.item.value == self.text for row in self.candidates)

    @property
    def rows(self) -> Sequence[NamedRow]:
        return self.candidates
