"""The SQL in a draft: a row without its private columns, and rows with their parent's name."""

from collections.abc import Callable, Mapping

from sqlalchemy.dialects import mysql, sqlite

from mcp_typeahead.authoring.tables import ColumnKind, ForeignKey, Table
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.origins.sql.live.relation import name_parts

from .sources import DraftSource
from .tenants import NOT_DELETED, is_time_of_deletion

Quote = Callable[[str], str]


def quoting_of(address: Address) -> Quote:
    if address.dialect == "other":  # there, a quoted name in lower case may be another name
        return address.url.get_dialect()().identifier_preparer.quote
    writer = mysql.dialect if address.dialect == "mysql" else sqlite.dialect
    return writer(paramstyle="named").identifier_preparer.quote_identifier


def row_query(source: DraftSource, argument: str, parents: Mapping[str, str], quote: Quote) -> str:
    """`parents` has the argument for each link. They count where the value alone is no key."""
    table = source.table
    conditions = [f"{quote(source.value)} = :{argument}"] + [
        f"(:{parents[name]} IS NULL OR {quote(link.column)} = :{parents[name]})"
        for name, link in source.key_links.items()
        if name in parents
    ]
    conditions += row_conditions(table, "", quote)
    if table.claim and table.tenant:
        conditions.append(f"{quote(table.tenant)} = :claim_{table.claim}")
    columns = ", ".join(map(quote, _public(table)))
    return f"SELECT {columns}\nFROM {_named(table, quote)} WHERE {' AND '.join(conditions)}"


def titled_query(source: DraftSource, quote: Quote) -> str:
    assert source.named_after
    link = source.named_after
    own = [source.value, *source.title, *(each.column for each in source.links.values())]
    own += [*source.aliases, *source.search, *source.description, *filter(None, [source.rank])]
    own += [source.table.tenant] if source.table.claim and source.table.tenant else []
    conditions = row_conditions(source.table, "t", quote)
    columns = [f"t.{quote(column)}" for column in dict.fromkeys(own)]
    columns += [f"p.{quote(c)} AS {quote(alias)}" for alias, c in source.borrowed_title.items()]
    return (
        f"SELECT {', '.join(columns)}\n"
        f"FROM {_named(source.table, quote)} t LEFT JOIN {_named(link.parent.table, quote)} p "
        f"ON p.{quote(link.parent.value)} = t.{quote(link.column)}"
        + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
    )


def where(table: Table, quote: Quote) -> str:
    return " AND ".join(row_conditions(table, "", quote))


def row_conditions(table: Table, alias: str, quote: Quote) -> list[str]:
    """They leave out deleted rows, and those whose owner is another tenant's."""
    prefix = f"{alias}." if alias else ""
    conditions = [_owned(table.owner, prefix, quote)] if table.owner else []
    if table.deleted:
        conditions.append(_not_deleted(table, table.deleted, prefix + quote(table.deleted)))
    return conditions


def _owned(key: ForeignKey, prefix: str, quote: Quote) -> str:
    owner = key.table
    rows = f"SELECT {', '.join(map(quote, key.columns))} FROM {_named(owner, quote)}"
    if owner.owner:
        rows += f" WHERE {_owned(owner.owner, '', quote)}"
    elif owner.claim and owner.tenant:  # or else its policies filter it
        rows += f" WHERE {quote(owner.tenant)} = :claim_{owner.claim}"
    ours = ", ".join(prefix + quote(column) for column in key.columns.values())
    return f"({ours}) IN ({rows})" if len(key.columns) > 1 else f"{ours} IN ({rows})"


def _not_deleted(table: Table, column: str, sql: str) -> str:
    if is_time_of_deletion(table, column):
        return f"{sql} IS NULL"
    if table.columns[column] is ColumnKind.OTHER:  # a boolean
        return f"{sql} IS NOT TRUE"
    if table.columns[column] is ColumnKind.TEXT:
        return f"lower(coalesce({sql}, '')) IN ({', '.join(map(repr, NOT_DELETED))})"
    return f"coalesce({sql}, 0) = 0"


def _public(table: Table) -> list[str]:
    hidden = {*table.private, *table.columns_of(ColumnKind.BYTES)}
    return [column for column in table.columns if column not in hidden]


def _named(table: Table, quote: Quote) -> str:
    return ".".join(map(quote, name_parts(table.name)))
