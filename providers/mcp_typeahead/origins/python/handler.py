"""`handler`: a user's function that does its own matching."""

import asyncio
import inspect
import itertools
import threading
import time
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.completion.graph import DEFAULT_TIMEOUT
from mcp_typeahead.completion.meanings import Meaning, Unknown
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Source
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.errors import Overloaded, RequestError, SourceFailure
from mcp_typeahead.search.answer import PAGE_SIZE, Answer, Item, as_item, page_of
from mcp_typeahead.search.names import Candidates, NamedRow, Reach

from .functions import user_code_failure
from .objects import plain

MAX_THREADS = 16
MAX_ABANDONED = 1024
_BETWEEN_PAUSES = 1000


@dataclass(frozen=True)
class Request:
    """What a handler is asked. `parents` has those that are set, already resolved.

    An async handler is cancelled when nobody waits for it. A sync one can look at `cancelled`.
    """

    text: str
    parents: Mapping[str, str] = field(default_factory=dict)
    caller: Caller = ANONYMOUS
    cancelled: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)


Handler = Callable[[Request], Any]


class HandlerSource(Source):
    def __init__(self, function: Handler) -> None:
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function)
        self._threads = Threads(MAX_THREADS)
        self._abandoned: set[asyncio.Task[Answer]] = set()  # cancelled, and still running

    async def suggest(self, text: str, scope: Scope) -> Answer:
        answer = await self._answer(text, scope)
        items = [item for item in answer.items if item.value not in scope.without]
        if not answer.has_more:
            return page_of(items, len(items))
        # Its total may or may not count the values that are left out.
        return Answer(items[:PAGE_SIZE], None if scope.without else answer.total, has_more=True)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await near_among_suggestions(
            partial(self.suggest, scope=scope), text, scope.deadline
        )

    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        return await asyncio.gather(*(self._meaning(text, scope, rule) for text in texts))

    async def _meaning(self, text: str, scope: Scope, rule: NameRule) -> Meaning:
        """A search by name may miss an id, so what the handler offers for no text counts too."""
        meaning: Meaning = Unknown(text)
        with suppress(RequestError):  # such as for text that is too short to search for
            meaning = _meaning_in(await self._answer(text, scope), text, rule)
        if isinstance(meaning, Unknown):
            # A model's name would come to stand for such a row once the search's own is deleted.
            rule = NameRule.ONLY_VALUES if rule is NameRule.FOR_MODELS else rule
            with suppress(RequestError, SourceFailure):
                async with until(time.monotonic() + DEFAULT_TIMEOUT):
                    meaning = _meaning_in(await self._answer("", scope), text, rule)
        return meaning

    async def _answer(self, text: str, scope: Scope) -> Answer:
        """The handler gets a task of its own, so that it cannot keep us by ignoring a cancel."""
        if len(self._abandoned) >= MAX_ABANDONED:
            raise Overloaded(f"{MAX_ABANDONED} calls of the handler go on though cancelled")
        cancelled = threading.Event()
        calling = asyncio.create_task(self._call_for_each(text, scope, cancelled))
        try:
            await asyncio.wait([calling])
            return calling.result()
        except BaseException:
            cancelled.set()
            calling.cancel()
            self._abandoned.add(calling)
            calling.add_done_callback(self._forget)
            raise

    def _forget(self, calling: asyncio.Task[Answer]) -> None:
        self._abandoned.remove(calling)
        if not calling.cancelled():
            calling.exception()  # its request has already failed or ended

    async def _call_for_each(self, text: str, scope: Scope, cancelled: threading.Event) -> Answer:
        """Once, or once for each member of a list claim."""
        answers = []
        with _as_source_failure(cancelled):
            for members in itertools.product(*scope.parents.values()):
                parents = dict(zip(scope.parents, members, strict=True))
                answers.append(await self._call(Request(text, parents, scope.caller, cancelled)))
        if len(answers) == 1:
            return answers[0]
        items = [item for answer in answers for item in answer.items]
        return _as_answer(Answer(items, has_more=any(answer.has_more for answer in answers)))

    async def _call(self, request: Request) -> Answer:
        def in_thread() -> Any:
            with _as_source_failure(request.cancelled):
                result = self._function(request)
                if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
                    return result
                if isinstance(result, Iterator):
                    result = itertools.takewhile(lambda _: not request.cancelled.is_set(), result)
                return _as_answer(result)

        result = self._function(request) if self._is_async else await self._threads.run(in_thread)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterable | Iterator):
            result = await _collected(result)
        return _as_answer(result)


def _meaning_in(answer: Answer, text: str, rule: NameRule) -> Meaning:
    rows = list(map(NamedRow, answer.items))
    return rule.meaning(text, Candidates(rows, is_whole=not answer.has_more), Reach.FOLDED)


@contextmanager
def _as_source_failure(cancelled: threading.Event) -> Iterator[None]:
    """Also for `sys.exit()` and its like, which would end the event loop."""
    try:
        yield
    except (SourceFailure, RequestError):
        raise
    except BaseException as error:
        if isinstance(error, asyncio.CancelledError) and cancelled.is_set():
            raise
        raise user_code_failure("the handler", error) from None


async def _collected(suggestions: AsyncIterable[Any] | Iterator[Any]) -> list[Any]:
    """Pauses now and then, so that the deadline can end a generator that never does."""
    found: list[Any] = []
    if isinstance(suggestions, Iterator):
        while some := list(itertools.islice(suggestions, _BETWEEN_PAUSES)):
            found += some
            await asyncio.sleep(0)
        return found
    async for suggestion in suggestions:
        found.append(suggestion)
        if len(found) % _BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
    return found


def _as_answer(result: Any) -> Answer:
    """All that it gave, each value once. `has_more` says that the handler held some back."""
    given = result.items if isinstance(result, Answer) else result
    found: dict[str, Item] = {}
    for item in _checked(given):
        found.setdefault(item.value, item)
    if isinstance(result, Answer) and (result.has_more or (result.total or 0) > len(given)):
        return Answer(found.values(), None if result.total is None else int(result.total), True)
    return Answer(found.values())


def _checked(suggestions: Any) -> list[Item]:
    if isinstance(suggestions, str | Mapping | Item) or not isinstance(
        suggestions, Iterable | None
    ):
        returned = type(suggestions).__name__
        raise SourceFailure(f"the handler returned a {returned}; return a list, or an Answer")
    items = []
    for given in suggestions or ():
        suggestion = given if isinstance(given, tuple) else plain(given)
        if isinstance(suggestion, Mapping) and "value" not in suggestion:
            raise SourceFailure('the handler returned a mapping without "value"')
        if isinstance(suggestion, tuple | list):
            suggestion = Item(*suggestion)
        texts = [None if text in (None, "") else str(text) for text in as_item(suggestion)]
        if texts[0]:
            items.append(Item(texts[0], *texts[1:]))
    return items
