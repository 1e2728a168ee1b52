"""All that a form can ask, for one caller. The page and the terminal form both use it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import check_values
from mcp_typeahead.completion.graph import Argument, Ref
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
from mcp_typeahead.project.explain import argument_of, explain
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import NOTHING, Answer

from .fields import Form, form_of, is_set
from .outcomes import Part, own_outcome

# Given our arguments, and the text of those that only a host knows.
Outcome = Callable[[Resolved, dict[str, str]], Awaitable[list[Part]]]


@dataclass
class Choice:
    """One item of a field, and whether its source has it under the other fields."""

    value: str
    title: str | None = None
    state: Literal["known", "unknown", "ambiguous", "unchecked"] = "unchecked"
    description: str | None = None
    is_picked: bool = False  # it has stood for a row, and may never come to mean another


@dataclass
class FormService:
    project: Project
    caller: Caller
    offered: Sequence[tuple[Ref, Mapping[str, Any]]]  # each with its entry in a host's list, or {}
    outcome: Outcome

    @classmethod
    def of_file(cls, project: Project, caller: Caller) -> Self:
        refs = project.catalog.visible(caller)
        return cls(project, caller, [(r, {}) for r in refs], partial(own_outcome, project, caller))

    def describe(self, label: str | None = None) -> list[Form]:
        """That one form, or all."""
        offered = self.offered if label is None else [self._find(label)]
        return [form_of(self.project.config, ref, entry, self.caller) for ref, entry in offered]

    async def complete(
        self, label: str, name: str, text: str, values: Typed
    ) -> tuple[Answer, list[str]]:
        """The matches, and for each the whole text of the field once it is picked."""
        ref = self._ref(label, values)
        text = _after_its_items(argument_of(ref, name[:200]), text, values)

        async def press() -> tuple[Answer, list[str]]:
            keystroke = await self.project.catalog.keystroke(ref, name, text, values, self.caller)
            if keystroke is None:
                return NOTHING, []
            return (answer := await keystroke.matches()), keystroke.as_offered(answer).values

        with failing_to("complete", name, ref.name):
            return await self.project.when_fetched(press)

    async def check(
        self, label: str, values: Typed, *, rule: NameRule = NameRule.FOR_PEOPLE
    ) -> dict[str, list[Choice]]:
        """What each text stands for. A form that can tell a pick from text may ask for a stricter rule."""
        check_values(ref := self._ref(label, values), values)
        resolver = Resolver(ref, self.project.catalog.sources, self.caller, Purpose.PREVIEW, rule)
        resolved = Resolved.as_typed(ref, values)
        for argument in ref.parents_first:
            with suppress(SourceFailure):  # it stays unchecked, and `preview` names the failure
                if argument.source and (texts := resolved.texts_of(argument.name)):
                    meanings = await resolver.meanings(argument, texts, resolved)
                    resolved = resolved.with_meanings(argument.name, meanings)
        return {name: list(map(_choice, resolved.meanings.get(name, ()))) for name in ref.arguments}

    async def preview(self, label: str, values: Typed) -> list[Part]:
        ref = self._ref(label, values)
        [form] = self.describe(label)
        for each in form.fields:
            if each.required and not is_set(each.name, values):
                raise RequestError(f'"{form.title}" needs the argument "{each.name}"')
        hosts_own = {f.name for f in form.fields} - ref.arguments.keys()
        free = {name: "".join(values[name]) for name in hosts_own if values.get(name)}
        resolved = await self.project.catalog.resolve(ref, values, self.caller, from_form=True)
        return await self.outcome(resolved, free)

    async def explain(self, label: str, name: str, text: str, values: Typed) -> list[str]:
        """It shows SQL and paths, so it is only for the person who runs the command."""
        ref = self._ref(label, values)
        text = _after_its_items(argument_of(ref, name[:200]), text, values)
        lines: list[str] = []
        try:
            await explain(self.project, ref, name, text, values, self.caller, lines.append)
        except SourceFailure as failure:
            lines.append(failure.in_full())
        return lines

    def _ref(self, label: str, values: Typed) -> Ref:
        ref, _ = self._find(label)
        for name, argument in ref.arguments.items():
            if isinstance(values.get(name), tuple) and not argument.separator:
                raise RequestError(f'"{name}" takes one value, not a list')
        return ref

    def _find(self, label: str) -> tuple[Ref, Mapping[str, Any]]:
        for ref, entry in self.offered:
            if ref.label == label:
                return ref, entry
        advice = remedy(label[:200], (ref.label for ref, _ in self.offered))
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
            return Choice(item.value, item.title, "known", item.description, is_picked=True)
        case Ambiguous():
            return Choice(meaning.text, state="ambiguous")
        case Unknown():
            return Choice(meaning.text, state="unknown", is_picked=is_picked)
    return Choice(meaning.text, is_picked=is_picked)


def _after_its_items(argument: Argument, text: str, values: Typed) -> str:
    """The page holds a list's earlier items apart from the text. A terminal has one text."""
    earlier, separator = values.get(argument.name), argument.separator
    if not (separator and isinstance(earlier, tuple)):
        return text
    return joined([*earlier, ""], separator) + quoted_if_needed(text.lstrip(), separator)
