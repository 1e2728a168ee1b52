"""Reads a list page by page, up to its end or to a limit."""

import itertools
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urljoin

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.copies.copy import MAX_CHARACTERS
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.config.remote_model import VALUE, FetchSpec, PagesSpec
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.records.row_maker import BadRecord, RowMaker
from mcp_typeahead.search.rows import Row

from .fetcher import Fetcher, filled
from .replies import Page, Reply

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
    lacking: SourceFailure | None = None  # for `check`: a column that the first page never has

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + MAX_SECONDS
        self._page_count = self._bytes = self._characters = 0

    async def read(self, filling: Mapping[str, str]) -> None:
        arguments, url = filled(self.fetcher.spec.with_, filling), None
        pages, seen = self.pages, set[int]()
        if pages and (counter := pages.page or pages.offset):
            arguments[counter] = int(arguments.get(counter, 1 if pages.page else 0))
        while not self._is_at_a_limit():
            started = time.monotonic()
            try:
                async with until(self._deadline):
                    reply = await self.fetcher.fetch(arguments, filling, self.caller, url)
            except Timeout:
                if not self.rows:
                    raise SourceFailure(f"no answer within {MAX_SECONDS} s") from None
                continue
            finally:
                if listener := fetch_listener.get():
                    listener(self.fetcher.spec, filling, time.monotonic() - started)
            page, rows = await in_daemon_thread(partial(self._parsed, reply, filling.get(VALUE)))
            is_repeat = (digest := hash(repr(rows))) in seen
            seen.add(digest)
            self._add([] if is_repeat else rows, page)
            if pages is None:
                if page.looks_cut:
                    self.cut_by = "the reply says that there is more; add `pages`"
                return
            asked = dict(arguments), url
            url = _next_request(pages, page, arguments)
            # Some servers give a cursor with their last page too, or repeat that page for ever.
            has_ended = not (page.records or page.says_more) or (is_repeat and bool(rows))
            if has_ended or (arguments, url or asked[1]) == asked:
                if page.says_more:
                    self.cut_by = "the reply says that there is more, but `pages` leads nowhere"
                return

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


def _next_request(pages: PagesSpec, page: Page, arguments: dict[str, Any]) -> str | None:
    """Changes the arguments, or returns a URL. At the end of the list it does neither."""
    following = page.at(pages.next) if pages.next else page.reply.link
    if pages.page:
        arguments[pages.page] += 1
    elif pages.offset:
        arguments[pages.offset] += len(page.records)
    elif following in (None, "") or following is False:
        return None
    elif pages.cursor:
        arguments[pages.cursor] = following
    else:
        return urljoin(page.reply.url, str(following))
    return None
