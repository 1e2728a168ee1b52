"""Defines a source: its kind, the keys which that kind takes, and its parents."""

from collections.abc import Iterator

from mcp_typeahead.completion.graph import Missing, Parent, SourceOutline, claim_in
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.search.text.fold import NOT_STORABLE
from mcp_typeahead.search.text.spellings import one_name

from .definitions import SourceDefinition
from .guard_rules import (
    HIDDEN_BY_HANDLER,
    idle_claim_problem,
    only_in_get_problem,
    unfilled_claim_problems,
)
from .kinds import OF_EVERY_KIND
from .mistakes import Location
from .model import SOURCE_KINDS, SourceSpec
from .remote_model import TEXT, VALUE
from .remote_rules import remote_problems
from .scope import Entry, Scope
from .sql import lexer
from .sql.comparisons import compared_names, exactness_problems
from .sql.widening import can_widen


def define_source(entry: Entry[SourceSpec], scope: Scope) -> SourceDefinition | None:
    spec, location = entry.spec, entry.location
    if spec is None or (entry.lost(*SOURCE_KINDS) and len(spec.kinds) != 1):
        return None
    if len(spec.kinds) != 1:
        has = " and ".join(spec.kinds) or "none"
        choice = ", ".join(SOURCE_KINDS)
        scope.report(location, f'source "{entry.name}" needs exactly one of {choice}; it has {has}')
        return None
    kind = spec.kinds[0]
    its_keys = SOURCE_KINDS[kind].keys
    for key in spec.model_fields_set - its_keys - OF_EVERY_KIND - {kind}:
        takers = " or ".join(name for name, other in SOURCE_KINDS.items() if key in other.keys)
        is_nested = key == "refresh" and "index" in its_keys
        advice = "write `index: {refresh: …}`" if is_nested else "remove it"
        key = key.rstrip("_")
        scope.report(location.at(key), f'"{key}" is for a {takers} source, not {kind}; {advice}')

    database = None
    in_sql: tuple[str, ...] = ()
    if kind in ("table", "query"):
        database = scope.database(spec.database, location)
        dialect = database.address.dialect if database else "postgresql"
        in_sql = lexer.placeholders(spec.query or spec.where or "", dialect)
        for key, problem in _sql_problems(spec, dialect):
            scope.report(location.at(key), problem)
        if database and not (database.address.can_be_live or spec.index):
            name = database.address.url.get_backend_name()
            scope.report(location.at(kind), f"{name} cannot answer live; add `index: true`")
    session = database.address.session if database else SessionSettings()
    if session.claims and spec.index:
        problem = "an index holds all callers' rows, but `session` shows only those of one"
        scope.report(location.at("index"), f"{problem}; remove `index`")
    is_remote, placeholders = kind in ("tool", "url"), in_sql
    if is_remote:
        named = [*spec.placeholders, *(spec.get.placeholders if spec.get else ())]
        placeholders = tuple(name for name in named if name not in (TEXT, VALUE))
        for keys, problem in remote_problems(spec):
            scope.report(location.at(*keys), problem)
        for keys, problem in unfilled_claim_problems(spec):
            scope.report(location.at(*keys), problem)
        for keys, problem in unfilled_claim_problems(spec.get) if spec.get else ():
            scope.report(location.at("get", *keys), problem)
    for name, problem in _name_problems(spec.names):
        scope.report(location.at("names", name), problem)
    quiet = entry.lost("depends_on", "where", "with")
    parents = tuple(_parents(spec, placeholders, location, scope, quiet=quiet))
    has_titles = bool(spec.title_columns) or any(row.get("title") for row in spec.values or ())
    outline = SourceOutline(
        scope.prefix + entry.name,
        parents,
        spec.timeout,
        spec.unique,
        rows_hidden_by=_rows_hidden_by(
            spec, database.address.dialect if database else "postgresql", session
        ),
        has_titles=has_titles,
        has_names=has_titles or bool(spec.aliases or spec.names),
        list_tool=spec.tool,
        show_title=spec.show_title,
        is_handler=kind == "handler",
        loads_first="timeout" not in its_keys,
        has_rows=kind not in ("handler", "folder") and TEXT not in spec.placeholders,
        is_remote=is_remote,
        separator="/" if kind == "folder" and not spec.folders else spec.levels,
        is_file=kind == "file",
        database=database.name if database else None,
        sql=(spec.query or spec.where or "", dialect) if in_sql else None,
        is_live=bool(database and not spec.index),
        session=session,
    )
    return SourceDefinition(outline, spec, location, database, scope.settings)


def _name_problems(names: dict[str, str]) -> Iterator[tuple[str, str]]:
    by_spelling: dict[tuple[str, ...], str] = {}
    for name, value in names.items():
        first = by_spelling.setdefault(one_name(name), name)
        if not (name.strip() and value.strip()) or NOT_STORABLE.search(name + value):
            yield name, "a name and its value must both be text, as in `names: {NYC: New York}`"
        elif names[first] != value:
            yield name, f'"{first}" and "{name}" are one name with two values; remove one'


