"""Calls the tools that only read, to learn which of them list what."""

import asyncio
import itertools
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_typeahead.authoring.invented import invented_like
from mcp_typeahead.authoring.naming import free_name, singular, words
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.remote_model import TEXT, VALUE, FetchSpec
from mcp_typeahead.errors import Declined, SourceFailure
from mcp_typeahead.origins.records.paths import flattened
from mcp_typeahead.origins.remote.fetcher import filled
from mcp_typeahead.origins.remote.replies import Page, Reply
from mcp_typeahead.origins.remote.signs.failure import says_not_there
from mcp_typeahead.origins.remote.tool import ToolFetcher
from mcp_typeahead.origins.remote.walk import Walk

from .matching import DoubtError, column_for
from .shapes import Column, SampledList, pages_in, rows_of
from .tools import ANYTHING, CURSOR, LIMIT, QUERY, Argument, Tool

MAX_CALLS = 100
MAX_SECONDS = 60
_SECONDS_FOR_A_CALL = 15
_TRIES = 4  # to find rows, for each tool
_NEXT = re.compile(r"(.*_)?(next_?(cursor|page_token|token)|end_cursor)|cursor|next")


class Sampler:
    def __init__(self, tools: Sequence[Tool], caller: Caller, command: Sequence[str]) -> None:
        """It may call each of `tools`, and no other."""
        self.lists: list[SampledList] = []
        self.failures: dict[str, str] = {}  # by tool
        self.called: list[str] = []
        self._tools, self._caller = tools, caller
        self._command = [part for word in command[1:] for part in word.split("=", 1)]
        self._deadline = time.monotonic() + MAX_SECONDS

    async def sample(self) -> None:
        """Parents come first, so a tool waits until its required arguments can be filled."""
        waiting = [t for t in self._tools if t.says_list or not t.verbs]
        waiting.sort(key=lambda t: ("list" not in t.verbs, bool(t.argument(QUERY))))
        while tool := next((t for t in waiting if self._parents(t) is not None), None):
            waiting.remove(tool)
            try:
                await self._sample(tool)
            except (SourceFailure, DoubtError) as failure:
                self.failures[tool.name] = str(failure)
            # A whole list is better than a search, and one without parents fits more tools.
            self.lists.sort(key=lambda each: (_searches(each), len(each.parents)))
        for tool in waiting:
            if "list" in tool.verbs:
                self.failures[tool.name] = "there is no sample for an argument that it requires"

    def _parents(self, tool: Tool) -> dict[Argument, tuple[Column | None, list[Any]]] | None:
        """Each with the values to try."""
        parents = {}
        for argument in tool.arguments:
            if not argument.is_required or argument is tool.argument(QUERY) or _widest(argument):
                continue
            column = None
            with suppress(DoubtError):
                column = column_for(tool, argument, self.lists)
            if column and not column.of.parents:
                tries = [row[column.path] for row in column.of.rows]
            else:
                tries = argument.schema.get("enum") or self._given(argument)
            if not tries or argument.is_array or "." in argument.path:
                return None
            parents[argument] = column, tries[:_TRIES]
        return parents

    def _given(self, argument: Argument) -> list[str]:
        """What the server's command says: `--owner x` for `owner`, or a folder for `repo_path`."""
        pairs = itertools.pairwise(self._command)
        given = [text for flag, text in pairs if flag[:2] == "--" and words(flag) == argument.name]
        if re.fullmatch("(.*_)?(path|dir|directory|folder|root)", argument.name):
            folders = filter(os.path.isdir, [*reversed(self._command), "."])
            given += [str(Path(folder).absolute()) for folder in folders]
        return given

    async def _sample(self, tool: Tool) -> None:
        parents = self._parents(tool) or {}
        names = {a: free_name([a.name], (TEXT, VALUE)) for a in parents}
        with_: dict[str, Any] = {a.path: f":{name}" for a, name in names.items()}
        with_ |= {a.path: widest for a in tool.arguments if (widest := _widest(a))}
        tries = {names[a]: texts for a, (_, texts) in parents.items()}
        query, limit = tool.argument(QUERY), tool.argument(LIMIT)
        counter = tool.argument("page|page_number") or tool.argument("offset|start_at|skip")
        cursor = tool.argument(CURSOR)
        is_capped = limit and not (counter or cursor)
        if query and (query.is_required or is_capped or tool.verbs & {"search", "find"}):
            with_[query.path], tries[TEXT] = f":{TEXT}", ["a", "e", "1"]
        elif limit and is_capped:
            if "list" in tool.verbs:
                raise DoubtError(f"it has `{limit.path}` but no pages, so it may leave rows out")
            return
        elif limit and type(most := limit.schema.get("maximum")) is int:
            with_[limit.path] = min(most, 1000)
        filling, found = await self._first_rows(tool, with_, tries)
        for keys, page in found if tool.noun in ANYTHING else found[:1]:
            keys = {"tool": tool.name, "with": with_, **keys}
            if cursor and (path := await self._next_path(tool, keys, filling, page)):
                keys["pages"] = {"cursor": cursor.path, "next": path}
            elif counter:
                is_page = counter.name.startswith("page")
                keys["pages"] = {"page" if is_page else "offset": counter.path}
                if is_page and 0 in (counter.schema.get("default"), counter.schema.get("minimum")):
                    with_[counter.path] = 0
            elif TEXT not in tries and (cursor or _may_go_on(keys, filling, page)):
                raise DoubtError("it is unclear how to get its next page")
            noun = singular(keys.get("rows", "")) if tool.noun in ANYTHING else tool.noun
            above = {names[a]: column for a, (column, _) in parents.items()}
            sampled = SampledList(tool, noun, keys, rows_of(page), above)
            if noun:
                await self._find_single_rows(sampled, filling)
                self.lists.append(sampled)

    async def _first_rows(
        self, tool: Tool, with_: dict[str, Any], tries: dict[str, list[Any]]
    ) -> tuple[dict[str, Any], list[tuple[dict[str, Any], Page]]]:
        failure, has_answered = None, False
        for texts in itertools.islice(itertools.product(*tries.values()), _TRIES):
            filling = dict(zip(tries, texts, strict=True))
            try:
                if found := list(pages_in(await self._call(tool, filled(with_, filling)), tool)):
                    return filling, found
                has_answered = True
            except SourceFailure as error:
                failure = error
        if failure and not has_answered:
            raise failure
        if tool.says_list:
            raise DoubtError("its reply had no rows to learn from")
        return {}, []

    async def _next_path(
        self, tool: Tool, keys: dict[str, Any], filling: dict[str, Any], page: Page
    ) -> str | None:
        """A last page may lack the cursor, so a page of one row is tried too."""
        if (path := _cursor_in(page)) or not (limit := tool.argument(LIMIT)):
            return path
        reply = await self._call(tool, filled(keys["with"], filling) | {limit.path: 1})
        return next((_cursor_in(short) for _, short in pages_in(reply, tool)), None)

    async def _find_single_rows(self, sampled: SampledList, filling: dict[str, Any]) -> None:
        """A value that neither `get` nor the search finds would be refused, though it is right."""
        for tool in self._tools:
            required = [argument for argument in tool.arguments if argument.is_required]
            if tool.verbs == {"get"} and tool.noun == sampled.noun and len(required) == 1:
                with suppress(DoubtError, SourceFailure):
                    if column := column_for(tool, required[0], [sampled]):
                        get = {"tool": tool.name, "with": {required[0].path: f":{VALUE}"}}
                        first = {VALUE: sampled.rows[0][column.path]}
                        reply = await self._call(tool, filled(get["with"], first))
                        ways = [get, get | {"rows": sampled.noun}]
                        way = next((w for w in ways if _has_first(reply, w, column)), None)
                        if way and await self._tells_what_is_absent(tool, required[0], column):
                            sampled.gets[column.path] = way
        for column in sampled.columns if _searches(sampled) else ():
            if column.path not in sampled.gets:
                sampled.unfindable.add(column.path)
                # A search for 1 may find row 1 by chance.
                if not column.texts[0].isdecimal():
                    with suppress(SourceFailure):
                        asked = filled(sampled.keys["with"], filling | {TEXT: column.texts[0]})
                        if _has_first(await self._call(sampled.tool, asked), sampled.keys, column):
                            sampled.unfindable.remove(column.path)

    async def _tells_what_is_absent(self, tool: Tool, argument: Argument, column: Column) -> bool:
        """`get` is asked about each name too, so one that just crashes would fail them all."""
        invented = invented_like(column.texts[0])
        try:
            await self._call(tool, {argument.path: invented})
        except Declined as error:
            return says_not_there(error, invented)
        return True

    async def _call(self, tool: Tool, arguments: dict[str, Any]) -> Reply:
        seconds = min(_SECONDS_FOR_A_CALL, self._deadline - time.monotonic())
        if len(self.called) >= MAX_CALLS or seconds <= 0:
            raise SourceFailure(f"a draft makes at most {MAX_CALLS} calls, in {MAX_SECONDS} s")
        self.called.append(tool.name)
        fetcher = ToolFetcher(FetchSpec.model_validate({"tool": tool.name}))
        try:
            async with asyncio.timeout(seconds):
                return await fetcher.fetch(arguments, {}, self._caller, None)
        except TimeoutError:
            raise SourceFailure(f"it gave no answer within {seconds:.0f} s") from None


