"""The way through one list: which request comes next, and whether we have seen the list's end."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urljoin

from mcp_typeahead.config.remote_model import FetchSpec, PagesSpec, placeholder_in
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.paths import cells_at, flattened

from .fetcher import filled
from .replies import Page
from .signs.arguments import default_page_sizes, is_page_size, paging_argument
from .signs.more import Total

USUAL_PAGE_SIZES = (20, 25, 30, 50, 100, 200, 250, 500, 1000)
_ADD_PAGES = "add `pages`, or `pages: off` if one reply is the whole list"


class Walk:
    """Fetch with `arguments` and `url`, and `take` the page, until `has_ended`. Then ask `doubt`."""

    def __init__(
        self, spec: FetchSpec, pages: PagesSpec | None, filling: Mapping[str, str]
    ) -> None:
        self.arguments: dict[str, Any] = filled(spec.with_, filling)
        self.url: str | None = None
        self.has_ended = False
        self.last: Page | None = None
        self._spec, self._pages = spec, pages
        self._counter = pages and (pages.page or pages.offset)
        self._cursors = set[str]()
        self._digests = set[int]()  # of pages
        self._records = set[int]()
        self._row_count = 0
        self._totals: dict[str, Total] = {}
        self._page_count = 0
        self._doubt: str | None = None
        if pages and self._counter:
            written = cells_at(self.arguments, self._counter)
            self._position = int(written[0]) if written else 1 if pages.page else 0
            self._set(self._counter, self._position)

    @property
    def may_be_past_the_end(self) -> bool:
        """A counter learns of the end only by asking for a page that is not there."""
        return bool(self._counter and self.last)

    def take(self, page: Page, digest: int) -> bool:
        """Whether its rows are new. Pages with the same rows have the same `digest`."""
        self.last = page
        is_repeat = bool(page.records) and digest in self._digests
        self._digests.add(digest)
        if page.failure:
            self._doubt = self._doubt or str(page.failure)
        if not is_repeat:
            self._count(page)
        if self._pages is None or self._pages.off:
            self.has_ended = True
        elif is_repeat:
            self.has_ended = True
            self._doubt = self._doubt or self._doubt_of_a_repeat(page)
        elif self._counter:
            self.has_ended = not page.records
            self._position += 1 if self._pages.page else len(page.records)
            self._set(self._counter, self._position)
        else:
            self._follow(page, self._pages)
        return not is_repeat

    def doubt(self) -> str | None:
        """Why the list may have more rows than we have seen."""
        if self.last is None or (self._pages and self._pages.off):
            return None
        if self._doubt:
            return self._doubt
        if sign := self._sign_of_more(self.last):
            return f"{sign}; {self._advice()}"
        if self._pages:
            return None
        if name := self.unused_argument():
            return f'the tool has the argument "{name}" for paging; {_ADD_PAGES}'
        if self._is_full(self.last):
            return f"the reply has exactly {self._row_count:,} rows, as a page would; {_ADD_PAGES}"
        return None

    def unused_argument(self) -> str | None:
        """The tool's argument for paging, if there is no `pages`."""
        if self._pages or self.last is None:
            return None
        given = flattened(self._spec.with_)
        parents = {path.rpartition(".")[2] for path, each in given if placeholder_in(each)}
        return paging_argument(self.last.reply.input_schema, parents)

    def _count(self, page: Page) -> None:
        # An insertion between two requests shows a row twice, and it must count once.
        records = [hash(repr(record)) for record in page.records]
        self._row_count += sum(record not in self._records for record in records)
        self._records.update(records)
        if page.records or not self._counter:
            self._page_count += 1
        for total in page.totals:
            is_of_rows = not total.counts_pages or "count" in total.name.lower()
            if total.number == len(page.records) and is_of_rows:
                continue  # it may count only this page's rows
            before = self._totals.get(total.name, total)
            if self._counter and total.number < before.number:
                self._doubt = self._doubt or (
                    f"`{total.name}` fell from {before.number:,} to {total.number:,} between "
                    "pages, so a deletion may have moved a row past us"
                )
            self._totals[total.name] = total

    def _follow(self, page: Page, pages: PagesSpec) -> None:
        following = page.at(pages.next) if pages.next else page.reply.link
        if following in (None, "") or following is False or page.says_end(pages.next):
            self.has_ended = True
        elif str(following) in self._cursors:
            self.has_ended = True
            if page.has_beside_rows(following):
                self._doubt = self._doubt or f"a reply repeats its cursor; {self._advice()}"
        elif pages.cursor:
            self._set(pages.cursor, following)
        else:
            try:
                self.url = urljoin(page.reply.url, str(following))
            except ValueError:
                raise SourceFailure("the next page's address is no URL", key=("pages",)) from None
        self._cursors.add(str(following))

    def _set(self, name: str, value: Any) -> None:
        """A dotted name reaches into objects. But in a URL's query, a dot is a usual character."""
        *above, last = name.split(".")
        is_query = self._spec.url and self._spec.method == "GET"
        is_nested = above and (not is_query or isinstance(self.arguments.get(above[0]), dict))
        if name in self._spec.with_ or not is_nested:
            self.arguments[name] = value
            return
        holder = self.arguments
        for key in above:
            if not isinstance(holder.get(key), dict):
                holder[key] = {}
            holder = holder[key]
        holder[last] = value

    def _doubt_of_a_repeat(self, page: Page) -> str | None:
        """Some origins answer with their last page for ever, so a repeat alone proves nothing."""
        assert self._pages
        has_cursor = self._pages.next and page.has_beside_rows(page.at(self._pages.next))
        is_second = self._page_count == 1
        if has_cursor or self._sign_of_more(page) or (is_second and self._is_full(page)):
            name = self._counter or self._pages.cursor
            cause = f'the origin may ignore "{name}"' if name else "the link leads back"
            return f"a page repeats an earlier one, so {cause}; check `pages`"
        return None

    def _sign_of_more(self, page: Page) -> str | None:
        for name, number, counts_pages in self._totals.values():
            seen = max(self._page_count, 1) if counts_pages else self._row_count
            if number > seen:
                unit = "pages" if counts_pages else "rows"
                return f"`{name}` says that there are {number:,} {unit}, and we got {seen:,}"
        sent = {str(value) for _, value in flattened(self.arguments)}
        if sign := page.sign_of_more(sent):
            return f"the reply says that there is more, by `{sign}`"
        return None

    def _is_full(self, page: Page) -> bool:
        sent = flattened(self.arguments)
        sizes = {str(value) for path, value in sent if is_page_size(path.rpartition(".")[2])}
        sizes = sizes or default_page_sizes(page.reply.input_schema)
        count = len(page.records)
        return count in USUAL_PAGE_SIZES or (count > 0 and str(count) in sizes)

    def _advice(self) -> str:
        pages = self._pages
        if pages is None:
            return _ADD_PAGES
        if pages.page:
            return f"if its pages count from 0, add `{pages.page}: 0` to `with`"
        if pages.offset:
            return "rows may have been deleted meanwhile, or the origin stops at a limit"
        if not pages.next:
            return "check that the Link header leads to its next page"
        if self.last and self.last.at(pages.next) in (None, ""):
            return f'it has nothing at "{pages.next}", so check `next` in `pages`'
        return "check the names in `pages`"
