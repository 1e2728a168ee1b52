"""Which of an argument's texts become a value.

For a tool, a text that we take for one row must never come to stand for another when that row is
deleted. So a model's text is taken only if it has one reading.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcp_typeahead.search.answer import Item, unmistakable
from mcp_typeahead.search.names import NamedRow
from mcp_typeahead.search.text.spellings import one_name

from .graph import Argument, Rewrite
from .meanings import Ambiguous, Found, Meaning, Unknown
from .name_rules import NameRule
from .observed import ObservedSource
from .scope import NumberText, Scope, ValueText

AS_IT_IS = "as it is"  # the title of a text that `allow` lets pass
_BEFORE_A_TITLE = re.compile(r" \((?=.*\)$)")


@dataclass(frozen=True)
class Rewriting:
    argument: Argument
    source: ObservedSource
    scope: Scope
    rule: NameRule
    rewrite: Rewrite
    is_strict: bool

    async def meanings(self, texts: Sequence[str]) -> list[Meaning]:
        """Of texts that `allow` does not name."""
        rule = self.rule
        if self.rewrite is Rewrite.NOTHING or all(isinstance(text, ValueText) for text in texts):
            rule = NameRule.ONLY_VALUES
        meanings = []
        for text, meaning in zip(
            texts, await self.source.resolve(texts, self.scope, rule), strict=True
        ):
            meaning = meaning if meaning.text is text else replace(meaning, text=text)
            if meaning.is_exact:
                meanings.append(meaning)
            elif isinstance(text, ValueText):
                rows = (row for row in meaning.rows if row.item.value == text)
                meanings.append(next((Found(text, row) for row in rows), Unknown(text)))
            else:
                meanings.append(await self._as_far_as_allowed(meaning, rule))
        return meanings

    async def of_allowed(self, text: str) -> Meaning:
        """It passes as it is, unless it is a row's title or alias too."""
        # An old list will do to show that there is no such row, since nothing is then rewritten.
        for scope in (replace(self.scope, may_be_old=True), self.scope):
            [meaning] = await self.source.resolve([text], scope, self.rule)
            named = [row for row in meaning.rows if self.rule.is_by_name(text, row)]
            if not named:
                break
        if offered := await self._row_offered_as(text):
            return Found(text, offered)
        if not named:
            return Meaning(text)
        if any(row.item.value == text for row in meaning.rows):
            return meaning
        return Ambiguous(text, (*named, allowed_row(text)))

    async def _as_far_as_allowed(self, meaning: Meaning, rule: NameRule) -> Meaning:
        text = meaning.text
        if rule is NameRule.FOR_MODELS and (offered := await self._row_offered_as(text)):
            rivals = rule.rivals(text, offered, meaning.rows)
            rivals += [row for row in meaning.rows if row.item.value == text]
            return Ambiguous(text, (offered, *rivals)) if rivals else Found(text, offered)
        if not isinstance(meaning, Found):
            return meaning
        if self.rewrite is Rewrite.NAMES:
            # Where new values pass, `WIP-A` may be a new branch, even if it is the title of `wip-a`.
            may_be_new = not self.is_strict and one_name(text) == one_name(meaning.value)
            if may_be_new or not rule.is_by_name(text, meaning.row):
                return Unknown(text)
        allowed = [each for each in self.argument.allow if one_name(each) == one_name(text)]
        if allowed and rule is NameRule.FOR_MODELS:
            return Ambiguous(text, (meaning.row, *map(allowed_row, allowed)))
        return meaning

    async def _row_offered_as(self, text: str) -> NamedRow | None:
        """A refusal offers `1979 (Title)`, which a source that searches would not find."""
        for bracket in list(_BEFORE_A_TITLE.finditer(text))[:3]:
            value = text[: bracket.start()]
            [meaning] = await self.source.resolve([value], self.scope, NameRule.ONLY_VALUES)
            if isinstance(meaning, Found) and unmistakable(meaning.row.item) == text:
                return meaning.row
        return None


def allowed_row(text: str) -> NamedRow:
    return NamedRow(Item(text, AS_IT_IS))


def as_chosen_from_allow(argument: Argument, text: str) -> Found | None:
    """The user has picked a text that `allow` names, or the model sends it as a refusal offered it."""
    bare = text.removesuffix(f" ({AS_IT_IS})")
    is_picked = isinstance(text, ValueText) and not isinstance(text, NumberText)
    if (is_picked or bare != text) and argument.allows(bare):
        return Found(text, allowed_row(bare))
    return None
