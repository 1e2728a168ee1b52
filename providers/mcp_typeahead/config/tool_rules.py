"""Joins the entries under `tools` that apply to one tool: patterns in their order, then its name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mcp_typeahead.completion.graph import Ref, fits, is_pattern

from .definitions import Config, ToolDefinition, ToolRule
from .mistakes import Mistake
from .model import ToolArgumentSpec, ToolSpec
from .ref_rules import define_tool
from .scope import Entry, Scope


class FittedTool(NamedTuple):
    definition: ToolDefinition
    mistakes: list[Mistake]  # of rules that do not go together on this tool
    absent: frozenset[str]  # the patterns' arguments that the tool lacks


def joined(specs: Iterable[ToolSpec]) -> ToolSpec:
    """For each key, the later wins."""
    result, arguments = ToolSpec(), dict[str, ToolArgumentSpec]()
    for spec in specs:
        for name, later in spec.arguments.items():
            arguments[name] = _joined_argument(arguments.get(name), later)
        result = result.model_copy(
            update={key: getattr(spec, key) for key in spec.model_fields_set}
        )
    return result.model_copy(update={"arguments": arguments})


def _joined_argument(earlier: ToolArgumentSpec | None, later: ToolArgumentSpec) -> ToolArgumentSpec:
    """An argument with no keys is free text again, and one with another source starts afresh."""
    if earlier is None or not later.model_fields_set or later.source not in (None, earlier.source):
        return later
    return earlier.model_copy(update={key: getattr(later, key) for key in later.model_fields_set})


def with_patterns(entry: Entry[ToolSpec], entries: list[Entry[ToolSpec]]) -> ToolSpec:
    """Of one file's entries, as if the tool had every argument that they name."""
    assert entry.spec
    if entry.spec.has_content:
        return entry.spec
    others = (each for each in entries if each is not entry and is_pattern(each.name))
    return joined(
        [*(each.spec for each in others if each.spec and fits(entry.name, each.name)), entry.spec]
    )


def as_rule(entry: Entry[ToolSpec], package: str | None) -> ToolRule:
    """With its sources named as the main file knows them."""
    assert entry.spec
    arguments = {
        name: each.model_copy(update={"source": f"{package}.{each.source}"})
        if package and each.source
        else each
        for name, each in entry.spec.arguments.items()
    }
    spec = entry.spec.model_copy(update={"arguments": arguments})
    return ToolRule(entry.name, spec, entry.location, package)


@dataclass
class ToolRules:
    config: Config
    _fitted: dict[object, FittedTool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.patterns = [rule for rule in self.config.tool_rules if is_pattern(rule.name)]
        self._named = {
            rule.name: rule for rule in self.config.tool_rules if not is_pattern(rule.name)
        }

    def patterns_for(self, tool: str) -> list[ToolRule]:
        """A tool that the main file names is no longer a package's to guard."""
        named = self._named.get(tool)
        is_taken = named is not None and named.package is None
        return [p for p in self.patterns if fits(tool, p.name) and not (p.package and is_taken)]

    def fitted(self, tool: str) -> ToolDefinition | None:
        """As if the tool had every argument that its rules name."""
        fitted = self.fitted_to(tool, lambda _: True)
        return fitted.definition if fitted else self.config.tools.get(tool)

    def fitted_to(self, tool: str, has_argument: Callable[[str], bool]) -> FittedTool | None:
        """None if no pattern applies."""
        patterns, named = self.patterns_for(tool), self._named.get(tool)
        if not patterns:
            return None
        written = named.spec.arguments if named else {}
        given = {name for rule in patterns for name in rule.spec.arguments}
        absent = frozenset(name for name in given if name not in written and not has_argument(name))
        rules = [*patterns, named] if named else patterns
        key = tuple(map(id, rules)), absent  # not the name, of which a client can send any number
        if key not in self._fitted:
            self._fitted[key] = self._fit(rules, absent)
        fitted = self._fitted[key]
        if fitted.definition.name == tool:
            return fitted
        ref = replace(fitted.definition.ref, name=tool)
        return fitted._replace(definition=replace(fitted.definition, ref=ref, name=tool))

    def _fit(self, rules: list[ToolRule], absent: frozenset[str]) -> FittedTool:
        spec = joined(rule.spec for rule in rules)
        definition, mistakes = self._defined(spec, rules[-1])
        if definition.ref.cycle():
            definition, _ = self._defined(ToolSpec(scopes=spec.scopes), rules[-1])
        elif absent:
            definition, mistakes = self._defined(_without(absent, spec, definition.ref), rules[-1])
        return FittedTool(definition, mistakes, absent)

    def _defined(self, spec: ToolSpec, rule: ToolRule) -> tuple[ToolDefinition, list[Mistake]]:
        scope = Scope([], databases={**self.config.databases}, sources={**self.config.sources})
        return define_tool(spec, Entry(rule.name, spec, rule.location), scope), scope.mistakes


def _without(absent: frozenset[str], spec: ToolSpec, ref: Ref) -> ToolSpec:
    """An argument whose source needs an absent parent cannot be checked.

    If it is per-caller, that parent stays, so that the call is refused and does not pass unchecked.
    """
    guarded = (ref.arguments[name] for name in ref.per_caller - absent)
    gone = absent.difference(*map(ref.above, guarded))
    arguments = {}
    for name, argument in ref.arguments.items():
        if name in gone:
            continue
        lost = [parent for parent, filler in argument.parent_arguments.items() if filler in gone]
        parents = argument.source.parents if argument.source else ()
        if any(parent.name in lost and not parent.optional for parent in parents):
            arguments[name] = ToolArgumentSpec()
        else:
            bind = {**argument.bind, **dict.fromkeys(lost)}
            arguments[name] = spec.arguments[name].model_copy(update={"bind": bind})
    return spec.model_copy(update={"arguments": arguments})
