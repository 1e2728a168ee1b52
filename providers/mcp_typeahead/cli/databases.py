"""`init`, `check` and `advise`."""

import asyncio
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mcp_typeahead.completion.errors import RequestError, remedy
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.printing import complain, say

from .opening import with_project
from .options import AsJson, Claims, File, Scopes, local_caller

if TYPE_CHECKING:
    from mcp_typeahead.authoring.advice import Advice
    from mcp_typeahead.project.project import Project


def init(
    url: Annotated[str, typer.Argument(metavar="URL", help="A database URL, or a SQLite file.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
    ] = Path("typeahead.yaml"),
) -> None:
    """Draft a file from a database's tables and foreign keys."""
    from mcp_typeahead.authoring.draft import PASSWORD_VARIABLE, draft
    from mcp_typeahead.sql.urls import parse_url

    if output.exists():
        raise RequestError(f"{output} exists, and is left as it is; name another with -o")
    try:
        is_path = "://" not in url and "=" not in url  # `host=… password=…` is never echoed
        address = parse_url(f"sqlite:///{url}" if is_path else url, Path.cwd())
    except ValueError as error:
        raise RequestError(str(error).partition("; paths start")[0]) from None
    drafted = asyncio.run(draft(address, output.absolute().parent))
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        file.write(drafted.text)
    say(f"Wrote {output}. Sources: {drafted.sources}. Prompts: {drafted.prompts}.")
    if drafted.left_out:
        say(f"Left out, as they look secret or personal: {', '.join(drafted.left_out)}")
    if drafted.unreadable:
        say(f"Left out, as they cannot be read: {', '.join(drafted.unreadable)}")
    if address.password is not None:
        say(f"The password is not in the file. Set {PASSWORD_VARIABLE} to it.")
    say(f"Next: typeahead check {output}")


def check(
    file: File, as_json: AsJson = False, claims: Claims = None, scopes: Scopes = None
) -> None:
    """Run every source and query, read-only, and report what is wrong."""
    from mcp_typeahead.authoring import check as checking
    from mcp_typeahead.config.loading import load_config

    try:
        with redirect_stdout(sys.stderr):  # a user's module may print
            found = asyncio.run(checking.check(load_config(file), local_caller(claims, scopes)))
    except ConfigError as error:
        found = checking.Findings(error.mistakes)
    if as_json:
        listed = {
            kind: [{"file": m.file, "line": m.line, "message": m.message} for m in mistakes]
            for kind, mistakes in [("errors", found.errors), ("warnings", found.warnings)]
        }
        print(json.dumps({"ok": not found.errors, **listed}, indent=2))
    else:
        for level, mistakes in [("error", found.errors), ("warning", found.warnings)]:
            say(*(f"{m.file}:{m.line}: {level}: {m.message}" for m in mistakes))
        say(f"Errors: {len(found.errors)}. Warnings: {len(found.warnings)}.")
    raise typer.Exit(1 if found.errors else 0)


def advise(
    file: File,
    alembic: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a revision into this Alembic folder.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one, when several need indexes.")
    ] = None,
) -> None:
    """Print the database indexes that live sources need."""
    from mcp_typeahead.authoring import advice, scripts

    async def gather(project: "Project") -> list["Advice"]:
        if database is not None and database not in project.databases:
            raise RequestError(
                f'unknown database "{database}"; {remedy(database, project.databases)}'
            )
        return [await advice.advise(project, n) for n in project.databases if database in (None, n)]

    everything = with_project(file, gather)
    needy = [each for each in everything if each.changes]
    if len(needy) > 1:
        names = ", ".join(each.database for each in needy)
        raise RequestError(f"a script is for one database; add --database with one of {names}")
    if alembic and needy:
        complain(*needy[0].remarks)
        say(f"Wrote {scripts.write_revision(needy[0], alembic)}")
    else:
        print("\n".join(map(scripts.as_sql, everything)) or "-- The file has no database.")
