"""Reads a tool's JSON Schema as far as its types, and amends it for the checked arguments."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote

from cachetools import LRUCache

from mcp_typeahead.server.wire import Json, object_at

Path = Sequence[str]

_COMBINERS = ("anyOf", "oneOf", "allOf")
_LABELS = ("title", "description", "default", "examples", "deprecated")
_SAMPLES = ("default", "examples")
_HEADER_KEY = "x-mcp-header"  # allowed only beside one plain type
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}
_MOST_NESTED = 6  # references may lead in a circle


class Step(NamedTuple):
    """One key on the way to an argument."""

    key: str
    types: frozenset[str]
    default: Any
    listed: frozenset[str]  # all keys of the object that holds it


@dataclass(frozen=True)
class ArgumentSchema:
    """What the schema says of one argument. No types means that any will do."""

    steps: Sequence[Step]
    is_declared: bool = False
    is_required: bool = False
    types: frozenset[str] = frozenset()
    item_types: frozenset[str] = frozenset()
    enum: Sequence[Any] = ()

    @property
    def takes_text(self) -> bool:
        return not self.types or "string" in self.types


class ToolSchema:
    def __init__(self, root: object) -> None:
        self.root: Json = root if isinstance(root, dict) else {}
        self._arguments: dict[str, ArgumentSchema] = {}

    def argument(self, name: str) -> ArgumentSchema:
        """A dotted name reaches into objects, unless a property has that very name."""
        if name not in self._arguments:
            self._arguments[name] = self._argument(name)
        return self._arguments[name]

    def _argument(self, name: str) -> ArgumentSchema:
        path = [name] if "." not in name or self._properties([self.root], name) else name.split(".")
        found, steps = [self.root], []
        for key in path:
            holders = [each for schema in found for each in self._holders(schema)]
            is_required = any(key in _listed(holder.get("required")) for holder in holders)
            listed = [object_at(holder, "properties") for holder in holders]
            found = [each[key] for each in listed if key in each]
            choices = [each for schema in found for each in self._alternatives(schema)]
            default = next((each["default"] for each in choices if "default" in each), None)
            steps.append(Step(key, _types_of(choices), default, frozenset().union(*listed)))
        arrays = [choice["items"] for choice in choices if "items" in choice]
        items = [each for schema in arrays for each in self._alternatives(schema)]
        enum = [value for each in choices + items for value in _listed(each.get("enum"))]
        return ArgumentSchema(
            steps, bool(found), is_required, steps[-1].types, _types_of(items), enum
        )

    def declares(self, name: str) -> bool:
        return name in object_at(self.root, "properties") or self.argument(name).is_declared

    def names_beside(self, name: str) -> list[str]:
        """What a misspelt name may have meant."""
        *above, _ = name.split(".")
        found = [self.root]
        for key in above:
            found = self._properties(found, key)
        keys = [key for s in found for h in self._holders(s) for key in object_at(h, "properties")]
        if above and not keys:
            return self.names_beside(".".join(above))
        return [".".join([*above, key]) for key in keys]

    def types_of(self, schemas: list[Json]) -> frozenset[str]:
        return _types_of([each for schema in schemas for each in self._alternatives(schema)])

    def of_member(self, schemas: list[Json], key: str) -> list[Json]:
        return self._properties(schemas, key) or self._under(schemas, "additionalProperties")

    def of_items(self, schemas: list[Json]) -> list[Json]:
        return self._under(schemas, "items")

    def _under(self, schemas: list[Json], keyword: str) -> list[Json]:
        return [object_at(each, keyword) for s in schemas for each in self._alternatives(s)]

    def accepting_names(
        self, expected: ArgumentSchema, note: str, enum: list[str] | None
    ) -> "ToolSchema":
        """A copy in which the argument is any text, or one of `enum`.

        Gemini refuses `anyOf` beside other keys, and an `enum` of numbers. So an id is listed as
        text, although a call may still send a number.
        """
        text: Json = {"type": "string"}
        if enum:
            text["enum"] = enum
        # Elsewhere, leaving the argument out says the same as null.
        needs_null = expected.is_required or expected.steps[-1].default is not None

        def amend(schema: Json) -> Json:
            labels = {key: schema[key] for key in _LABELS if schema.get(key) is not None}
            if note:
                labels["description"] = f"{labels.get('description') or ''} {note}".strip()
            labels |= {key: _as_text(labels[key]) for key in _SAMPLES if key in labels}
            if _HEADER_KEY in schema:
                return {**labels, _HEADER_KEY: schema[_HEADER_KEY], "type": "string"}
            choices = self._as_texts(schema, text)
            if needs_null and "null" in expected.types and "type" in choices[0]:
                choices[0] = {**choices[0], "type": [choices[0]["type"], "null"]}
            return _either([choice | labels for choice in choices])

        changed = self._changed(self.root, [step.key for step in expected.steps], amend)
        return ToolSchema(self._unshared(changed, changed))

    def _as_texts(self, schema: object, text: Json, depth: int = 0) -> list[Json]:
        """The schema's alternatives, with text in place of each plain type."""
        choices: list[Json] = []
        for choice in self._alternatives(schema):
            bare = {k: v for k, v in choice.items() if k not in (*_LABELS, *_COMBINERS)}
            for kind in sorted(_types_of([bare]) - {"null"}):
                if kind == "array" and depth < _MOST_NESTED:
                    items = _either(self._as_texts(bare.get("items"), text, depth + 1))
                    choices.append({**bare, "type": kind, "items": items})
                else:
                    choices.append({**bare, "type": kind} if kind == "object" else text)
        distinct = [choice for at, choice in enumerate(choices) if choice not in choices[:at]]
        if distinct:
            return distinct
        return [text] if "enum" in text else [{}]

    def _unshared(self, part: Any, changed: Json, within: tuple[str, ...] = ()) -> Any:
        """Writes out each reference to what was changed: zod 3 points one argument at another."""
        if isinstance(part, list):
            return [self._unshared(each, changed, within) for each in part]
        if not isinstance(part, dict):
            return part
        pointer = str(part.get("$ref"))
        is_new = pointer.startswith("#/") and pointer not in within
        if is_new and _target(self.root, pointer) != _target(changed, pointer):
            return self._unshared(self._followed(part), changed, (*within, pointer))
        return {key: self._unshared(each, changed, within) for key, each in part.items()}

    def _changed(
        self, schema: Any, path: Path, amend: Callable[[Json], Json], depth: int = 0
    ) -> Any:
        """References on the way are written out, since other arguments may share them."""
        if not isinstance(schema, dict) or depth > _MOST_NESTED:
            return schema
        if not path:
            return amend(self._followed(schema))
        if not self._properties([schema], path[0]):
            return schema
        copy = dict(self._followed(schema))
        for key in _COMBINERS:
            if isinstance(copy.get(key), list):
                copy[key] = [self._changed(each, path, amend, depth + 1) for each in copy[key]]
        if "items" in copy:
            copy["items"] = self._changed(copy["items"], path, amend, depth + 1)
        properties = object_at(copy, "properties")
        if path[0] in properties:
            changed = self._changed(properties[path[0]], path[1:], amend)
            copy["properties"] = {**properties, path[0]: changed}
        return copy

    def _properties(self, schemas: list[Json], key: str) -> list[Json]:
        holders = (each.get("properties") for s in schemas for each in self._holders(s))
        return [h[key] for h in holders if isinstance(h, dict) and key in h]

    def _holders(self, schema: object) -> Iterator[Json]:
        """Those that may have properties: the schema's alternatives, and their arrays' items."""
        for each in self._alternatives(schema):
            yield each
            if "items" in each:
                yield from self._alternatives(each["items"])

    def _alternatives(self, schema: object, depth: int = 0) -> Iterator[Json]:
        if isinstance(schema, dict) and depth <= _MOST_NESTED:
            followed = self._followed(schema)
            yield followed
            for key in _COMBINERS:
                for each in _listed(followed.get(key)):
                    yield from self._alternatives(each, depth + 1)

    def _followed(self, schema: Json) -> Json:
        """With what its `$ref` points to, if that is within the same schema."""
        for _ in range(_MOST_NESTED):
            if not str(schema.get("$ref")).startswith("#"):
                break
            target = _target(self.root, schema["$ref"])
            own = {key: value for key, value in schema.items() if key != "$ref"}
            schema = {**target, **own} if isinstance(target, dict) else own
        return schema


