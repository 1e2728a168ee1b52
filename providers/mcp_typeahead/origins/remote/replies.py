"""Finds the records in what a tool or an API has answered."""

import ast
import csv
import io
import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from mcp_typeahead.completion.copies.copy import MAX_ROWS
from mcp_typeahead.config.remote_model import FetchSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.nesting import lists_at, row_paths
from mcp_typeahead.origins.records.paths import EVERY_KEY, cells_at

from .signs.facts import Fact, facts_in_data, facts_in_text
from .signs.failure import failure_in
from .signs.more import Total, prose_of_more, says_end, sign_of_more, totals_in, totals_in_prose

# Parsed, `{}` takes 25 times its size. So a reply's size alone does not bound our memory.
MAX_OBJECTS = 500_000
MAX_CELLS = 2_000_000
_ENOUGH_RECORDS = MAX_ROWS + 1  # to tell that a list is too long
_LONGEST_LITERAL = 2_000_000  # characters; Python's parser needs far more memory than JSON's
_TEXT_BESIDE_ROWS = 2000  # characters, at each end
_WEB_PAGE = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype html|html|head|body)[\s>]", re.IGNORECASE
)


@dataclass
class Reply:
    texts: list[str]  # an HTTP body, or a tool's text blocks
    structured: Any = None
    link: str | None = None  # the next page, by the Link header
    url: str = ""  # where it came from, which a next page's URL may be relative to
    status: int = 200
    headers: Mapping[str, Any] = field(default_factory=dict)  # of a tool: all beside its content
    content_type: str = ""
    input_schema: Any = None  # of the tool

    @cached_property
    def data(self) -> Any:
        """The SDK sends a list as one block for each member. Decimals stay the text that they are."""
        if self.structured is not None:
            return self.structured
        _refuse_too_many("{[", MAX_OBJECTS, self.texts)
        _refuse_too_many(",", MAX_CELLS, self.texts)
        try:
            documents = list(map(_document, self.texts))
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
        self.records: list[Any] = []
        self._data: Any = None
        self._rows_path = spec.rows
        self._prose = ""  # the text that `pattern` does not match
        self._facts = list[Fact]()  # what the body says beside the rows
        self._headers = list(facts_in_data(dict(reply.headers), None))
        is_html = "html" in reply.content_type.lower()
        if _WEB_PAGE.match(text[:2000]) or (is_html and text.lstrip().startswith("<")):
            raise _web_page(text)
        has_list = True
        if spec.pattern:
            self._read_matches(text, spec.pattern)
        elif spec.format == "csv":
            self._read_csv(text)
        else:
            has_list = self._read_json(value, is_one_row)
        if is_html and text.strip() and self._data is None and not self.records:
            raise _web_page(text)
        self.failure = failure_in(self._facts)
        self.totals = self._totals()
        if not (has_list or self.failure or self._is_empty_page()):
            raise _no_list(self._data, spec.rows)

    def at(self, path: str) -> Any:
        """In text without structure, a cursor is a cell of the last row."""
        if isinstance(self._data, dict):
            holder: Any = self._data
        elif path.startswith("-"):
            holder = self.records
        else:
            holder = self.records[-1] if self.records else {}
        return next(iter(cells_at(holder, path)), None)

    def has_beside_rows(self, cursor: Any) -> bool:
        return any(fact.is_set and fact.value == cursor for fact in self._facts)

    def says_end(self, cursor_path: str | None = None) -> bool:
        """Only a flag beside the cursor or above it is sure to be about this list."""
        holders = (".".join(fact.path[:-1]) for fact in self._facts if says_end(fact))
        has_flag = any((cursor_path or holder).startswith(holder) for holder in holders)
        return has_flag and not self.sign_of_more()

    def sign_of_more(self, sent: Collection[str] = ()) -> str | None:
        """Its name. Totals are apart, since they are about all pages together."""
        if self.reply.link:
            return "Link"
        if self.reply.status == 206 and not self.totals:
            return "HTTP 206"
        if prose_of_more(self._prose):
            return "its text"
        return sign_of_more(self._facts + self._headers, sent)

    def _read_json(self, value: str | None, is_one_row: bool) -> bool:
        """Whether the list is there."""
        self._data = unwrapped(self.reply.data, self._rows_path)
        records = _records_in(self._data, self._rows_path, value, is_one_row)
        self.records = records or []
        to_rows = self._rows_path or ""
        if not to_rows and isinstance(self._data, dict):
            is_a_row = records and (value is None or cells_at(self._data, value))
            self._facts = [] if is_a_row else list(facts_in_data(self._data, None))
            if failure_in(self._facts):
                self.records = []
        else:
            self._facts = list(facts_in_data(self._data, to_rows))
        return records is not None

    def _read_matches(self, text: str, pattern: str) -> None:
        between, end = [], 0
        for found in islice(re.finditer(pattern, text, re.MULTILINE), _ENOUGH_RECORDS):
            self.records.append(found.groupdict())
            if not end:
                between.append(text[: found.start()].rpartition("\n")[0])
            end = found.end()
        # The rest of a row's line belongs to that row.
        last = text[end:]
        if self.records and not text[:end].endswith("\n"):
            last = last.partition("\n")[2] if end else ""
        between.append(last[-_TEXT_BESIDE_ROWS:])
        # So do indented lines.
        lines = [line for part in between for line in part[:_TEXT_BESIDE_ROWS].splitlines()]
        self._prose = "\n".join(line for line in lines if not line[:1].isspace())
        self._facts = list(facts_in_text(self._prose))
        with suppress(SourceFailure):  # a pattern may pick its rows from JSON
            if isinstance(self.reply.data, dict):
                self._prose, self._facts = "", list(facts_in_data(self.reply.data, None))

    def _read_csv(self, text: str) -> None:
        _refuse_too_many(",", MAX_CELLS, [text])
        try:
            reader = csv.DictReader(io.StringIO(text), restkey="")
            self.records = list(islice(reader, _ENOUGH_RECORDS))
        except csv.Error as error:
            raise SourceFailure(f"the reply is not CSV: {error}") from None
        if not self.records:
            self._facts = list(facts_in_text(text[:_TEXT_BESIDE_ROWS]))
            return
        # A cursor is a cell that only the last row has.
        *others, last = self.records
        for name, cell in last.items():
            if "cursor" in name.lower() and not any(row.get(name) for row in others):
                self._facts.append(Fact((name,), cell))

    def _totals(self) -> list[Total]:
        totals = [*totals_in(self._facts, self._rows_path), *totals_in(self._headers, None)]
        in_range = str(self.reply.headers.get("content-range"))
        if found := re.fullmatch(r"(?!bytes).*/([0-9]{1,18})", in_range):
            totals.append(Total("Content-Range", int(found[1])))
        return totals + list(totals_in_prose(self._prose))

    def _is_empty_page(self) -> bool:
        """Many APIs leave out a list that is empty, and still say where the list stands."""
        if any(row_paths([self._data])):
            return False
        has_none = any(total.number == 0 for total in self.totals)
        return has_none or self.says_end() or sign_of_more(self._facts) is not None


