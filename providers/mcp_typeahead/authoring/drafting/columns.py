"""Guesses a table's title and rank, with the names of its columns as hints."""

import re

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import distinct, holds_dates
from .privacy import FIRST_NAME, LAST_NAME, lists_people

KEY = (
    r"id|key|(.*_)?(code|sku|slug|zip|iata|isbn|symbol|abbr|abbreviation)|(iso|cca|alpha)_?\d?|.*_(id|key)|"
    "(id|cod|code|codigo|codice)_.*"
)
GROUP = (
    "(.*_)?(sub_?)?(continent|region|country|state|province|category|type|kind|group|department|"
    "team|brand|genre)(_name|_code)?"
)
CALENDAR = "(.*_)?(year|quarter|month|week|weekday|day|day_of_week)(_name)?"
_LONGEST_TITLE = 100  # on average
_DATE = "(.*_)?(date|time|timestamp|day)|.*_(at|on)|date_.*"
_CREATED = "(.*_)?(created?|creation|inserted|added)(_.*)?"
_UPDATED = "(.*_)?(updated?|modified|changed|deleted|edited)(_.*)?"
_CHANGED = re.compile("(last_?|date_?)?(updated?|modified|changed)(_?(at|on|date|time|timestamp))?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:")
DELIVERY = "(ship|shipping|bill|billing|delivery|recipient)_.*"
_RANKS = "population|popularity|score|rating|views|downloads|stars|sales"


def name_columns(table: Table) -> list[str]:
    """The columns that name a row, if it has any."""
    texts, own = _usable(table, ColumnKind.TEXT), singular(table.bare_name)
    first, last = _first(texts, FIRST_NAME), _first(texts, LAST_NAME)
    if first and last:
        return first + last
    # Of two columns such as `table_name` and `column_name`, the one that repeats names a group.
    texts.sort(key=lambda column: 2 * distinct(table, column) <= len(table.sample))
    own = f"({own}|{own.rpartition('_')[2]})"
    return _first(
        [column for column in texts if not re.fullmatch(f"{DELIVERY}|{CALENDAR}", words(column))],
        f"((display|full|{own})_?)?name",
        "(company|organi[sz]ation)_?name",
        *([LAST_NAME, FIRST_NAME, "(user|nick)_?name|login|handle"] if lists_people(table) else []),
        f"({own}_?)?(title|label|subject|headline)|{own}",
        f"{own}_?(description|desc)",
        ".*name|name_.*|nom|nombre|nome|naam",
        ".*_(title|label)",
        f"({own}_?)?(code|slug|sku|number|no|reference)",
        r"(address|street)(_?line)?_?1?" if own.endswith("address)") else "",
    )


def title_columns(table: Table) -> list[str]:
    """Without a name, what else tells the rows apart."""
    if name := name_columns(table):
        return name
    dates = [column for column in _usable(table, *ColumnKind) if is_date(table, column)]
    texts = [
        column
        for column in ([] if lists_people(table) else _usable(table, ColumnKind.TEXT))
        if column not in (*dates, *table.personal, *table.primary_key)
        and not re.fullmatch(f"{DELIVERY}|(.*_)?(uu)?id", words(column))
        and len("".join(table.sampled(column))) <= _LONGEST_TITLE * len(table.sampled(column))
    ]
    varied = [c for c in texts if 2 * len(set(table.sampled(c))) > len(table.sample)]
    events = [column for column in dates if not is_stamp(column)]
    return (events or varied or _first(dates, _CREATED) or texts)[:1]


def rank_column(table: Table, title: list[str]) -> str | None:
    """Rows that only have a date for a title come newest first."""
    dates = [column for column in title[:1] if holds_dates(table, column)]
    return next(iter(dates or _first(_usable(table, ColumnKind.NUMBER), _RANKS)), None)


def changed_column(table: Table) -> str | None:
    """A column that is clearly the time of a row's last change, in a table that has a key."""
    for column in table.columns if table.primary_key else ():
        texts = table.sampled(column)
        is_filled = len(texts) == len(table.sample) and all(map(_TIME.match, texts))
        has_type = bool(texts) or table.columns[column] is ColumnKind.DATE
        if _CHANGED.fullmatch(words(column)) and is_filled and has_type:
            return column
    return None


def is_date(table: Table, column: str) -> bool:
    kind = table.columns[column]  # SQLite keeps dates as text
    is_named_so = kind is ColumnKind.TEXT and re.fullmatch(_DATE, words(column))
    return kind is ColumnKind.DATE or bool(is_named_so)


def is_stamp(column: str) -> bool:
    """Whether it says when, or by whom, the row was written."""
    return bool(re.fullmatch(f"{_CREATED}|{_UPDATED}", words(column)))


def _usable(table: Table, *kinds: ColumnKind) -> list[str]:
    unusable = {*table.private, *table.referring_columns, table.tenant, table.deleted}
    columns = (column for column in table.columns_of(*kinds) if column not in unusable)
    return [column for column in columns if table.sampled(column) or not table.sample]


def _first(columns: list[str], *patterns: str) -> list[str]:
    """The first column that fits the earliest pattern, or none."""
    return [c for p in patterns if p for c in columns if re.fullmatch(p, words(c))][:1]
