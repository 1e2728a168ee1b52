"""What became of each checked text of one request, for the journal and the access log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.meanings import Found, Meaning, Unchecked
from mcp_typeahead.completion.refusal import Refusal
from mcp_typeahead.completion.resolved import Resolved, Typed
from mcp_typeahead.completion.rewriting import AS_IT_IS
from mcp_typeahead.completion.scope import NumberText
from mcp_typeahead.errors import SourceError
from mcp_typeahead.observability.journal_lines import CheckedText, Verdict
from mcp_typeahead.search.text.keys import plain_number


def is_rewritten(text: str, found: Found) -> bool:
    is_same_number = isinstance(text, NumberText) and text == plain_number(found.value)
    return text != found.value and not is_same_number


@dataclass
class Verdicts:
    """Only arguments with a source are noted. Any other may hold a secret."""

    texts: list[CheckedText] = field(default_factory=list)
    at_fault: str | None = None  # the first argument that was refused, or whose source failed

    def with_verdict(self, verdict: Verdict) -> list[str]:
        return [each["name"] for each in self.texts if each["verdict"] == verdict]

    def forget(self, names: Collection[str]) -> None:
        self.texts = [each for each in self.texts if each["name"] not in names]

    def add(self, argument: Argument, texts: Sequence[str], meanings: Sequence[Meaning]) -> None:
        """Texts that were let through."""
        for text, meaning in zip(texts, meanings, strict=True):
            if isinstance(meaning, Found) and meaning.row.item.title != AS_IT_IS:
                verdict: Verdict = "rewritten" if is_rewritten(text, meaning) else "passed"
                self._note(argument, text, verdict)["value"] = meaning.value
            else:
                self._note(
                    argument, text, "unchecked" if isinstance(meaning, Unchecked) else "allowed"
                )

    def add_resolved(self, resolved: Resolved) -> None:
        for name, meanings in resolved.meanings.items():
            self.add(resolved.ref.arguments[name], resolved.texts_of(name), meanings)

    def add_refusal(self, refusal: Refusal, names: Collection[str]) -> None:
        resolved, problems = refusal.resolved, {each.argument: each for each in refusal.problems}
        for argument in resolved.ref.parents_first:
            if argument.name not in names:
                continue
            problem = problems.get(argument.name)
            refused = problem.unresolved if problem else ()
            others = [
                each for each in resolved.meanings.get(argument.name, ()) if each not in refused
            ]
            self.add(argument, [each.text for each in others], others)
            for each in refused:
                near = problem.near if problem and each is refused[0] else ()
                self._note(argument, each.text, "refused")["offered"] = [
                    item.value for item in near
                ]
        self.at_fault = self.at_fault or refusal.problems[0].argument

    def add_failure(self, ref: Ref, typed: Typed, error: SourceError) -> None:
        for name, texts in typed.items():
            for text in texts if isinstance(texts, tuple) else filter(None, [texts]):
                self._note(ref.arguments.get(name, Argument(name)), text, "unchecked")
        self.at_fault = self.at_fault or error.argument

    def blame(self, argument: Argument) -> None:
        """Its shape is at fault, as for a missing argument, so there is no text to note."""
        if argument.name not in self.with_verdict("refused"):
            self._note(argument, "", "refused")
        self.at_fault = self.at_fault or argument.name

    def _note(self, argument: Argument, text: str, verdict: Verdict) -> CheckedText:
        source = argument.source.name if argument.source else ""
        noted = CheckedText(name=argument.name, source=source, sent=str(text), verdict=verdict)
        if argument.source:
            self.texts.append(noted)
        return noted
