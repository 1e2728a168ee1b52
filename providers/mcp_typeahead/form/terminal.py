"""The terminal form of `try`."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.utils import get_cwidth

from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.scope import ValueText
from mcp_typeahead.errors import RequestError, SourceError, SourceFailure
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.printing import duration, how_many, say
from mcp_typeahead.search.answer import Answer, Item, page_of, unmistakable

from .fields import Field, Form
from .outcomes import Part
from .service import Choice, FormService

# The matches, and for each the text that goes into the field.
Suggest = Callable[[str], Awaitable[tuple[Answer, list[str]]]]

_SECONDS_TO_ASK_AGAIN = 1


class DropDown(Completer):
    def __init__(self, suggest: Suggest) -> None:
        self._suggest = suggest
        self.status = ""

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        return ()  # only the async form is used

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        started = time.perf_counter()
        try:
            answer, texts = await self._suggest(document.text)
            self.status = f"{how_many(answer)} · {duration(time.perf_counter() - started)}"
        except (RequestError, SourceError) as error:
            cause = error.__cause__
            answer, texts = Answer(), []
            self.status = printable(str(cause if isinstance(cause, SourceFailure) else error))
        if answer.is_narrow:
            self.status += " · still indexing, so more may match"
            get_app().create_background_task(_ask_again(document))
        get_app().invalidate()
        for text, item in zip(texts, answer.items, strict=True):
            about = " · ".join(filter(None, [item.title, item.description]))
            yield Completion(
                text, -document.cursor_position, printable(item.value), printable(about)
            )


async def _ask_again(document: Document) -> None:
    """Unless the user has typed or picked since."""
    await asyncio.sleep(_SECONDS_TO_ASK_AGAIN)
    if (buffer := get_app().current_buffer).document == document:
        buffer.cancel_completion()
        buffer.start_completion()


async def fill_in(service: FormService, label: str | None) -> None:
    say("Type to narrow a list, ↓ to pick, Enter to go on, Ctrl-C to leave.")
    try:
        [form] = service.describe(label or await _choose(service))
        interview = Interview(service, form)
        for field in form.fields:
            await interview.settle(field, is_needed=field.required)
    except (KeyboardInterrupt, EOFError):
        return
    parts = await service.preview(form.ref, interview.typed)
    say("", *(line for part in parts for line in _lines_of(part)))


class Interview:
    """Asks for each field until it has a text that the form can use."""

    def __init__(self, service: FormService, form: Form) -> None:
        self._service, self._ref = service, form.ref
        self._fields = {field.name: field for field in form.fields}
        self.typed: dict[str, str | tuple[str, ...]] = {}

    async def settle(self, field: Field, *, is_needed: bool) -> None:
        name, text = field.name, ""
        while True:
            self.typed.pop(name, None)
            suggest = partial(self._suggest, field) if field.has_source else None
            before, text = text, await _ask(name, suggest, text)
            blank = field.waits_for(self.typed)
            if blank and field.strict and (is_needed or text.strip()):
                say(_choose_first(blank))
                for parent in blank:
                    await self.settle(self._fields[parent], is_needed=True)
            elif is_needed and not text.strip():
                say(f"Choose {name} to go on.")
            else:
                try:
                    return await self._take(field, text, insists=text == before and not blank)
                except RequestError as error:
                    say(str(error))

    async def _suggest(self, field: Field, text: str) -> tuple[Answer, list[str]]:
        if blank := field.waits_for(self.typed):
            raise RequestError(_choose_first(blank))
        return await self._service.complete(self._ref, field.name, text, self.typed)

    async def _take(self, field: Field, text: str, *, insists: bool) -> None:
        """`1979` may be one row's id and another's title. Whoever insists means the id."""
        self.typed[field.name] = text
        choices = await self._choices(field)
        if insists and any(choice.state == "ambiguous" for choice in choices):
            values = tuple(ValueText(choice.value) for choice in choices)
            self.typed[field.name] = values if field.multiple else values[0]
            choices = await self._choices(field)
        for choice in choices:
            if choice.state == "ambiguous" and not insists:
                say(*(f"  {_described(item)}" for item in choice.candidates))
                raise RequestError(
                    f"“{choice.value}” fits several rows. Pick one, or press Enter if it is the id."
                )
            if choice.state == "unknown" and field.strict:
                raise RequestError(f"“{choice.value}” is not in the list. Pick one from the list.")
        for choice in choices:
            if choice.state == "known" and (choice.title or choice.value not in text):
                say(f"  → {unmistakable(Item(choice.value, choice.title))}")

    async def _choices(self, field: Field) -> list[Choice]:
        choices = await self._service.check(self._ref, self.typed, rule=NameRule.FOR_MODELS)
        return choices.get(field.name, [])


def _described(item: Item) -> str:
    return " · ".join(filter(None, [unmistakable(item), item.description]))


def _choose_first(parents: list[str]) -> str:
    return f"Choose {' and '.join(parents)} first."


def _lines_of(part: Part) -> list[str]:
    if not part.table:
        return (f"{part.role}: {part.text}" if part.role else part.text).split("\n")
    rows = [list(map(printable, row)) for row in part.table]
    widths = [max(map(get_cwidth, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int) -> str:
        return cell + " " * (width - get_cwidth(cell))

    return [part.text, *("  ".join(map(padded, row, widths)).rstrip() for row in rows)]


async def _choose(service: FormService) -> str:
    if not (forms := service.describe()):
        raise RequestError("the file has no prompt, resource or tool to try")

    async def suggest(text: str) -> tuple[Answer, list[str]]:
        answer = page_of([Item(f.ref, f.kind) for f in forms if text.lower() in f.ref.lower()])
        return answer, answer.values

    label = forms[0].ref if len(forms) == 1 else (await _ask("prompt", suggest)).strip()
    _, fitting = await suggest(label)
    return fitting[0] if label not in fitting and (len(fitting) == 1 or not label) else label


async def _ask(label: str, suggest: Suggest | None, text: str = "") -> str:
    drop_down = DropDown(suggest) if suggest else None
    session = PromptSession[str](
        [("bold", f"{printable(label)}: ")],
        completer=drop_down,
        rprompt=lambda: [("italic", drop_down.status if drop_down else "")],
        complete_while_typing=False,  # it would miss deletions
        reserve_space_for_menu=10,
    )
    buffer = session.default_buffer
    buffer.on_text_changed += lambda _: buffer.start_completion()
    return await session.prompt_async(default=text, pre_run=buffer.start_completion)
