"""Which list's column an argument holds. A wrong guard is worse than none, so doubt means no."""

import re
from collections.abc import Sequence

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.origins.records.paths import members

from .shapes import CODES, IDS, NAMES, Column, SampledList
from .tools import CHANGES, CREATES, Argument, Tool

_EXISTING = "base|source|from|parent|old|current"
_PARTS = re.compile(
    rf"(?:(?P<role>{_EXISTING}|target|to|head|default|add|remove)_)?(?P<noun>.*?)"
    rf"(?:(?:^|_)(?P<kind>{'|'.join((*IDS, *CODES, 'name'))}))?"
)
_PEOPLE = ("assignee", "reviewer", "reporter", "author", "creator", "lead")


class DoubtError(Exception):
    """Says why an argument that looks like a list's stays unguarded."""


def column_for(tool: Tool, argument: Argument, lists: Sequence[SampledList]) -> Column | None:
    parts = _PARTS.fullmatch(singular(argument.name))
    if not parts or not argument.may_be_an_id:
        return None
    noun = parts["noun"] or ("" if "." in argument.path else tool.noun)
    nouns = [noun, "user"] if noun in _PEOPLE else [noun]
    if named := next((each for n in nouns for each in lists if each.noun == n), None):
        column = named.column(parts["kind"]) if parts["kind"] else None
        if not column and parts["kind"] in (None, "name"):
            column = _column_meant(argument, named, must_be_name=bool(parts["kind"]))
        if not column:
            raise DoubtError(f"it is unclear which column of {named.tool.name} it takes")
    elif not parts["noun"] or not (column := _column_seen(tool, argument, lists)):
        return None
    if _may_be_new(tool, argument, column, parts["role"] or ""):
        raise DoubtError("it may name something new")
    if column.path in column.of.unfindable:
        raise DoubtError(f"{column.of.tool.name} cannot find a row by its {column.path}")
    if argument.schema["type"] != "string" and not all(map(str.isdecimal, column.texts)):
        raise DoubtError(f"it is a number, unlike the values of {column.of.tool.name}")
    return column


def _may_be_new(tool: Tool, argument: Argument, column: Column, role: str) -> bool:
    noun = column.of.noun
    hints = rf"\bnew (name|{re.escape(noun)})|to create\b|created if|(n't|not) exist"
    if re.fullmatch(_EXISTING, role):
        return False
    # `add_team_member` is about a member, but `create_branch_from_tag` is about a branch.
    is_about_it = tool.noun.endswith(noun) or (noun in tool.noun and column.kind in NAMES)
    is_written = tool.verbs & CREATES or (tool.verbs & CHANGES and column.kind not in IDS)
    return bool((is_about_it and is_written) or re.search(hints, argument.description.lower()))


def _column_meant(argument: Argument, named: SampledList, must_be_name: bool) -> Column | None:
    """For a bare name such as `labels`: the only column, or the one that its schema points to."""
    columns = [c for c in named.columns if not must_be_name or c.kind in NAMES]
    if len(columns) > 1 and argument.schema["type"] != "string":
        columns = [column for column in columns if all(map(str.isdecimal, column.texts))]
    elif len(columns) > 1:
        said = set(map(singular, words(argument.description.replace("IDs", "id")).split("_")))
        columns = [column for column in columns if column.kind in said]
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
    fitting = [column for column in others if seen <= set(column.texts)]
    return fitting[0] if len({(c.of.noun, c.path) for c in fitting}) == 1 else None
