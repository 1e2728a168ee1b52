"""The file's keys. Their docstrings are the descriptions in the JSON Schema."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from mcp_typeahead.completion.graph import Missing, Rewrite
from mcp_typeahead.search.text.tiers import Match

from .fields import Duration, DurationOrOff, Names, Spec
from .kinds import OF_ANY_PARENT, OF_FILES, OF_FOLDERS, OF_ROWS, OF_SQL, Kind, kinds_in
from .remote_model import FetchSpec, HostSpec, PagesSpec
from .server_model import ServerSpec


class DatabaseSpec(Spec):
    short_for = "url"

    url: SecretStr
    """Such as sqlite:///FILE, postgresql://USER@HOST/DATABASE or mysql://USER@HOST/DATABASE."""
    password: SecretStr | None = None
    """The password, which needs no escaping here."""
    pool_size: int = Field(8, ge=1, le=1000)
    """The most connections that one process opens."""
    pgbouncer: bool = False
    """The URL leads to a pooler in transaction mode, so no prepared statement is kept."""
    session: dict[str, str] = {}
    """PostgreSQL settings for each transaction, such as role, or those that row security reads.
    Each value is a constant, ":claim_NAME", or ":claims" for all claims as JSON."""


class ParentSpec(Spec):
    short_for = "column"

    column: str | None = None
    """The column that must equal the parent. A placeholder needs none."""
    missing: Missing | None = None
    """The answer while the parent is unset: any, empty (the default for a placeholder), error, or
    inherit (for a column), where it stands for all of its own values under its own parents."""
    via: Names = []
    """The tables that lead, along foreign keys, from this source's table to the column."""


class IndexSpec(Spec):
    refresh: Duration = 600
    """How old the index may get before it is built anew. Default: 10m."""
    changed: str | None = None
    """A timestamp or counter column that grows with each insert and update. Changed rows are then
    found at once, with no rebuild."""
    key: Names = []
    """The columns that identify a row, for changed. Default: the primary key."""
    poll: Duration = 1
    """How often the changed rows are read. Default: 1s."""


def _as_record(item: Any) -> Any:
    return {"value": item} if isinstance(item, str) else item


def _as_parents(data: Any) -> Any:
    names = [data] if isinstance(data, str) else data
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names)
    return data


def _as_index(data: Any) -> Any:
    if not isinstance(data, str):
        return data
    if data.lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("must be true, false or {refresh: 10m}")
    return {} if data.lower() in ("true", "yes", "on") else None


_Scalar = str | float | bool | None
Record = Annotated[
    dict[str, str], BeforeValidator(_as_record, json_schema_input_type=_Scalar | dict[str, _Scalar])
]
ParentSpecs = Annotated[
    dict[str, ParentSpec],
    BeforeValidator(_as_parents, json_schema_input_type=dict[str, ParentSpec] | list[str] | str),
]
Indexing = Annotated[
    IndexSpec | None, BeforeValidator(_as_index, json_schema_input_type=IndexSpec | bool)
]


def _is_smart(keys: dict[str, Any]) -> bool:
    return keys["match"] is Match.SMART


def _usual_order(keys: dict[str, Any]) -> Literal["value", "title"]:
    return "title" if _is_smart(keys) else "value"


