"""Reads what a tool lists, as widely as it allows and up to the list's end."""

import itertools
import re
from contextlib import suppress
from typing import Any

from mcp_typeahead.authoring.naming import words
from mcp_typeahead.config.remote_model import FetchSpec, PagesSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.paths import flattened
from mcp_typeahead.origins.remote.fetcher import filled
from mcp_typeahead.origins.remote.replies import Page
from mcp_typeahead.origins.remote.signs.arguments import is_page_size
from mcp_typeahead.origins.remote.walk import Walk

from .calls import Calls
from .shapes import SampledList, rows_of
from .tools import CURSOR, Argument, Tool

_MOST_PAGES = 10
_MOST_ROWS = 1000
_MOST_CHOICES = 8
_NEXT = re.compile(r"(.*_)?(next(_?(cursor|page_token|token))?|cursor|after)")
# A trial cannot show these while there is no hidden row.
_WIDENING = re.compile(
    r"(include|show|with)_(archived|closed|disabled|inactive|private|hidden|all)|all|recursive"
)
_EVERYTHING = ("all", "", "*")
_NONSENSE = "zq907x"
# These say how rows are shown, and not which.
_SHOWING = re.compile(
    r"(.*_)?(sort|order|direction|format|output|fields|detail|view|lang|language|locale)(_.*)?"
)


class ListStudy:
    """Finds a list's `with` and `pages` by trial, and says why it may not be whole."""

    def __init__(self, sampled: SampledList, calls: Calls) -> None:
        self._list, self._calls = sampled, calls
        self._with: dict[str, Any] = sampled.keys["with"]
        self._arguments = [a for a in sampled.tool.arguments if "." not in a.path]

    async def complete(self) -> None:
        sampled = self._list
        await self._find_pages()
        if not sampled.searches:
            paging = sampled.keys.get("pages", {}).values()
            for argument in self._arguments:
                is_filled = str(self._with.get(argument.path)).startswith(":")
                if not is_filled and argument.path not in paging:
                    await self._widen(argument)
        rows, doubt = await self._read({})
        sampled.replace_rows(rows or sampled.rows)
        sampled.doubt = sampled.doubt or doubt

    async def _widen(self, argument: Argument) -> None:
        default = argument.schema.get("default")
        has_text_default = isinstance(default, str) and default and not argument.is_required
        if has_text_default and not _SHOWING.fullmatch(argument.name):
            await self._widen_default(argument)
            return
        options = _options(argument)
        if not options:
            return
        now = self._names((await self._read({}))[0])
        found = [self._names((await self._read({argument.path: each}))[0]) for each in options]
        every = now.union(*found)
        widest = [each for each, names in zip(options, found, strict=True) if names == every]
        if now != every and not widest:
            self._list.doubt = f"no one value of `{argument.path}` lists every row"
        elif widest and (now != every or _says_all(argument, widest[0])):
            self._with[argument.path] = widest[0]

    async def _widen_default(self, argument: Argument) -> None:
        """A default such as `open` may hide rows, even if there is no such row today."""
        path, tool = argument.path, self._list.tool
        is_free = "enum" not in argument.schema
        guesses = [*_EVERYTHING, *_words_about(argument, tool), _NONSENSE] if is_free else []
        now = self._names((await self._read({}))[0])
        found = {}
        for option in dict.fromkeys([*_options(argument), *guesses]):
            found[option] = self._names((await self._read({path: option}))[0])
        every = now.union(*found.values())
        widest = [option for option, names in found.items() if names == every]
        wide = [each for each in widest if each in _EVERYTHING or _says_all(argument, each)]
        if now != every and widest:
            self._with[path] = (wide or widest)[0]
        elif now != every:
            self._list.doubt = f"no one value of `{path}` lists every row"
        elif wide and (_NONSENSE not in widest or wide[0] in _words_about(argument, tool)):
            self._with[path] = wide[0]
        elif len(widest) < len(found):
            self._list.doubt = f"the default of `{path}` may narrow it"

    async def _find_pages(self) -> None:
        free = [a for a in self._arguments if a.path not in self._with and not a.is_array]
        numbers = [a for a in free if a.is_number]
        first = await self._first_names({})
        limit = None
        for argument in numbers:
            if is_page_size(argument.path) or await self._cuts(argument, first):
                limit = argument
                break
        short = {limit.path: 1} if limit else {}
        texts = [a for a in free if a.may_be_an_id and not a.is_number]
        counters = [a for a in numbers if a is not limit]
        pages = await self._cursor(texts, short) or await self._counter(counters, short)
        if pages:
            self._list.keys["pages"] = pages
        if limit and (not pages or "maximum" in limit.schema):
            most = int(min(limit.schema.get("maximum", _MOST_ROWS), _MOST_ROWS))
            for size in (most, min(most, 100)):
                if len(await self._first_names({limit.path: size})) >= len(first):
                    self._with[limit.path] = size
                    return
            if not pages:
                self._list.doubt = f"it has `{limit.path}` but no pages"

    async def _cuts(self, argument: Argument, first: list[str]) -> bool:
        """Whether it is the size of a page."""
        if len(first) < 2 or await self._first_names({argument.path: 1}) != first[:1]:
            return False
        return await self._first_names({argument.path: 2}) == first[:2]

    async def _cursor(self, texts: list[Argument], short: dict[str, int]) -> dict[str, str] | None:
        """A last page may lack the cursor, so a page of one row is tried too."""
        texts.sort(key=lambda a: not re.fullmatch(CURSOR, a.name))
        by_name = None
        for size in (short, {}) if texts else ():
            page, first = await self._page(size), await self._first_names(size)
            cells = _cells_beside_rows(page) if page else {}
            paths = sorted(cells, key=lambda p: (not _NEXT.fullmatch(words(p)), p == "cursor"))
            for path, argument in itertools.islice(itertools.product(paths, texts), 12):
                pages = {"cursor": argument.path, "next": path}
                if cells[path]:
                    following = await self._first_names(size | {argument.path: cells[path]})
                    if following and not set(following) & set(first):
                        return pages
                if _NEXT.fullmatch(words(path)) and re.fullmatch(CURSOR, argument.name):
                    by_name = by_name or pages
        return by_name

    async def _counter(
        self, numbers: list[Argument], short: dict[str, int]
    ) -> dict[str, str] | None:
        first = await self._first_names({})
        for argument in numbers:
            path = argument.path
            start = argument.schema.get("default", argument.schema.get("minimum"))
            if re.fullmatch("offset|start_at|skip", argument.name):
                return {"offset": path}
            is_named = argument.name in ("page", "page_number")
            at_one = await self._first_names({path: 1})
            if not is_named and len(first) > 1 and at_one[: len(first) - 1] == first[1:]:
                return {"offset": path}
            is_from_zero = not set(at_one) & set(first)
            number = 0 if is_from_zero else 1
            if not is_named:
                if await self._first_names({path: number}) != first:
                    continue
                page = await self._first_names(short | {path: number})
                following = await self._first_names(short | {path: number + 1})
                if set(following) & set(page) or not (following or start == number):
                    continue
            if is_from_zero:
                self._with[path] = 0
            return {"page": path}
        return None

    async def _read(self, more: dict[str, Any]) -> tuple[list[dict[str, Any]], str | None]:
        """As a source would, with why the rows may not be all."""
        keys = self._list.keys
        spec = FetchSpec.model_validate(self._list.shape | {"with": self._with | more})
        pages = PagesSpec.model_validate(keys["pages"]) if "pages" in keys else None
        walk, rows = Walk(spec, pages, self._list.filling), list[dict[str, Any]]()
        for _ in range(_MOST_PAGES):
            page = await self._fetch(walk.arguments)
            if page is None:
                return rows, walk.doubt() if walk.may_be_past_the_end else "a page failed"
            if walk.take(page, digest=hash(repr(page.records))):
                rows += rows_of(page)
            if walk.has_ended:
                return rows, walk.doubt()
        return rows, None  # its pages work, and a source reads more of them than we do

    async def _page(self, more: dict[str, Any]) -> Page | None:
        return await self._fetch(filled(self._with, self._list.filling) | more)

    async def _fetch(self, arguments: dict[str, Any]) -> Page | None:
        answer = await self._calls.ask(self._list.tool, arguments)
        if not answer.error:
            with suppress(SourceFailure):
                spec = FetchSpec.model_validate(self._list.shape)
                return Page(answer.reply, spec, self._list.columns[0].path)
        return None

    async def _first_names(self, more: dict[str, Any]) -> list[str]:
        page = await self._page(more)
        path = self._list.columns[0].path
        return [str(row.get(path)) for row in rows_of(page)] if page else []

    def _names(self, rows: list[dict[str, Any]]) -> set[str]:
        path = self._list.columns[0].path
        return {str(row[path]) for row in rows if path in row}


