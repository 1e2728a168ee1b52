"""`report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mcp_typeahead.config.mistakes import ConfigError, KeyPath
from mcp_typeahead.printing import say

from .options import AsJson


def report(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="The YAML file, or a journal. Without it, those of `install`."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Sum up the journal, and propose what to allow and which names to add."""
    from mcp_typeahead.authoring.installing.store import installed_files

    if file:
        _report(file, as_json)
        return
    files = installed_files()
    if as_json or not files:
        raise typer.BadParameter("name a YAML file or a journal", param_hint="FILE")
    for each in files:
        say(f"{each}:")
        _report(each, as_json=False)
        say("")


def _report(file: Path, as_json: bool) -> None:
    from mcp_typeahead.authoring.report.findings import find
    from mcp_typeahead.authoring.report.proposals import Proposals
    from mcp_typeahead.authoring.report.reading import read_journal
    from mcp_typeahead.authoring.report.summary import as_data, as_lines
    from mcp_typeahead.authoring.report.tally import Tally
    from mcp_typeahead.config.expansion import raise_mistakes
    from mcp_typeahead.config.loading import load_config

    if _is_journal(file):
        data = as_data(Tally(read_journal(file)), None)
    else:
        config = load_config(file)
        raise_mistakes(config.mistakes, _shapes_the_report)
        if config.server.journal is None:
            problem = "there is no journal; add `server: {journal: guard.jsonl}`, and make calls"
            raise ConfigError([config.location.at("server").mistake(problem)])
        tally = Tally(read_journal(config.location.locate(config.server.journal)))
        data = as_data(tally, Proposals(config, find(tally, config)))
    if as_json:
        print(json.dumps(data, indent=2))
    else:
        say(*as_lines(data))


def _is_journal(file: Path) -> bool:
    from mcp_typeahead.observability.journal import starts_as_journal

    with file.open("rb") as stream:
        return file.suffix == ".jsonl" or starts_as_journal(stream.read(32))


def _shapes_the_report(path: KeyPath) -> bool:
    match path:
        case ("server", "journal") | ("include", *_):
            return True
        case (_, _, "arguments" | "variables", _, *below):
            return not below or below[0] in ("source", "bind", "strict")
    return False
