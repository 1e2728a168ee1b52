"""Which row a text stands for. Sources only gather rows; these rules decide among them."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from mcp_typeahead.search.answer import unmistakable
from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.spellings import one_name
from mcp_typeahead.search.text.words import numbers_with_marks, squeezed, symbols_of

from .meanings import Ambiguous, Found, Meaning, Unknown

# For each of the texts, the rows within that reach of it.
Gather = Callable[[Sequence[str], Reach], Awaitable[Sequence[Candidates]]]
Spelling = Callable[[str], tuple[str, ...]]  # equal for two spellings of one name


class NameRule(Enum):
    ONLY_VALUES = auto()  # as for a JSON number
    FOR_PEOPLE = auto()  # a value stands for itself, since a person has picked it
    FOR_MODELS = auto()  # the text must have one reading, however the names are spelled

    async def resolve(
        self, texts: Sequence[str], gather: Gather, widest: Reach, has_names: bool
    ) -> list[Meaning]:
        """Looks ever further for the texts that are still unknown."""
        meanings: dict[str, Meaning] = {text: Unknown(text) for text in texts}
        reaches = self._reaches(widest, has_names)
        for reach in reaches:
            unknown = [text for text, each in meanings.items() if isinstance(each, Unknown)]
            if not unknown:
                break
            for text, found in zip(unknown, await gather(unknown, reach), strict=True):
                meaning = self.meaning(text, found, reach)
                if isinstance(meaning, Unknown) and found.may_lack_values and reach is reaches[-1]:
                    meaning = Ambiguous(text, (), is_cut=True)
                meanings[text] = meaning
        return [meanings[text] for text in texts]

    def meaning(self, text: str, found: Candidates, reach: Reach) -> Meaning:
        """A value stands for itself. Other text must be a name of exactly one value."""
        for row in found.rows:
            if row.item.value == text:
                rivals = self.rivals(text, row, found.rows) if self is NameRule.FOR_MODELS else []
                return Ambiguous(text, (row, *rivals)) if rivals else Found(text, row)
        if reach is Reach.VALUE or self is NameRule.ONLY_VALUES:
            return Unknown(text)
        if self is NameRule.FOR_MODELS:
            by_name_first = sorted(found.rows, key=lambda row: not self.is_by_name(text, row))
            named = _named(text, by_name_first, one_name)
        else:
            named = _named(text, found.rows, _folded)
            if not named and reach is Reach.LOOSE:
                named = _named(text, found.rows, _loose)
        if not named:
            return Unknown(text)
        if len(named) > 1 or not found.is_whole:
            return Ambiguous(text, tuple(named), is_cut=not found.is_whole)
        return Found(text, named[0])

    def is_by_name(self, text: str, row: NamedRow) -> bool:
        """Whether the text is a title or an alias, and does not merely resemble the value."""
        spelling = one_name if self is NameRule.FOR_MODELS else _loose
        names = (name for name in (row.item.title, *row.aliases) if name and name != row.item.value)
        return text == unmistakable(row.item) or spelling(text.strip()) in map(spelling, names)

    def rivals(self, text: str, row: NamedRow, rows: Sequence[NamedRow]) -> list[NamedRow]:
        """The other values that the text would come to stand for, once this row is deleted."""
        others = (other for other in rows if other.item.value != row.item.value)
        return list({o.item.value: o for o in others if self.is_by_name(text, o)}.values())

    def _reaches(self, widest: Reach, has_names: bool) -> list[Reach]:
        if self is NameRule.ONLY_VALUES or widest is Reach.VALUE:
            return [Reach.VALUE]
        if self is NameRule.FOR_PEOPLE:
            return [each for each in (Reach.VALUE, Reach.FOLDED, Reach.LOOSE) if each <= widest]
        # Finding the value is not enough where another row's title or alias could be meant.
        return [Reach.SPELLED] if has_names else [Reach.VALUE, Reach.SPELLED]


def _named(text: str, rows: Sequence[NamedRow], spelling: Spelling) -> list[NamedRow]:
    """The best row of each value that has this name."""
    wanted, by_value = spelling(text.strip()), dict[str, NamedRow]()
    for row in rows:
        if wanted in map(spelling, row.names):
            by_value.setdefault(row.item.value, row)
    return list(by_value.values())


def _folded(text: str) -> tuple[str, ...]:
    return (fold(text), *numbers_with_marks(text))


def _loose(text: str) -> tuple[str, ...]:
    """Spaces and punctuation do not count, except beside a digit."""
    folded = fold(text)
    return (squeezed(folded) or folded, *symbols_of(folded), *numbers_with_marks(text))
