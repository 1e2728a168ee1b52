"""Finds where an author's SQL compares something with a placeholder, as in `tenant = :name`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from . import lexer
from .lexer import DialectName

# Each way to write an operator, with the one that we use.
_NORMALIZED = {
    "=": "=",
    "==": "=",
    "<>": "<>",
    "!=": "<>",
    "<": "<",
    "<=": "<=",
    ">": ">",
    ">=": ">=",
}
# The operator that means the same when its two sides change places.
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FOR_LISTS = {"=": "IN", "<>": "NOT IN"}
# Words at which a side of a comparison ends.
_EDGES = {"", ",", "(", ")", ";", "and", "or", "not", "select", "distinct", "as", "from", "where"}
_EDGES |= {"on", "join", "inner", "left", "right", "full", "cross", "group", "having", "order"}
_EDGES |= {"by", "limit", "fetch", "union", "except", "intersect", "when", "then", "else", "end"}
_EDGES |= {"asc", "desc", "window", "qualify", "offset", "natural", "xor"}
_NO_OPERAND = {*_NORMALIZED, "is", "in", "like", "ilike", "between", "case", "any", "all", "some"}
# With any of these, the rows for two items are not simply those for one and those for the other.
_NOT_ROW_BY_ROW = {"not", "<>", "!=", "except", "intersect", "case", "having", "limit", "fetch"}
_NOT_ROW_BY_ROW |= {"group", "over", "count", "sum", "avg", "min", "max"}


class Comparison(NamedTuple):
    operand: str
    operator: str  # with the operand on its left
    name: str
    start: int
    end: int

    @property
    def is_equality(self) -> bool:
        return self.operator in (*_FOR_LISTS, *_FOR_LISTS.values())

    @property
    def is_negated(self) -> bool:
        return self.operator in ("<>", "NOT IN")

    @property
    def takes_list(self) -> bool:
        return self.operator.endswith("IN")

    def written(self, operand: str = "", value: str = "") -> str:
        value = value or f":{self.name}"
        if self.takes_list:
            value = f"({value})"
        return f"{operand or self.operand} {self.operator} {value}"

    def exactly(self, text: str, value: str) -> str:
        """Compares twice: the column, so that its index is used, and its text, which is exact."""
        joiner = "OR" if self.is_negated else "AND"
        return f"({self.written()} {joiner} {self.written(text, value)})"


@lru_cache(maxsize=512)
def comparisons(sql: str, dialect: DialectName) -> tuple[Comparison, ...]:
    tokens = list(lexer.tokens(sql, dialect))
    # The padding lets us look past either end, since a negative index wraps around to it.
    words = [token[0].lower() for token in tokens] + [""] * 3
    found = []
    for at, token in enumerate(tokens):
        if not token["name"]:
            continue
        # The operand runs from `near` to `far`, in the direction `step` from the placeholder.
        # `own_end` is where the comparison ends on the placeholder's side.
        if (words[at - 2], words[at - 1], words[at + 1]) == ("in", "(", ")"):
            operator = "NOT IN" if words[at - 3] == "not" else "IN"
            near, step, own_end = at - 2 - len(operator.split()), -1, at + 1
        elif words[at - 1] in _NORMALIZED:  # operand < :name
            operator = _NORMALIZED[words[at - 1]]
            near, step, own_end = at - 2, -1, at
        elif words[at + 1] in _NORMALIZED:  # :name > operand
            operator = _MIRRORED[_NORMALIZED[words[at + 1]]]
            near, step, own_end = at + 2, 1, at
        else:
            continue
        far = _end_of_operand(words, near, step)
        if far is not None and words[own_end - step] in _EDGES:
            operand = sql[tokens[min(near, far)].start() : tokens[max(near, far)].end()]
            start, end = tokens[min(far, own_end)].start(), tokens[max(far, own_end)].end()
            found.append(Comparison(operand, operator, token["name"], start, end))
    return tuple(found)


def compared_names(sql: str, dialect: DialectName) -> set[str]:
    """Without the placeholders that are only selected, or tested for NULL."""
    return {each.name for each in comparisons(sql, dialect)}


def _end_of_operand(words: Sequence[str], near: int, step: int) -> int | None:
    """None unless it is a whole side of the comparison, and has no placeholder of its own."""
    at, depth = near, 0
    while words[at]:
        word = words[at]
        opens = {"(": step, ")": -step}.get(word, 0)
        is_function = word in ("left", "right") and words[at + 1] == "("
        is_keyword = not is_function and "." not in (words[at - 1], words[at + 1])
        if not depth and opens <= 0 and word in _EDGES and (is_keyword or not word.isalpha()):
            break
        is_placeholder = word.startswith(":") and not word.startswith("::")
        if is_placeholder or (not depth and word in _NO_OPERAND):
            return None
        at, depth = at + step, depth + opens
    ends_a_case = step < 0 and words[at] == "end"
    return None if at == near or ends_a_case else at - step


def rewritten(sql: str, dialect: DialectName, rewrite: Callable[[Comparison], str | None]) -> str:
    for each in reversed(comparisons(sql, dialect)):
        if new := rewrite(each):
            sql = f"{sql[: each.start]} {new} {sql[each.end :]}"
    return sql


def without_between(sql: str, dialect: DialectName) -> str:
    """`x BETWEEN :low AND :high` becomes two comparisons."""
    tokens = list(lexer.tokens(sql, dialect))
    words = [token[0].lower() for token in tokens] + [""] * 4
    for at in reversed(range(len(tokens))):
        if (
            (words[at], words[at + 2]) != ("between", "and")
            or not words[at + 3]
            or words[at + 4] not in _EDGES
        ):
            continue
        low, high = tokens[at + 1], tokens[at + 3]
        if not (low["name"] or high["name"]):
            continue
        is_negated = words[at - 1] == "not"
        near = at - 2 if is_negated else at - 1
        far = _end_of_operand(words, near, -1)
        if far is None:
            continue
        operand = sql[tokens[far].start() : tokens[near].end()]
        both = f"({operand} >= {low[0]} AND {operand} <= {high[0]})"
        if is_negated:
            both = f"NOT {both}"
        sql = f"{sql[: tokens[far].start()]}({both}){sql[high.end() :]}"
    return sql


def with_lists(sql: str, dialect: DialectName, names: Collection[str]) -> str:
    """For these names, `= :name` becomes `IN (:name)`, and `<> :name` becomes `NOT IN (:name)`."""

    def for_list(each: Comparison) -> str | None:
        if each.name not in names or each.operator not in _FOR_LISTS:
            return None
        return each._replace(operator=_FOR_LISTS[each.operator]).written()

    return rewritten(sql, dialect, for_list)


def list_problem(sql: str, dialect: DialectName, name: str, *, is_source: bool) -> str | None:
    """A source's rows are a set, so its SQL may run once for each item if it only picks rows."""
    if name in lexer.list_placeholders(with_lists(sql, dialect, [name]), dialect):
        return None
    words = {token[0].lower() for token in lexer.tokens(sql, dialect)}
    if is_source and words.isdisjoint(_NOT_ROW_BY_ROW):
        return None
    return f":{name} is a list, which cannot stand there; write `COLUMN IN (:{name})`"


def exactness_problems(sql: str, dialect: DialectName, names: Collection[str]) -> Iterator[str]:
    """These names keep callers apart, so each use must be one that we can make exact."""
    found, depth = comparisons(sql, dialect), 0
    tokens = list(lexer.tokens(sql, dialect))
    words = [token[0].lower() for token in tokens] + [""]
    for at, token in enumerate(tokens):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        is_shown = not depth and words[at - 1] in ("select", ",") and words[at + 1] in _EDGES
        after = " ".join(words[at + 1 : at + 4])
        is_tested_for_null = after.startswith(("is null", "is not null"))
        name = token["name"]
        if name not in names or is_shown or is_tested_for_null:
            continue
        used = next((each for each in found if each.start <= token.start() < each.end), None)
        if used is None:
            remedy = f"write `COLUMN = :{name}` or `COLUMN IN (:{name})`, with nothing around it"
        elif dialect == "other" and "collate" not in used.operand.lower():
            remedy = f"name an exact collation: `CAST(COLUMN AS VARCHAR(200)) COLLATE … = :{name}`"
        else:
            continue
        yield f":{name} keeps callers apart, and cannot be compared exactly there; {remedy}"
