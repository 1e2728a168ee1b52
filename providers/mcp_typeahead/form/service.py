"""All that a form can ask, for one caller. The page and the terminal form both use it."""

from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from cachetools import LRUCache

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import check_values
from mcp_typeahead.completion.graph import Argument, Ref, RefKind
from mcp_typeahead.completion.item_lists import joined, quoted_if_needed
from mcp_typeahead.completion.meanings import Ambiguous, Found, Meaning, Unknown
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.resolved import Resolved, Typed
from mcp_typeahead.completion.resolver import Purpose, Resolver
from mcp_typeahead.completion.scope import ValueText
from mcp_typeahead.errors import (
    RequestError,
    SourceFailure,
    UnknownRefError,
    failing_to,
    remedy,
)
from mcp_typeahead.project.explain import Recording, argument_of
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import Answer, Item

from .fields import Form, form_of, is_set
from .outcomes import Part, Target


@dataclass
class Choice:
    """One item of a field, and whether its source has it under the other fields."""

    value: str
    title: str | None = None
    state: Literal["known", "unknown", "ambiguous", "unchecked"] = "unchecked"
    description: str | None = None
    is_picked: bool = False  # it has stood for a row, and may never come to mean another
    text: str = ""  # as it was sent
    candidates: Sequence[Item] = ()  # the rows that an ambiguous text could mean


@dataclass
class FormService:
    project: Project
    caller: Caller
    targets: Sequence[Target]
    # The keystrokes that `explain` can tell of. Whoever offers it keeps them between requests.
    recordings: MutableMapping[Hashable, Recording] = field(default_factory=lambda: LRUCache(1))

    def describe(self, label: str | None = None) -> list[Form]:
        """That one form, or all."""
        targets = self.targets if label is None else [self._find(label)]
        return [form_of(self.project.config, t.ref, t.entry, self.caller) for t in targets]

    async def complete(
        self, label: str, name: str, text: str, values: Typed
    ) -> tuple[Answer, list[str]]:
        """The matches, and for each the whole text of the field once it is picked."""
        ref = self._ref(label, values)
        whole_text = _after_its_items(argument_of(ref, name[:200]), text, values)
        recording = Recording(self.project, ref, name, whole_text, values, self.caller)
        try:
            with failing_to("complete", name, ref.name), recording.listening():
                answer = await self.project.when_fetched(recording.press)
        finally:
            if recording.outcome is not None:  # else it was cancelled
                self.recordings[self._key(label, name, text, values)] = recording
        return answer, recording.keystroke.as_offered(answer).values if recording.keystroke else []

    async def check(
        self, label: str, values: Typed, *, rule: NameRule = NameRule.FOR_PEOPLE
    ) -> dict[str, list[Choice]]:
        """What each text stands for. A form that can tell a pick from text may ask for a stricter rule."""
        check_values(ref := self._ref(label, values), values)
        target, sources = self._find(label), self.project.catalog.sources
        if ref.kind is RefKind.TOOL:
            rule = NameRule.FOR_MODELS  # as its call will be read
        resolver = Resolver(ref, sources, self.caller, Purpose.PREVIEW, rule, target.may_destroy)
        as_typed = Resolved.as_typed(ref, values)
        resolved = as_typed.without(*target.exempt(values))  # to their children, they are unset
        for argument in ref.parents_first:
            with suppress(SourceFailure):  # it stays unchecked, and `preview` names the failure
                if argument.source and (texts := resolved.texts_of(argument.name)):
                    meanings = await resolver.meanings(argument, texts, resolved)
                    resolved = resolved.with_meanings(argument.name, meanings)
        meant = {**as_typed.meanings, **resolved.meanings}
        return {name: list(map(_choice, meant.get(name, ()))) for name in ref.arguments}

    async def preview(self, label: str, values: Typed) -> list[Part]:
        self._ref(label, values)
        [form] = self.describe(label)
        for each in form.fields:
            if each.required and not is_set(each.name, values):
                raise RequestError(f'"{form.title}" needs the argument "{each.name}"')
        shown = {each.name: values[each.name] for each in form.fields if each.name in values}
        return await self._find(label).outcome(shown)

    async def explain(self, label: str, name: str, text: str, values: Typed) -> list[str]:
        """What `complete` did for these. It shows SQL and paths, so it is not for every caller."""
        recording = self.recordings.get(self._key(label, name, text, values))
        if recording is None:
            raise RequestError("that keystroke is no longer kept; type again")
        lines = await recording.lines()
        if isinstance(recording.outcome, SourceFailure):
            lines.append(recording.outcome.in_full())
        return lines

    def _key(self, label: str, name: str, text: str, values: Typed) -> Hashable:
        return self.project, repr((self.caller, label, name, text, values))

    def _ref(self, label: str, values: Typed) -> Ref:
        ref = self._find(label).ref
        for name, argument in ref.arguments.items():
            if isinstance(values.get(name), tuple) and not argument.separator:
                raise RequestError(f'"{name}" takes one value, not a list')
        return ref

    def _find(self, label: str) -> Target:
        for target in self.targets:
            if target.ref.label == label:
                return target
        advice = remedy(label[:200], (target.ref.label for target in self.targets))
        raise UnknownRefError(f'unknown prompt, resource or tool "{label[:200]}"; {advice}')


def still_to_choose(form: Form, values: Typed, choices: Mapping[str, list[Choice]]) -> list[str]:
    """The fields that keep the form from having an outcome. A parent comes before its child."""
    names = []
    for each in form.fields:
        states = {choice.state for choice in choices.get(each.name, [])}
        if each.strict and states & {"unknown", "ambiguous"}:
            names += each.waits_for(values) or [each.name]
        elif each.required and not is_set(each.name, values):
            names.append(each.name)
    return [each.name for each in form.fields if each.name in names]


def _choice(meaning: Meaning) -> Choice:
    is_picked = isinstance(meaning.text, ValueText)
    match meaning:
        case Found():
            item = meaning.row.item
            return Choice(item.value, item.title, "known", item.description, True, meaning.text)
        case Ambiguous():
            items = [row.item for row in meaning.candidates]
            return Choice(meaning.text, state="ambiguous", text=meaning.text, candidates=items)
        case Unknown():
            return Choice(meaning.text, state="unknown", is_picked=is_picked, text=meaning.text)
    return Choice(meaning.text, is_picked=is_picked, text=meaning.text)


def _after_its_items(argument: Argument, text: str, values: Typed) -> str:
    """The page holds a list's earlier items apart from the text. A terminal has one text."""
    earlier, separator = values.get(argument.name), argument.separator
    if not (separator and isinstance(earlier, tuple)):
        return text
    return joined([*earlier, ""], separator) + quoted_if_needed(text.lstrip(), separator)
