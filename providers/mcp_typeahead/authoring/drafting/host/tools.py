"""What a tool's name and input schema say about it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.server.tools.hints import is_read_only
from mcp_typeahead.server.wire import object_at

READS = {"list", "get", "read", "search", "find", "fetch", "open", "show", "describe", "export"}
# What such a tool is about need not be in any list yet.
CREATES = {"create", "add", "new", "make", "insert", "register", "upsert", "save", "put", "set"}
CREATES |= {"write", "import", "invite", "fork", "copy", "clone", "push", "restore", "unarchive"}
CHANGES = {"update", "edit", "rename", "patch", "modify", "move"}
_WRITES = CREATES | CHANGES | {"delete", "remove", "drop", "reset", "clear", "archive", "send"}
QUERY = "q|query|keywords?|term|search(_(query|term|text))?"
CURSOR = "(start_|page_|next_)?cursor|after|(next_)?page_token|next_token"
ANYTHING = ("", "graph", "node")  # in such a tool's reply, a list's key says what it holds
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")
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
    def is_number(self) -> bool:
        return self.schema.get("type") in ("integer", "number")

    @property
    def may_be_an_id(self) -> bool:
        is_open = not self.schema.keys() & {"enum", "const"}
        return is_open and self.schema.get("type") in ("string", "integer", "number")


@dataclass(eq=False)
class Tool:
    name: str
    verbs: set[str]
    noun: str
    arguments: list[Argument]
    words: list[str]  # of its name, but for English verbs and the host's prefix
    description: str
    paths: set[str]  # of all its arguments, objects too
    only_reads: bool
    says_it_destroys: bool
    is_vouched_for: bool = False  # by --tools, where the host does not say that it only reads

    @property
    def required(self) -> list[Argument]:
        return [a for a in self.arguments if a.is_required and "." not in a.path]

    @property
    def writes(self) -> bool:
        return bool(self.verbs & _WRITES)

    @property
    def says_list(self) -> bool:
        """`get_users` does, and `get_user` does not."""
        is_plural = f"_{self.noun}_" not in f"_{words(self.name)}_"
        return is_plural or self.noun in ANYTHING or bool(self.verbs & {"list", "search", "find"})

    def says_of(self, argument: Argument) -> str:
        """What the tool's own description says after the argument's name, up to the clause's end."""
        clause = rf"\b{re.escape(argument.path)}\b(.*?)(?:[;\n。]|\.(?!\w)|$)"
        return " ".join(re.findall(clause, self.description))

    def argument(self, pattern: str) -> Argument | None:
        return next((a for a in self.arguments if re.fullmatch(pattern, words(a.path))), None)


def share_a_stem(some: Iterable[str], others: Iterable[str]) -> bool:
    """As `kunde` and `kunden` do, or `progetto` and `progetti`."""
    for pair in itertools.product(some, others):
        short, long = sorted(map(singular, pair), key=len)
        if len(short) > 2 and short == long:
            return True
        if len(short) > 3 and long.startswith(short[: max(4, len(short) - 1)]):
            return True
    return False


def described(listed: Sequence[dict[str, Any]]) -> list[Tool]:
    first_words = {words(tool["name"]).partition("_")[0] for tool in listed}
    has_prefix = len(listed) > 1 and len(first_words) == 1  # as in `git_branch`
    tools = []
    for tool in listed:
        parts = words(tool["name"]).split("_")
        verbs = (READS | _WRITES).intersection(parts)
        if parts[0] not in verbs and (has_prefix or verbs.intersection(parts[1:-1])):
            del parts[0]
        parts = [part for part in parts if part not in {*verbs, "all"}]
        schema = tool.get("inputSchema") or {}
        arguments = list(_arguments(schema, schema))
        tools.append(
            Tool(
                name=tool["name"],
                verbs=verbs,
                noun=singular("_".join(parts)),
                arguments=arguments,
                words=parts,
                description=str(tool.get("description") or ""),
                paths={*object_at(schema, "properties"), *(a.path for a in arguments)},
                only_reads=is_read_only(tool),
                says_it_destroys=object_at(tool, "annotations").get("destructiveHint") is True,
            )
        )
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
