"""What an argument holds where no trial can show it. A wrong guard is worse than none."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.origins.records.paths import members

from .novelty import EXISTING
from .shapes import CODES, IDS, NAMES, Column, SampledList
from .tools import Argument, Tool, share_a_stem

_KINDS = (*IDS, *CODES, *NAMES)
_PARTS = re.compile(
    rf"(?:(?P<role>{EXISTING}|target|to|head|default|add|remove)_)?(?P<noun>.*?)"
    rf"(?:(?:^|_|(?<=_))(?P<kind>{'|'.join((*IDS, *CODES, 'name'))}))?"
)
_PEOPLE = ("assignee", "reviewer", "reporter", "author", "creator", "lead")


class DoubtError(Exception):
    """Says why an argument that looks like a list's stays unguarded."""


@dataclass
class Proof:
    """A trial has shown that this argument takes this column."""

    tool: Tool
    argument: Argument
    column: Column
    allow: list[str]


def carried_over(tool: Tool, argument: Argument, proofs: Mapping[Argument, Proof]) -> Proof | None:
    """The proof for another tool's argument of the same name and meaning."""
    if not argument.may_be_an_id:
        return None
    fitting = [
        proof
        for proof in proofs.values()
        if _stem(argument) == _stem(proof.argument)
        and (proof.column.is_decimal or not argument.is_number)
        and (not is_vague(argument, proof.column) or _is_about(tool, argument, proof))
    ]
    if len({proof.column for proof in fitting}) > 1:
        fitting = [proof for proof in fitting if _is_about(tool, argument, proof)]
    return fitting[0] if len({proof.column for proof in fitting}) == 1 else None


def from_twin(tool: Tool, proofs: Mapping[Argument, Proof]) -> dict[Argument, Proof]:
    """The proofs of a tool that reads, if this one requires the same ids of several things."""
    required = {argument.name: argument for argument in tool.required if argument.may_be_an_id}
    for reader in dict.fromkeys(proof.tool for proof in proofs.values()):
        shown = {a.name: proofs[a] for a in reader.required if a in proofs}
        lists = {proof.column.of for proof in shown.values()}
        # A row under a parent is one thing, though it takes two ids to name it.
        are_several = len(lists) > 1 and not any(each.parents for each in lists)
        if are_several and shown.keys() <= required.keys():
            return {required[name]: proof for name, proof in shown.items()}
    return {}


def has_namesake(argument: Argument, proofs: Mapping[Argument, Proof]) -> bool:
    """Whether another tool's argument of this name takes a list. Any tool may have an `id`."""
    is_telling = argument.may_be_an_id and singular(argument.name) not in _KINDS
    return is_telling and any(_stem(argument) == _stem(other) for other in proofs)


def has_role(argument: Argument) -> bool:
    """As `parent_id` has, which names another row than the one that the call is about."""
    return bool(re.match(f"({EXISTING}|target|to|head)(_|$)", argument.name))


def is_vague(argument: Argument, column: Column) -> bool:
    """Whether its name, like `id` or `nombre`, leaves open what it is the id or name of."""
    if share_a_stem(argument.name.split("_"), column.of.words):
        return False
    names = {singular(path) for path in column.of.rows[0]}
    return singular(argument.name) in {*_KINDS, *names}


def is_akin(tool: Tool, argument: Argument, column: Column) -> bool:
    """Whether their names make it likely that the argument takes the column."""
    if share_a_stem(argument.name.split("_"), column.of.words):
        return True
    is_plain = argument.is_required or is_vague(argument, column)
    return is_plain and share_a_stem(tool.words, column.of.words)


def subject_of(column: Column, proofs: Mapping[Argument, Proof]) -> set[str]:
    """The words for the column's rows: the list's, and those of tools that read one such row."""
    subject = set(column.of.words)
    for proof in proofs.values():
        if proof.column == column and len(proof.tool.required) == len(column.of.parents) + 1:
            if proof.argument.is_required and not proof.tool.says_list:
                subject |= set(proof.tool.words if len(proof.tool.words) < 3 else ())
            subject |= set(proof.argument.name.split("_")) - set(_KINDS)
    return subject


def _stem(argument: Argument) -> str:
    """`datasourceUid` is `data_source_uid`, and `to_sheet` takes what `sheet` does."""
    name = re.sub(f"^({EXISTING}|target|to)_(?=.{{4}})", "", argument.name)
    return singular(name).replace("_", "")


def _is_about(tool: Tool, argument: Argument, proof: Proof) -> bool:
    """`delete_customer` is about customers, and `delete_customer_note` is not."""
    if "." in argument.path:
        return share_a_stem([argument.path.split(".")[-2]], proof.column.of.words)
    if argument.description == proof.argument.description and share_a_stem(
        words(argument.description).split("_"), proof.column.of.words
    ):
        return True
    shared = [word for word in tool.words if share_a_stem([word], proof.column.of.words)]
    verbs = 0 if tool.verbs else 1  # one that we do not know
    return bool(shared) and len(tool.words) - len(shared) <= verbs


def column_by_name(tool: Tool, argument: Argument, lists: Sequence[SampledList]) -> Column | None:
    """By English names: `team_id` takes the `id` of `list_teams`."""
    lists = [each for each in lists if each.noun]
    parts = _PARTS.fullmatch(singular(argument.name))
    if not parts or not argument.may_be_an_id:
        return None
    noun = parts["noun"] or ("" if "." in argument.path else tool.noun)
    nouns = [noun, "user"] if noun in _PEOPLE else [noun]
    if named := next((each for n in nouns for each in lists if each.noun == n), None):
        column = named.column(parts["kind"]) if parts["kind"] else None
        if not column and parts["kind"] in (None, "name"):
            column = _column_meant(tool, argument, named, must_be_name=bool(parts["kind"]))
        if not column:
            raise DoubtError(f"it is unclear which column of {named.tool.name} it takes")
    elif not parts["noun"] or not (column := _column_seen(tool, argument, lists)):
        return None
    if argument.schema["type"] != "string" and not all(map(str.isdecimal, column.texts)):
        raise DoubtError(f"it is a number, unlike the values of {column.of.tool.name}")
    return column


def _column_meant(
    tool: Tool, argument: Argument, named: SampledList, must_be_name: bool
) -> Column | None:
    """For a bare name such as `labels`: the only column, or the one that a description names."""
    columns = [c for c in named.columns if c.kind in (NAMES if must_be_name else _KINDS)]
    if len(columns) > 1 and argument.schema["type"] != "string":
        columns = [column for column in columns if all(map(str.isdecimal, column.texts))]
    elif len(columns) > 1:
        for text in (argument.description, tool.says_of(argument)):
            said = set(map(singular, words(text.replace("IDs", "id")).split("_")))
            if meant := [column for column in columns if column.kind in said]:
                columns = meant
                break
    return columns[0] if len(columns) == 1 else None


def _column_seen(tool: Tool, argument: Argument, lists: Sequence[SampledList]) -> Column | None:
    """Sampled issues show what `owner` holds in `create_issue`. Numbers could agree by chance."""
    seen = {
        str(member)
        for each in lists
        if each.noun == tool.noun
        for row in each.rows
        for path, cell in row.items()
        if words(path) == argument.name
        for member in members(cell)
        if member is not None
    }
    if all(map(str.isdecimal, seen)) or argument.name in NAMES:
        return None
    others = [column for each in lists if each.noun != tool.noun for column in each.columns]
    fitting = [column for column in others if column.kind and seen <= set(column.texts)]
    return fitting[0] if len({(c.of.noun, c.path) for c in fitting}) == 1 else None
