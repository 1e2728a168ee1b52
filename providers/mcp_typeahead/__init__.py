"""Type-ahead for MCP prompt arguments and URI templates, from a YAML file."""

from importlib import import_module
from typing import TYPE_CHECKING

from .completion.caller import Caller
from .config.mistakes import ConfigError
from .errors import RequestError, SourceError
from .search.answer import Answer, Item

if TYPE_CHECKING:
    from .completer import Completer
    from .origins.python.handler import Request

__all__ = [
    "Answer",
    "Caller",
    "Completer",
    "ConfigError",
    "Item",
    "Request",
    "RequestError",
    "SourceError",
]

# These bring the database drivers with them, which `typeahead --help` can do without.
_ON_FIRST_USE = {"Completer": ".completer", "Request": ".origins.python.handler"}


def __getattr__(name: str) -> object:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name], __name__), name)
