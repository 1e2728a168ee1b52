"""Decides which texts can soundly go into an argument's `allow` or a source's `names`."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcp_typeahead.completion.graph import Argument, Rewrite, is_pattern
from mcp_typeahead.config.definitions import Config, ContentDefinition, SourceDefinition
from mcp_typeahead.config.tool_rules import ToolRules
from mcp_typeahead.observability.journal import CUT
from mcp_typeahead.search.text.fold import NOT_STORABLE
from mcp_typeahead.search.text.spellings import one_name

from .corrections import Place
from .tally import TAKEN, Tally


@dataclass(frozen=True)
class Finding:
    place: Place
    text: str
    calls: int
    value: str | None = None  # for `names`. Without one, the text is for `allow`.


def find(tally: Tally, config: Config) -> list[Finding]:
    """Those that would have helped the most calls come first."""
    rules = ToolRules(config)
    arguments = {place: _shared_argument(rules, place) for place in tally.counts}
    shared = {place: argument for place, argument in arguments.items() if argument}
    found = [*_to_allow(tally, shared), *_to_name(tally, shared, config)]
    return sorted(found, key=lambda finding: -finding.calls)


def definition_at(rules: ToolRules, place: Place) -> ContentDefinition | None:
    if place.kind == "tool":
        return None if is_pattern(place.name) else rules.fitted(place.name)
    config = rules.config
    return (config.prompts if place.kind == "prompt" else config.resources).get(place.name)


def _shared_argument(rules: ToolRules, place: Place) -> Argument | None:
    """The argument, if the file still gives it that source, and all callers share its values."""
    definition = definition_at(rules, place)
    if definition is None or place.argument in definition.ref.per_caller:
        return None
    argument = definition.ref.arguments.get(place.argument)
    if argument and argument.source and argument.source.name == place.source:
        return argument
    return None


def _to_allow(tally: Tally, arguments: dict[Place, Argument]) -> Iterator[Finding]:
    for (place, text), calls in tally.commonest(TAKEN):
        argument = arguments.get(place)
        if argument is None or not argument.strict or argument.allows(text):
            continue
        if is_pattern(text) or not _can_be_written(text):
            continue
        # A value was refused only under another parent, or before its row was made.
        if not tally.values.has(place.source, text):
            yield Finding(place, text, calls)


def _to_name(tally: Tally, arguments: dict[Place, Argument], config: Config) -> Iterator[Finding]:
    # Spellings of one name, in whichever tool, must agree on its value.
    by_name: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for (place, text), values in tally.corrections.values.items():
        if _can_be_written(text):
            findings = by_name.setdefault((place.source, one_name(text)), [])
            findings += [Finding(place, text, calls, value) for value, calls in values.items()]
    in_file = {name: _names_in_file(source) for name, source in config.sources.items()}
    for (source, name), findings in by_name.items():
        first = findings[0]
        argument = arguments.get(first.place)
        if argument is None or argument.rewrite is Rewrite.NOTHING or argument.allows(first.text):
            continue
        if source not in in_file or name in in_file[source] or first.text == "<<":  # YAML's merge
            continue
        if any(each.value != first.value or _has_meaning(tally, each) for each in findings):
            continue
        if first.value and _can_be_written(first.value):
            yield Finding(first.place, first.text, sum(f.calls for f in findings), first.value)


def _has_meaning(tally: Tally, finding: Finding) -> bool:
    source, text = finding.place.source, finding.text
    return tally.values.has(source, text) or tally.understood.has(source, text)


def _names_in_file(source: SourceDefinition) -> set[tuple[str, ...]]:
    values = [row.get(source.spec.value or "value", "") for row in source.spec.values or []]
    return {one_name(text) for text in [*source.spec.names, *values] if text}


def _can_be_written(text: str) -> bool:
    return bool(text.strip()) and not text.endswith(CUT) and not NOT_STORABLE.search(text)
