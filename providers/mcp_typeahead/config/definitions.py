"""The entries of a loaded file, with their names resolved and their lines."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.graph import Ref, RefKind, SourceOutline
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.text.tiers import Matching

from .kinds import Kind
from .mistakes import Location, Mistake
from .model import (
    SOURCE_KINDS,
    ContentSpec,
    MessageSpec,
    PromptSpec,
    ResourceSpec,
    SourceSpec,
    ToolSpec,
)
from .remote_model import HostSpec
from .server_model import ServerSpec
from .settings import Settings
from .sql import lexer
from .sql.urls import Address

if TYPE_CHECKING:
    from mcp import UriTemplate


TITLES = "titles"  # under which a template sees the arguments' titles


@dataclass(frozen=True)
class DatabaseDefinition:
    name: str
    address: Address
    location: Location


@dataclass(frozen=True)
class SourceDefinition:
    outline: SourceOutline
    spec: SourceSpec
    location: Location
    database: DatabaseDefinition | None = None
    settings: Settings | None = None  # of its package

    @property
    def name(self) -> str:
        return self.outline.name

    @property
    def kind(self) -> str:
        """The key that says where its rows come from, such as `table`."""
        return self.spec.kinds[0]

    @property
    def registered_kind(self) -> Kind:
        return SOURCE_KINDS[self.kind]

    @property
    def columns(self) -> Columns:
        spec = self.spec
        parents = {parent.name: parent.column for parent in self.outline.parents if parent.column}
        return Columns(
            spec.value,
            tuple(spec.title_columns),
            tuple(spec.description),
            spec.rank,
            tuple(spec.aliases),
            tuple(spec.search),
            parents,
            spec.order_by if "order_by" in spec.model_fields_set else None,
        )

    @property
    def matching(self) -> Matching:
        spec = self.spec
        return Matching(spec.match, spec.typos, spec.show_title, spec.order_by == "title")

    def without_names(self) -> "SourceDefinition":
        """What its rows and index depend on. `names` are laid over those."""
        has_names = self.outline.has_titles or bool(self.spec.aliases)
        outline = replace(self.outline, has_names=has_names)
        return replace(self, outline=outline, spec=self.spec.model_copy(update={"names": {}}))

    def mistake_for(self, failure: SourceFailure) -> Mistake:
        location = self.location.at(*(failure.key or [self.kind]))
        return location.mistake(f'source "{self.name}": {failure.in_full()}', failure.detail)


@dataclass(frozen=True)
class ContentDefinition:
    """A prompt, resource or tool. Under `serve`, its content comes from a query or a template."""

    ref: Ref
    spec: ContentSpec
    location: Location
    name: str
    database: DatabaseDefinition | None

    @property
    def placeholders(self) -> tuple[str, ...]:
        query = self.spec.query or ""
        return lexer.placeholders(query, self.database.address.dialect) if self.database else ()

    @property
    def has_content(self) -> bool:
        return self.spec.has_content

    def mistake_for(self, failure: SourceFailure) -> Mistake:
        problem = f'{self.ref.kind} "{self.name}": {failure.in_full()}'
        return self.location.at("query").mistake(problem, failure.detail)


@dataclass(frozen=True)
class PromptDefinition(ContentDefinition):
    spec: PromptSpec

    @property
    def messages(self) -> list[MessageSpec]:
        if self.spec.template is not None:
            return [MessageSpec(template=self.spec.template)]
        return self.spec.messages or []


@dataclass(frozen=True)
class ResourceDefinition(ContentDefinition):
    spec: ResourceSpec
    uri: "UriTemplate"

    def uri_of(self, texts: Mapping[str, str]) -> str:
        """A URI from which these texts are read back."""
        values: dict[str, str | list[str]] = {}
        for variable in self.uri.variables:
            if (text := texts.get(variable.name)) is not None:
                if variable.operator in ("+", "#"):  # which would leave these three as they are
                    text = text.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
                values[variable.name] = text.split("/") if variable.explode else text
        return self.uri.expand(values)

    @property
    def mime_type(self) -> str:
        default = "application/json" if self.spec.template is None else "text/plain"
        return self.spec.mime_type or default


@dataclass(frozen=True)
class ToolDefinition(ContentDefinition):
    spec: ToolSpec


@dataclass(frozen=True)
class ToolRule:
    """An entry under `tools` for a host's tool, as it was written."""

    name: str  # or a pattern
    spec: ToolSpec
    location: Location
    package: str | None


RefDefinition = PromptDefinition | ResourceDefinition | ToolDefinition


@dataclass
class Config:
    location: Location
    server: ServerSpec = field(default_factory=ServerSpec)
    host: HostSpec | None = None
    databases: dict[str, DatabaseDefinition] = field(default_factory=dict)
    sources: dict[str, SourceDefinition] = field(default_factory=dict)
    prompts: dict[str, PromptDefinition] = field(default_factory=dict)
    resources: dict[str, ResourceDefinition] = field(default_factory=dict)
    tools: dict[str, ToolDefinition] = field(default_factory=dict)
    tool_rules: list[ToolRule] = field(default_factory=list)  # those of packages first
    package_settings: list[Settings] = field(default_factory=list)
    # The host's tools that a package guards without `expose`, each with that package's name.
    package_guards: dict[str, str] = field(default_factory=dict)
    # With any of these, the rest is only what could be made sense of.
    mistakes: list[Mistake] = field(default_factory=list)
    # Paths and glob patterns whose change calls for a new load.
    inputs: set[Path] = field(default_factory=set)

    @property
    def absolute_file(self) -> str:
        return str((self.location.folder / self.location.file.name).resolve())

    @property
    def refs(self) -> list[RefDefinition]:
        return [*self.prompts.values(), *self.resources.values(), *self.tools.values()]

    @property
    def used_sources(self) -> set[str]:
        """The names of those that some argument has."""
        arguments = (argument for each in self.refs for argument in each.ref.arguments.values())
        return {argument.source.name for argument in arguments if argument.source}

    @property
    def tool_sources(self) -> list[SourceDefinition]:
        """Those that call the host."""
        sources = self.sources.values()
        return [s for s in sources if s.spec.tool or (s.spec.get and s.spec.get.tool)]

    @property
    def contents(self) -> dict[tuple[RefKind, str], ContentDefinition]:
        return {(each.ref.kind, each.ref.name): each for each in self.refs}

    def location_of(self, ref: Ref) -> Location:
        """A ref that only a handler in Python has named stands at the top of the file."""
        definition = self.contents.get((ref.kind, ref.name))
        return definition.location if definition else self.location

    def has_mistake_at(self, location: Location, *keys: str) -> bool:
        places = {(str(location.file), location.lines.get(location.at(key).path)) for key in keys}
        return any((mistake.file, mistake.line) in places for mistake in self.mistakes)
