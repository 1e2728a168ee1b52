"""Finds the records in what a tool or an API has answered."""

import csv
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcp_typeahead.config.remote_model import FetchSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.nesting import lists_at, row_paths
from mcp_typeahead.origins.records.paths import cells_at

# Where common APIs say that there is a further page.
_SAYS_MORE = ("has_more", "hasMore", "pageInfo.hasNextPage", "incomplete_results")
_LEADS_ON = ("next", "next_cursor", "nextCursor", "next_page_token", "nextPageToken", "links.next")
_COUNTS_ALL = ("total", "total_count", "totalCount")


@dataclass
class Reply:
    texts: list[str]  # an HTTP body, or a tool's text blocks
    structured: Any = None
    link: str | None = None  # the next page, by the Link header
    url: str = ""  # where it came from, which a next page's URL may be relative to

    @cached_property
    def data(self) -> Any:
        """The SDK sends a list as one block for each member. Decimals stay the text that they are."""
        if self.structured is not None:
            return self.structured
        try:
            documents = [json.loads(text, parse_float=str) for text in self.texts]
        except (ValueError, RecursionError):
            advice = "for other text, add `pattern` or `format: csv`"
            raise SourceFailure(
                f"the reply is not JSON; {advice}", detail=self.texts[0][:200]
            ) from None
        return documents[0] if len(documents) == 1 else documents


class Page:
    def __init__(
        self, reply: Reply, spec: FetchSpec, value: str | None, is_one_row: bool = False
    ) -> None:
        """It blocks while it parses. With `is_one_row`, a mapping may stand in a list's place."""
        self.reply = reply
        text = "\n".join(reply.texts).replace("\r\n", "\n")
        self.size = len(text)
        self._data: Any = {}
        if spec.pattern:
            found = re.finditer(spec.pattern, text, re.MULTILINE)
            self.records: list[Any] = [each.groupdict() for each in found]
        elif spec.format == "csv":
            try:
                self.records = list(csv.DictReader(io.StringIO(text), restkey=""))
            except csv.Error as error:
                raise SourceFailure(f"the reply is not CSV: {error}") from None
        else:
            self._data = unwrapped(reply.data, spec.rows)
            self.records = _records_in(self._data, spec.rows, value, is_one_row)

    def at(self, path: str) -> Any:
        """In text without structure, a cursor is a cell of the last row."""
        holder = self._data or (self.records[-1] if self.records else {})
        return next(iter(cells_at(holder, path) if isinstance(holder, dict) else ()), None)

    @property
    def says_more(self) -> bool:
        return any(self.at(path) is True for path in _SAYS_MORE)

    @property
    def looks_cut(self) -> bool:
        """For a source without `pages`."""
        if not isinstance(self._data, dict):
            return bool(self.reply.link)
        is_fewer = any(type(n := self.at(p)) is int and n > len(self.records) for p in _COUNTS_ALL)
        return bool(self.reply.link or self.says_more or is_fewer or any(map(self.at, _LEADS_ON)))


def unwrapped(data: Any, path: str | None = None) -> Any:
    """SDKs put a result that is no object under the key `result`."""
    is_wrapped = isinstance(data, dict) and list(data) == ["result"]
    return data["result"] if is_wrapped and not (path or "").startswith("result") else data


def _records_in(data: Any, path: str | None, value: str | None, is_one_row: bool) -> list[Any]:
    if lists := list(map(list, lists_at(data, path or ""))):
        return [record for records in lists for record in records]
    for found in (
        cells_at(data, path) if path and isinstance(data, dict) else [] if path else [data]
    ):
        if found is None and (path or is_one_row):
            return []  # as Go writes an empty list
        # A tool's list of one member looks like that member.
        if isinstance(found, dict) and (
            is_one_row or (not path and cells_at(found, value or "value"))
        ):
            return [found]
    advice = "it holds none"
    with suppress(IndexError):
        likeliest = row_paths([data])[0]
        advice = f"write `rows: {likeliest}`" if likeliest else "remove `rows`"
    where = f' at "{path}"' if path else ""
    raise SourceFailure(
        f"the reply has no list{where}; {advice}", detail=str(data)[:200], key=("rows",)
    )
