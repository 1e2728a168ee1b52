"""The terminal form of `try`."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from mcp_typeahead.completion.answer import Answer, Item, page_of
from mcp_typeahead.completion.errors import RequestError, SourceError, SourceFailure
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.printing import complain, duration, how_many, say

from .service import FormService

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
    typed: dict[str, str] = {}
    try:
        [form] = service.describe(label or await _choose(service))
        for field in form.fields:
            name = field.name
            complete = partial(service.complete, form.ref, name, values=typed)
            suggest = complete if field.has_source else None
            typed[name] = await _ask(name, suggest)
            while field.required and not typed[name].strip():
                complain(f"{name} is required")
                typed[name] = await _ask(name, suggest)
    except (KeyboardInterrupt, EOFError):
        return
    parts = await service.preview(form.ref, typed)
    texts = (f"{role}: {text}" if role else text for role, text in parts)
    say("", *(line for text in texts for line in text.split("\n")))


async def _choose(service: FormService) -> str:
    if not (forms := service.describe()):
        raise RequestError("the file has no prompt, resource or tool to try")

    async def suggest(text: str) -> tuple[Answer, list[str]]:
        answer = page_of([Item(f.ref, f.kind) for f in forms if text.lower() in f.ref.lower()])
        return answer, answer.values

    label = forms[0].ref if len(forms) == 1 else (await _ask("prompt", suggest)).strip()
    _, fitting = await suggest(label)
    return fitting[0] if label not in fitting and (len(fitting) == 1 or not label) else label


async def _ask(label: str, suggest: Suggest | None) -> str:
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
    return await session.prompt_async(pre_run=buffer.start_completion)
