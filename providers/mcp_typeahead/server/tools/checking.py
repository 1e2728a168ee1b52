"""Turns the arguments that a model sent into values that exist, or refuses the call."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.meanings import Found, Meaning
from mcp_typeahead.completion.refusal import Problem, Refusal, quoted, taken_as
from mcp_typeahead.completion.resolved import Resolved, TextKey, distinct, text_key
from mcp_typeahead.completion.scope import NumberText, ValueText
from mcp_typeahead.completion.tenants import require_guards
from mcp_typeahead.errors import RequestError, remedy
from mcp_typeahead.search.text.keys import plain_number
from mcp_typeahead.server.wire import Json

from .arguments import as_number, as_sent, as_texts
from .picks import Picks
from .places import Place, belong_together, dotted, object_of, sent_at, unpacked, with_value
from .schemas import ArgumentSchema, ToolSchema

# A client gives up after some ten rounds of questions.
MOST_QUESTIONS_AN_ARGUMENT = 5
_Picked = dict[tuple[str, TextKey], str]  # by argument and text


class _Sent(NamedTuple):
    argument: Argument
    expected: ArgumentSchema
    place: Place
    value: object
    texts: tuple[str, ...]  # none if it is unset


class _Batch(NamedTuple):
    """Arguments that are resolved together, and the parents that they have in other objects."""

    own: list[_Sent]
    above: list[_Sent]


class CheckedCall(NamedTuple):
    resolved: Resolved
    arguments: Json  # all that were sent, with the resolved ones replaced
    rewrites: list[str]  # a line for each text that was taken for another

    def noted_in(self, result: Json) -> Json:
        """The tool's final result, with a last block that tells the model what we rewrote."""
        is_final = result.get("resultType", "complete") == "complete"
        if not (self.rewrites and is_final and isinstance(result.get("content"), list)):
            return result
        note = {"type": "text", "text": "\n".join(dict.fromkeys(self.rewrites))}
        return {**result, "content": [*result["content"], note]}