class SourceSpec(FetchSpec):
    values: Annotated[list[Record] | None, Kind("files", OF_ROWS)] = None
    """The rows themselves: strings, or mappings with value, title, description and rank."""
    file: Annotated[str | None, Kind("files", OF_FILES)] = None
    """A CSV, TSV, JSON, JSON Lines, YAML, spreadsheet or Parquet file, or text with one value a line."""
    table: Annotated[str | None, Kind("sql", OF_SQL | {"where"})] = None
    """A table or view; schema.name is allowed."""
    query: Annotated[str | None, Kind("sql", OF_SQL)] = None
    """One SELECT, without matching, ordering or LIMIT. Each :name in it is a parent."""
    loader: Annotated[str | None, Kind("python", OF_ROWS | {"refresh"})] = None
    """module:function, called once without arguments; it yields the rows as mappings."""
    handler: Annotated[str | None, Kind("python", OF_ANY_PARENT | {"timeout"})] = None
    """module:function, called with each request; it does its own matching."""

    folder: Annotated[str | None, Kind("folder", OF_FOLDERS)] = None
    """A folder. The paths of the files below it are completed one level at a time."""

    glob: Names = []
    """The file names that a folder offers, such as *.md. Default: all."""
    folders: bool = False
    """The folders in a folder are values too, and so is the folder itself, as a dot."""
    hidden: bool = False
    """A folder also offers the names that start with a dot."""
    outside: bool = False
    """Also take any path that may lead outside the folder, for a host that confines paths itself."""
    levels: str | None = Field(None, min_length=1)
    """The values are paths with this separator, and are completed one level at a time."""
    refresh: DurationOrOff | None = None
    """How often a loader is called again, beside the calls that verify a value. `off` says that its
    rows never change. Default: only to verify."""
    encoding: str = "utf-8"
    """The file's encoding, such as cp1252 or utf-16. Default: utf-8."""
    quoting: bool = True
    """Whether double quotes enclose cells in a CSV or TSV file. If false, they are text."""
    sheet: str | None = Field(None, min_length=1)
    """The name of a spreadsheet's sheet. Default: the first visible one."""
    pages: PagesSpec | None = None
    """How a tool or URL gives its next page."""
    get: FetchSpec | None = None
    """How to read one row by :value, for an id that the list or search does not have."""
    database: str | None = None
    """Which of the databases to ask, when there are several."""
    where: str | None = None
    """A SQL condition on the table's rows. Each :name in it is a parent."""

    value: str | None = None
    """The column that is suggested. Default: value, or the only column."""
    title: Names = []
    """The column with a name for people, or several to join by a space. It is matched too."""
    description: Names = []
    """The column that says more about a value, or several to join. It is not matched."""
    aliases: Names = []
    """Columns with other names of a row, such as a code. They find it, and stand for its value."""
    names: dict[str, str] = {}
    """More names, each with its value, such as {NYC: New York}. They work as aliases do."""
    search: Names = []
    """More columns that find a row, such as its city. They never stand for its value."""
    rank: str | None = None
    """A number or date column; the highest comes first."""
    match: Match = Match.SMART
    """smart (words in any order, and close matches), or the narrower prefix, words (also the start
    of any word) or contains (also anywhere). Default: smart."""
    typos: bool = Field(default_factory=_is_smart)
    """Also suggest close matches, such as for a typo or initials. Default: only under smart."""
    order_by: Literal["value", "title"] = Field(default_factory=_usual_order)
    """What breaks ties in rank. Default: title under smart, else value."""
    show_title: bool = False
    """Suggest "DE (Germany)" in place of "DE", for clients that show bare strings."""
    depends_on: ParentSpecs = {}
    """The parents, each with the column that it narrows. For a handler, a list of names."""
    unique: bool = False
    """Your word that no value repeats, which saves the grouping."""

    timeout: Duration = 1
    """The deadline of a keystroke, parents included. Default: 1s."""
    count_timeout: DurationOrOff = 0.1
    """How long counting may take before total is left out. Default: 100ms."""
    cache: DurationOrOff = 0
    """How long a live answer is reused (default: off), or a fetched list (default: 1m)."""
    index: Indexing = None
    """Answer from a local copy of the rows: true, or a mapping with refresh and changed."""

    @property
    def title_columns(self) -> list[str]:
        return self.title or (["title"] if "(?P<title>" in (self.pattern or "") else [])

    @property
    def kinds(self) -> list[str]:
        return [key for key in SOURCE_KINDS if getattr(self, key) is not None]


SOURCE_KINDS = kinds_in(SourceSpec)


def _as_separator(data: Any) -> Any:
    word = str(data).lower()
    if word in ("true", "yes", "on", "false", "no", "off"):
        return "," if word in ("true", "yes", "on") else None
    if not isinstance(data, str) or len(data) != 1 or data == '"':
        raise ValueError('must be true, or the one character between the items, such as ";"')
    return data


Separator = Annotated[str | None, BeforeValidator(_as_separator, json_schema_input_type=bool | str)]