def _options(argument: Argument) -> list[Any]:
    """The values that may show more rows, the likeliest first."""
    if argument.schema.get("type") == "boolean":
        return [True, False]
    choices = argument.choices[:_MOST_CHOICES]
    if len(choices) < 2:
        return []
    if argument.is_array:
        return [argument.choices]
    joined = [] if "enum" in argument.schema else [",".join(dict.fromkeys(choices))]
    return sorted([*joined, *choices], key=lambda each: not _says_all(argument, each))


def _words_about(argument: Argument, tool: Tool) -> list[str]:
    """Those that may be its values, as in "status: open, closed or all"."""
    said = f"{argument.description} {tool.says_of(argument)}".strip() or tool.description
    # Values tend to come last, after the words that say what the argument is for.
    return list(dict.fromkeys(re.findall(r"\w[\w-]+", said)))[-_MOST_CHOICES:]


def _says_all(argument: Argument, option: Any) -> bool:
    if isinstance(option, bool):
        return option and bool(_WIDENING.fullmatch(argument.name))
    if isinstance(option, list):
        return "enum" in argument.schema and bool(re.search("type|state|status", argument.name))
    is_joined = "," in str(option) and "comma" in argument.description.lower()
    return is_joined or str(option).lower() in ("all", "any")


def _cells_beside_rows(page: Page) -> dict[str, Any]:
    """Those that could be a cursor."""
    try:
        holder = page.reply.data
    except SourceFailure:
        last = page.records[-1] if page.records else {}
        holder = {name: cell for name, cell in last.items() if "cursor" in name.lower()}  # in CSV
    cells = flattened(holder) if isinstance(holder, dict) else ()
    return {path: cell for path, cell in cells if cell is None or isinstance(cell, str)}
