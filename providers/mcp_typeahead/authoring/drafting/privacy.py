"""Guesses which columns must never be suggested, and which hold personal data."""

import re

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import holds_names, looks_random
from .views import names_in, origins

FIRST_NAME = "(first|given|fore|f)_?names?|vorname|prenom"
LAST_NAME = "(last|family|sur|l)_?name|nachname"
_PRIVATE_WORD = (
    "pass(wd|phrase|code)?|pwd?|(api|access|private|ssh|session|licen[cs]e|signing)_?key|hash|salt|"
    "digest|t?otp|pin|credential|(reset|recovery|verification|auth|access|security)_code|mail|tel|"
    "mobile|cell|fax|msisdn|ssn|social_security|passport|tax_id|national_id|iban|cvv|salary|dob|ip|"
    "(credit_?)?card_?(number|no)|credit_card|birth(day|date)?"
)
# The second part also counts inside a word, as in `homephone`.
_PRIVATE_NAME = re.compile(
    rf"(^|_)({_PRIVATE_WORD})s?\d*($|_)|password|secret(?!ar)|token|e_?mail|phone(?!tic|me)"
)
_PRIVATE_TEXT = re.compile(
    r"[\w.+-]@[\w-]+\.[^\W\d]{2}"  # an e-mail address
    r"|(^|\s)\+\d[\d ()./-]{7,}|\(\d{2,4}\) ?\d{3}|^(\d{3}[ .-]){1,2}\d{4}$"  # a phone number
    r"|^(\$2[aby]\$|\$argon2|pbkdf2[_:]|[sr]k_(live|test)_|eyJ|gh[ps]_|-----BEGIN)"  # a secret
    r"|://[^/\s:]+:[^/\s]+@"  # a URL with a password
)
_PRIVATE_SHARE = 0.05  # of the sampled texts
_FIRST_ROWS = 200  # they count by themselves too, as a column's use may change
_TABLE_OF_SECRETS = re.compile(
    "(^|_)(session|key|setting|config|gift_?card|voucher|coupon|invite|invitation)$"
)
_ID = re.compile("(.*_)?(uu|gu)?id|sku")
_HOME = re.compile(r"(.*_)?((address|street)(_?line)?_?\d?|post(al)?_?code|zip(_?code)?)")
_SENSITIVE = re.compile(
    "(.*_)?(sex|gender|race|ethnicity|religion|age|diagnosis|condition|medication|disability)"
)
_HARMLESS = re.compile("(.*_)?(name|title|label)")
_PERSONAL = re.compile(
    f"(.*_)?({FIRST_NAME}|{LAST_NAME}|(middle|user|nick|maiden|contact)_?name|login|"
    r"(address|street)(_?line)?_?\d?)"
)
_PEOPLE = re.compile(
    "(^|_)(user|person|customer|client|employee|patient|member|contact|staff|student|teacher|"
    "doctor|driver|guest|subscriber|applicant|candidate|profile)$"
)


def mark_columns(chosen: list[Table], tables: list[Table]) -> None:
    """Fills in `private` and `personal`. A view's columns are as private as what they show."""
    by_name, seen = {table.bare_name.lower(): table for table in tables}, set[Table]()
    for table in chosen:
        _mark(table, by_name, seen)


def lists_people(table: Table) -> bool:
    return bool(_PEOPLE.search(singular(table.bare_name)))


def is_discreet(table: Table, column: str) -> bool:
    """Whether it says where a person lives, or what they are. Nobody is found by that."""
    if not (_HOME.fullmatch(words(column)) or _SENSITIVE.fullmatch(words(column))):
        return False
    return lists_people(table) or any(not _HOME.fullmatch(words(c)) for c in table.personal)


def _mark(table: Table, by_name: dict[str, Table], seen: set[Table]) -> None:
    if table in seen:
        return
    seen.add(table)
    private = {column for column in table.columns if _is_private(table, column)}
    personal = {column for column in table.columns if _is_personal(table, column)}
    if table.view_sql:
        names = names_in(table.view_sql)
        below = [by_name[name.lower()] for name in names if name.lower() in by_name]
        for other in below:
            _mark(other, by_name, seen)
        # By name too, since the role may be unable to read the tables below.
        secrets = {name.lower() for name in names if _PRIVATE_NAME.search(words(name))}
        people = {name.lower() for name in names if _PERSONAL.fullmatch(words(name))}
        secrets |= {column.lower() for other in below for column in other.private}
        people |= {column.lower() for other in below for column in other.personal}
        followed = origins(table, below)
        # A column that cannot be followed may show any of them.
        private |= {c for c in table.columns if secrets & followed.get(c.lower(), secrets)}
        personal |= {c for c in table.columns if people & followed.get(c.lower(), people)}
    table.private = [column for column in table.columns if column in private]
    table.personal = [column for column in table.columns if column in personal]


def _is_private(table: Table, column: str) -> bool:
    name, kind, own = words(column), table.columns[column], singular(table.bare_name)
    is_id = kind is ColumnKind.NUMBER and (name == f"{own}_id" or column in table.referring_columns)
    if _PRIVATE_NAME.search(name) and not is_id:
        return True
    if _HOME.fullmatch(name) and (lists_people(table) or name.startswith(("bill", "ship"))):
        return column not in table.referring_columns
    for key in table.foreign_keys:  # a copy of a secret
        for theirs, ours in key.columns.items():
            is_copy = ours == column and theirs in key.table.columns
            if is_copy and theirs not in key.table.referring_columns:
                return _is_private(key.table, theirs)
    if kind not in (ColumnKind.TEXT, ColumnKind.LIST, ColumnKind.OTHER):
        return False
    if looks_random(table, column) and not _is_id(table, column):
        return True
    # A table such as `api_keys` may keep them under any name.
    keeps_secrets = _PRIVATE_NAME.search(own) or _TABLE_OF_SECRETS.search(own)
    if (
        keeps_secrets
        and kind is ColumnKind.TEXT
        and not (_HARMLESS.fullmatch(name) or column in table.referring_columns)
    ):
        return True
    texts = table.sampled(column)
    share = 0 if lists_people(table) else _PRIVATE_SHARE
    found = [bool(_PRIVATE_TEXT.search(text)) for text in texts]
    return any(sum(part) > share * len(part) for part in (found[:_FIRST_ROWS], found))


def _is_id(table: Table, column: str) -> bool:
    """Whether random text only stands for a row, and opens nothing."""
    is_key = column in (table.primary_key or list(table.columns)[:1])
    has_name = is_key and any(holds_names(table, other) for other in table.columns)
    return has_name or bool(_ID.fullmatch(words(column)))


def _is_personal(table: Table, column: str) -> bool:
    name, own = words(column), singular(table.bare_name)
    names_a_row = re.fullmatch(f"((display|full|{own})_?)?name", name)
    return bool(_PERSONAL.fullmatch(name) or (names_a_row and lists_people(table)))
