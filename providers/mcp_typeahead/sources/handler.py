"""`handler`: a user's function that does its own matching."""

import asyncio
import inspect
import itertools
import threading
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from mcp_typeahead.completion.answer import PAGE_SIZE, Answer, Item, as_item, page_of
from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.completion.errors import Overloaded, RequestError, SourceFailure
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.completion.query import Query, QueryKind, Source
from mcp_typeahead.user_code.functions import user_code_failure
from mcp_typeahead.user_code.objects import plain
from mcp_typeahead.user_code.threads import in_daemon_thread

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
        self._threads = Limiter(MAX_THREADS, each=MAX_THREADS)
        self._abandoned: set[asyncio.Task[Answer]] = set()  # cancelled, and still running

    async def answer(self, query: Query) -> Answer:
        """The handler gets a task of its own, so that it cannot keep us by ignoring a cancel."""
        if len(self._abandoned) >= MAX_ABANDONED:
            raise Overloaded(f"{MAX_ABANDONED} calls of the handler go on though cancelled")
        cancelled = threading.Event()
        calling = asyncio.create_task(self._call_for_each(query, cancelled))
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

    async def _call_for_each(self, query: Query, cancelled: threading.Event) -> Answer:
        with _as_source_failure(cancelled):
            answers = [await self._call(request, query) for request in _requests(query, cancelled)]
        if len(answers) == 1:
            return answers[0]
        merged = Answer([item for answer in answers for item in answer.items])
        merged.has_more = any(answer.has_more for answer in answers)
        return _page(merged, query)

    async def _call(self, request: Request, query: Query) -> Answer:
        def in_thread() -> Any:
            with _as_source_failure(request.cancelled):
                result = self._function(request)
                if inspect.isawaitable(result) or isinstance(result, AsyncIterable):
                    return result
                if isinstance(result, Iterator):
                    result = itertools.takewhile(lambda _: not request.cancelled.is_set(), result)
                return _page(result, query)

        if self._is_async:
            result = self._function(request)
        else:
            await self._threads.enter()
            work = in_daemon_thread(in_thread)
            work.add_done_callback(lambda _: self._threads.leave())
            result = await asyncio.shield(work)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterable | Iterator):
            result = await _collected(result)
        return _page(result, query)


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


def _requests(query: Query, cancelled: threading.Event) -> Iterable[Request]:
    """One request, or one for each member of a list claim."""
    for texts in itertools.product(*query.parents.values()):
        parents = dict(zip(query.parents, texts, strict=True))
        yield Request(query.text, parents, query.caller, cancelled)


def _page(result: Any, query: Query) -> Answer:
    given = result.items if isinstance(result, Answer) else result
    found: dict[str, Item] = {}
    for item in _checked(given):
        found.setdefault(item.value, item)
    if query.kind is QueryKind.RESOLVE:
        return page_of([found[query.text]] if query.text in found else [])
    items = [item for item in found.values() if item.value not in query.without]
    if isinstance(result, Answer) and (result.has_more or (result.total or 0) > len(given)):
        # Its total may or may not count the values that are left out.
        total = None if result.total is None or query.without else int(result.total)
        return Answer(items[:PAGE_SIZE], total, has_more=True)
    return page_of(items, len(items))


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
