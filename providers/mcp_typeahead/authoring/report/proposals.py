"""Turns findings into lines of YAML, each with the place in a file where it goes."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.config.definitions import Config
from mcp_typeahead.config.document import Null, read_document
from mcp_typeahead.config.includes import IncludeReader
from mcp_typeahead.config.mistakes import KeyPath, Location
from mcp_typeahead.config.tool_rules import ToolRules

from .corrections import Place
from .findings import Finding, definition_at
from .yaml_text import literal

MAX_PROPOSED = 20


@dataclass
class Proposal:
    """Keys for a mapping that the file has, so that pasting them never doubles a key."""

    under: Location
    replaces: bool
    keys: dict[str, Any] = field(default_factory=dict)
    calls: int = 0


class Proposals:
    def __init__(self, config: Config, findings: list[Finding]) -> None:
        self._config = config
        self._rules = ToolRules(config)
        files = IncludeReader(os.environ, "", [], set()).read(config.location.file)
        self._own_files = {parsed.location.file for parsed in files}
        self._document = cache(_document)
        self._proposals: dict[tuple[Path, KeyPath, bool], Proposal] = {}

        own = [finding for finding in findings if self._is_ours_to_change(finding)]
        self.for_packages = len(findings) - len(own)
        self.left_out = len(own[MAX_PROPOSED:])
        to_allow: dict[Place, list[Finding]] = {}
        for finding in own[:MAX_PROPOSED]:
            if finding.value is None:
                to_allow.setdefault(finding.place, []).append(finding)
            else:
                name = self._entry_for(finding).at("names", finding.text)
                self._set(name, literal(finding.value), finding.calls)
        for place, texts in to_allow.items():
            self._allow(place, texts)
        self.all = sorted(self._proposals.values(), key=lambda proposal: -proposal.calls)

    def _is_ours_to_change(self, finding: Finding) -> bool:
        is_for_tool = finding.value is None and finding.place.kind == "tool"
        if is_for_tool and any(r.package for r in self._rules.patterns_for(finding.place.name)):
            return False  # an entry of our own for this tool would switch the package's guard off
        return self._entry_for(finding).file in self._own_files

    def _entry_for(self, finding: Finding) -> Location:
        config, place = self._config, finding.place
        if finding.value is not None:
            return config.sources[place.source].location
        written = config.contents.get((RefKind(place.kind), place.name))
        # A tool that only patterns cover gets an entry of its own, so that no other is changed.
        return written.location if written else config.location.at("tools", place.name)

    def _allow(self, place: Place, findings: list[Finding]) -> None:
        section = "variables" if place.kind == "resource" else "arguments"
        location = self._entry_for(findings[0]).at(section, place.argument)
        keys = self._argument_keys(location)
        kept = keys["allow"] if "allow" in keys else self._allow_of_patterns(place)
        allow = [*_as_list(kept), *(literal(finding.text) for finding in findings)]
        self._set(location, keys | {"allow": allow}, sum(finding.calls for finding in findings))

    def _allow_of_patterns(self, place: Place) -> Any:
        """A tool's own `allow` takes the place of a pattern's, and so has to repeat it."""
        definition = definition_at(self._rules, place)
        if definition and definition.ref.arguments[place.argument].allow:
            for rule in reversed(self._rules.patterns_for(place.name)):
                keys = self._argument_keys(rule.location.at("arguments", place.argument))
                if "allow" in keys:
                    return keys["allow"]  # as it is written, with its ${VAR}
        return []

    def _argument_keys(self, location: Location) -> dict[str, Any]:
        written = self._written(location.file, location.path)
        if isinstance(written, dict):
            return written
        return {"source": written} if written else {}

    def _set(self, location: Location, value: Any, calls: int) -> None:
        file, path = location.file, location.path
        depth = len(path) - 1
        while depth and not isinstance(self._written(file, path[:depth]), dict):
            depth -= 1
        under = Location(file, location.folder, location.lines, path[:depth])
        replaces = path[depth] in self._written(file, under.path)
        key = (file, under.path, replaces)
        proposal = self._proposals.setdefault(key, Proposal(under, replaces))
        proposal.calls += calls
        keys = proposal.keys
        for step in path[depth:-1]:
            keys = keys.setdefault(str(step), {})
        keys[str(path[-1])] = value

    def _written(self, file: Path, path: KeyPath) -> Any:
        data = self._document(file)
        for key in path:
            data = data.get(key) if isinstance(data, dict) else None
        return data


def _document(file: Path) -> Any:
    return read_document(file, [])[0]


def _as_list(written: Any) -> list[Any]:
    if isinstance(written, list):
        return written
    return [written] if written and not isinstance(written, Null) else []
