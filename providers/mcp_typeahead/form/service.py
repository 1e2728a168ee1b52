"""All that a form can ask, for one caller. The page and the terminal form both use it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import check_typed
from mcp_typeahead.completion.errors import (
    RequestError,
    SourceError,
    SourceFailure,
    UnknownRefError,
    remedy,
)
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.item_lists import joined, quoted_if_needed
from mcp_typeahead.completion.resolver import ArgumentResolver, Typed, as_offered
from mcp_typeahead.project.explain import argument_of, explain
from mcp_typeahead.project.explain_text import explanation_lines
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.titles import title_of

from .fields import Form, form_of
from .outcomes import Part, own_outcome

Outcome = Callable[[Ref, dict[str, str]], Awaitable[list[Part]]]


@dataclass
class Choice:
    """One item of a field, and whether its source has it under the other fields."""

    value: str
    title: str | None = None
    state: Literal["known", "unknown", "ambiguous", "unchecked"] = "unchecked"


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
        resolver = self._resolver(label, values)
        argument = argument_of(resolver.ref, name[:200])
        check_typed(argument, text := _after_its_items(argument, text, values))
        answer, head = await resolver.matches(argument, text)
        return answer, as_offered(argument, answer, head).values

    async def check(self, label: str, values: Typed) -> dict[str, list[Choice]]:
        """What the text of each field stands for."""
        resolver, choices = self._resolver(label, values), {}
        for argument in resolver.ref.parents_first:
            texts = resolver.items_of(name := argument.name)
            choices[name] = [Choice(text) for text in texts]
            try:
                if argument.source and texts:
                    await resolver.has_value(argument)
                    choices[name] = [await self._choice(resolver, name, t, values) for t in texts]
            except (SourceFailure, SourceError):
                continue  # it stays unchecked, and `preview` names the failure
        return choices

    async def preview(self, label: str, values: Typed) -> list[Part]:
        resolver = self._resolver(label, values)
        [form] = self.describe(label)
        for each in form.fields:
            if each.required and not "".join(values.get(each.name, "")).strip():
                raise RequestError(f'"{form.title}" needs the argument "{each.name}"')
        hosts_own = {f.name for f in form.fields} - resolver.ref.arguments.keys()
        free = {name: "".join(values[name]) for name in hosts_own if values.get(name)}
        return await self.outcome(resolver.ref, free | await resolver.submit())

    async def explain(self, label: str, name: str, text: str, values: Typed) -> list[str]:
        """It shows SQL and paths, so it is only for the person who runs the command."""
        ref = self._resolver(label, values).ref
        text = _after_its_items(argument_of(ref, name[:200]), text, values)
        try:
            explanation = await explain(self.project, ref, name, text, values, self.caller)
        except SourceFailure as of_a_parent:
            return [of_a_parent.in_full()]
        failure = [explanation.failure.in_full()] if explanation.failure else []
        return [*explanation_lines(explanation), *failure]

    async def _choice(
        self, resolver: ArgumentResolver, name: str, text: str, values: Typed
    ) -> Choice:
        if (value := resolver.values.get((name, text))) is None:
            return Choice(
                text, None, "ambiguous" if (name, text) in resolver.ambiguous else "unknown"
            )
        fresh = self._resolver(resolver.ref.label, values)
        return Choice(value, await title_of(fresh, name, value), "known")

    def _resolver(self, label: str, values: Typed) -> ArgumentResolver:
        ref, _ = self._find(label)
        for name, argument in ref.arguments.items():
            if isinstance(values.get(name), tuple) and not argument.separator:
                raise RequestError(f'"{name}" takes one value, not a list')
        return self.project.catalog.resolver(ref, values, self.caller)

    def _find(self, label: str) -> tuple[Ref, Mapping[str, Any]]:
        for ref, entry in self.offered:
            if ref.label == label:
                return ref, entry
        advice = remedy(label[:200], (ref.label for ref, _ in self.offered))
        raise UnknownRefError(f'unknown prompt, resource or tool "{label[:200]}"; {advice}')


def _after_its_items(argument: Argument, text: str, values: Typed) -> str:
    """The page holds a list's earlier items apart from the text. A terminal has one text."""
    earlier, separator = values.get(argument.name), argument.separator
    if not (separator and isinstance(earlier, tuple)):
        return text
    return joined([*earlier, ""], separator) + quoted_if_needed(text.lstrip(), separator)
