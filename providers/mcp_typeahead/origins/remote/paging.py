"""Reads a list page by page, up to its end or to a limit."""

import itertools
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.copies.copy import MAX_CHARACTERS
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.config.remote_model import VALUE, FetchSpec, PagesSpec
from mcp_typeahead.errors import Declined, SourceFailure, Timeout
from mcp_typeahead.origins.records.row_maker import BadRecord, RowMaker
from mcp_typeahead.search.rows import Row

from .fetcher import Fetcher
from .replies import Page, Reply
from .signs.failure import says_not_there
from .walk import Walk

MAX_PAGES = 500
MAX_SECONDS = 60
MAX_LIST_BYTES = 128 * 1024 * 1024
# For `explain`. It is told what was asked, with which placeholders, and how many seconds it took.
fetch_listener = ContextVar[Callable[[FetchSpec, Mapping[str, str], float], None] | None](
    "fetch_listener", default=None
)


@dataclass
class ListReader:
    """One list. With several values of a parent, it is read once for each."""

    fetcher: Fetcher
    pages: PagesSpec | None
    columns: Columns
    caller: Caller
    most_rows: int
    rows: list[Row] = field(default_factory=list)
    cut_by: str | None = None  # why the list may have more rows than these
    pages_problem: str | None = None  # for `check`: such a reason that any search would have too
    lacking: SourceFailure | None = None  # for `check`: a column that the first page never has

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + MAX_SECONDS
        self._page_count = self._bytes = self._characters = 0

    async def read(self, filling: Mapping[str, str]) -> None:
        walk = Walk(self.fetcher.spec, self.pages, filling)
        while not self._is_at_a_limit():
            started = time.monotonic()
            try:
                async with until(self._deadline):
                    reply = await self.fetcher.fetch(walk.arguments, filling, self.caller, walk.url)
            except Timeout:
                if not self.rows:
                    raise SourceFailure(f"no answer within {MAX_SECONDS} s") from None
                continue
            except Declined as error:
                if not (walk.may_be_past_the_end and says_not_there(error)):
                    raise
                self._end(walk)
                return
            finally:
                if listener := fetch_listener.get():
                    listener(self.fetcher.spec, filling, time.monotonic() - started)
            page, rows = await in_daemon_thread(partial(self._parsed, reply, filling.get(VALUE)))
            if page.failure and not (page.records or walk.last):
                raise page.failure
            is_new = walk.take(page, digest=hash(repr(rows)))
            self._add(rows if is_new else [], page)
            if walk.has_ended:
                self._end(walk)
                return

    def _end(self, walk: Walk) -> None:
        doubt = walk.doubt()
        self.cut_by = self.cut_by or doubt
        if self.pages or walk.unused_argument():
            self.pages_problem = self.pages_problem or doubt

    def _is_at_a_limit(self) -> bool:
        limits = {
            f"{self.most_rows:,} rows": len(self.rows) > self.most_rows,
            f"{MAX_PAGES} pages": self._page_count >= MAX_PAGES,
            f"{MAX_SECONDS} s": time.monotonic() > self._deadline - 0.01,
            f"{MAX_CHARACTERS:,} characters": self._characters > MAX_CHARACTERS,
            f"{MAX_LIST_BYTES >> 20} MiB": self._bytes > MAX_LIST_BYTES,
        }
        for limit in itertools.compress(limits, limits.values()):
            self.cut_by = f"it takes more than {limit}; let the origin search by :text"
            return True
        return False

    def _add(self, rows: list[Row], page: Page) -> None:
        self._page_count += 1
        self._bytes += page.size
        self.rows += rows[: self.most_rows + 1 - len(self.rows)]
        self._characters += sum(
            len(text or "") for row in rows for text in (*row[1:4], *row.search)
        )
        if len(self.rows) > self.most_rows:
            self._is_at_a_limit()

    def _parsed(self, reply: Reply, wanted: str | None) -> tuple[Page, list[Row]]:
        is_one_row = wanted is not None
        page, rows = Page(reply, self.fetcher.spec, self.columns.value, is_one_row), list[Row]()
        if is_one_row and self.fetcher.spec.pattern:  # a reply need not repeat the value
            page.records = [{self.columns.value or VALUE: wanted} | each for each in page.records]
        try:
            for row in RowMaker(self.columns, mends=True).rows(
                enumerate(page.records, 1), again=list
            ):
                rows.append(row)
        except BadRecord as bad:
            raise SourceFailure(
                f"record {bad.number} of a reply: {bad}", detail=bad.detail
            ) from None
        except SourceFailure as failure:  # APIs leave out a field that is empty
            if not (is_one_row or any(row.value for row in rows)):
                raise
            self.lacking = self.lacking if self.rows else failure
        return page, rows
