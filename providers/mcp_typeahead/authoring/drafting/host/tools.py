"""What a tool's name and input schema say about it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.server.tools.hints import is_read_only

READS = {"list", "get", "read", "search", "find", "fetch", "open", "show"}
# What such a tool is about need not be in any list yet.
CREATES = {"create", "add", "new", "make", "insert", "register", "upsert", "save", "put", "set"}
CREATES |= {"write", "import", "invite", "fork", "copy", "clone", "push", "restore", "unarchive"}
CHANGES = {"update", "edit", "rename", "patch", "modify", "move"}
_WRITES = CREATES | CHANGES | {"delete", "remove", "drop", "reset", "clear", "archive", "send"}
QUERY = "q|query|keywords?|term|search(_(query|term|text))?"
LIMIT = "limit|per_page|page_size|max_results|max_count|count|first"
CURSOR = "(start_|page_|next_)?cursor|after|(next_)?page_token|next_token"
ANYTHING = ("", "graph", "node")  # in such a tool's reply, a list's key says what it holds
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_DEEPEST = 3


@dataclass(eq=False)
class Argument:
    path: str  # dotted, within an object or an array of objects
    schema: dict[str, Any]
    is_required: bool
    is_array: bool

    @property
    def name(self) -> str:
        return words(self.path.rpartition(".")[2])

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or "")

    @property
    def choices(self) -> list[Any]:
        """Its enum, or else the words that its description quotes."""
        return self.schema.get("enum") or re.findall(r"""['"`]([\w@-]+)['"`]""", self.description)

    @property
    def may_be_an_id(self) -> bool:
        is_open = not self.schema.keys() & {"enum", "const"}
        return is_open and self.schema.get("type") in ("string", "integer", "number")


@dataclass
class Tool:
    name: str
    verbs: set[str]
    noun: str
    arguments: list[Argument]
    is_marked_read_only: bool

    @property
    def writes(self) -> bool:
        return bool(self.verbs & _WRITES)

    @property
    def says_list(self) -> bool:
        """`get_users` does, and `get_user` does not."""
        is_plural = f"_{self.noun}_" not in f"_{words(self.name)}_"
        return is_plural or self.noun in ANYTHING or bool(self.verbs & {"list", "search", "find"})

    def argument(self, pattern: str) -> Argument | None:
        return next((a for a in self.arguments if re.fullmatch(pattern, words(a.path))), None)


def described(listed: Sequence[dict[str, Any]]) -> list[Tool]:
    first_words = {words(tool["name"]).partition("_")[0] for tool in listed}
    has_prefix = len(listed) > 1 and len(first_words) == 1  # as in `git_branch`
    tools = []
    for tool in listed:
        parts = words(tool["name"]).split("_")
        verbs = (READS | _WRITES).intersection(parts)
        if parts[0] not in verbs and (has_prefix or verbs.intersection(parts[1:-1])):
            del parts[0]
        noun = singular("_".join(part for part in parts if part not in {*verbs, "all"}))
        schema = tool.get("inputSchema") or {}
        arguments = list(_arguments(schema, schema))
        tools.append(Tool(tool["name"], verbs, noun, arguments, is_read_only(tool)))
    return tools


def _arguments(
    holder: dict[str, Any], root: dict[str, Any], above: tuple[str, ...] = ()
) -> Iterator[Argument]:
    for name, written in (holder.get("properties") or {}).items():
        schema = _plain(written, root)
        if is_array := schema.get("type") == "array":
            schema = {"description": schema.get("description")} | _plain(schema.get("items"), root)
        if not _PLAIN_NAME.fullmatch(name):
            continue
        if "properties" in schema and len(above) < _DEEPEST:
            yield from _arguments(schema, root, (*above, name))
        else:
            is_required = name in (holder.get("required") or ())
            yield Argument(".".join((*above, name)), schema, is_required, is_array)


def _plain(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    """Without "or null", and with a reference followed."""
    if not isinstance(schema, dict):
        return {}
    options = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(options) == 1:
        schema = _plain(options[0], root) | schema
    if isinstance(types := schema.get("type"), list):
        schema = schema | {"type": next((each for each in types if each != "null"), None)}
    target: Any = root if "$ref" in schema else {}
    for key in str(schema.get("$ref", "")).split("/")[1:]:
        target = target.get(key) if isinstance(target, dict) else None
    return {**(target if isinstance(target, dict) else {}), **schema}
