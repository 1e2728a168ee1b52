"""Names for sources, arguments and indexes, made from those of tables and columns."""

import re
from collections.abc import Container
from itertools import chain, count

from mcp_typeahead.config.definitions import TITLES
from mcp_typeahead.search.text.fold import fold

_RESERVED = {"true", "false", "none", "null", "not", "and", "or", "in", "is", "if", "else", "self"}
_RESERVED |= {"range", "dict", "lipsum", "cycler", "joiner", "namespace", TITLES}
_RESERVED |= {"yes", "no", "on", "off"}  # other readers of YAML take them for true and false
_SINGULARS = [
    ("people", "person"),
    ("children", "child"),
    ("(?<=[^aeiou])(?<!ser)(?<!spec)(?<!mov)(?<!cook)ies", "y"),
    ("(?<=ss|ch|sh|.x)es", ""),
    ("(?<=status)es", ""),
    ("(?<=.)(?<![sui])(?<!serie)(?<!specie)(?<!new)s", ""),
]


def words(name: str) -> str:
    """`MediaType` and `media type` become `media_type`."""
    spaced = fold(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name))
    return re.sub(r"[\W_]+", "_", spaced).strip("_")


def singular(name: str) -> str:
    """`MediaTypes` becomes `media_type`."""
    for plural, ending in _SINGULARS:
        shorter, changed = re.subn(f"{plural}$", ending, words(name))
        if changed:
            return shorter
    return words(name)


def free_name(wishes: list[str], taken: Container[str]) -> str:
    """The first wish that is not taken, else a numbered one. It is safe in a template."""
    names = list(map(_safe, wishes))
    numbered = (f"{names[0]}_{number}" for number in count(2))
    return next(name for name in chain(names, numbered) if name not in taken)


def _safe(name: str) -> str:
    is_reserved = name in _RESERVED or name.startswith("claim_") or not name.isidentifier()
    return f"the_{name}".rstrip("_") if is_reserved else name
