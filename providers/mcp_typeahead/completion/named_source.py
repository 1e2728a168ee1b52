"""`names`: more names for the values of any source. A name proposes, and that source confirms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mcp_typeahead.search.answer import PAGE_SIZE, Answer, Item
from mcp_typeahead.search.build.memory import index_of
from mcp_typeahead.search.filters import Filters
from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.text.tiers import Matching

from .graph import SourceOutline
from .meanings import Ambiguous, Found, Meaning, Unknown
from .name_rules import NameRule
from .scope import Scope
from .source import Source

_MOST_CALLS = 10  # for one page, where each value takes a call of its own to verify


class NamedSource(Source):
    """It has no background work. The project starts and closes the source within."""

    def __init__(
        self, source: Source, names: Mapping[str, str], outline: SourceOutline, matching: Matching
    ) -> None:
        self._source = source
        self._value_of = names
        self._matching = matching
        takes_calls = outline.is_handler or (outline.is_remote and not outline.has_rows)
        self._most_values = _MOST_CALLS if takes_calls else PAGE_SIZE
        rows = [Row(None, name, None, None, (), ()) for name in names]
        self._index = index_of(rows, Layout(Matching(matching.mode))).view
        self._by_letters: dict[str, list[str]] = {}
        for name in names:
            self._by_letters.setdefault(_letters(name), []).append(name)

    async def suggest(self, text: str, scope: Scope) -> Answer:
        page = await self._source.suggest(text, scope)
        if not fold(text).strip():
            return page
        names = await self._index.search(text, Filters())
        page = await self._widened(page, names, text, scope)
        if self._matching.typos and not page.values:
            return await self._widened(page, await self._index.near(text, Filters()), text, scope)
        return page

    async def near(self, text: str, scope: Scope) -> Answer:
        page = await self._source.near(text, scope)
        return await self._widened(page, await self._index.near(text, Filters()), text, scope)

    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        meanings = await self._source.resolve(texts, scope, rule)
        names = [self._names_for(meaning, rule) for meaning in meanings]
        rows = await self._verified((self._value_of[n] for each in names for n in each), scope)
        for at, spelled in enumerate(names):
            named = [
                NamedRow(row.item, (*row.aliases, name))
                for name in spelled
                if (row := rows.get(self._value_of[name]))
            ]
            if named:
                meanings[at] = self._among(named, meanings[at], rule)
        return meanings

    async def values(self, scope: Scope) -> Sequence[str]:
        return await self._source.values(scope)

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        return await self._source.spellings(parent, scope)

    @property
    def value_kind(self) -> KeyKind:
        return self._source.value_kind

    @property
    def table(self) -> object | None:
        return self._source.table

    async def _verified(self, values: Iterable[str], scope: Scope) -> dict[str, NamedRow]:
        """The rows of those values that the source has, under these parents and for this caller."""
        asked = list(dict.fromkeys(values))
        if not asked:
            return {}
        scope = replace(scope, without=(), needs_proof=True)
        meanings = await self._source.resolve(asked, scope, NameRule.ONLY_VALUES)
        return {each.value: each.row for each in meanings if isinstance(each, Found)}

    async def _widened(self, page: Answer, names: Answer, text: str, scope: Scope) -> Answer:
        """Adds the rows of these names. As with aliases, they come last unless typed in full."""
        listed = {item.value: item for item in page.items}
        values = dict.fromkeys(self._value_of[name] for name in names.values)
        new = [value for value in values if value not in listed and value not in scope.without]
        rows = await self._verified(new[: self._most_values], scope)
        items = listed | {value: row.item for value, row in rows.items()}
        in_full = {self._value_of[name] for name in names.values if fold(name) == fold(text)}
        ordered = list(items.values())
        if not in_full.isdisjoint(items):
            ordered.sort(key=lambda item: (item.value != text, item.value not in in_full))
        # Beyond a full page, the source may or may not have counted an added row.
        is_counted = not (names.has_more or new[self._most_values :] or (rows and page.has_more))
        total = page.total + len(rows) if is_counted and page.total is not None else None
        has_more = page.has_more or len(ordered) > PAGE_SIZE
        return Answer(ordered[:PAGE_SIZE], total, has_more, is_narrow=page.is_narrow)

    def _names_for(self, meaning: Meaning, rule: NameRule) -> list[str]:
        """Those that the text spells, if they could change its meaning."""
        if rule is NameRule.ONLY_VALUES or (rule is NameRule.FOR_PEOPLE and meaning.is_exact):
            return []
        text, reach = meaning.text, self._matching.widest_reach
        return [
            name
            for name in self._by_letters.get(_letters(text), ())
            if isinstance(rule.meaning(text, Candidates([NamedRow(Item(name))]), reach), Found)
        ]

    def _among(self, named: Sequence[NamedRow], own: Meaning, rule: NameRule) -> Meaning:
        """The rule decides again, between the named rows and the source's own readings."""
        was_cut_short = isinstance(own, Ambiguous) and len(own.rows) < 2
        found = Candidates([*named, *own.rows], is_whole=not was_cut_short)
        meaning = rule.meaning(own.text, found, Reach.FOLDED)
        if isinstance(meaning, Unknown):
            return rule.meaning(own.text, found, self._matching.widest_reach)
        return meaning


def _letters(text: str) -> str:
    """The same for all spellings of a name, under any rule."""
    return "".join(filter(str.isalnum, fold(text)))
