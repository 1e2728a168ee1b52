"""`init`, `check` and `advise`."""

import asyncio
import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.errors import RequestError, remedy
from mcp_typeahead.printing import complain, say

from .host_drafts import init_from_host, refuse_client_settings
from .options import AsJson, Claims, File, Headers, HostUrl, Scopes, local_caller


def init(
    origin: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="URL | -- COMMAND...",
            help="A database URL, a SQLite file or a data file; or a server to run.",
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
    ] = Path("typeahead.yaml"),
    tables: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Only these tables or views: a,b or 'sales_*'."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Not these tables: a,b or '*_log'.")
    ] = None,
    smart: Annotated[bool, typer.Option("--smart", help="Give every table an index.")] = False,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a spreadsheet.")] = None,
    rows: Annotated[
        str | None, typer.Option(metavar="PATH", help="Where the list is in JSON or YAML.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of a text file.")] = "utf-8",
    host_url: HostUrl = None,
    headers: Headers = None,
    tools: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="A server's tools that only read, though unmarked: a,b."
        ),
    ] = None,
    samples: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=VALUE", help="A sample for a server's argument."),
    ] = None,
    claims: Claims = None,
) -> None:
    """Draft a file from a database's tables, from a data file, or from a server's tools."""
    from mcp_typeahead.authoring.drafting.draft import draft
    from mcp_typeahead.authoring.drafting.files import draft_from_file
    from mcp_typeahead.authoring.drafting.writing import PASSWORD_VARIABLE
    from mcp_typeahead.completion.columns import Columns
    from mcp_typeahead.config.sql.urls import parse_url
    from mcp_typeahead.origins.files.reader import DATA_FILES, FileRows

    if output.exists():
        raise RequestError(f"{output} exists, and is left as it is; name another with -o")
    if bool(origin) == bool(host_url) or (headers and not host_url):
        raise typer.BadParameter(
            "give a database, a file, `-- COMMAND...`, or --url with any --header"
        )
    if not origin or "--" in sys.argv:  # typer drops the `--`
        if tables or exclude or smart or sheet or rows or claims:
            raise typer.BadParameter("a server takes only --tools, --with, --header and --output")
        init_from_host(origin or [], host_url, headers or [], tools or [], samples or [], output)
        return
    url, *more = origin
    if more or tools or samples:
        raise typer.BadParameter("put -- before a server's command")
    if "://" not in url:
        refuse_client_settings(Path(url))
    caller = local_caller(claims, None)
    folder, has_password = output.absolute().parent, False
    is_path = "://" not in url and "=" not in url  # `host=… password=…` is never echoed
    is_data_file = "://" not in url and (
        Path(url).suffix.lower() in DATA_FILES or _is_text(Path(url))
    )
    if is_data_file and (is_path or Path(url).exists()):
        if tables or exclude:
            raise RequestError("--tables and --exclude are for a database; use --sheet or --rows")
        file_rows = FileRows(Path(url).absolute(), encoding, Columns(), sheet=sheet, list_path=rows)
        drafted = draft_from_file(file_rows, folder, list(caller.claims))
    else:
        if sheet or rows:
            raise RequestError("--sheet and --rows are for a data file; use --tables")
        scheme = "duckdb" if url.endswith((".duckdb", ".ddb")) else "sqlite"
        try:
            address = parse_url(f"{scheme}:///{url}" if is_path else url, Path.cwd())
        except ValueError as error:
            raise RequestError(str(error).partition("; paths start")[0]) from None
        has_password = address.password is not None
        drafted = asyncio.run(draft(address, folder, tables or [], exclude or [], smart, caller))
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        file.write(drafted.text)
    say(f"Wrote {output}. Sources: {drafted.sources}. Prompts: {drafted.prompts}.")
    say(*drafted.notes)
    if has_password:
        say(f"The password is not in the file. Set {PASSWORD_VARIABLE} to it.")
    if smart and not is_data_file:
        say(f"Next: typeahead check {output}, then typeahead index build {output}")
    else:
        say(f"Next: typeahead check {output}")


def _is_text(file: Path) -> bool:
    """The first bytes of a SQLite or DuckDB file hold a NUL."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(100)
    return bool(start) and b"\0" not in start


def check(
    file: File, as_json: AsJson = False, claims: Claims = None, scopes: Scopes = None
) -> None:
    """Run every source and query, read-only, and report what is wrong."""
    from mcp_typeahead.authoring.check import checker as checking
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
    claims: Claims = None,
) -> None:
    """Print the database indexes that our queries need."""
    from mcp_typeahead.authoring.advise import advice, scripts
    from mcp_typeahead.config.expansion import raise_mistakes
    from mcp_typeahead.config.loading import load_config

    config = load_config(file)
    raise_mistakes(config.mistakes, partial(advice.needs_key, config, database))
    unset = [str(m.unset_at[1]) for m in config.mistakes if m.unset_at[0] == "databases"]
    names = list(dict.fromkeys([*config.databases, *unset]))
    if database is not None and database not in names:
        raise RequestError(f'unknown database "{database}"; {remedy(database, names)}')
    caller = local_caller(claims, None)
    everything = [
        asyncio.run(advice.advise(config, n, caller)) for n in names if database in (None, n)
    ]
    needy = [each for each in everything if each.changes]
    if len(needy) > 1:
        choice = ", ".join(each.database for each in needy)
        raise RequestError(f"a script is for one database; add --database with one of {choice}")
    if alembic and needy:
        complain(*needy[0].remarks)
        written, earlier = scripts.write_revision(needy[0], alembic)
        for path in earlier:
            say(f"Indexes in {path} are still missing; run `alembic upgrade head`.")
        say(f"Wrote {written}" if written else "No new revision is needed.")
    else:
        print("\n".join(map(scripts.as_sql, everything)) or "-- The file has no database.")
