"""Whether an author's SQL gives the rows of all callers once its placeholders are taken out.

To see if a value repeats across tenants, `Relation.for_every_caller` puts `true` in the place of each
comparison with a placeholder. That proves something only if it can neither lose nor merge rows.
"""

from collections.abc import Sequence

from . import lexer
from .comparisons import rewritten
from .lexer import DialectName

_TAKEN_OUT = "typeahead_taken_out"
_MERGES_OR_DROPS_ROWS = {"distinct", "distinctrow", "group", "having", "union", "except"}
_MERGES_OR_DROPS_ROWS |= {"intersect", "limit", "fetch", "offset", "over", "qualify", "case", "xor"}
_MERGES_OR_DROPS_ROWS |= {"min", "max", "count", "sum", "avg"}
_BEFORE_A_CONDITION = {"", "(", "where", "on", "and", "or"}
_BEFORE_A_SUBQUERY = {"in", "exists", "from", "join"}


def can_widen(sql: str, dialect: DialectName) -> bool:
    if not lexer.placeholders(sql, dialect):
        return True
    tokens = list(lexer.tokens(rewritten(sql, dialect, lambda _: _TAKEN_OUT), dialect))
    # The padding lets us look past either end, since a negative index wraps around to it.
    words = [token[0].lower() for token in tokens] + [""] * 3
    if not _MERGES_OR_DROPS_ROWS.isdisjoint(words):
        return False
    for at, token in enumerate(tokens):
        # Any other placeholder becomes NULL, which makes only `:name IS NULL` true.
        if token["name"] and words[at + 1 : at + 3] != ["is", "null"]:
            return False
        if (token["name"] or token[0] == _TAKEN_OUT) and not _only_picks_rows(words, at):
            return False
    return True


def _only_picks_rows(words: Sequence[str], at: int) -> bool:
    """Whether the condition that starts here gives more rows, and never fewer, by being true."""
    if words[at - 1] not in _BEFORE_A_CONDITION:
        return False
    for opening, closing in _parentheses_around(words, at):
        before = words[opening - 1]
        if before not in _BEFORE_A_CONDITION | _BEFORE_A_SUBQUERY:
            return False
        if before in _BEFORE_A_SUBQUERY and words[opening - 2] == "not":
            return False
        if words[closing + 1] in ("is", "=", "==", "<>", "!=", "<", ">", "<=", ">=", "in", "not"):
            return False
    # In an outer join, a row may be kept because it has no partner.
    return {"left", "right", "full"}.isdisjoint(words) or "null" not in words


def _parentheses_around(words: Sequence[str], at: int) -> list[tuple[int, int]]:
    openings, pairs = [], []
    for position, word in enumerate(words):
        if word == "(":
            openings.append(position)
        elif word == ")" and openings:
            pairs.append((openings.pop(), position))
    return [(opening, closing) for opening, closing in pairs if opening < at < closing]
