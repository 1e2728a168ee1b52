"""Explores the tools that only read: which of them list what, and which take what is listed."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_typeahead.authoring.invented import invented_like
from mcp_typeahead.authoring.naming import free_name, singular, words
from mcp_typeahead.config.remote_model import TEXT, VALUE, FetchSpec
from mcp_typeahead.errors import Declined, SourceFailure
from mcp_typeahead.origins.remote.fetcher import filled
from mcp_typeahead.origins.remote.replies import Page, Reply
from mcp_typeahead.origins.remote.signs.arguments import is_page_size
from mcp_typeahead.origins.remote.signs.failure import says_not_there

from .calls import BudgetSpentError, Calls
from .lists import ListStudy
from .matching import DoubtError, Proof, carried_over, column_by_name, is_akin
from .shapes import Column, SampledList, pages_in, rows_of
from .tools import ANYTHING, CURSOR, QUERY, Argument, Tool
from .trial import Finding, Trial, Verdict

_TRIES = 4  # values, to find one that gives rows
_MOST_COMBINATIONS = 24  # for one tool


@dataclass
class Evidence:
    lists: list[SampledList] = field(default_factory=list)
    proofs: dict[Argument, Proof] = field(default_factory=dict)
    open: set[Argument] = field(default_factory=set)  # never to be guarded
    rejected: set[tuple[Argument, Column]] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # by tool
    lacking: dict[str, list[str]] = field(default_factory=dict)  # samples, by tool
    is_cut_short: bool = False


class Sampler:
    def __init__(self, calls: Calls, samples: Mapping[str, str], command: Sequence[str]) -> None:
        self.found = Evidence()
        self._calls = calls
        self._samples = {words(name): text for name, text in samples.items()}
        self._command = [part for word in command[1:] for part in word.split("=", 1)]
        self._unread = sorted(calls.readers, key=lambda t: (not t.says_list, len(t.required)))
        self._findings: dict[tuple[Argument, Column], Finding] = {}
        self._first_of_name: dict[str, Argument] = {}
        self._combined: dict[Argument, str] = {}  # values that work together

    async def explore(self) -> Evidence:
        """A list fills an argument, which opens the next list. Likely pairs come first."""
        try:
            await self._advance(is_thorough=False)
            await self._advance(is_thorough=True)
            for tool in list(self._unread):
                await self._combine(tool)
            if self._combined:
                await self._advance(is_thorough=True)
        except BudgetSpentError:
            self.found.is_cut_short = True
        for tool in self._unread:
            self.found.lacking[tool.name] = [
                a.path
                for a in tool.required
                if not (a.is_array or a in self.found.open or self._values_for(tool, a)[1])
            ]
        return self.found

    async def _advance(self, is_thorough: bool) -> None:
        progress = None
        while progress != (progress := (len(self._unread), len(self.found.proofs))):
            await self._read_lists()
            await self._try_arguments(is_thorough)

    async def _combine(self, tool: Tool) -> None:
        """Where a tool needs several unknown ids, no one of them can be tried alone."""
        unknown = [
            a for a in tool.required if _can_be_tried(a) and not self._values_for(tool, a)[1]
        ]
        unknown = [a for a in unknown if not a.is_number and not a.is_array]
        if len(unknown) < 2:
            return
        columns = [c for of in self.found.lists if not of.parents for c in of.columns if c.is_own]
        choices = [[c for c in columns if is_akin(tool, a, c)] + columns for a in unknown]
        combinations = itertools.product(*map(dict.fromkeys, choices))
        for combination in itertools.islice(combinations, _MOST_COMBINATIONS):
            values = {a: c.texts[0] for a, c in zip(unknown, combination, strict=True)}
            trial = self._trial(tool, unknown[0], combination[0])
            trial.others |= {argument.path: text for argument, text in values.items()}
            if (await trial.of(combination[0], tries=1)).verdict is Verdict.TAKES:
                self._combined |= values
                return

    async def _read_lists(self) -> None:
        for tool in list(self._unread):
            needed = [a for a in tool.required if a is not tool.argument(QUERY)]
            if all(self._values_for(tool, argument)[1] for argument in needed):
                self._unread.remove(tool)
                await self._read_list(tool, needed)
        # A whole list is better than a search, and one without parents fits more tools.
        self.found.lists.sort(key=lambda each: (each.searches, len(each.parents)))

    def _values_for(self, tool: Tool, argument: Argument) -> tuple[Column | None, list[Any]]:
        """For a required argument, with the column that they come from."""
        if argument.is_array and not argument.choices:
            return None, []
        proof = self.found.proofs.get(argument) or carried_over(tool, argument, self.found.proofs)
        column = proof.column if proof else None
        if not column:
            with suppress(DoubtError):
                column = column_by_name(tool, argument, self.found.lists)
        if argument.name in self._samples:
            return column, [self._samples[argument.name]]
        if column and (proof or (argument, column) not in self.found.rejected):
            return column, [row[column.path] for row in column.of.rows[:_TRIES]]
        if argument.schema.get("type") == "boolean":
            return None, [False]
        if argument.is_array:
            return None, [argument.choices]
        return None, argument.schema.get("enum") or self._given(argument) or argument.choices

    def _given(self, argument: Argument) -> list[str]:
        """What the server's command says: `--owner x` for `owner`, or a folder for `repo_path`."""
        pairs = itertools.pairwise(self._command)
        given = [text for flag, text in pairs if flag[:2] == "--" and words(flag) == argument.name]
        if re.fullmatch("(.*_)?(dir|directory|folder|root)|.*_path", argument.name):
            folders = filter(os.path.isdir, [*reversed(self._command), "."])
            given += [str(Path(folder).absolute()) for folder in folders]
        return given

    async def _read_list(self, tool: Tool, needed: list[Argument]) -> None:
        with_: dict[str, Any] = {}
        tries: dict[str, list[Any]] = {}
        parents: dict[str, Column | None] = {}
        inherited: dict[str, Any] = {}  # the parents under which a parent's values were listed
        for argument in needed:
            column, values = self._values_for(tool, argument)
            is_a_choice = values == argument.choices or argument.schema.get("type") == "boolean"
            if is_a_choice or argument.is_array:
                with_[argument.path] = values[0]
                continue
            name = free_name([argument.name], (TEXT, VALUE))
            with_[argument.path], tries[name], parents[name] = f":{name}", values, column
            inherited |= column.of.filling if column else {}
        tries |= {name: [text] for name, text in inherited.items() if name in tries}
        query = tool.argument(QUERY)
        if query and query.is_required:
            with_[query.path], tries[TEXT] = f":{TEXT}", ["a", "e", "1"]
        for texts in itertools.islice(itertools.product(*tries.values()), _TRIES):
            filling = dict(zip(tries, texts, strict=True))
            answer = await self._calls.ask(tool, filled(with_, filling))
            found = [] if answer.error else list(pages_in(answer.reply, tool))
            for shape, page in found:
                keys = {"tool": tool.name, "with": dict(with_), **shape}
                noun = _noun_of(tool, shape, is_first=page is found[0][1])
                sampled = SampledList(tool, noun, keys, rows_of(page), parents, filling)
                # A search's reply may group its hits under keys that are no rows.
                if sampled.columns and not (sampled.searches and "*" in shape.get("rows", "")):
                    await ListStudy(sampled, self._calls).complete()
                    await self._find_searchable(sampled)
                    self.found.lists.append(sampled)
            if found:
                self.found.failures.pop(tool.name, None)
                return
            if tool.says_list:
                self.found.failures[tool.name] = str(answer.error or "it gave no rows")
            elif not answer.has_failed:
                return

    async def _try_arguments(self, is_thorough: bool) -> None:
        pairs = [(t, a) for t in self._calls.readers for a in t.arguments if _can_be_tried(a)]
        pairs.sort(key=lambda pair: (not pair[1].is_required, len(pair[0].required)))
        for tool, argument in pairs:
            if argument in self.found.open or argument in self.found.proofs:
                continue
            columns = self._columns_for(tool, argument)
            if carried := carried_over(tool, argument, self.found.proofs):
                likely = [c for c in columns if c.of is carried.column.of]
                # Another tool has shown the column, so it is left to rule out a filter.
                if carried.column in likely:
                    finding = await self._try(tool, argument, carried.column, tries=1)
                    if finding.verdict is not Verdict.TAKES and not is_thorough:
                        continue
                    if finding.verdict is Verdict.TAKES:
                        self.found.proofs[argument] = carried
                        continue
            else:
                likely = [c for c in columns if is_akin(tool, argument, c)]
            for column in likely:
                await self._try(tool, argument, column, tries=3)
            has_worked = bool(self._taken(argument))
            is_first = self._first_of_name.setdefault(argument.name, argument) is argument
            is_worth_it = argument.is_required or (is_first and not carried)
            if has_worked or (is_thorough and is_worth_it and self._can_fill(tool, argument)):
                for column in columns:
                    await self._try(tool, argument, column, tries=1)
            await self._conclude(tool, argument)

    def _columns_for(self, tool: Tool, argument: Argument) -> list[Column]:
        """Not of the tool's own list, which it can only filter; nor under a parent that it lacks."""
        return [
            column
            for each in self.found.lists
            if each.tool is not tool and self._parents_in(tool, argument, each) is not None
            for column in each.columns
            if column.is_decimal or not argument.is_number
        ]

    def _parents_in(self, tool: Tool, tried: Argument, of: SampledList) -> dict[str, Any] | None:
        """The tool's arguments for the list's parents, with the values that were sampled."""
        given = {}
        for name, column in of.parents.items():
            fitting = [
                a
                for a in tool.arguments
                if a.name == name or (column and self._values_for(tool, a)[0] == column)
            ]
            if not fitting or fitting[0] is tried:
                return None
            given[fitting[0].path] = of.filling[name]
        return given

    def _can_fill(self, tool: Tool, tried: Argument) -> bool:
        others = [a for a in tool.required if a is not tried and not a.is_number]
        others = [a for a in others if a not in self._combined]
        guessed = sum(not self._values_for(tool, a)[1] for a in others)
        return guessed <= (1 if tried.is_required else 0)

    def _trial(self, tool: Tool, argument: Argument, column: Column) -> Trial:
        others = {}
        for other in tool.required:
            guess: Any = 1 if other.is_number else "a"
            values = self._values_for(tool, other)[1] or [[guess] if other.is_array else guess]
            others[other.path] = self._combined.get(other, values[0])
        others |= self._parents_in(tool, argument, column.of) or {}
        return Trial(self._calls, tool, argument, others)

    async def _try(self, tool: Tool, argument: Argument, column: Column, tries: int) -> Finding:
        if argument in self.found.open:
            return Finding(Verdict.OPEN)
        finding = self._findings.get((argument, column))
        if finding and finding.verdict is Verdict.TAKES:
            return finding
        finding = await self._trial(tool, argument, column).of(column, tries)
        self._findings[argument, column] = finding
        if finding.verdict is Verdict.OPEN:
            self.found.open.add(argument)
        elif finding.verdict is Verdict.REJECTS and len(tool.required) <= 1 and tries > 1:
            self.found.rejected.add((argument, column))
        return finding

    def _taken(self, argument: Argument) -> dict[Column, Finding]:
        found = self._findings.items()
        return {c: f for (a, c), f in found if a is argument and f.verdict is Verdict.TAKES}

    async def _conclude(self, tool: Tool, argument: Argument) -> None:
        """Several columns may work: a name beside an id, a reference, or a number by chance."""
        taken = self._taken(argument)

        def weight(column: Column) -> tuple[bool, bool, bool, int]:
            akin = is_akin(tool, argument, column)
            is_whole = not (column.of.searches or column.of.doubt)
            return taken[column].shows_the_row, akin, is_whole, len(set(column.texts))

        own = [c for c in taken if c.is_own or (taken[c].shows_the_row and not c.is_reference)]
        own = [c for c in own if not c.is_decimal or any(weight(c)[:2])]
        if not own or argument in self.found.open:
            return
        covering = [c for c in own if not any(set(c.texts) < set(o.texts) for o in own)]
        covering = [c for c in covering if not c.of.searches] or covering
        best = max(own if all(c.is_decimal for c in own) else covering, key=weight)
        beside = [c for c in taken if c.of is best.of and c != best]
        known = {text for column in (best, *beside) for text in column.texts}
        if any(not c.is_decimal and taken[c].value not in known for c in taken):
            self.found.open.add(argument)  # it takes what this list lacks
            return
        trial = self._trial(tool, argument, best)
        allow = await trial.also_taken(best, taken[best].value)
        best.of.also_taken.setdefault(best.path, []).extend(c.path for c in beside)
        if not trial.others.keys() - {argument.path} and not argument.is_array:
            await self._find_get(trial, best, taken[best].value)
        self.found.proofs[argument] = Proof(tool, argument, best, allow)

    async def _find_get(self, trial: Trial, column: Column, value: str) -> None:
        """`get` finds the rows that a list leaves out. It is asked about each name too, so it has
        to say that a row is not there in a way that a source understands."""
        invented = invented_like(value)
        error = (await trial.ask(invented)).error
        if not isinstance(error, Declined) or not says_not_there(error, invented):
            return
        answer = await trial.ask(value)
        get = {"tool": trial.tool.name, "with": {trial.argument.path: f":{VALUE}"}}
        holders = list(answer.data) if isinstance(answer.data, dict) else []
        for way in (get, *(get | {"rows": key} for key in holders if key)):
            if _has(answer.reply, way, column, value):
                column.of.gets.setdefault(column.path, way)
                return

    async def _find_searchable(self, sampled: SampledList) -> None:
        """A search for 1 may find row 1 by chance, so numbers do not count."""
        for column in sampled.columns if sampled.searches else ():
            first = column.texts[0]
            asked = filled(sampled.keys["with"], sampled.filling | {TEXT: first})
            answer = await self._calls.ask(sampled.tool, asked)
            if not column.is_decimal and _has(answer.reply, sampled.shape, column, first):
                sampled.searchable.add(column.path)


def _can_be_tried(argument: Argument) -> bool:
    if not argument.may_be_an_id or "." in argument.path:
        return False
    if argument.is_number and (is_page_size(argument.path) or "default" in argument.schema):
        return False
    if argument.is_number and not argument.is_required:
        return argument.name.endswith("id")
    is_a_date = str(argument.schema.get("format")).startswith("date")
    return not is_a_date and not re.fullmatch(f"{QUERY}|{CURSOR}", argument.name)


def _noun_of(tool: Tool, shape: dict[str, str], is_first: bool) -> str:
    """What the rows are, where English names tell. Without it, only a trial finds their use."""
    if tool.noun in ANYTHING:
        return singular(shape.get("rows", ""))
    is_marked = shape.get("pattern", "").startswith("^[*")  # as `git branch` marks its lines
    return tool.noun if is_first and (tool.says_list or is_marked) else ""


def _has(reply: Reply, keys: dict[str, Any], column: Column, value: str) -> bool:
    with suppress(SourceFailure):
        page = Page(reply, FetchSpec.model_validate(keys), column.path, is_one_row=True)
        return any(str(row.get(column.path)) == value for row in rows_of(page))
    return False
