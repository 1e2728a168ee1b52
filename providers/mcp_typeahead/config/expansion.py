"""Gives `${VAR}` and `null` their meaning, which depends on where they stand."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .document import Bare, Null
from .mistakes import ConfigError, KeyPath, Location, Mistake
from .validation import keys_at

_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}|\$\{")
_VERBATIM = {
    "sources": ("query", "where", "values", "pattern"),
    "prompts": ("query", "template", "messages"),
    "resources": ("query", "template"),
    "tools": ("query", "template"),
}
_NAMED_ENTRIES = ("arguments", "variables", "depends_on")
_SECRETS = [("password",), ("secret",)]


@dataclass
class Expander:
    location: Location
    variables: Mapping[str, str]
    how_to_set: str
    mistakes: list[Mistake]
    names_read: set[str]
    unexpanded: set[KeyPath] = field(default_factory=set)

    def expand(self, data: Any, path: KeyPath = ()) -> Any:
        if isinstance(data, dict):
            return {
                key: self.expand(value, (*path, key))
                for key, value in data.items()
                if not isinstance(value, Null) or _keeps_null_keys(path) or _is_unknown(key, path)
            }
        if isinstance(data, list):
            return [self.expand(item, (*path, at)) for at, item in enumerate(data)]
        if isinstance(data, Null):
            return str(data) if len(path) == 4 and path[2] == "values" else None
        if isinstance(data, Bare) or _is_verbatim(path):
            return data
        return _REFERENCE.sub(lambda found: self._value_of(found, path), data)

    def _value_of(self, reference: re.Match[str], path: KeyPath) -> str:
        name, default = reference["name"], reference["default"]
        if reference[0] == "$${":
            return "${"
        if name:
            self.names_read.add(name)
        if name is None:
            problem = "${ starts no variable; write ${NAME}, or $${ for the text ${"
        elif default is not None:
            return self.variables.get(name) or default
        elif name in self.variables:
            return self.variables[name]
        else:
            problem = f"{name} is not set; {self.how_to_set}"
            if path[-1:] not in _SECRETS:
                problem += f", or write ${{{name}:-default}}"
        mistake = self.location.at(*path).mistake(problem)
        self.mistakes.append(replace(mistake, unset_at=path) if name else mistake)
        self.unexpanded.add(path)
        return reference[0]


def raise_mistakes(mistakes: list[Mistake], needs_key: Callable[[KeyPath], bool]) -> None:
    """For a command that reads only some keys. Elsewhere, a variable may stay unset."""
    if relevant := [m for m in mistakes if not m.unset_at or needs_key(m.unset_at)]:
        raise ConfigError(relevant)


def _is_verbatim(path: KeyPath) -> bool:
    """In SQL, templates and the like, `${` is plain text."""
    return len(path) > 2 and path[2] in _VERBATIM.get(str(path[0]), ())


def _is_unknown(key: str, path: KeyPath) -> bool:
    known = keys_at(path)  # empty where the user chooses the names
    return bool(known) and key not in known


def _keeps_null_keys(path: KeyPath) -> bool:
    """`notes:` with nothing after it still declares an argument, as `iso:` lists a package.

    A parent without its column is kept too, so that a forgotten column cannot drop a filter.
    """
    if len(path) == 5:
        return path[4] == "bind"
    return path == ("packages",) or (len(path) == 3 and path[2] in _NAMED_ENTRIES)