def _widest(argument: Argument) -> str | bool:
    """The value with which a filter leaves nothing out."""
    if "." in argument.path or argument.is_array:
        return False
    if argument.schema.get("type") == "boolean":
        return bool(re.fullmatch("include_(archived|closed|disabled|inactive)", argument.name))
    return next((each for each in ("all", "ALL", "any") if each in argument.choices), False)


def _searches(sampled: SampledList) -> bool:
    return f":{TEXT}" in sampled.keys["with"].values()


def _may_go_on(keys: dict[str, Any], filling: dict[str, Any], page: Page) -> bool:
    """Whether a source without `pages` would take this reply for a part of its list."""
    walk = Walk(FetchSpec.model_validate(keys), None, filling)
    walk.take(page, digest=0)
    return walk.doubt() is not None


def _cursor_in(page: Page) -> str | None:
    holder = page.records[-1]  # in CSV
    with suppress(SourceFailure):
        holder = page.reply.data
    paths = [path for path, _ in flattened(holder)] if isinstance(holder, dict) else []
    fitting = [path for path in paths if _NEXT.fullmatch(words(path))]
    return max(fitting, key=lambda path: words(path) != "cursor", default=None)


def _has_first(reply: Reply, keys: dict[str, Any], column: Column) -> bool:
    shape = {key: keys[key] for key in keys.keys() & {"rows", "pattern", "format"}}
    with suppress(SourceFailure):
        page = Page(reply, FetchSpec.model_validate(shape), column.path, is_one_row=True)
        return any(str(row.get(column.path)) == column.texts[0] for row in rows_of(page))
    return False
