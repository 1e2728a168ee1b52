"""Reads SQL as far as its words and `:name` placeholders, past strings and comments."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal

DialectName = Literal["sqlite", "postgresql", "mysql", "duckdb", "other"]
Replacement = Callable[[re.Match[str]], str]

_COMMON = r"""
      (?P<comment> --[^\n]* | /\* )
    | '[^']*' | (?P<quoted> (?:"[^"]*")+ ) | ::\w* | (?P<end> ; ) | :(?P<name> [^\W\d]\w* )
    | \$\d+ | ->>? | <=> | << | >> | [<>!=]= | <> | \w[\w$]* | \S
"""
_TOKEN = {
    "sqlite": re.compile(r"`[^`]*` | \[[^\]]*\] |" + _COMMON, re.VERBOSE),
    "postgresql": re.compile(
        r"""[eE]'(?:[^'\\]|\\.|'')*' | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)
            | (?<=[\w)\]]):\w+(?=\s*\]) |"""  # the upper bound of a slice: tags[1:n]
        + _COMMON,
        re.VERBOSE | re.DOTALL,
    ),
}
_TOKEN["duckdb"] = _TOKEN["postgresql"]
_TOKEN["other"] = _TOKEN["sqlite"]
_TOKEN["mysql"] = re.compile(
    r"""`[^`]*` | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" | -(?=-\S) |"""
    + _COMMON.replace("--[^", r"(?:--|\#)[^").replace("'[^']*' |", ""),
    re.VERBOSE | re.DOTALL,
)
_NESTED_COMMENT_EDGE, _COMMENT_END = re.compile(r"/\*|\*/"), re.compile(r"\*/")


def tokens(sql: str, dialect: DialectName) -> Iterator[re.Match[str]]:
    at = 0
    while token := _TOKEN[dialect].search(sql, at):
        at = token.end()
        depth = 1 if token["comment"] == "/*" else 0  # PostgreSQL's comments nest
        while depth:
            edges = _NESTED_COMMENT_EDGE if dialect in ("postgresql", "duckdb") else _COMMENT_END
            edge = edges.search(sql, at)
            if edge is None:
                return
            at = edge.end()
            depth += 1 if edge[0] == "/*" else -1
        if not token["comment"]:
            yield token


@lru_cache(maxsize=512)
def placeholders(sql: str, dialect: DialectName) -> tuple[str, ...]:
    return tuple(dict.fromkeys(t["name"] for t in tokens(sql, dialect) if t["name"]))


@lru_cache(maxsize=512)
def list_placeholders(sql: str, dialect: DialectName) -> frozenset[str]:
    """Those that stand only in `IN (:name)` and `:name IS …`, and so can take a list at once."""
    found = list(tokens(sql, dialect))
    words = ["", "", *(token[0].lower() for token in found), ""]
    in_lists, elsewhere = set(), set()
    for at, token in enumerate(found, 2):
        if token["name"] and (words[at - 2], words[at - 1], words[at + 1]) == ("in", "(", ")"):
            in_lists.add(token["name"])
        elif token["name"] and words[at + 1] != "is":
            elsewhere.add(token["name"])
    return frozenset(in_lists - elsewhere)


def replace_placeholders(sql: str, dialect: DialectName, replacement: Replacement) -> str:
    return _replace("name", sql, dialect, replacement)


def with_backticks(sql: str) -> str:
    """SQLite takes a misspelt `"name"` for a string, but refuses it in backticks."""

    def in_backticks(token: re.Match[str]) -> str:
        return "`" + token[0][1:-1].replace('""', '"').replace("`", "``") + "`"

    return _replace("quoted", sql, "sqlite", in_backticks)


def outermost_words(sql: str, dialect: DialectName) -> Iterator[str]:
    """In lower case, and without those in parentheses."""
    depth = 0
    for token in tokens(sql, dialect):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            yield token[0].lower()


def has_numbered_placeholder(sql: str, dialect: DialectName) -> bool:
    return any(re.fullmatch(r"\$\d+", token[0]) for token in tokens(sql, dialect))


def _replace(kind: str, sql: str, dialect: DialectName, replacement: Replacement) -> str:
    pieces, at = [], 0
    for token in tokens(sql, dialect):
        if token[kind]:
            pieces += [sql[at : token.start()], replacement(token)]
            at = token.end()
    return "".join(pieces) + sql[at:]


def without_ending(sql: str, dialect: DialectName) -> str:
    """Drop the last `;` and closing comments, so that the SQL can stand in parentheses."""
    return sql[: max((t.end() for t in tokens(sql, dialect) if not t["end"]), default=0)]


def is_one_expression(sql: str, dialect: DialectName) -> bool:
    """Whether the SQL would stay inside parentheses that are put around it."""
    depth = 0
    for token in tokens(without_ending(sql, dialect), dialect):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth < 0 or token["end"] or token[0] in "'\"":
            return False
    return depth == 0


def is_one_select(sql: str, dialect: DialectName) -> bool:
    first = next((t[0].lower() for t in tokens(sql, dialect) if t[0] != "("), "")
    return first in ("select", "with", "values", "table") and is_one_expression(sql, dialect)
