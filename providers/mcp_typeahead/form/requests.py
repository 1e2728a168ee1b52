"""The page's requests to the service, and their answers, as JSON."""

from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel

from mcp_typeahead.completion.answer import Item
from mcp_typeahead.completion.errors import RequestError, SourceError
from mcp_typeahead.matching.marks import marked

from .service import FormService

Json = dict[str, Any]
_LONGEST_MARKED = 300  # characters; a row of the list shows fewer


class PageRequest(BaseModel):
    action: Literal["describe", "complete", "check", "preview", "explain"]
    ref: str | None = None
    argument: str = ""
    text: str = ""
    values: dict[str, str | tuple[str, ...]] = {}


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
    ref, values = asked.ref or "", asked.values
    match asked.action:
        case "describe":
            return {"forms": list(map(asdict, service.describe(asked.ref)))}
        case "complete":
            found, _ = await service.complete(ref, asked.argument, asked.text, values)
            options = [_option(item, asked.text) for item in found.items]
            return {
                "options": options,
                "total": found.total,
                "has_more": found.has_more,
                "is_narrow": found.is_narrow,
            }
        case "check":
            choices = await service.check(ref, values)
            return {"choices": {name: list(map(asdict, each)) for name, each in choices.items()}}
        case "preview":
            return {"parts": [part._asdict() for part in await service.preview(ref, values)]}
        case "explain":
            return {"lines": await service.explain(ref, asked.argument, asked.text, values)}


def _option(item: Item, typed: str) -> Json:
    """Its label is the title, else the value. A value that matches shows that beside its title."""
    label = _marked(item.title or item.value, typed)
    is_both = item.title and item.title != item.value
    code = _marked(item.value, "" if label[1:] else typed) if is_both else None
    return {**item._asdict(), "label": label, "code": code}


def _marked(text: str, typed: str) -> list[str]:
    *parts, last = marked(text[:_LONGEST_MARKED], typed)
    return [*parts, f"{last}…" if len(text) > _LONGEST_MARKED else last]
