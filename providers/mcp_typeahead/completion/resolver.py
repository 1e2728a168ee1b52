"""Asks the sources for one request: what its texts stand for, and what to suggest under them."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mcp_typeahead.errors import RequestError
from mcp_typeahead.search.answer import unmistakable
from mcp_typeahead.search.text.keys import KeyKind, without_case_width_or_padding

from .caller import Caller, claim_members
from .graph import Argument, Missing, Parent, Ref, RefKind
from .meanings import Found, Meaning, Unknown
from .resolved import Resolved, text_key
from .scope import MAX_INHERITED_VALUES, Inherited, Scope, ValueText
from .source import Source, SourceAccess, Values
from .tenants import all_tenant_keys, tenant_keys

SECONDS_TO_VERIFY = 10.0


@dataclass
class Resolver:
    ref: Ref
    sources: Mapping[str, SourceAccess]
    caller: Caller
    # A keystroke has one deadline. A request without one is about to be acted on.
    keystroke_deadline: float | None = None
    checks_titles: bool = False  # a model may mean a title, where a person has picked a value
    is_submission: bool = False
    began_ns: int = field(default_factory=time.time_ns)

    def source_of(self, argument: Argument) -> Source:
        assert argument.source
        access = self.sources[argument.source.name]
        return access.quick if self._may_be_old(argument) else access.verified

    def _may_be_old(self, argument: Argument) -> bool:
        """A copy may answer only a keystroke, and only if the rows do not depend on who asks."""
        return self.keystroke_deadline is not None and argument.name not in self.ref.per_caller

    async def resolve(self, argument: Argument, so_far: Resolved) -> Resolved:
        """Adds what this argument's texts stand for. Its parents must have had their turn."""
        if not (argument.source and argument.name in so_far):
            return so_far
        if argument.source.is_handler and self._may_be_old(argument):
            return so_far  # not worth a call of the user's code on each keystroke of its children
        meanings = await self.meanings(argument, so_far.texts_of(argument.name), so_far)
        return so_far.with_meanings(argument.name, meanings)

    async def meanings(
        self, argument: Argument, texts: Sequence[str], so_far: Resolved
    ) -> list[Meaning]:
        meanings = {
            text_key(text): Meaning(text) if argument.allows(text) else Unknown(text)
            for text in texts
        }
        asked = [text for text in texts if not argument.allows(text)]
        if asked and (scope := await self.scope_for(argument, so_far)):
            source = self.source_of(argument)
            checks_titles = self.checks_titles and not all(isinstance(t, ValueText) for t in asked)
            found = await source.resolve(asked, replace(scope, checks_titles=checks_titles))
            for text, meaning in zip(asked, found, strict=True):
                if checks_titles and not (isinstance(meaning, Found) or meaning.rows[1:]):
                    meaning = await _as_value_with_title(text, source, scope) or meaning
                meaning = meaning if meaning.text is text else replace(meaning, text=text)
                meanings[text_key(text)] = self._as_far_as_allowed(argument, meaning)
        return [meanings[text_key(text)] for text in texts]

    def _as_far_as_allowed(self, argument: Argument, meaning: Meaning) -> Meaning:
        if meaning.is_exact:
            return meaning
        text = meaning.text
        if isinstance(text, ValueText):
            rows = (row for row in meaning.rows if row.item.value == text)
            return next((Found(text, row) for row in rows), Unknown(text))
        # To such a tool, `WIP-A` may be a new branch beside `wip-a`.
        takes_new_values = self.ref.kind is RefKind.TOOL and not self.ref.is_strict(argument)
        if takes_new_values and isinstance(meaning, Found) and not meaning.is_by_name:
            return Unknown(text)
        return meaning

    async def scope_for(
        self,
        argument: Argument,
        so_far: Resolved,
        inside: str | None = None,
        below: Argument | None = None,
    ) -> Scope | None:
        """None when the argument's parents leave its source nothing to give.

        `inside` names the database, if the rows will be a subquery of a statement that runs there.
        `below` is the argument that is asked for, if this one is a blank parent on the way up.
        """
        source = argument.source
        assert source
        inside = inside or (source.database if source.is_live else None)
        keys = tenant_keys(self.ref, argument)
        asked = below or argument
        is_check = self.is_submission and self.ref.is_strict(asked)
        parents, inherited, compared = {}, {}, {}
        for parent in source.parents:
            name = argument.parent_arguments.get(parent.name, "")
            meanings = so_far.meanings.get(name, ())
            kinds = [each.kind for each in meanings if isinstance(each, Found)]
            members = (
                claim_members(self.caller, parent.claim) if parent.claim else so_far.values_of(name)
            )
            is_checked_under_ancestor = is_check and any(
                ancestor.name in so_far for ancestor in self.ref.ancestors.get(name, ())
            )
            # Taken as typed, a text that did not resolve could be a value under other ancestors.
            # A host would answer it with an error, which would hide that the parent is at fault.
            needs_values = is_checked_under_ancestor or (
                source.is_remote and name in so_far and self.ref.is_strict(self.ref.arguments[name])
            )
            if needs_values and (strays := so_far.unresolved(name)):
                members = tuple(each.value for each in meanings if each not in strays)
                if not members:
                    return None
            inherits = parent.missing is Missing.INHERIT or (
                name not in keys
                and any(each in so_far for each in self.ref.reached_through(argument, name))
                and (parent.inherits_by_default or (is_check and parent.optional))
                and _can_inherit(parent, self.ref.arguments[name])
            )
            if name and inherits and not members:
                blank = self.ref.arguments[name]
                above = await self._inherited(parent, blank, so_far, inside, asked)
                if isinstance(above, Inherited):
                    inherited[parent.name] = above
                elif above is not None:
                    if not above.values:
                        return None
                    members, kinds = tuple(above.values), [above.kind]
            elif name in keys:
                if not meanings or len(kinds) < len(meanings):  # unset, or not the caller's
                    return None
            elif not (members or parent.optional):
                return None
            if members:
                is_list_for_handler = source.is_handler and not parent.claim
                parents[parent.name] = (so_far.texts[name],) if is_list_for_handler else members
            if name in keys:
                compared[parent.name] = KeyKind.TEXT  # its values differ by tenant only as text
            elif kinds and kinds[0].is_case_blind:
                compared[parent.name] = kinds[0]
        deadline = self.keystroke_deadline or time.monotonic() + SECONDS_TO_VERIFY
        own_deadline = time.monotonic() + source.longest_wait
        deadline = (min if self.keystroke_deadline else max)(deadline, own_deadline)
        scope = Scope(parents, deadline, self.caller, inherited, compared, (), self.began_ns)
        if source.unique and argument.name in all_tenant_keys(self.ref):
            scope = replace(scope, is_tenant_key=True)
        return await self._with_spellings(argument, scope, so_far) if source.is_file else scope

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

    async def _inherited(
        self, parent: Parent, blank: Argument, so_far: Resolved, inside: str | None, asked: Argument
    ) -> Inherited | Values | None:
        """The values that a blank parent stands for; None if it does not narrow."""
        assert blank.source
        is_subquery = bool(parent.column and inside and blank.source.database == inside)
        scope = await self.scope_for(blank, so_far, inside if is_subquery else None, asked)
        if scope is None:
            return Values()
        if parent.column and not (scope.parents or scope.inherited):
            return None
        if is_subquery and (table := self.sources[blank.source.name].table):
            return Inherited(blank.source.name, table, scope)
        found = await self.source_of(blank).values(scope)
        if len(found.values) > MAX_INHERITED_VALUES:
            is_check = self.is_submission and self.ref.is_strict(asked)
            if parent.missing is not Missing.INHERIT and not is_check:
                return None  # wider suggestions are better than none
            raise RequestError(
                f'a blank "{blank.name}" stands for more than {MAX_INHERITED_VALUES:,} values; set it'
            )
        return found

    async def _with_spellings(self, argument: Argument, scope: Scope, so_far: Resolved) -> Scope:
        """People type `zrh` into a file for the parent `ZRH`. Such cells count as that parent."""
        plain = without_case_width_or_padding
        for parent, name in argument.parent_arguments.items():
            above, members = self.ref.arguments[name], scope.parents.get(parent)
            is_exact = scope.compared.get(parent) is KeyKind.TEXT
            if not members or is_exact or not (above.source and above.source.has_rows):
                continue
            if cells := await self.source_of(argument).spellings(parent, scope):
                known = set(members)
                members += tuple(
                    each.text
                    for each in await self.meanings(above, cells, so_far)
                    if isinstance(each, Found) and each.value in known
                    if plain(each.text) == plain(each.value)
                )
                scope = replace(scope, parents={**scope.parents, parent: members})
        return scope


def _can_inherit(parent: Parent, blank: Argument) -> bool:
    """A placeholder may be written for just one value."""
    has_rows = blank.source is not None and blank.source.has_rows
    return has_rows and parent.column is not None and not parent.is_placeholder


async def _as_value_with_title(text: str, source: Source, scope: Scope) -> Found | None:
    """A refusal offers `1979 (Title)`, which a source that searches would not find."""
    for value in [text[: found.start()] for found in re.finditer(r" \((?=.*\)$)", text)][:3]:
        [meaning] = await source.resolve([value], scope)
        if isinstance(meaning, Found) and unmistakable(meaning.row.item) == text:
            return replace(meaning, text=text)
    return None
