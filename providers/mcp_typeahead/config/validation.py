"""Validates a document against the model, and turns pydantic's errors into a cause and a remedy."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mcp_typeahead.errors import nearest, remedy

from .fields import Spec
from .mistakes import KeyPath, Location, Mistake
from .model import FileSpec

_EXPECTED = {
    "string_type": "must be text; quote it if it starts with { or [",
    "dict_type": "must be a mapping of keys to values",
    "model_type": "must be a mapping of keys to values",
    "list_type": "must be a list, such as [a, b]",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "int_parsing": "must be a whole number",
    "too_short": "is empty; add an entry or remove the key",
}


def validate(
    data: Any, location: Location, mistakes: list[Mistake], dropped: set[KeyPath]
) -> FileSpec:
    """Return as much of the file as is valid, so that later checks can report on it too.

    What is invalid is taken out and its path added to `dropped`. Paths that are in there already
    have been reported.
    """
    # Skip errors that follow from those, such as a short secret whose variable is not set.
    explained = {path[:-1] for path in dropped}
    while True:
        try:
            return FileSpec.model_validate(data)
        except ValidationError as failure:
            # A default that depends on other keys is reported too when one of those is invalid.
            errors = [e for e in failure.errors() if e["type"] != "default_factory_not_called"]
        for error in errors:
            path = error["loc"]
            if path not in dropped and path not in explained:
                mistakes.append(location.at(*path).mistake(_describe(error)))
        # In reverse, so that removing a list item does not shift the later errors' positions.
        for error in reversed(errors):
            if not error["loc"]:
                return FileSpec()
            _repair(data, error, dropped)


def _describe(error: ErrorDetails) -> str:
    path, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        return f'unknown key "{path[-1]}"; {remedy(str(path[-1]), keys_at(path[:-1]))}'
    if kind == "missing":
        return f'{_dotted(path[:-1])} has no "{path[-1]}"; add it'
    if path == ("version",):
        return "this release reads version 1 only; upgrade mcp-typeahead"
    # Pydantic's own words never quote the input, which may be a password.
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{_dotted(path)} {_EXPECTED.get(kind, problem)}"


def _dotted(path: KeyPath) -> str:
    keys = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in path)
    return keys.lstrip(".") or "the file"


def _repair(data: Any, error: ErrorDetails, dropped: set[KeyPath]) -> None:
    path = error["loc"][:-1] if error["type"] == "missing" else error["loc"]
    holder = data
    for depth, key in enumerate(path):
        present = holder if isinstance(holder, dict) else range(len(holder))
        if key not in present:
            return  # taken out with an earlier error
        if depth + 1 == len(path) or not isinstance(holder[key], dict | list):
            break
        holder = holder[key]
    removed = holder.pop(key)
    meant = error["type"] == "extra_forbidden" and nearest(str(key), keys_at(path[:-1]))
    if meant and meant not in holder:
        holder[meant] = removed
        dropped.add((*path[:-1], meant))  # the key is our guess, so report no errors in it
    else:
        dropped.add(path[: depth + 1])


def keys_at(path: KeyPath) -> list[str]:
    """The keys that may stand there. Empty where the user chooses the names."""
    model: type[Spec] = FileSpec
    keys = iter(path)
    for key in keys:
        fields = (f for name, f in model.model_fields.items() if key in (name, f.alias))
        below = next((found for f in fields for found in _models_in(f.annotation)), None)
        if below is None:
            return []
        model, is_collection = below
        if is_collection and next(keys, None) is None:
            return []
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any, in_collection: bool = False) -> Iterator[tuple[type[Spec], bool]]:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        yield annotation, in_collection
    is_collection = getattr(annotation, "__origin__", None) in (dict, list)
    for inner in get_args(annotation):
        yield from _models_in(inner, in_collection or is_collection)
