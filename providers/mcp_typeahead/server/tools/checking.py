"""Turns the arguments that a model sent into values that exist, or refuses the call."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.meanings import Found, Meaning
from mcp_typeahead.completion.refusal import Problem, Refusal, quoted, taken_as
from mcp_typeahead.completion.resolved import Resolved, TextKey, distinct, text_key
from mcp_typeahead.completion.scope import NumberText, ValueText
from mcp_typeahead.errors import RequestError, SourceError, remedy
from mcp_typeahead.search.text.keys import plain_number
from mcp_typeahead.server.wire import Json

from .arguments import as_number, as_sent
from .call_reader import Batch, CallReader, Sent
from .picks import Picks
from .places import with_value
from .schemas import ToolSchema
from .verdicts import Verdicts, is_rewritten

# A client gives up after some ten rounds of questions.
MOST_QUESTIONS_AN_ARGUMENT = 5
_Picked = dict[tuple[str, TextKey], str]  # by argument and text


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

    verdicts: Verdicts

    def __post_init__(self) -> None:
        self._reader = CallReader(self.ref, self.schema, self.is_ours)
        self._faults = self._reader.faults

    async def check(self, arguments: Json) -> CheckedCall:
        """Raises `RequestError`, `SourceError` or `InputRequired`."""
        self._refuse_unknown(arguments)
        arguments, batches, exempt = self._reader.read(arguments)
        meanings: dict[str, tuple[Meaning, ...]] = defaultdict(tuple)
        rewrites: list[str] = []
        checked = [(sent, list(map(Meaning, sent.texts))) for sent in exempt]
        for batch in batches:
            with self._reader.blaming(batch.own[0].argument):
                checked += await self._checked(batch)
        for (argument, expected, place, sent, texts), own in checked:
            with self._reader.blaming(argument):
                if self.is_ours and argument.source:
                    own = [as_number(each, expected, argument) for each in own]
                value = as_sent(argument, expected, sent, own)
                if own:
                    meanings[argument.name] += tuple(own)
                if repr(value) != repr(sent):  # 1.0 equals 1, but is another JSON type
                    rewrites += _rewrites(argument, texts, own)
                    arguments = with_value(arguments, place, value)
        if self._faults:
            order = [argument.name for argument in self.ref.parents_first]
            self._faults.sort(key=lambda fault: order.index(fault[0]))
            for name, _ in self._faults:
                self.verdicts.blame(self.ref.arguments[name])
            raise RequestError("\n\n".join(dict.fromkeys(text for _, text in self._faults)))
        return CheckedCall(Resolved(self.ref, dict(meanings)), arguments, rewrites)

    def _refuse_unknown(self, arguments: Json) -> None:
        """Our own query would run without the misspelt filter."""
        for name in arguments.keys() - self.ref.arguments.keys() if self.is_ours else ():
            advice = remedy(name[:80], self.ref.arguments)
            raise RequestError(f"it has no argument {quoted(name, 80)}; {advice}")

    async def _checked(self, batch: Batch) -> list[tuple[Sent, list[Meaning]]]:
        """What each of its own texts means. Nothing if one is refused."""
        try:
            meant = await self._resolved(batch)
        except SourceError as error:
            texts = {each.argument.name: each.texts for each in batch.own}
            self.verdicts.add_failure(self.ref, texts, error)
            raise
        checked = []
        for sent in batch.own:
            if (name := sent.argument.name) in meant:
                meanings = [meant[name][text_key(text)] for text in sent.texts]
                self.verdicts.add(sent.argument, sent.texts, meanings)
                checked.append((sent, meanings))
        return checked

    async def _resolved(self, batch: Batch) -> dict[str, dict[TextKey, Meaning]]:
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
                self.verdicts.add_refusal(refusal, {each.argument.name for each in batch.own})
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
        if isinstance(meaning, Found) and is_rewritten(text, meaning):
            lines.append(taken_as(argument.name, text, meaning.row.item))
    return lines


def _same_number(problem: Problem) -> str | None:
    """JSON cannot tell 1.5 from the value 1.50, so this is no guess."""
    same = [item.value for item in problem.near if plain_number(item.value) == problem.text]
    return same[0] if isinstance(problem.text, NumberText) and len(same) == 1 else None
