"""Turns the text that one request has for its arguments into values, parents first."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.keys import KeyKind, without_case_width_or_padding

from .answer import NOTHING, Answer, Item, KeyAnswer, Resolutions, TitledAnswer
from .caller import Caller, claim_members
from .errors import Refusal, RequestError, SourceError, SourceFailure
from .graph import Argument, Missing, Parent, Ref, SourceOutline
from .item_lists import items_in, joined, quoted_if_needed, split_last
from .near_matches import near_matches, quoted
from .query import MAX_INHERITED_VALUES, Inherited, Query, QueryKind, Source
from .tenants import tenant_keys

NEAR_MATCHES = 5

# The text of each argument. A tool's array arrives already split into its items.
Typed = Mapping[str, str | tuple[str, ...]]


class ArgumentResolver:
    def __init__(
        self,
        ref: Ref,
        sources: Mapping[str, Source],
        tables: Mapping[str, object],
        typed: Typed,
        caller: Caller,
    ) -> None:
        """`tables` has, for each SQL source, what `Inherited.table` needs."""
        self.ref = ref
        self._sources = sources
        self._tables = tables
        self._caller = caller
        self._deadline = float("inf")
        # Blank text is no value: some clients send every sibling, filled or not.
        self._typed = {
            n: text for n, text in typed.items() if n in ref.arguments and "".join(text).strip()
        }
        self._items: dict[str, tuple[str, ...]] = {}  # one each, unless it is `multiple`
        self._key_kinds: dict[str, KeyKind] = {}
        self.unknown: dict[str, list[str]] = {}  # for each that was resolved, what its source lacks
        self.values: dict[tuple[str, str], str] = {}  # by argument and typed item
        self.ambiguous: set[tuple[str, str]] = set()  # items that name several values

    def items_of(self, name: str | None) -> tuple[str, ...]:
        """Empty for an argument that is unset."""
        if name not in self._typed:
            return ()
        if name not in self._items:
            text, separator = self._typed[name], self.ref.arguments[name].separator
            if isinstance(text, tuple):
                self._items[name] = tuple(dict.fromkeys(text))
            else:
                self._items[name] = tuple(items_in(text, separator, name)) if separator else (text,)
        return self._items[name]

    async def suggest(self, argument: Argument, text: str) -> Answer:
        return as_offered(argument, *await self.matches(argument, text))

    async def matches(self, argument: Argument, text: str) -> tuple[Answer, str]:
        """The source's own answer, and the text before a list's last item."""
        if argument.source is None:
            return NOTHING, ""
        try:
            query, head = await self.query_for(argument, text)
            return await self._ask(argument, query), head
        except SourceFailure as failure:
            raise self._failure("complete", argument, failure) from failure

    async def query_for(self, argument: Argument, text: str) -> tuple[Query | None, str]:
        """What a keystroke asks, or None for nothing. And the text before a list's last item."""
        assert argument.source
        self._deadline = time.monotonic() + argument.source.longest_wait
        earlier, head = list[str](), ""
        if argument.separator:
            earlier, head, text = split_last(text, argument.separator, argument.name)
        for ancestor in self.ref.ancestors[argument.name]:
            if ancestor.source and self.items_of(ancestor.name):
                await self._resolve(ancestor, verify=ancestor.name in self.ref.guarded)
        self._require_parents(argument)
        query = await self._narrowed(argument, text)
        if query and earlier:
            if not argument.source.is_handler:
                earlier = list(filter(None, await self._values_for(argument, query, earlier)))
            query = replace(query, without=tuple(earlier))
        return query, head

    async def has_value(self, argument: Argument) -> bool:
        """Whether the source has the argument's text, perhaps for several values."""
        await self._resolve(argument, verify=True, confirms=True)
        return all((argument.name, text) in self.ambiguous for text in self.unknown[argument.name])

    async def submit(self) -> dict[str, str]:
        """Resolve every argument that is set, and refuse what a strict one does not offer."""
        for argument in self.ref.arguments.values():
            if argument.required and not self.items_of(argument.name):
                raise RequestError(f'"{self.ref.name}" needs the argument "{argument.name}"')
        for argument in self.ref.parents_first:
            try:
                if argument.source and self.items_of(argument.name):
                    await self._accept(argument)
            except SourceFailure as failure:
                raise self._failure("resolve", argument, failure) from failure
        return {name: self._text_of(name) for name in self._typed if self.items_of(name)}

    def _text_of(self, name: str) -> str:
        separator, items = self.ref.arguments[name].separator, self.items_of(name)
        return joined(items, separator or ",") if separator or items[1:] else items[0]

    async def _accept(self, argument: Argument) -> None:
        strict = argument.strict or argument.name in self.ref.guarded
        await self._resolve(argument, verify=strict, confirms=strict)
        if strict and self.unknown[argument.name]:
            self._require_parents(argument)
            text = self.unknown[argument.name][0]
            is_ambiguous = (argument.name, text) in self.ambiguous
            near = await self._near_matches(argument, text)
            if not is_ambiguous:  # an index may still suggest the row that its database just denied
                near = [i for i in near if text != i.value and fold(text) != fold(i.title or "")]
            hint = f"; did you mean {quoted(near[:NEAR_MATCHES])}?" if near else ""
            above = [a.name for a in self.ref.ancestors[argument.name] if self.items_of(a.name)]
            cause = f" under this {' and '.join(above)}" if above else ""
            cause = ", but a name of several" if is_ambiguous else cause
            problem = f'"{text}" is not a value of "{argument.name}"{cause}{hint}'
            raise Refusal(problem, argument.name, text, near, is_ambiguous)

    async def _near_matches(self, argument: Argument, text: str) -> list[Item]:
        if (query := await self._narrowed(argument, text)) is None:
            return []
        return await near_matches(
            text, lambda part: self._ask(argument, replace(query, text=part)), query.deadline
        )

    async def _resolve(self, argument: Argument, *, verify: bool, confirms: bool = False) -> None:
        assert argument.source
        if argument.source.is_handler and not verify:
            return  # a handler knows no other spellings, so it is asked only to verify
        texts = self.items_of(argument.name)
        if (query := await self._narrowed(argument, "")) and confirms:
            query = replace(query, confirms=True)
        found = await self._values_for(argument, query, texts)
        pairs = list(zip(texts, found, strict=True))
        self._items[argument.name] = tuple(dict.fromkeys(value or text for text, value in pairs))
        self.unknown[argument.name] = [text for text, value in pairs if value is None]
        self.values |= {(argument.name, text): value for text, value in pairs if value}

    async def _values_for(
        self, argument: Argument, query: Query | None, texts: tuple[str, ...] | list[str]
    ) -> list[str | None]:
        """For each text, the one value that it stands for."""
        if query is None or len(texts) == 1:
            answers = [await self._ask(argument, query and query.resolving(text)) for text in texts]
        else:
            each = replace(query, kind=QueryKind.RESOLVE_EACH, texts=texts)
            answers = list(cast(Resolutions, await self._ask(argument, each)).each)
        found = [self._noting_its_kind(argument, answer).values for answer in answers]
        self.ambiguous |= {(argument.name, t) for t, v in zip(texts, found, strict=True) if v[1:]}
        return [values[0] if len(values) == 1 else None for values in found]

    def _require_parents(self, argument: Argument) -> None:
        for parent in argument.source.parents if argument.source else ():
            name = argument.parent_arguments.get(parent.name)
            if parent.claim is not None or self.items_of(name):
                continue
            if parent.missing is Missing.ERROR:
                raise RequestError(
                    f'"{argument.name}" needs "{name or parent.name}" to be set first'
                )
            if parent.missing is Missing.INHERIT and name:
                self._require_parents(self.ref.arguments[name])

    async def _narrowed(
        self, argument: Argument, text: str, inside: str | None = None
    ) -> Query | None:
        """A query under the argument's parents; None when its source has nothing to give.

        `inside` names the database, if the query will be part of another that runs there.
        """
        source = argument.source
        assert source
        inside = inside or (source.database if source.is_live else None)
        keys = tenant_keys(self.ref, argument)
        parents, inherited, compared = {}, {}, {}
        for parent in source.parents:
            name = argument.parent_arguments.get(parent.name)
            members = (
                claim_members(self._caller, parent.claim) if parent.claim else self.items_of(name)
            )
            if name and parent.missing is Missing.INHERIT and not members:
                values = await self._inherited(parent, self.ref.arguments[name], inside)
                if isinstance(values, Inherited):
                    inherited[parent.name] = values
                elif values is not None and not (members := values):
                    return None
            elif name in keys:
                if name not in self.unknown or self.unknown[name]:  # unset, or not the caller's
                    return None
            elif not (members or parent.optional):
                return None
            if members:
                parents[parent.name] = members
            if name in keys:
                compared[parent.name] = KeyKind.TEXT  # its values differ by tenant only as text
            elif name in self._key_kinds:
                compared[parent.name] = self._key_kinds[name]
        deadline = min(self._deadline, time.monotonic() + source.longest_wait)
        query = Query(text, parents, deadline, QueryKind.SUGGEST, self._caller, inherited, compared)
        if source.is_handler:
            return self._with_joined_lists(argument, query)
        return await self._with_spellings(argument, query) if source.is_file and parents else query

    async def _inherited(
        self, parent: Parent, blank: Argument, inside: str | None
    ) -> Inherited | tuple[str, ...] | None:
        """The values that a blank parent stands for; None if it does not narrow."""
        source: SourceOutline | None = blank.source
        assert source
        is_subquery = bool(parent.column and inside and source.database == inside)
        query = await self._narrowed(blank, "", inside if is_subquery else None)
        if query is None:
            return ()
        if parent.column and not (query.parents or query.inherited):
            return None
        if is_subquery:
            return Inherited(source.name, self._tables[source.name], query)
        answer = await self._ask(blank, replace(query, kind=QueryKind.VALUES))
        values = tuple(self._noting_its_kind(blank, answer).values)
        if len(values) > MAX_INHERITED_VALUES:
            raise RequestError(
                f'a blank "{blank.name}" stands for more than {MAX_INHERITED_VALUES:,} values; set it'
            )
        return values

    def _with_joined_lists(self, argument: Argument, query: Query) -> Query:
        names = argument.parent_arguments.items()
        lists = {p: (self._text_of(name),) for p, name in names if p in query.parents}
        return replace(query, parents={**query.parents, **lists})

    async def _with_spellings(self, argument: Argument, query: Query) -> Query:
        """People type `zrh` into a file for the parent `ZRH`. Such cells count as that parent."""
        parents = dict(query.parents)
        for parent, name in argument.parent_arguments.items():
            above = self.ref.arguments[name]
            is_exact = query.compared.get(parent) is KeyKind.TEXT
            if parent not in parents or is_exact or not (above.source and above.source.has_rows):
                continue
            asked = Query("", {parent: parents[parent]}, query.deadline, QueryKind.SPELLINGS)
            if cells := (await self._ask(argument, asked)).values:
                values = await self._values_for(above, await self._narrowed(above, ""), cells)
                members, plain = set(parents[parent]), without_case_width_or_padding
                pairs = zip(cells, values, strict=True)
                parents[parent] += tuple(
                    c for c, v in pairs if v in members and plain(c) == plain(v)
                )
        return replace(query, parents=parents)

    def _noting_its_kind(self, argument: Argument, answer: Answer) -> Answer:
        if isinstance(answer, KeyAnswer) and answer.kind.is_case_blind:
            self._key_kinds[argument.name] = answer.kind
        return answer

    async def _ask(self, argument: Argument, query: Query | None) -> Answer:
        assert argument.source
        return await self._sources[argument.source.name].answer(query) if query else NOTHING

    def _failure(self, verb: str, argument: Argument, failure: SourceFailure) -> SourceError:
        return SourceError(
            f'cannot {verb} "{argument.name}" of "{self.ref.name}": {failure.public}'
        )


def as_offered(argument: Argument, answer: Answer, head: str) -> Answer:
    """With the texts that a client puts into the field."""
    if argument.source and argument.source.show_title:
        answer = TitledAnswer(answer.items, answer.total, answer.has_more)
    if separator := argument.separator:  # clients replace the whole field
        texts = (head + quoted_if_needed(value, separator) for value in answer.values)
        whole = [item._replace(value=t) for item, t in zip(answer.items, texts, strict=True)]
        answer = Answer(whole, answer.total, answer.has_more)
    return answer
