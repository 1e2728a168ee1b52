"""The report as data, and as the lines of a screen or two."""

from collections.abc import Iterator
from typing import Any

from mcp_typeahead.observability.journal import CUT
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.printing import table

from .corrections import Place
from .proposals import Proposals
from .tally import OUTCOMES, TAKEN, Tally
from .yaml_text import entries, inline

_TEXTS_KEPT = 10
_TEXTS_SHOWN = 3
_ARGUMENTS_SHOWN = 12
_COLUMNS = ("passed", "rewritten", "allowed", "unchecked", "refused", TAKEN)


def as_data(tally: Tally, proposals: Proposals | None) -> dict[str, Any]:
    return {
        "calls": tally.calls,
        "taken": tally.taken_calls,
        "failed": tally.failed_calls,
        "refused": tally.refused_calls,
        "skipped_lines": tally.skipped_lines,
        "first": tally.first,
        "last": tally.last,
        "arguments": _arguments(tally),
        "proposals": [
            {
                "file": str(each.under.file),
                "line": each.under.line,
                "under": each.under.path,
                "action": "replace" if each.replaces else "add",
                "yaml": entries(each.keys),
                "calls": each.calls,
            }
            for each in (proposals.all if proposals else [])
        ],
        "more_to_propose": proposals.left_out if proposals else 0,
        "left_to_packages": proposals.for_packages if proposals else 0,
    }


def _arguments(tally: Tally) -> list[dict[str, Any]]:
    texts: dict[Place, dict[str, dict[str, int]]] = {place: {} for place in tally.counts}
    for outcome in OUTCOMES:
        for (place, text), count in tally.commonest(outcome):
            kept = texts[place].setdefault(outcome, {})
            if len(kept) < _TEXTS_KEPT:
                kept[text] = count

    def urgency(place: Place) -> list[int]:
        return [tally.counts[place][each] for each in (TAKEN, "refused", "rewritten", "passed")]

    return [
        {**place._asdict(), "counts": tally.counts[place], "texts": texts[place]}
        for place in sorted(tally.counts, key=urgency, reverse=True)
    ]


def as_lines(report: dict[str, Any]) -> Iterator[str]:
    yield (
        f"{report['taken']:,} of {report['calls']:,} calls would have been refused "
        "although the host took them."
    )
    if report["calls"]:
        yield (
            f"{report['failed']:,} would have been refused, and failed at the host too. "
            f"{report['refused']:,} were refused."
        )
        yield f"From {report['first'][:19]} to {report['last'][:19]}, UTC."
    if report["skipped_lines"]:
        yield f"Skipped as torn, foreign or of another version: {report['skipped_lines']:,} lines."
    if report["arguments"]:
        yield from _argument_lines(report["arguments"])
    yield from _proposal_lines(report)


def _argument_lines(arguments: list[dict[str, Any]]) -> Iterator[str]:
    shown = arguments[:_ARGUMENTS_SHOWN]
    rows = [[_label(a), *(f"{a['counts'][column]:,}" for column in _COLUMNS)] for a in shown]
    heading, *lines = table([["", *_COLUMNS], *rows])
    yield from ("", heading)
    for argument, line in zip(shown, lines, strict=True):
        yield line
        outcomes = [each for each in (TAKEN, "refused", "rewritten") if each in argument["texts"]]
        for outcome in outcomes[:2]:
            texts = list(argument["texts"][outcome].items())[:_TEXTS_SHOWN]
            yield f"  {outcome}: " + ", ".join(f"{_short(inline(t), 24)} ({n:,})" for t, n in texts)
    if len(arguments) > len(shown):
        yield f"And {len(arguments) - len(shown):,} more arguments, which --json shows."
    yield "taken: we would have refused the text, and the host took the call."


def _proposal_lines(report: dict[str, Any]) -> Iterator[str]:
    if report["proposals"]:
        yield from ("", "Proposals. Read each first: a host may take a typo without an error.")
    for each in report["proposals"]:
        where = " > ".join(map(inline, each["under"])) or "the top"
        yield f"# {each['file']}:{each['line']}: under {where}, {each['action']}:"
        yield from each["yaml"]
    if report["more_to_propose"]:
        yield f"# {report['more_to_propose']:,} rarer texts follow once these are in the file."
    if report["left_to_packages"]:
        yield f"# Texts left out since a package has their entry: {report['left_to_packages']:,}."


def _label(argument: dict[str, Any]) -> str:
    kind = "" if argument["kind"] == "tool" else f"{argument['kind']} "
    return f"{_short(kind + argument['name'], 28)} {_short(argument['argument'], 16)}"


def _short(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else text[:length] + CUT
