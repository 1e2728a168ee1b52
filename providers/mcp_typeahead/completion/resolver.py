"""Asks the sources for one request: what its texts stand for, and under which parents to look."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.search.text.keys import KeyKind, without_case_width_or_padding

from .caller import Caller
from .graph import Argument, Missing, Parent, Ref, Rewrite, SourceOutline
from .meanings import Ambiguous, Found, Meaning, Unchecked, Unknown
from .name_rules import NameRule
from .narrowing import Blank, Narrowing
from .observed import ObservedSource
from .resolved import Resolved, TextKey, text_key
from .rewriting import Rewriting, as_chosen_from_allow
from .scope import MAX_INHERITED_VALUES, SECONDS_TO_VERIFY, Inherited, Scope, ValueText
from .tenants import all_tenant_keys


class Purpose(Enum):
    KEYSTROKE = auto()  # a copy may answer it, unless the rows depend on who asks
    PREVIEW = auto()  # a form shows what its fields stand for
    SUBMISSION = auto()  # the request is acted on, or refused


@dataclass
class Resolver:
    ref: Ref
    sources: Mapping[str, ObservedSource]
    caller: Caller
    purpose: Purpose
    rule: NameRule = NameRule.FOR_PEOPLE
    may_destroy: bool = False  # as the tool says of itself
    deadline: float | None = None  # for all of its sources together
    began_ns: int = field(default_factory=time.time_ns)

    def source_of(self, argument: Argument) -> ObservedSource:
        assert argument.source
        return self.sources[argument.source.name]

    # What texts stand for

    async def resolve(self, argument: Argument, so_far: Resolved) -> Resolved:
        """Adds what this argument's texts stand for. Its parents must have had their turn."""
        if not (argument.source and argument.name in so_far):
            return so_far
        if argument.source.is_handler and self._may_be_old(argument):
            return so_far  # not worth a call of the user's code on each keystroke of its children
        texts = so_far.texts_of(argument.name)
        if argument.passes_on_failure and self.purpose is Purpose.SUBMISSION:
            return so_far.with_meanings(argument.name, await self._or_unchecked(argument, so_far))
        return so_far.with_meanings(argument.name, await self.meanings(argument, texts, so_far))

    async def _or_unchecked(self, argument: Argument, so_far: Resolved) -> list[Meaning]:
        texts = so_far.texts_of(argument.name)
        try:
            meanings = await self.meanings(argument, texts, so_far)
        except SourceFailure:
            return list(map(Unchecked, texts))
        # Under a parent that may be a name, the rows were looked for in the wrong place.
        above = (m for name in self.ref.above(argument) for m in so_far.meanings.get(name, ()))
        is_misplaced = any(isinstance(meaning, Unchecked) for meaning in above)
        for at, each in enumerate(meanings):
            is_cut = isinstance(each, Ambiguous) and each.is_cut
            if is_cut or (is_misplaced and isinstance(each, Unknown)):
                meanings[at] = Unchecked(each.text)
        return meanings

    async def meanings(
        self, argument: Argument, texts: Sequence[str], so_far: Resolved
    ) -> list[Meaning]:
        meanings: dict[TextKey, Meaning] = {}
        for text in texts:
            if chosen := as_chosen_from_allow(argument, text):
                meanings[text_key(text)] = chosen
            elif argument.allows(text):
                meanings[text_key(text)] = await self._of_allowed(argument, text, so_far)
        asked = [text for text in texts if text_key(text) not in meanings]
        if asked and (rewriting := await self._rewriting(argument, so_far)):
            meanings.update(zip(map(text_key, asked), await rewriting.meanings(asked), strict=True))
        return [meanings.get(text_key(text)) or Unknown(text) for text in texts]

    def reads_names(self, argument: Argument) -> bool:
        """Whether a model's text, though it would pass, may have a row's name for a second reading."""
        assert argument.source
        if self.rule is not NameRule.FOR_MODELS or argument.rewrite is Rewrite.NOTHING:
            return False
        return argument.source.has_names or argument.source.is_handler

    async def _of_allowed(self, argument: Argument, text: str, so_far: Resolved) -> Meaning:
        if self.reads_names(argument) and not isinstance(text, ValueText):
            with suppress(SourceFailure):  # it passes unchanged, as it would without us
                if rewriting := await self._rewriting(argument, so_far):
                    return await rewriting.of_allowed(text)
        return Meaning(text)

    async def _rewriting(self, argument: Argument, so_far: Resolved) -> Rewriting | None:
        if (scope := await self.scope_for(argument, so_far)) is None:
            return None
        rewrite = self.ref.rewrite_of(argument, self.may_destroy)
        source, is_strict = self.source_of(argument), self.ref.is_strict(argument)
        return Rewriting(argument, source, scope, self.rule, rewrite, is_strict)

    # Under which parents to look

    async def scope_for(self, argument: Argument, so_far: Resolved) -> Scope | None:
        """None when the argument's parents leave its source nothing to give."""
        is_check = self.purpose is Purpose.SUBMISSION and self.ref.is_strict(argument)
        return await self._scope(Narrowing(argument, so_far, self.caller, is_check), inside=None)

    def require_parents(self, argument: Argument, so_far: Resolved) -> None:
        """Raises for an unset parent with `missing: error`."""
        for parent in argument.source.parents if argument.source else ():
            name = argument.parent_arguments.get(parent.name)
            if parent.claim is not None or name in so_far:
                continue
            if parent.missing is Missing.ERROR:
                raise RequestError(
                    f'"{argument.name}" needs "{name or parent.name}" to be set first'
                )
            if parent.missing is Missing.INHERIT and name:
                self.require_parents(self.ref.arguments[name], so_far)

    async def _scope(self, narrowing: Narrowing, inside: str | None) -> Scope | None:
        """`inside` names the database, if the rows will be a subquery of a statement there."""
        argument, source = narrowing.argument, narrowing.argument.source
        assert source
        if source.is_live:
            inside = inside or source.database
        settings = None
        if source.session.claims:
            settings = source.session.for_caller(self.caller)
            if settings is None:
                return None
        parents, inherited, compared = {}, {}, {}
        for parent in source.parents:
            members: tuple[str, ...] | Inherited | Blank = narrowing.by(parent)
            if members is Blank.INHERITS:
                members = await self._inherited(narrowing, parent, inside)
            if members is Blank.GIVES_NO_ROWS:
                return None
            if isinstance(members, Blank):
                continue
            if isinstance(members, Inherited):
                inherited[parent.name] = members
            else:
                parents[parent.name] = members + self._without_zeros(narrowing, parent, members)
            if kind := self._compared_as(narrowing, parent):
                compared[parent.name] = kind
        scope = Scope(
            parents,
            self._deadline_for(source),
            self.caller,
            inherited,
            compared,
            began_ns=self.began_ns,
            may_be_old=self._may_be_old(argument),
            is_tenant_key=source.unique and argument.name in all_tenant_keys(self.ref),
            settings=settings,
        )
        if source.is_file:
            return await self._with_spellings(argument, scope, narrowing.so_far)
        return scope

    def _may_be_old(self, argument: Argument) -> bool:
        return self.purpose is Purpose.KEYSTROKE and argument.name not in self.ref.per_caller

    def _deadline_for(self, source: SourceOutline) -> float:
        if self.deadline is None:
            return time.monotonic() + max(SECONDS_TO_VERIFY, source.longest_wait)
        return min(self.deadline, time.monotonic() + source.longest_wait)

    def _compared_as(self, narrowing: Narrowing, parent: Parent) -> KeyKind | None:
        """None leaves it to the column that the parent narrows."""
        name = narrowing.argument.parent_arguments.get(parent.name)
        if name is None or self.ref.arguments[name].source is None:
            return None
        if narrowing.is_tenant_key(name):
            return KeyKind.TEXT  # `acme` and `ACME` may belong to different tenants
        meanings = narrowing.so_far.meanings.get(name, ())
        if meanings and not any(isinstance(each, Found) for each in meanings):
            return None
        kind = self.source_of(self.ref.arguments[name]).source.value_kind
        return kind if kind.is_case_blind else None

    def _without_zeros(
        self, narrowing: Narrowing, parent: Parent, members: tuple[str, ...]
    ) -> tuple[str, ...]:
        """MySQL prints a ZEROFILL key as `007`, while a column that refers to it may hold 7."""
        above = self.ref.arguments.get(narrowing.argument.parent_arguments.get(parent.name, ""))
        if not (parent.column and above and above.source) or parent.is_placeholder:
            return ()
        if self.source_of(above).source.value_kind is not KeyKind.NUMBER:
            return ()
        unknown = {each.text for each in narrowing.so_far.unresolved(above.name)}
        padded = (each for each in members if each.startswith("0") and each not in unknown)
        return tuple(str(int(each)) for each in padded if each[1:].isdecimal())

    async def _inherited(
        self, narrowing: Narrowing, parent: Parent, inside: str | None
    ) -> tuple[str, ...] | Inherited | Blank:
        """The values that a blank parent stands for."""
        blank = self.ref.arguments[narrowing.argument.parent_arguments[parent.name]]
        assert blank.source
        source = self.source_of(blank)
        is_subquery = bool(parent.column and inside and blank.source.database == inside)
        above = replace(narrowing, argument=blank)
        scope = await self._scope(above, inside if is_subquery else None)
        if scope is None:
            return Blank.GIVES_NO_ROWS
        if parent.column and not (scope.parents or scope.inherited or scope.settings):
            return Blank.DOES_NOT_NARROW
        if is_subquery and source.source.table:
            return Inherited(blank.source.name, source.source.table, scope)
        values = await source.values(scope)
        if len(values) <= MAX_INHERITED_VALUES:
            return tuple(values) or Blank.GIVES_NO_ROWS
        if parent.missing is not Missing.INHERIT and not narrowing.is_check:
            return Blank.DOES_NOT_NARROW  # wider suggestions are better than none
        raise RequestError(
            f'a blank "{blank.name}" stands for more than {MAX_INHERITED_VALUES:,} values; set it'
        )

    async def _with_spellings(self, argument: Argument, scope: Scope, so_far: Resolved) -> Scope:
        """People type `zrh` into a file for the parent `ZRH`. Such cells count as that parent."""
        for parent, name in argument.parent_arguments.items():
            above, members = self.ref.arguments[name], scope.parents.get(parent)
            has_rows = above.source and above.source.has_rows
            if not members or parent in scope.exact_parents or not has_rows:
                continue
            if cells := await self.source_of(argument).spellings(parent, scope):
                known, meanings = set(members), await self.meanings(above, cells, so_far)
                members += tuple(m.text for m in meanings if _is_respelled(m) and m.value in known)
                scope = replace(scope, parents={**scope.parents, parent: members})
        return scope


def _is_respelled(meaning: Meaning) -> bool:
    plain = without_case_width_or_padding
    return isinstance(meaning, Found) and plain(meaning.text) == plain(meaning.value)
