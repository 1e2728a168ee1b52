"""What the names of tables and columns suggest. All of it is a guess that a draft can correct."""

import re

from mcp_typeahead.config.templates import TITLES
from mcp_typeahead.matching.fold import fold

from .reflection import Table

_SECRET = (
    "pass(word|wd|phrase|code)?|pwd?|secret|token|(api|access|private|ssh)_?key|hash|salt|otp|pin"
)
_PERSONAL = (
    "e_?mail|phone|telephone|mobile|fax|ssn|social_security|passport|tax_id|national_id|iban|"
    "(credit_)?card_(number|no)|credit_card|cvv|salary|birth|birthday|birthdate|dob|address|street|"
    "billing|shipping|ip|(first|last|middle|given|family|full|sur|user|nick|maiden)_?name|login"
)
_SENSITIVE = re.compile(f"(^|_)({_SECRET}|{_PERSONAL})s?\\d*($|_)")
_PEOPLE = re.compile("(^|_)(user|person|people|customer|employee|patient|member|contact|staff)$")
_LABELS = ["(name|title|label)", "(.*_)?name", ".*_(title|label)", "(.*_)?(code|slug|sku)", ".*"]
_LABELS_OF_PEOPLE = ["(company|organi[sz]ation)(_name)?"]
_RANKS = re.compile("population|popularity|score|rating|views|downloads|stars|sales")
_RESERVED = {"true", "false", "none", "null", "not", "and", "or", "in", "is", "if", "else", "self"}
_RESERVED |= {"range", "dict", "lipsum", "cycler", "joiner", "namespace", TITLES}


def words(name: str) -> str:
    """`MediaType` and `media type` become `media_type`."""
    spaced = fold(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name))
    return re.sub(r"[\W_]+", "_", spaced).strip("_")


def argument_name(table_name: str) -> str:
    """Singular, and safe in a template."""
    name = words(table_name)
    for plural, singular in [
        ("(?<=[^aeiou])(?<!ser)(?<!spec)(?<!mov)ies", "y"),
        ("(?<=ss|ch|sh|.x)es", ""),
        ("(?<=status)es", ""),
        ("(?<![sui])(?<!serie)(?<!specie)(?<!new)s", ""),
    ]:
        name, changed = re.subn(f"{plural}$", singular, name)
        if changed:
            break
    is_reserved = name in _RESERVED or name.startswith("claim_") or not name.isidentifier()
    return f"the_{name}".rstrip("_") if is_reserved else name


def is_sensitive(table: Table, column: str) -> bool:
    names_a_person = words(column) in ("name", "display_name")
    return bool(_SENSITIVE.search(words(column))) or (names_a_person and _lists_people(table))


def _lists_people(table: Table) -> bool:
    return bool(_PEOPLE.search(argument_name(table.bare_name)))


def label_of(table: Table) -> str | None:
    """The column by which people know a row."""
    references = {column for key in table.foreign_keys for column in key.columns.values()}
    free = [c for c in table.texts if c not in references and not is_sensitive(table, c)]
    # A table of secrets, such as `api_keys`, may keep them under any name.
    patterns = _LABELS[:3] if _SENSITIVE.search(words(table.bare_name)) else _LABELS
    patterns = _LABELS_OF_PEOPLE if _lists_people(table) else patterns
    return next((c for pattern in patterns for c in free if re.fullmatch(pattern, words(c))), None)


def rank_of(table: Table) -> str | None:
    return next((column for column in table.numbers if _RANKS.fullmatch(words(column))), None)