def _rows_hidden_by(
    spec: SourceSpec, dialect: lexer.DialectName, session: SessionSettings
) -> str | None:
    """Why we could not notice that two callers have the same value."""
    if session.claims:
        return "row security hides other callers' rows"
    if spec.handler is not None:
        return HIDDEN_BY_HANDLER
    if spec.tool is not None:
        return "the host's tool is called in the session of one caller"
    if spec.placeholders:
        return f'the URL gives only the rows for one "{spec.placeholders[0]}"'
    if spec.get:
        return "`get` reads rows that the list does not show"
    if spec.levels and not spec.index:
        return "`levels` does not keep track of repeated values"
    if not can_widen(spec.query or spec.where or "", dialect):
        return "a placeholder hides other callers' rows; make it a column in `depends_on`"
    return None


def select_problem(query: str, dialect: lexer.DialectName) -> str | None:
    if lexer.is_one_select(query, dialect):
        return None
    return "the query is not one SELECT; remove other statements, and close quotes and parentheses"


def _sql_problems(spec: SourceSpec, dialect: lexer.DialectName) -> Iterator[tuple[str, str]]:
    if spec.query is not None and (problem := select_problem(spec.query, dialect)):
        yield "query", problem
    if spec.where and not lexer.is_one_expression(spec.where, dialect):
        yield "where", "`where` is not one condition; close its quotes and parentheses"
    if next(lexer.outermost_words(spec.where or "", dialect), "") == "where":
        yield "where", "`where` is the condition alone; remove the word WHERE"
    if lexer.has_numbered_placeholder(spec.query or spec.where or "", dialect):
        yield "query" if spec.query else "where", "placeholders have names here; write :name for $1"
    sql = spec.query or spec.where or ""
    claims = list(filter(claim_in, lexer.placeholders(sql, dialect)))
    for claim in claims:
        problem = next(exactness_problems(sql, dialect, [claim]), None)
        has_column = claim in spec.depends_on and spec.depends_on[claim].column
        if not (problem or has_column or claim in compared_names(sql, dialect)):
            problem = idle_claim_problem(claim)
        if problem:
            yield "query" if spec.query else "where", problem
    if spec.levels and not spec.index:
        yield "levels", "live SQL cannot complete by level; add `index: true`"
    if spec.index and not spec.index.changed:
        for key in spec.index.model_fields_set & {"key", "poll"}:
            yield "index", f"`{key}` needs `changed`, the column that shows which rows are new"
    elif spec.index and spec.query and not spec.index.key:
        yield "index", "a query has no primary key; add `key` with the column that identifies a row"
    if spec.index:
        for name in lexer.placeholders(spec.query or spec.where or "", dialect):
            yield (
                "index",
                f"the parents of an indexed source must be columns, and :{name} is not; "
                f"select its column and write `depends_on: {{{name}: COLUMN}}`",
            )


def _parents(
    spec: SourceSpec,
    placeholders: tuple[str, ...],
    location: Location,
    scope: Scope,
    *,
    quiet: bool,
) -> Iterator[Parent]:
    for name in dict.fromkeys([*spec.depends_on, *placeholders]):
        declared = spec.depends_on.get(name)
        column = declared.column if declared else None
        if spec.handler is not None:
            if column is not None:
                problem = f"a handler has no columns; write `depends_on: [{name}]`"
                scope.report(location.at("depends_on", name), problem)
        elif column is None and name not in placeholders and not quiet:
            problem = f'the parent "{name}" narrows nothing; write `depends_on: {{{name}: COLUMN}}`'
            scope.report(location.at("depends_on", name), problem)
        default = Missing.EMPTY if name in placeholders else Missing.ANY
        via = tuple(declared.via) if declared else ()
        missing = declared.missing if declared else None
        is_in_get = spec.get is not None and name in spec.get.placeholders
        parent = Parent(
            name,
            missing or default,
            column,
            via,
            is_placeholder=name in placeholders,
            inherits_by_default=missing is None,
            is_only_in_get=is_in_get and column is None and name not in spec.placeholders,
        )
        if parent.is_only_in_get and parent.claim is not None:
            scope.report(location.at("get"), only_in_get_problem(name))
        for key, problem in _parent_problems(spec, parent):
            scope.report(location.at("depends_on", name, key), problem)
        yield parent


def _parent_problems(spec: SourceSpec, parent: Parent) -> Iterator[tuple[str, str]]:
    if parent.via and spec.table is None:
        yield "via", "`via` follows the foreign keys of a `table`; in a `query`, write the join"
    elif parent.via and parent.column is None:
        yield "via", f"`via` needs the `column` of {parent.via[-1]} that holds the parent"
    if parent.missing is Missing.INHERIT and parent.claim is not None:
        yield "missing", "a claim has no source to inherit from; remove `missing`"
    elif parent.missing is Missing.INHERIT and spec.handler is not None:
        yield "missing", "a handler cannot inherit; list the parent's own parents in `depends_on`"
