"""The names that one file, with its includes, can use. Each package has a scope of its own."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from mcp_typeahead.errors import remedy

from .definitions import DatabaseDefinition, SourceDefinition
from .mistakes import Location, Mistake
from .settings import Settings

SpecT = TypeVar("SpecT")


@dataclass(frozen=True)
class Entry(Generic[SpecT]):
    """A database, source, prompt or resource as it was written."""

    name: str
    spec: SpecT | None  # None when nothing of it was valid
    location: Location
    dropped: frozenset[tuple[str | int, ...]] = frozenset()  # keys below it that were invalid

    def lost(self, *keys: str) -> bool:
        return any(path[0] in keys for path in self.dropped)


@dataclass
class Scope:
    mistakes: list[Mistake]
    prefix: str = ""
    settings: Settings | None = None
    # None marks an entry whose mistake is already reported, so its users report nothing more.
    databases: dict[str, DatabaseDefinition | None] = field(default_factory=dict)
    sources: dict[str, SourceDefinition | None] = field(default_factory=dict)
    unloaded_prefixes: list[str] = field(default_factory=list)

    def report(self, location: Location, message: str) -> None:
        self.mistakes.append(location.mistake(message))

    def database(self, name: str | None, location: Location) -> DatabaseDefinition | None:
        if name in self.databases:
            return self.databases[name]
        if name is None and len(self.databases) == 1:
            return next(iter(self.databases.values()))
        if not self.databases:
            entry = f"databases: {{{name or 'main'}: {'YOURS' if self.prefix else 'URL'}}}"
            where = " where the package is listed" if self.prefix else ""
            problem = f"no database is defined; add `{entry}`{where}"
        elif name is None:
            choices = remedy("", self.databases)
            problem = f"there are several databases; add `database:` and {choices}"
        else:
            problem = f'unknown database "{name}"; {remedy(name, self.databases)}'
        self.report(location.at("database"), problem)
        return None

    def source(self, name: str, location: Location) -> SourceDefinition | None:
        if name not in self.sources and not name.startswith(tuple(self.unloaded_prefixes)):
            package, dot, _ = name.partition(".")
            advice = remedy(name, self.sources)
            if dot and not any(known.startswith(package + dot) for known in self.sources):
                advice = f"if it is a package's, add `packages: {{{package}: {{}}}}`"
            self.report(location, f'unknown source "{name}"; {advice}')
        return self.sources.get(name)