class ArgumentSpec(Spec):
    short_for = "source"

    source: str | None = None
    """The source of the suggestions. Without one, the argument is free text."""
    description: str | None = None
    """What clients show beside the field."""
    required: bool = False
    """Refuse a request that leaves it unset."""
    strict: bool = False
    """Refuse a value that the source does not have. Default: for a tool, or if it has titles."""
    allow: Names = []
    """Texts that pass unchecked, such as me or HEAD*. * and ? are wildcards."""
    multiple: Separator = None
    """The text is a list: true for commas between its items, or another character."""
    bind: dict[str, str | None] = {}
    """The argument that fills each parent, where the names differ; null leaves a parent unset."""


class MessageSpec(Spec):
    role: Literal["user", "assistant"] = "user"
    """Who speaks."""
    template: str
    """The text, as a Jinja template over the arguments."""


class RefSpec(Spec):
    title: str | None = None
    """A name for people."""
    description: str | None = None
    """What it is for."""
    scopes: Names = []
    """It does not exist for a caller who lacks any of these."""


class ContentSpec(RefSpec):
    query: str | None = None
    """One SELECT whose rows are the content. Each :name in it is a variable or argument."""
    template: str | None = None
    """The content, as a Jinja template over the variables or arguments, and the query's rows."""
    database: str | None = None
    """Which of the databases to ask, when there are several."""
    timeout: Duration = 1
    """The query's deadline. Default: 1s."""
    max_rows: int = Field(default=1000, ge=1)
    """More rows than this are an error."""

    @property
    def has_content(self) -> bool:
        return self.query is not None or self.template is not None


class PromptSpec(ContentSpec):
    arguments: dict[str, ArgumentSpec] = {}
    """The arguments, parents first, since clients ask in this order."""
    template: str | None = None
    """One user message, as a Jinja template over the arguments and the query's rows."""
    messages: list[MessageSpec] | None = Field(None, min_length=1)
    """Several messages, in place of template."""


class ResourceSpec(ContentSpec):
    name: str | None = None
    """The name in listings. Default: the URI."""
    variables: dict[str, ArgumentSpec] = {}
    """The URI's variables, in the forms of a prompt's arguments."""
    mime_type: str | None = None
    """Default: text/plain with a template, else application/json."""


OnFailure = Literal["refuse", "pass"]


class ToolArgumentSpec(ArgumentSpec):
    type: Literal["string", "integer", "number"] = "string"
    """The JSON type that our own tool asks for. SQL gets a number as a number."""
    rewrite: Rewrite | None = None
    """What becomes a value: names (a title or an alias), all (also another spelling of the value) or
    nothing. Default: all for a strict argument of a tool that cannot destroy, else names."""
    unless: dict[str, Names] = {}
    """It is not checked while each of these other arguments has that value, or one of those."""
    on_failure: OnFailure | None = None
    """As for the tool, but for this argument alone."""


class ToolSpec(ContentSpec):
    arguments: dict[str, ToolArgumentSpec] = {}
    """The arguments, in the forms of a prompt's. For a host's tool, a.b reaches into an object."""
    on_failure: OnFailure = "refuse"
    """With pass, an argument goes on unchecked while its source is down or its list is not whole."""


class PackageSpec(Spec):
    databases: dict[str, str] = {}
    """For each database that the package names, one of this file's."""
    with_: dict[str, str] = Field({}, alias="with")
    """All that the package's ${VAR}, loaders and handlers can read."""
    expose: Names = []
    """The package's prompts, resources and tools to serve. Its guards apply without this."""


class FileSpec(Spec):
    """An mcp-typeahead file: where suggestions come from, and which arguments get them."""

    version: int = Field(default=1, ge=1, le=1)
    """The version of this format."""
    server: ServerSpec = ServerSpec()
    """Settings of the server."""
    host: HostSpec | None = None
    """The server that this file guards."""
    include: Names = []
    """More files to merge into this one; * and ** are allowed."""
    packages: dict[str, PackageSpec] = {}
    """The installed provider packages to load, by name."""
    databases: dict[str, DatabaseSpec] = {}
    """The databases by name, each a URL or a mapping."""
    sources: dict[str, SourceSpec] = {}
    """The sources of suggestions by name."""
    prompts: dict[str, PromptSpec] = {}
    """The prompts by name."""
    resources: dict[str, ResourceSpec] = {}
    """The resources by URI or URI template."""
    tools: dict[str, ToolSpec] = {}
    """The tools by name: our own, or under attach and wrap the host's. A name with * or ? is a rule
    for each such tool of the host."""
