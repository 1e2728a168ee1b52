"""`init`: writes the first version of a file."""

import json
import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.templates import TITLES
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.sql.dialects.base import Disconnected, Unreachable
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.urls import Address

from .draft_sources import DraftSource, draft_sources
from .naming import is_sensitive, rank_of, words
from .reflection import has_more_rows, reflect

INDEX_ABOVE_ROWS = 100_000
PASSWORD_VARIABLE = "TYPEAHEAD_DB_PASSWORD"


@dataclass(frozen=True)
class Draft:
    text: str
    sources: int
    prompts: int
    left_out: list[str]
    unreadable: list[str]


async def draft(url: URL, folder: Path) -> Draft:
    """`folder` is where the file will lie."""
    database = Database(Address(url))
    try:
        tables = await reflect(database)
        unreadable = [f"{table.name} ({table.problem})" for table in tables if table.problem]
        tables = [table for table in tables if not table.problem]
        while True:  # without a table, those that refer to it are drafted differently
            sources = draft_sources(tables)
            large, failed = await _probe(database, sources)
            if not failed:
                break
            unreadable += [f"{name} ({reason})" for name, reason in failed.items()]
            tables = [table for table in tables if table.name not in failed]
    finally:
        await database.close()
    if not sources:
        advice = f"passed over {', '.join(unreadable)}" if unreadable else "grant it SELECT"
        raise SourceFailure(f"this role can read no table with a text column to suggest; {advice}")
    left_out = [f"{t.name}.{c}" for t in tables for c in t.columns if is_sensitive(t, c)]
    unused = [t.name for t in tables if all(source.table is not t for source in sources)]
    leaves = [source for source in sources if source.key is None]
    lines = [
        "# A draft. Every user of this server can list these values, so remove what is private.",
        *_listed("Left out, as they look secret or personal", left_out),
        *_listed("Left out, with nothing to suggest", unused),
        *_listed("Left out, as they cannot be read", unreadable),
        *("version: 1", "", "databases:", *_database(url, folder), "", "sources:"),
        *(line for source in sources for line in _source(source, source in large)),
        *("", "prompts:"),
        *(line for source in leaves for line in _prompt(source)),
    ]
    return Draft("\n".join(lines) + "\n", len(sources), len(leaves), left_out, unreadable)


async def _probe(
    database: Database, sources: list[DraftSource]
) -> tuple[list[DraftSource], dict[str, str]]:
    """The large sources, and for each table that cannot be read, the reason."""
    large, failed = [], {}
    for source in sources:
        try:
            if await has_more_rows(database, source.table.name, INDEX_ABOVE_ROWS):
                large.append(source)
        except (Disconnected, Unreachable):
            raise
        except SourceFailure as failure:
            failed[source.table.name] = str(failure).rstrip(".")
    return large, failed


def _database(url: URL, folder: Path) -> list[str]:
    if url.drivername == "sqlite":
        file = Path(str(url.database))
        is_near = file.is_relative_to(folder)
        path = Path(os.path.relpath(file, folder)) if is_near else file
        return [f"  main: {_scalar(url.set(database=path.as_posix()).render_as_string())}"]
    bare = url.difference_update_query(["sslpassword"])._replace(password=None).render_as_string()
    if url.password is None:
        return [f"  main: {_scalar(bare)}"]
    return ["  main:", f"    url: {_scalar(bare)}", f"    password: ${{{PASSWORD_VARIABLE}}}"]


def _source(source: DraftSource, is_large: bool) -> list[str]:
    value = source.key or source.label or ""
    title = source.label if source.label != value else None
    keys = {
        "table": source.table.name,
        "value": value,
        "title": title,
        "rank": rank_of(source.table),
    }
    lines = [f"{key}: {_scalar(text)}" for key, text in keys.items() if text]
    if title:
        lines.append("show_title: true  # most clients show nothing but the suggested string")
    if source.is_unique:
        lines.append("unique: true")
    if source.parents:
        pairs = (f"{parent.name}: {_scalar(column)}" for parent, column in source.parents.items())
        lines.append(f"depends_on: {{{', '.join(pairs)}}}")
    if is_large:
        lines.append(f"index: true  # over {INDEX_ABOVE_ROWS:,} rows, or slow to read")
    lines += [f"# {printable(remark)}" for remark in source.remarks]
    return [f"  {source.name}:", *(f"    {line}" for line in lines)]


def _prompt(leaf: DraftSource) -> list[str]:
    above = leaf.lineage()[:-1]
    return [
        f"  find_{leaf.name}:",
        f"    description: Find one {_spoken(leaf.name)}",
        "    arguments:",
        *(f"      {parent.name}: {parent.name}" for parent in above),
        f"      {leaf.name}: {{source: {leaf.name}, required: true}}",
        "    template: |",
        f"      Tell me about the {_spoken(leaf.name)} {{{{ {leaf.name} }}}}.",
        *(f"      {_sentence_about(parent)}" for parent in above),
    ]


def _sentence_about(parent: DraftSource) -> str:
    name = parent.name
    shown = name if parent.label in (None, parent.key) else f"{TITLES}.{name}"
    return f'{{{{ "Its {_spoken(name)} is " ~ {shown} ~ ".\\n" if {name} -}}}}'


def _spoken(name: str) -> str:
    return words(name).replace("_", " ")


def _listed(heading: str, names: list[str]) -> list[str]:
    if not names:
        return []
    return textwrap.wrap(
        printable(f"{heading}: {', '.join(names)}."),
        98,
        initial_indent="# ",
        subsequent_indent="#   ",
    )


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"\w([\w./@=+-]|:(?=[\w/]))*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text.replace("${", "$${"), ensure_ascii=False)
