"""Whether a tool that writes may name something new. No trial can tell, so doubt means yes."""

import re
from collections.abc import Collection
from enum import Enum, auto

from mcp_typeahead.authoring.naming import words

from .shapes import IDS, Column
from .tools import CHANGES, CREATES, Argument, Tool, share_a_stem

EXISTING = "base|source|from|parent|old|current"
# These are nouns too, as in `list_merge_requests`, so they count only as a name's first word.
_NEEDS_A_ROW = re.compile("close|reopen|merge|assign|cancel|approve|resolve|stop|restart|complete")
_SAYS_NEW = re.compile(
    r"\bnew (name|one)|to create\b|created (if|when)|(n't|not) exist|if (missing|absent|needed)"
    r"|generates? one|\b(nuev[oa]|neue?[rsn]?|nouve(au|l|lle)|nuov[oa]|nov[oa]|nieuwe?)\b"
    r"|\b(se crea|crear|créée?|créer|criad[oa]|creat[oa]|erstellt|angelegt)\b|созда|\bнов[ыао]"
    r"|新|创建|作成|생성"
)


class Novelty(Enum):
    EXISTS = auto()
    UNSURE = auto()
    NEW = auto()


def novelty(tool: Tool, argument: Argument, column: Column, subject: Collection[str]) -> Novelty:
    """`subject` has the words by which the host calls the column's rows."""
    if tool.only_reads or re.match(f"({EXISTING})(_|$)", argument.name):
        return Novelty.EXISTS
    description = argument.description.lower()
    says_new = _SAYS_NEW.search(description) or any(f"new {w}" in description for w in subject)
    if says_new or "new" in argument.name.split("_") or _is_called_new(tool, argument):
        return Novelty.NEW
    if not tool.verbs:
        if tool.words and _NEEDS_A_ROW.fullmatch(tool.words[0]):
            return Novelty.EXISTS
        return _in_any_language(tool, argument, subject)
    # `add_team_member` is about a member, but `create_branch_from_tag` is about a branch.
    thing = re.split("_(?:from|to|in|for|with)_", tool.noun)[0].rpartition("_")[2]
    holder = words(argument.path.rpartition(".")[0])
    is_about_it = not thing or share_a_stem([thing], subject) or share_a_stem([holder], subject)
    has_new_name = any(other.name.startswith("new_") for other in tool.arguments)
    has_an_id = any(other.name.rpartition("_")[2] in IDS for other in tool.arguments)
    says_which = tool.required[:1] == [argument] and not has_an_id
    is_renamed = tool.verbs & CHANGES and column.kind not in IDS and not says_which
    is_written = tool.verbs & CREATES or is_renamed
    return Novelty.NEW if is_about_it and is_written and not has_new_name else Novelty.EXISTS


def may_make_a_row(tool: Tool, column: Column, subject: Collection[str]) -> bool:
    """Whether it is named for the rows, speaks of something new, or takes another cell of a row."""
    cells = {words(path) for path in column.of.rows[0] if path != column.path}
    takes_a_cell = any(a.name in cells and not a.is_number for a in tool.arguments)
    says_new = bool(_SAYS_NEW.search(tool.description.lower()))
    return share_a_stem(tool.words, subject) or says_new or takes_a_cell


def _is_called_new(tool: Tool, argument: Argument) -> bool:
    """Elsewhere in the tool's texts, as in "Omit for a new chart sheet named `sheet`"."""
    texts = ". ".join([tool.description, *(other.description for other in tool.arguments)])
    name = re.escape(argument.path)
    said = rf"\bnew [\w ]*(named|called) `{name}`|\b{name}`? is created"
    return bool(re.search(said, " ".join(texts.split()), re.IGNORECASE))


def _in_any_language(tool: Tool, argument: Argument, subject: Collection[str]) -> Novelty:
    """We do not know the verb, so a tool that is about the rows may make one."""
    if len(tool.words) > 1 and not share_a_stem(tool.words, subject):
        return Novelty.EXISTS
    # What destroys, and is told nothing but which row, has nothing to make a row from.
    if tool.says_it_destroys and tool.arguments == [argument]:
        return Novelty.UNSURE if _SAYS_NEW.search(tool.description.lower()) else Novelty.EXISTS
    return Novelty.UNSURE
