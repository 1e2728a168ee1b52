"""Which argument of which tool gets which source."""

import re
from collections.abc import Sequence
from typing import Any

from mcp_typeahead.authoring.naming import free_name, singular

from .matching import (
    DoubtError,
    Proof,
    carried_over,
    column_by_name,
    from_twin,
    has_namesake,
    has_role,
    is_vague,
    subject_of,
)
from .novelty import Novelty, may_make_a_row, novelty
from .sampling import Evidence
from .shapes import NAMES, Column
from .tools import Argument, Tool

_NOT_IDS = ("me", "@me", "self", "none", "null", "all", "any", "HEAD")


class Guards:
    def __init__(self, tools: Sequence[Tool], evidence: Evidence) -> None:
        self.sources: dict[Column, str] = {}
        self.parents: dict[str, list[str]] = {}  # by source
        self.tools: dict[str, dict[str, dict[str, Any]]] = {}
        self.doubts: dict[str, list[str]] = {}  # arguments, by why they are not guarded
        self.vague: set[str] = set()  # such as `id`, which means another thing in the next tool
        self._found = evidence
        for tool in tools:
            self._guard(tool)

    def _guard(self, tool: Tool) -> None:
        proofs: dict[Argument, Proof] = {}
        loose, doubted = set[Argument](), set[str]()
        for argument in tool.arguments:
            try:
                if found := self._match(tool, argument):
                    proofs[argument], is_sure = found
                    loose |= set() if is_sure else {argument}
                elif self._is_left_unclear(tool, argument):
                    self._note(tool, argument, DoubtError("it is unclear what it names"))
            except DoubtError as doubt:
                self._note(tool, argument, doubt)
                doubted.add(argument.path)
        entries: dict[str, dict[str, Any]] = {}
        for argument, proof in proofs.items():
            column = proof.column
            try:
                parents = {n: _filler(n, column, tool, proofs) for n in column.of.parents}
            except DoubtError as doubt:
                self._note(tool, argument, doubt)
                continue
            if any(parent.path in doubted for parent in parents.values()):
                continue  # what is in a new workbook is new too
            is_loose = bool(loose & {argument, *parents.values()})
            is_loose = is_loose or self._may_lie_elsewhere(tool, argument, proof)
            entries = {parent.path: {} for parent in parents.values()} | entries
            entry: dict[str, Any] = {"source": self._source(column, argument)}
            if bind := {name: a.path for name, a in parents.items() if a.path != name}:
                entry["bind"] = bind
            if allow := _allowed(argument, proof):
                entry["allow"] = allow
            if tool.is_vouched_for:
                entry["rewrite"] = "all"  # as for a tool that is marked read-only
            if is_loose:
                entry["strict"] = False
            entries[argument.path] = entry
            if is_vague(argument, column):
                self.vague.add(argument.path)
        if entries:
            self.tools[tool.name] = entries

    def _match(self, tool: Tool, argument: Argument) -> tuple[Proof, bool] | None:
        """With whether it is sure that the argument names something that exists."""
        found = self._found
        if argument in found.open:
            raise DoubtError("it takes more than a list has, as a filter does")
        proof = found.proofs.get(argument) or carried_over(tool, argument, found.proofs)
        twin = from_twin(tool, found.proofs).get(argument)
        proof = proof or twin
        is_by_name = proof is None
        if proof is None:
            column = column_by_name(tool, argument, found.lists)
            if not column or (argument, column) in found.rejected:
                return None
            shown = [p for p in found.proofs.values() if p.column == column]
            proof = Proof(tool, argument, column, shown[0].allow if shown else [])
        if proof.column.of.tool is tool:
            return None
        if reason := proof.column.why_unfit():
            raise DoubtError(reason)
        subject = subject_of(proof.column, found.proofs)
        kind = novelty(tool, argument, proof.column, subject)
        if kind is Novelty.NEW:
            raise DoubtError("it may name something new")
        if twin and not may_make_a_row(tool, proof.column, subject):
            return proof, True
        # An English name for the rows, in a tool that is not about them, as in `checkout`.
        is_plain = is_by_name and not any(word in subject for word in tool.words)
        return proof, kind is Novelty.EXISTS or (is_plain and not is_vague(argument, proof.column))

    def _may_lie_elsewhere(self, tool: Tool, argument: Argument, proof: Proof) -> bool:
        """A ticket's `parent_id` may be of another project than the call's."""
        parents = proof.column.of.parents
        is_shown = proof.argument in self._found.proofs and proof.argument.name == argument.name
        if not parents or not has_role(argument) or is_shown:
            return False
        # A name, such as a branch's, cannot point elsewhere unless the call says where.
        roles = [other.name for other in tool.arguments if has_role(other)]
        says_where = any(role.endswith(f"_{parent}") for role in roles for parent in parents)
        return proof.column.kind not in NAMES or says_where

    def _is_left_unclear(self, tool: Tool, argument: Argument) -> bool:
        is_a_list = any(each.tool is tool for each in self._found.lists)
        return argument.is_required and not is_a_list and has_namesake(argument, self._found.proofs)

    def _note(self, tool: Tool, argument: Argument, doubt: DoubtError) -> None:
        self.doubts.setdefault(str(doubt), []).append(f"{tool.name}.{argument.path}")

    def _source(self, column: Column, argument: Argument) -> str:
        if column not in self.sources:
            rows = singular(column.of.keys.get("rows", "").rpartition(".")[2])
            noun = column.of.noun or rows or argument.name
            if (
                not column.of.tool.verbs
                and not is_vague(argument, column)
                and "pattern" not in column.of.keys
            ):
                noun = re.sub("_u?id$", "", argument.name)  # we cannot tell its noun from its verb
            name = free_name([noun, f"{noun}_{column.kind or 'value'}"], self.sources.values())
            self.sources[column] = name
            self.parents[name] = list(column.of.parents)
        return self.sources[column]


def _allowed(argument: Argument, proof: Proof) -> list[str]:
    default = argument.schema.get("default")
    is_unlisted = default not in (None, "", []) and str(default) not in proof.column.texts
    defaults = [str(default)] if is_unlisted and not argument.is_array else []
    quoted = [word for word in _NOT_IDS if word in argument.choices]
    return list(dict.fromkeys([*proof.allow, *quoted, *defaults]))


def _filler(parent: str, child: Column, tool: Tool, proofs: dict[Argument, Proof]) -> Argument:
    """It must be required, since without it the list is empty and each value is refused."""
    wanted = child.of.parents[parent]
    fitting = [a for a in tool.arguments if a.name == parent and "." not in a.path]
    fitting = fitting or [a for a, proof in proofs.items() if proof.column == wanted]
    if len(fitting) != 1 or not fitting[0].is_required or "." in fitting[0].path:
        raise DoubtError(f"{child.of.tool.name} needs one {parent}, which a call may not give")
    return fitting[0]
