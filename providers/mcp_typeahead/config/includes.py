"""Reads a file and the files that it includes, each expanded and validated."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .document import read_document
from .expansion import Expander
from .mistakes import ConfigError, KeyPath, Location, Mistake
from .model import FileSpec
from .scope import Entry
from .validation import validate


@dataclass(frozen=True)
class ParsedFile:
    """One file: as much of it as is valid, and the keys that were not."""

    spec: FileSpec
    location: Location
    dropped: set[KeyPath]

    def entries(self, section: str) -> Iterator[Entry[Any]]:
        specs = getattr(self.spec, section)
        lost = [path[1:] for path in self.dropped if len(path) > 1 and path[0] == section]
        for name in dict.fromkeys([*specs, *(str(path[0]) for path in lost)]):
            below = frozenset(path[1:] for path in lost if path[0] == name)
            valid = None if () in below else specs.get(name)
            yield Entry(name, valid, self.location.at(section, name), below - {()})


@dataclass
class IncludeReader:
    variables: Mapping[str, str]
    how_to_set: str
    mistakes: list[Mistake]
    inputs: set[Path]
    # Databases that the project supplies: a package's own entries for them are ignored.
    supplied: Collection[str] = ()
    names_read: set[str] = field(default_factory=set)  # of the variables
    _seen: set[Path] = field(default_factory=set)

    def read(self, file: Path) -> list[ParsedFile]:
        """The file first, then what it includes."""
        self._seen.add(file.resolve())
        self.inputs.add(file.absolute())
        data, location = read_document(file, self.mistakes)
        databases = data.get("databases") if isinstance(data, dict) else None
        if isinstance(databases, dict):
            data["databases"] = {n: d for n, d in databases.items() if n not in self.supplied}
        expander = Expander(
            location, self.variables, self.how_to_set, self.mistakes, self.names_read
        )
        spec = validate(expander.expand(data), location, self.mistakes, expander.unexpanded)
        files = [ParsedFile(spec, location, expander.unexpanded)]
        for at, pattern in enumerate(spec.include):
            for included in self._matching(pattern, location.at("include", at)):
                if included.resolve() in self._seen:
                    continue
                try:
                    files += self.read(included)
                except ConfigError as error:
                    self.mistakes += error.mistakes
        return files

    def _matching(self, pattern: str, location: Location) -> list[Path]:
        self.inputs.add(location.locate(pattern))
        pattern = os.path.expanduser(pattern)  # noqa: PTH111
        names = glob.glob(pattern, root_dir=location.folder, recursive=True)  # noqa: PTH207
        files = [location.file.parent / n for n in sorted(names) if (location.folder / n).is_file()]
        if not files:
            problem = f"there is no file {pattern}; paths start from this file's folder"
            self.mistakes.append(location.mistake(problem))
        return files


def merged_entries(
    files: list[ParsedFile], section: str, mistakes: list[Mistake]
) -> list[Entry[Any]]:
    entries: dict[str, Entry[Any]] = {}
    for entry in (entry for parsed in files for entry in parsed.entries(section)):
        add_once(entries, entry.name, entry, mistakes)
    return list(entries.values())


def add_once(named: dict[str, Any], name: str, new: Any, mistakes: list[Mistake]) -> None:
    first = named.setdefault(name, new)
    if first is not new:
        problem = f'"{name}" is already defined at {first.location}; remove or rename one'
        mistakes.append(new.location.mistake(problem))
