"""The terminal form of `try`."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from functools import partial
from typing import assert_never

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from mcp_typeahead.completion.answer import Answer, Item, page_of
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, SourceError, SourceFailure
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.printing import complain, duration, how_many, say
from mcp_typeahead.project.project import Project

Suggest = Callable[[str], Awaitable[Answer]]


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
            answer = await self._suggest(document.text)
            self.status = f"{how_many(answer)} · {duration(time.perf_counter() - started)}"
        except (RequestError, SourceError) as error:
            cause = error.__cause__
            answer, self.status = (
                Answer(),
                printable(str(cause if isinstance(cause, SourceFailure) else error)),
            )
        get_app().invalidate()
        for text, item in zip(answer.values, answer.items, strict=True):
            about = " · ".join(filter(None, [item.title, item.description]))
            yield Completion(
                text, -document.cursor_position, printable(item.value), printable(about)
            )


async def fill_in(project: Project, name: str | None, caller: Caller) -> None:
    say("Type to narrow a list, ↓ to pick, Enter to go on, Ctrl-C to leave.")
    try:
        ref = await _choose(project, name, caller)
        typed: dict[str, str] = {}
        for argument in _in_order(ref):
            suggest = partial(_suggest, project, ref, argument, typed, caller)
            has_source, is_required = (
                ref.arguments[argument].source,
                ref.arguments[argument].required,
            )
            typed[argument] = await _ask(argument, suggest if has_source else None)
            while is_required and not typed[argument].strip():
                complain(f"{argument} is required")
                typed[argument] = await _ask(argument, suggest if has_source else None)
    except (KeyboardInterrupt, EOFError):
        return
    say(
        "",
        *(
            line
            for text in await _outcome(project, ref, typed, caller)
            for line in text.split("\n")
        ),
    )


def _in_order(ref: Ref) -> list[str]:
    """As declared, but never before a parent."""
    names = (a.name for name in ref.arguments for a in (*ref.ancestors[name], ref.arguments[name]))
    return list(dict.fromkeys(names))


async def _suggest(
    project: Project, ref: Ref, argument: str, typed: dict[str, str], caller: Caller, text: str
) -> Answer:
    return await project.catalog.complete(ref, argument, text, typed, caller)


async def _choose(project: Project, name: str | None, caller: Caller) -> Ref:
    refs = project.catalog.visible(caller)
    if not refs:
        raise RequestError("the file has no prompt, resource or tool to try")

    async def suggest(text: str) -> Answer:
        return page_of(
            [Item(ref.label, ref.kind) for ref in refs if text.lower() in ref.label.lower()]
        )

    if name is None:
        name = refs[0].label if len(refs) == 1 else (await _ask("prompt", suggest)).strip()
        fitting = (await suggest(name)).values
        name = (
            fitting[0]
            if fitting and name not in fitting and (len(fitting) == 1 or not name)
            else name
        )
    return project.catalog.find(name, caller)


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


async def _outcome(project: Project, ref: Ref, typed: dict[str, str], caller: Caller) -> list[str]:
    values = await project.catalog.resolve(ref, typed, caller)
    match ref.kind:
        case RefKind.PROMPT:
            said = await project.prompt_messages(project.config.prompts[ref.name], values, caller)
            texts = [f"{role}: {text}" for role, text in said]
        case RefKind.RESOURCE:
            resource = project.config.resources[ref.name]
            texts = [resource.uri.expand(values)]
            if resource.has_content:
                texts.append(await project.resource_text(ref, values, caller) or "not found")
        case RefKind.TOOL:
            tool = project.config.tools.get(ref.name)
            texts = (
                [(await project.tool_result(ref, values, caller))[0]]
                if tool and tool.has_content
                else []
            )
        case _:
            assert_never(ref.kind)
    return texts or [f"{name} = {value}" for name, value in values.items()]