def _document(text: str) -> Any:
    """JSON, or a list or mapping as Python prints it. Nothing in the text is run."""
    try:
        return json.loads(text, parse_float=str)
    except ValueError:
        if len(text) > _LONGEST_LITERAL or not text.lstrip().startswith(("[", "{")):
            raise
    try:
        return json.loads(json.dumps(ast.literal_eval(text.strip())), parse_float=str)
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError("no literal") from error


def unwrapped(data: Any, path: str | None = None) -> Any:
    """SDKs put a result that is no object under the key `result`."""
    is_wrapped = isinstance(data, dict) and list(data) == ["result"]
    return data["result"] if is_wrapped and not (path or "").startswith("result") else data


def _records_in(
    data: Any, path: str | None, value: str | None, is_one_row: bool
) -> list[Any] | None:
    """None if there is no list."""
    if lists := [list(islice(each, _ENOUGH_RECORDS)) for each in lists_at(data, path or "")]:
        return [record for records in lists for record in records][:_ENOUGH_RECORDS]
    if data in (None, {}, []):
        return []
    holder = (path or "").partition(f".{EVERY_KEY}")[0]
    for found in cells_at(data, holder) if path else [data]:
        if found in (None, {}, []):
            return []  # as Go and PHP write an empty list or mapping
        # A tool's list of one member looks like that member.
        if isinstance(found, dict) and (
            is_one_row or (not path and cells_at(found, value or "value"))
        ):
            return [found]
    return None


def _refuse_too_many(marks: str, most: int, texts: list[str]) -> None:
    if sum(text.count(mark) for text in texts for mark in marks) > most:
        advice = "add `pages`, or let the origin search by :text"
        raise SourceFailure(f"a reply has more than {most:,} parts; {advice}")


def _web_page(text: str) -> SourceFailure:
    words = " ".join(re.sub(r"<[^<>]*>", " ", text[:2000]).split())
    problem = "the reply is a web page, perhaps one to sign in; check the address and credentials"
    return SourceFailure(problem, detail=words[:200])


def _no_list(data: Any, path: str | None) -> SourceFailure:
    advice = "it holds none"
    with suppress(IndexError):
        likeliest = row_paths([data])[0]
        advice = f"write `rows: {likeliest}`" if likeliest else "remove `rows`"
    where = f' at "{path}"' if path else ""
    return SourceFailure(
        f"the reply has no list{where}; {advice}", detail=str(data)[:200], key=("rows",)
    )
