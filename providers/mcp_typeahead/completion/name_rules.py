"""Which row a text stands for. Sources only gather rows; these rules decide among them."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.words import numbers_with_marks, squeezed, symbols_of

from .meanings import Ambiguous, Found, Meaning, Unknown

# For each of the texts, the rows within that reach of it.
Gather = Callable[[Sequence[str], Reach], Awaitable[Sequence[Candidates]]]
Spelling = Callable[[str], tuple[str, ...]]  # equal for two spellings of one name


class NameRule(Enum):
    ONLY_VALUES = auto()  # as for a JSON number
    FOR_PEOPLE = auto()  # a value stands for itself, since a person has picked it
    FOR_MODELS = auto()  # a model may have meant the row that has the value for its title

    async def resolve(
        self, texts: Sequence[str], gather: Gather, widest: Reach, has_titles: bool
    ) -> list[Meaning]:
        """Looks ever further for the texts that are still unknown."""
        meanings: dict[str, Meaning] = {text: Unknown(text) for text in texts}
        reaches = self._reaches(widest, has_titles)
        for reach in reaches:
            unknown = [text for text, each in meanings.items() if isinstance(each, Unknown)]
            if not unknown:
                break
            for text, found in zip(unknown, await gather(unknown, reach), strict=True):
                meaning = self.meaning(text, found, reach)
                if isinstance(meaning, Unknown) and found.may_lack_values and reach is reaches[-1]:
                    meaning = Ambiguous(text, ())
                meanings[text] = meaning
        return [meanings[text] for text in texts]

    def meaning(self, text: str, found: Candidates, reach: Reach) -> Meaning:
        """A value stands for itself. Other text must be a name of exactly one value."""
        for row in found.rows:
            if row.item.value == text:
                rivals = _titled(text, found.rows) if self is NameRule.FOR_MODELS else []
                return Ambiguous(text, (row, *rivals)) if rivals else Found(text, row)
        if reach is Reach.VALUE or self is NameRule.ONLY_VALUES:
            return Unknown(text)
        named = _named(text, found.rows, _folded)
        if not named and reach is Reach.LOOSE:
            named = _named(text, found.rows, _loose)
        if not named:
            return Unknown(text)
        if len(named) > 1 or not found.is_whole:
            return Ambiguous(text, tuple(named))
        return Found(text, named[0])

    def _reaches(self, widest: Reach, has_titles: bool) -> list[Reach]:
        if self is NameRule.ONLY_VALUES:
            return [Reach.VALUE]
        # Finding the value is not enough where another row's title could be meant.
        first = Reach.FOLDED if self is NameRule.FOR_MODELS and has_titles else Reach.VALUE
        return [reach for reach in Reach if first <= reach <= widest]


def is_by_name(found: Found) -> bool:
    """Whether the text is a title or an alias, and does not merely resemble the value."""
    value, *others = map(_loose, found.row.names)
    return _loose(found.text.strip()) in set(others) - {value}


def _named(text: str, rows: Sequence[NamedRow], spelling: Spelling) -> list[NamedRow]:
    """The best row of each value that has this name."""
    wanted, by_value = spelling(text.strip()), dict[str, NamedRow]()
    for row in rows:
        if wanted in map(spelling, row.names):
            by_value.setdefault(row.item.value, row)
    return list(by_value.values())


def _titled(text: str, rows: Sequence[NamedRow]) -> list[NamedRow]:
    """The rows that have this title, but another value."""
    others = {row.item.value: row for row in rows if row.item.value != text}
    return [row for row in others.values() if _folded(row.item.title or "") == _folded(text)]


def _folded(text: str) -> tuple[str, ...]:
    return (fold(text), *numbers_with_marks(text))


def _loose(text: str) -> tuple[str, ...]:
    """Spaces and punctuation do not count, except beside a digit."""
    folded = fold(text)
    return (squeezed(folded) or folded, *symbols_of(folded), *numbers_with_marks(text))