_SCHEMAS: LRUCache[int, ToolSchema] = LRUCache(256)


def schema_of(entry: Json | None) -> ToolSchema:
    """Each call needs it several times, and a host's list is the same object while it is kept."""
    root = object_at(entry, "inputSchema")
    if id(root) not in _SCHEMAS:
        _SCHEMAS[id(root)] = ToolSchema(root)  # it holds the root, so no other object gets that id
    return _SCHEMAS[id(root)]


def _target(root: Json, pointer: str) -> Any:
    target: Any = root
    for key in unquote(pointer).split("/")[1:]:
        if isinstance(target, list):
            target = {str(at): each for at, each in enumerate(target)}
        key = key.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    return target


def _either(choices: list[Json]) -> Json:
    return {"anyOf": choices} if len(choices) > 1 else choices[0]


def _as_text(sample: Any) -> Any:
    if isinstance(sample, list):
        return list(map(_as_text, sample))
    return json.dumps(sample) if isinstance(sample, int | float) else sample


def _types_of(schemas: list[Json]) -> frozenset[str]:
    types = set()
    for schema in schemas:
        named = schema.get("type")
        constants = [schema["const"]] if "const" in schema else _listed(schema.get("enum"))
        if named is None:
            types |= {_TYPES[type(each)] for each in constants if type(each) in _TYPES}
        else:
            types |= set(map(str, named)) if isinstance(named, list) else {str(named)}
    return frozenset(types)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
