"""Which columns of a source's rows play which part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcp_typeahead.errors import SourceFailure, remedy


@dataclass(frozen=True)
class Columns:
    value: str | None = None
    title: tuple[str, ...] = ()  # joined by a space, like the description's
    description: tuple[str, ...] = ()
    rank: str | None = None
    aliases: tuple[str, ...] = ()  # they find a row, and name it
    search: tuple[str, ...] = ()  # they only find it
    parents: Mapping[str, str] = field(default_factory=dict)  # parent: column
    order_by: str | None = None  # the part that breaks ties in rank, if the file names one

    def among(self, available: Sequence[str], *, by_name: bool = False) -> "Columns":
        """Spell each column as the rows do. With `by_name`, one called `title` is the title."""

        def pick(name: str, *key: str) -> str:
            found = _spellings(name, available)
            if len(found) > 1:
                raise SourceFailure(
                    f'{len(found)} columns are called "{name}"; rename one', key=key
                )
            if not found:
                raise SourceFailure(f'no column "{name}"; {remedy(name, available)}', key=key)
            return found[0]

        def optional(part: str, *names: str) -> tuple[str, ...]:
            if not names and by_name and _spellings(part, available):
                names = (part,)
            return tuple(pick(name, part) for name in names)

        value = self.value or (available[0] if len(available) == 1 else None)
        if value is None and not _spellings("value", available):
            choices = ", ".join(available)
            raise SourceFailure(f'say which column to suggest: add "value:" with one of {choices}')
        return Columns(
            pick(value or "value", "value"),
            optional("title", *self.title),
            optional("description", *self.description),
            next(iter(optional("rank")), None) if self.rank is None else pick(self.rank, "rank"),
            tuple(pick(name, "aliases") for name in self.aliases),
            tuple(pick(name, "search") for name in self.search),
            {parent: pick(name, "depends_on", parent) for parent, name in self.parents.items()},
            self.order_by,
        )

    @property
    def searched(self) -> tuple[str, ...]:
        return (*self.aliases, *self.search)

    @property
    def texts(self) -> list[str | None]:
        """The columns that are read as text, in the order of a row's fields."""
        return [self.value, *self.title, *self.description, *self.searched, *self.parents.values()]


def _spellings(name: str, available: Sequence[str]) -> list[str]:
    exact = [column for column in available if column == name]
    return exact or [column for column in available if loosely(column) == loosely(name)]


def loosely(name: str) -> str:
    """`Country Code` and `country_code` are one name."""
    return " ".join(name.replace("_", " ").casefold().split())
