"""The rows under a query's parents: a union within each parent, and an intersection across."""

from collections.abc import Sequence

from mcp_typeahead.completion.query import Parents

from .dictionary import Dictionaries
from .layout import RowSet


def parent_dictionary(position: int) -> str:
    return f"parent {position}"


def rows_under(parents: Parents, names: Sequence[str], dictionaries: Dictionaries) -> RowSet | None:
    """None when no parent narrows the rows."""
    allowed: RowSet | None = None
    for position, name in enumerate(names):
        if (values := parents.get(name)) is not None:
            dictionary = dictionaries[parent_dictionary(position)]
            key = (dictionary.name, values)
            if (rows := dictionary.cache.get(key)) is None:
                rows = dictionary.starting_with_any(value + "\0" for value in values)
                dictionary.cache.keep_rows(key, rows)
            allowed = rows if allowed is None else allowed & rows
    return allowed
