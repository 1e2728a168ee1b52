"""Puts the commands together, and turns what they raise into a message and status 1."""

import io
import logging
import sys
from typing import Annotated

import typer

from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.errors import RequestError, SourceError, SourceFailure
from mcp_typeahead.extras import MissingExtraError
from mcp_typeahead.printing import complain

from . import (
    asking,
    databases,
    indexes,
    installing,
    login,
    packages,
    reporting,
    serving,
    trying,
    viewing,
)

app = typer.Typer(
    help="Type-ahead for MCP prompt arguments and URI templates, from a YAML file.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, passwords among them
    rich_markup_mode=None,
)
for command in (
    *(serving.serve, serving.wrap, trying.demo, asking.complete, asking.explain),
    *(databases.init, databases.check, databases.advise, viewing.graph, viewing.schema),
    *(login.login, login.logout),
    *(installing.install, reporting.report, packages.packages, packages.new_package),
):
    app.command()(command)
app.command("try")(trying.try_form)
app.add_typer(indexes.app, name="index")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mcp-typeahead {version('mcp-typeahead')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    # Commands say what failed in their own words. Those that serve set up a log.
    logging.getLogger().addHandler(logging.NullHandler())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a pipe on Windows
    try:
        app(prog_name="typeahead")
    except ConfigError as error:
        complain(*map(str, error.mistakes))
    except SourceError as error:
        cause = error.__cause__
        complain(str(error), *([cause.in_full()] if isinstance(cause, SourceFailure) else []))
    except SourceFailure as failure:
        complain(failure.in_full())
    except (RequestError, MissingExtraError, OSError) as error:
        complain(str(error))
    sys.exit(1)