@dataclass
class CallChecker:
    catalog: Catalog
    ref: Ref
    schema: ToolSchema
    caller: Caller
    picks: Picks
    has_lookup: bool
    is_ours: bool  # false for a host's tool, whose other arguments may be of any type
    may_destroy: bool

    _faults: list[tuple[str, str]] = field(default_factory=list)  # an argument, and what is wrong

    async def check(self, arguments: Json) -> CheckedCall:
        """Raises `RequestError`, `SourceError` or `InputRequired`."""
        ref = self.ref
        unknown = arguments.keys() - ref.arguments.keys()
        if unknown and self.is_ours:  # our own query would run without the misspelt filter
            name = unknown.pop()
            advice = remedy(name[:80], ref.arguments)
            raise RequestError(f"it has no argument {quoted(name, 80)}; {advice}")
        schemas = {name: self.schema.argument(name) for name in ref.arguments}
        arguments = self._unpacked(arguments, schemas)
        found: list[_Sent] = []
        for argument in ref.parents_first:
            with self._blaming(argument):
                found += self._read(argument, schemas[argument.name], arguments)
        self._require_in_each_object(found)
        meanings: dict[str, tuple[Meaning, ...]] = defaultdict(tuple)
        rewrites: list[str] = []
        for batch in self._batches(found):
            meant = {}
            with self._blaming(batch.own[0].argument):
                meant = await self._resolved(batch)
            for argument, expected, place, sent, texts in batch.own:
                name = argument.name
                if name not in meant:
                    continue
                own = [meant[name][text_key(text)] for text in texts]
                try:
                    if self.is_ours and argument.source:
                        own = [as_number(each, expected, argument) for each in own]
                    value = as_sent(argument, expected, sent, own)
                except RequestError as error:
                    self._faults.append((name, str(error)))
                    continue
                meanings[name] += tuple(own)
                if repr(value) != repr(sent):  # 1.0 equals 1, but is another JSON type
                    rewrites += _rewrites(argument, texts, own)
                    arguments = with_value(arguments, place, value)
        if self._faults:
            order = [argument.name for argument in ref.parents_first]
            self._faults.sort(key=lambda fault: order.index(fault[0]))
            raise RequestError("\n\n".join(dict.fromkeys(text for _, text in self._faults)))
        return CheckedCall(Resolved(ref, dict(meanings)), arguments, rewrites)

    @contextmanager
    def _blaming(self, argument: Argument) -> Iterator[None]:
        """Checking goes on, so that one refusal names all that is wrong."""
        try:
            yield
        except RequestError as error:
            self._faults.append((argument.name, str(error)))

    def _is_read(self, argument: Argument) -> bool:
        return self.is_ours or argument.name in self.ref.reaching_sources

    def _unpacked(self, arguments: Json, schemas: dict[str, ArgumentSchema]) -> Json:
        """A default counts where it is per-caller, or is the parent of an argument that is set."""
        needed = set(self.ref.per_caller)
        for argument in filter(self._is_read, reversed(self.ref.parents_first)):
            steps = schemas[argument.name].steps
            arguments = unpacked(arguments, steps, argument.name in needed)
            above = self.ref.above(argument)
            if above <= needed:
                continue
            with suppress(RequestError):  # it is reported when the argument is read
                if any(sent not in (None, "", []) for _, sent in sent_at(arguments, steps, False)):
                    needed |= above
        return arguments

    def _read(
        self, argument: Argument, expected: ArgumentSchema, arguments: Json
    ) -> Iterator[_Sent]:
        name, is_per_caller = argument.name, argument.name in self.ref.per_caller
        for place, sent in sent_at(arguments, expected.steps, is_per_caller):
            texts: tuple[str, ...] = ()
            if sent is not None and self._is_read(argument):
                texts = as_texts(argument, expected, sent)
            elif sent is not None:
                texts = ("set",)  # no source reads it, so it only matters that it is there
            if self.is_ours and not argument.source:  # it may be a parent, so convert it now
                texts = tuple(as_number(Meaning(t), expected, argument).text for t in texts)
            if argument.required and not texts:
                also = "" if sent is None else ", and not empty"
                raise RequestError(f'it needs the argument "{name}"{also}')
            # Treating a blank as unset could make the call do more, such as purge every customer.
            is_blank = isinstance(sent, str) and not texts and argument.source and not self.is_ours
            if is_blank and (is_per_caller or not expected.takes_text):
                raise RequestError(f'"{name}" is blank; send a value')
            yield _Sent(argument, expected, place, sent, texts)

    def _require_in_each_object(self, found: list[_Sent]) -> None:
        """Each object of an array needs its per-caller arguments. `check_guards` would accept one."""
        for argument, _, place, _, texts in found:
            if not texts and object_of(place) and argument.name in self.ref.per_caller:
                given = {
                    e.argument.name for e in found if e.texts and belong_together(e.place, place)
                }
                try:
                    needed = frozenset({argument.name}) - self.ref.inherited_by(given)
                    require_guards(self.ref, needed, ())
                except RequestError as error:
                    self._faults.append((argument.name, f"in {dotted(object_of(place))}, {error}"))

    def _batches(self, found: list[_Sent]) -> list[_Batch]:
        """Each object is checked under its own parents. Those with equal parents share a query."""
        above = {name: self.ref.above(each) for name, each in self.ref.arguments.items()}
        unread = {name for name, _ in self._faults}
        checkable = {name for name in above if unread.isdisjoint({name, *above[name]})}
        objects = defaultdict[Place, dict[str, _Sent]](dict)
        by_name = defaultdict[str, list[_Sent]](list)
        for each in found:
            objects[object_of(each.place)][each.argument.name] = each
            by_name[each.argument.name].append(each)
        batches: dict[object, _Batch] = {}
        for place, fields in objects.items():
            own = [each for name, each in fields.items() if each.texts and name in checkable]
            if not own:
                continue
            parents: list[_Sent] = []
            for name in sorted({name for each in own for name in above[each.argument.name]}):
                if name in fields:
                    parents.append(fields[name])
                else:
                    parents += [e for e in by_name[name] if belong_together(e.place, place)]
            key = tuple((each.argument.name, *map(text_key, each.texts)) for each in parents)
            batches.setdefault(key, _Batch([], parents)).own.extend(own)
        return list(batches.values())

    async def _resolved(self, batch: _Batch) -> dict[str, dict[TextKey, Meaning]]:
        """What each text means, by argument. After each pick, all is checked again."""
        gathered = defaultdict[str, list[str]](list)
        for each in batch.above + batch.own:
            gathered[each.argument.name] += each.texts
        sent = {name: distinct(texts) for name, texts in gathered.items()}
        ref = self._without_absent_required(sent)
        picked: _Picked = {}
        while True:
            keys = {
                name: {text_key(t): picked.get((name, text_key(t)), t) for t in texts}
                for name, texts in sent.items()
            }
            typed = {name: distinct(texts.values()) for name, texts in keys.items()}
            try:
                resolved = await self.catalog.resolve(
                    ref, typed, self.caller, may_destroy=self.may_destroy
                )
                break
            except Refusal as refusal:
                problem = refusal.problems[0]
                if pick := await self._pick(problem, picked):
                    picked[problem.argument, text_key(problem.text)] = pick
                    continue
                for problem in refusal.problems:
                    text = refusal.about(problem, self._advice(problem))
                    self._faults.append((problem.argument, text))
                return {}
        meant = {}
        for name, meanings in resolved.meanings.items():
            by_text = dict(zip(map(text_key, typed[name]), meanings, strict=True))
            meant[name] = {key: by_text[text_key(text)] for key, text in keys[name].items()}
        return meant

    def _advice(self, problem: Problem) -> str:
        source = self.ref.arguments[problem.argument].source
        ways = [f"look with {source.list_tool}" if source and source.list_tool else "ask the user"]
        if self.has_lookup:
            ways.append(f'search with lookup and the ref "{self.ref.label}"')
        return f"Do not guess: {', or '.join(ways)}."

    def _without_absent_required(self, sent: dict[str, tuple[str, ...]]) -> Ref:
        """`required` was checked on reading. Such an argument may be in another batch."""
        arguments = self.ref.arguments
        absent = {
            name: replace(argument, required=False)
            for name, argument in arguments.items()
            if argument.required and not sent.get(name)
        }
        return replace(self.ref, arguments={**arguments, **absent}) if absent else self.ref

    async def _pick(self, problem: Problem, picked: _Picked) -> str | None:
        name, text = problem.argument, problem.text
        if any(n == name and pick == text for (n, _), pick in picked.items()):
            return None  # it is a pick itself
        expected = self.schema.argument(name)
        types = expected.types | expected.item_types
        # As text, `1.10` may be a version, which is not 1.1.
        pick = _same_number(problem) if types and "string" not in types else None
        if not (pick or self._faults) and len(problem.unresolved) <= MOST_QUESTIONS_AN_ARGUMENT:
            pick = await self.picks.pick(problem, self.ref.name)
        is_offered = any(item.value == pick for item in problem.near)
        if pick and is_offered:
            return problem.sent_as.get(pick) or ValueText(pick)
        return pick


def _rewrites(argument: Argument, texts: tuple[str, ...], meanings: list[Meaning]) -> list[str]:
    lines = []
    for text, meaning in zip(texts, meanings, strict=True):
        if not isinstance(meaning, Found) or text == meaning.value:
            continue
        is_same_number = isinstance(text, NumberText) and text == plain_number(meaning.value)
        if not is_same_number:
            lines.append(taken_as(argument.name, text, meaning.row.item))
    return lines


def _same_number(problem: Problem) -> str | None:
    """JSON cannot tell 1.5 from the value 1.50, so this is no guess."""
    same = [item.value for item in problem.near if plain_number(item.value) == problem.text]
    return same[0] if isinstance(problem.text, NumberText) and len(same) == 1 else None
