"""The page's requests to the service, and their answers, as JSON."""

from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel

from mcp_typeahead.completion.item_lists import items_in
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.completion.scope import ValueText
from mcp_typeahead.errors import RequestError, SourceError
from mcp_typeahead.search.answer import NOTHING, Item
from mcp_typeahead.search.text.marks import marked

from .fields import Form
from .service import Choice, FormService, still_to_choose

Json = dict[str, Any]
_LONGEST_MARKED = 300  # characters; a row of the list shows fewer


class Entry(BaseModel):
    """What a field holds, or one of its chips."""

    value: str
    is_picked: bool = False
    is_list: bool = False  # typed or pasted, and not split yet

    def texts(self, name: str, separator: str | None) -> list[str]:
        if self.is_picked:
            return [ValueText(self.value)]
        if not (self.is_list and separator):
            return [self.value]
        return items_in(self.value, separator, name)


class PageRequest(BaseModel):
    action: Literal["describe", "complete", "check", "preview", "explain"]
    ref: str | None = None
    argument: str = ""
    text: str = ""
    values: dict[str, str | Entry | tuple[str | Entry, ...]] = {}

    def typed_into(self, form: Form) -> Typed:
        separators = {field.name: field.separator for field in form.fields}
        typed: dict[str, str | tuple[str, ...]] = {}
        for name, sent in self.values.items():
            texts = []
            for each in sent if isinstance(sent, tuple) else [sent]:
                texts += [each] if isinstance(each, str) else each.texts(name, separators.get(name))
            typed[name] = tuple(texts) if isinstance(sent, tuple) or len(texts) != 1 else texts[0]
        return typed

    def types_a_list(self, form: Form) -> bool:
        separator = next((f.separator for f in form.fields if f.name == self.argument), None)
        return separator is not None and separator in self.text


async def answer(service: FormService, asked: PageRequest, *, may_explain: bool = False) -> Json:
    """A failure is an answer too, so that the page can say which kind it is."""
    try:
        if asked.action == "explain" and not may_explain:
            raise RequestError("explain is shown only on the machine that runs `typeahead try`")
        return await _answer(service, asked)
    except RequestError as error:
        return {"problem": {"kind": "refused", "message": str(error)}}
    except SourceError as error:
        return {"problem": {"kind": "down", "message": str(error)}}


async def _answer(service: FormService, asked: PageRequest) -> Json:
    if asked.action == "describe":
        return {"forms": list(map(asdict, service.describe(asked.ref)))}
    [form] = service.describe(ref := asked.ref or "")
    values = asked.typed_into(form)
    waits_for = {field.name: field.waits_for(values) for field in form.fields}
    match asked.action:
        case "complete":
            try:
                found, _ = await service.complete(ref, asked.argument, asked.text, values)
            except RequestError:
                if not waits_for.get(asked.argument):
                    raise
                found = NOTHING  # under `missing: error`; the user has done nothing wrong
            options = [_option(item, asked.text) for item in found.items]
            return {
                "options": options,
                "total": found.total,
                "has_more": found.has_more,
                "is_narrow": found.is_narrow,
                "is_list": asked.types_a_list(form),
                "waits_for": waits_for.get(asked.argument, []),
            }
        case "check":
            choices = await service.check(ref, values, rule=NameRule.FOR_MODELS)
            return {
                "choices": {name: list(map(_checked, each)) for name, each in choices.items()},
                "waits_for": waits_for,
                "to_choose": still_to_choose(form, values, choices),
            }
        case "preview":
            return {"parts": [part._asdict() for part in await service.preview(ref, values)]}
        case "explain":
            return {"lines": await service.explain(ref, asked.argument, asked.text, values)}


def _checked(choice: Choice) -> Json:
    return {**asdict(choice), "candidates": [_option(item, "") for item in choice.candidates]}


def _option(item: Item, typed: str) -> Json:
    """Its label is the title, else the value. A value that matches shows that beside its title."""
    label = _marked(item.title or item.value, typed)
    is_both = item.title and item.title != item.value
    code = _marked(item.value, "" if label[1:] else typed) if is_both else None
    return {**item._asdict(), "label": label, "code": code}


def _marked(text: str, typed: str) -> list[str]:
    *parts, last = marked(text[:_LONGEST_MARKED], typed)
    return [*parts, f"{last}…" if len(text) > _LONGEST_MARKED else last]
