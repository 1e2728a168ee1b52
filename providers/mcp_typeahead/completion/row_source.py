"""The source of everything that has rows. The copy proposes, and the origin confirms."""

import time
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from mcp_typeahead.concurrency.deadline import just_before, until
from mcp_typeahead.concurrency.shared_jobs import Work
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.answer import Answer
from mcp_typeahead.search.names import Candidates, Reach
from mcp_typeahead.search.storage.blocks import Damaged
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.text.tiers import Matching

from .copies.copied_rows import CopiedRows
from .copies.copy import MAX_ROWS, Copy
from .graph import SourceOutline
from .meanings import Meaning, Unknown
from .name_rules import Gather, NameRule
from .origin import Origin
from .proposals import confirmed_page, confirmed_values, wanted_for, widened_page
from .recent import RecentAnswers
from .sampled import near_among_suggestions
from .scope import Scope
from .source import Source

T = TypeVar("T")

# The share of its `timeout` for which a live keystroke waits for a copy that is being made.
_PATIENCE_WITH_MATCHES, _PATIENCE_WITHOUT = 0.2, 0.5


@dataclass
class RowSource(Source):
    outline: SourceOutline
    matching: Matching
    origin: Origin
    copy: Copy | None
    is_live: bool = False  # the origin answers first, and the copy only adds looser matches
    recent: RecentAnswers | None = None

    async def suggest(self, text: str, scope: Scope) -> Answer:
        answer = await _again_if_damaged(partial(self._suggest, text, scope))
        return answer.with_first(text.lstrip())

    async def near(self, text: str, scope: Scope) -> Answer:
        answer = await _again_if_damaged(partial(self._near, text, scope))
        return answer.with_first(text.strip())

    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        if self._passes_kept_values(scope):
            old = replace(scope, may_be_old=True, passing=tuple(texts))
            meanings = await _again_if_damaged(partial(self._resolve, texts, old, rule))
            if all(each.is_exact for each in meanings):
                return meanings  # nothing is rewritten or refused, so nothing needs proof
        return await _again_if_damaged(partial(self._resolve, texts, scope, rule))

    async def values(self, scope: Scope) -> Sequence[str]:
        return await _again_if_damaged(partial(self._values, scope))

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        copied = await self._copied(scope)
        return copied.spellings(parent) if copied else ()

    async def _copied(self, scope: Scope) -> CopiedRows | None:
        """The rows to start from. None if the origin is to be asked first."""
        if self.is_live or self.copy is None:
            return None
        if scope.may_be_old or self.origin.can_confirm:
            return await self.copy.kept(scope)
        return await self.copy.current(scope)  # such an origin confirms by being read again

    async def _shared(self, asked: Hashable, work: Work[T], scope: Scope) -> T:
        if self.recent and scope.may_be_old:
            return await self.recent.answer(asked, work, scope)
        return await work()

    # Suggestions

    async def _suggest(self, text: str, scope: Scope) -> Answer:
        if copied := await self._copied(scope):
            return await self._confirmed(await copied.suggest(text), copied, scope)
        return await self._shared(text, partial(self._suggest_live, text, scope), scope)

    async def _confirmed(self, proposed: Answer, copied: CopiedRows, scope: Scope) -> Answer:
        if _may_decide(copied, scope):
            return proposed
        return await confirmed_page(proposed, copied, self.origin, scope)

    async def _suggest_live(self, text: str, scope: Scope) -> Answer:
        started = time.monotonic()
        page = await self.origin.page(text, scope)
        if self.copy is None or not self.matching.needs_index:
            return page
        if time.monotonic() > (started + scope.deadline) / 2:
            return page.uncounted()  # another query would only be cancelled
        patience = _PATIENCE_WITH_MATCHES if page.values else _PATIENCE_WITHOUT
        if copied := await self._helping_copy(scope, patience):
            try:
                async with until(just_before(scope.deadline)):
                    proposed = await copied.suggest(text)
                    page = await widened_page(page, proposed, copied, self.origin, scope)
            except SourceFailure:
                return page.uncounted().as_narrow()  # the page is a right answer by itself
            if page.values:
                return page
        # Also with no match at all, since a row that is newer than the copy may have the words.
        wider = await self.origin.wider_page(text, scope, page)
        return wider.as_narrow() if not copied and self.copy.is_coming(scope) else wider

    async def _helping_copy(self, scope: Scope, patience: float) -> CopiedRows | None:
        if self.copy is None or not self.is_live:
            return None
        return await self.copy.kept(scope, patience * self.outline.timeout)

    async def _near(self, text: str, scope: Scope) -> Answer:
        if copied := await self._copied(scope):
            return await self._confirmed(await copied.near(text), copied, scope)
        if copied := await self._helping_copy(scope, _PATIENCE_WITHOUT):
            page, proposed = await self.origin.page(text, scope), await copied.near(text)
            return await widened_page(page, proposed, copied, self.origin, scope)
        suggest = partial(self._suggest_live, scope=scope)
        return await near_among_suggestions(suggest, text, scope.deadline)

    # Resolving

    def _passes_kept_values(self, scope: Scope) -> bool:
        if scope.may_be_old or scope.is_per_caller or (self.copy and self.copy.has_expired):
            return False
        return self.origin.passes_kept_values and not scope.needs_proof

    async def _resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        copied = await self._copied(scope)
        if copied is None:
            in_origin = partial(self._decide, texts, rule, partial(self.origin.named, scope=scope))
            return await self._shared((rule, *texts), in_origin, scope)
        if rule is NameRule.ONLY_VALUES and not _may_decide(copied, scope):
            # The copy has nothing to propose that the texts do not say themselves.
            return await self._confirmed_meanings(list(map(Unknown, texts)), copied, scope, rule)
        proposed = await self._decide(texts, rule, partial(self._named_in_copy, copied, scope))
        if _may_decide(copied, scope):
            return proposed
        return await self._confirmed_meanings(proposed, copied, scope, rule)

    async def _decide(self, texts: Sequence[str], rule: NameRule, gather: Gather) -> list[Meaning]:
        widest = Reach.VALUE if self.outline.separator else self.matching.widest_reach
        return await rule.resolve(texts, gather, widest, self.outline.has_names)

    async def _named_in_copy(
        self, copied: CopiedRows, scope: Scope, texts: Sequence[str], reach: Reach
    ) -> list[Candidates]:
        return [await self.origin.with_unlisted(copied.named(t, reach), t, scope) for t in texts]

    async def _confirmed_meanings(
        self, proposed: Sequence[Meaning], copied: CopiedRows, scope: Scope, rule: NameRule
    ) -> list[Meaning]:
        texts = [each.text for each in proposed]
        # Folding every name reads the whole table, so a large one compares them only as stored.
        can_fold = copied.count <= MAX_ROWS
        now = await self.origin.confirm(wanted_for(proposed, rule, can_fold), scope)

        async def gather(unknown: Sequence[str], reach: Reach) -> list[Candidates]:
            found = dict.fromkeys(unknown, now)
            spelled = [text for text in unknown if not text.isdecimal()]
            if spelled and reach >= Reach.SPELLED and can_fold and self.origin.can_search:
                found.update(
                    zip(spelled, await self.origin.named(spelled, reach, scope), strict=True)
                )
            return [found[text] for text in unknown]

        meanings = await self._decide(texts, rule, gather)
        for at, (before, meaning) in enumerate(zip(proposed, meanings, strict=True)):
            # A value that is gone may be a name by now, but we did not ask for all rows with it.
            if before.is_exact and meaning.value != meaning.text:
                meanings[at] = Unknown(meaning.text)
        return meanings

    async def _values(self, scope: Scope) -> Sequence[str]:
        copied = await self._copied(scope)
        if copied and _may_decide(copied, scope):
            return await copied.values()
        values = await self._shared(None, partial(self.origin.values, scope), scope)
        if values is None and copied:
            values = await confirmed_values(await copied.values(), self.origin, scope)
        return values or ()

    # What the project asks

    @property
    def value_kind(self) -> KeyKind:
        of_copy = self.copy.value_kind if self.copy else None
        return of_copy or self.origin.key_kinds().get(None, KeyKind.TEXT)

    @property
    def table(self) -> Origin | None:
        return self.origin if self.origin.can_search else None

    def start(self) -> None:
        if self.is_live:
            self.origin.start()
        if self.copy:
            self.copy.start()

    async def ready(self) -> None:
        if self.copy:
            await self.copy.ready()

    async def wait(self) -> None:
        await self.origin.wait()
        if self.copy:
            await self.copy.wait()

    def forget(self, values: Collection[str]) -> None:
        """A tool may have changed the rows, and destroyed those with these values."""
        self.origin.forget(values)
        if self.copy:
            self.copy.forget(values)

    async def close(self) -> None:
        if self.copy:
            await self.copy.close()
        await self.origin.close()


def _may_decide(copied: CopiedRows, scope: Scope) -> bool:
    """The one rule by which a copy answers alone."""
    return scope.may_be_old or copied.is_current


async def _again_if_damaged(work: Work[T]) -> T:
    """A damaged index is noticed while it is read. The copy then drops it."""
    while True:
        with suppress(Damaged):
            return await work()
