"""`advise`: the database indexes that our queries need. We never create them."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mcp_typeahead.authoring.naming import words
from mcp_typeahead.authoring.policies import secured_tables
from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.completion.session_settings import as_option
from mcp_typeahead.config.definitions import Config, SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError, KeyPath
from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.origins.sql.live.dialect import Cells, Statement
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.live.relation import Relation
from mcp_typeahead.origins.sql.live.statements import Statements
from mcp_typeahead.origins.sql.rows import DatabaseRows
from mcp_typeahead.search.text.tiers import Match

from .existing_indexes import has_index_starting_with
from .sizes import estimated_size, rows_by_statistics
from .wanted_indexes import (
    STARTS_WITH_PREFIXES,
    WantedIndex,
    can_index_texts,
    for_joins,
    for_keystrokes,
    for_parent_columns,
    for_polls,
    for_values,
    for_verifying,
)

SMALL_TABLE_ROWS = 2000
_KEYS_WITHOUT_EFFECT = ("description", "timeout", "count_timeout", "cache")


@dataclass(frozen=True)
class Change:
    purpose: str
    create: tuple[str, ...]
    drop: str


@dataclass
class Advice:
    """For one database."""

    database: str
    changes: dict[str, Change] = field(default_factory=dict)  # by the index's name
    afterwards: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def needs_key(config: Config, only: str | None, path: KeyPath) -> bool:
    """Whether the advice depends on this key. `only` is the one database to advise on."""
    used = config.used_sources  # the database verifies their rows, even under `index`
    live = [
        source
        for source in config.sources.values()
        if (source.spec.table or source.spec.query)
        if not source.spec.index or source.spec.index.changed or source.name in used
        if only is None or source.spec.database in (None, only)
    ]
    match path:
        case ("databases", name, *_):
            return any(source.spec.database in (None, name) for source in live)
        case ("sources", name, key, *_):
            return key not in _KEYS_WITHOUT_EFFECT and any(source.name == name for source in live)
    return path[0] in ("include", "packages")


async def advise(config: Config, database_name: str, caller: Caller = ANONYMOUS) -> Advice:
    if database_name not in config.databases:  # its URL was not needed, and is not set
        return Advice(database_name)
    if not (address := config.databases[database_name].address).can_be_live:
        remark = f"{database_name} answers no keystrokes, so we have no advice for it."
        return Advice(database_name, remarks=[remark])
    missing = address.session.missing_claims(caller)
    if missing and address.session.has_rights_of_caller:
        options = " ".join(map(as_option, missing))
        raise RequestError(f'only a caller can read database "{database_name}"; add {options}')
    database = Database(address)
    database.act_as(caller)
    adviser = _Adviser(config, database, database_name)
    try:
        for source in config.sources.values():
            if source.outline.database != database_name:
                continue
            try:
                await adviser.advise_on(source)
            except SourceFailure as failure:
                raise ConfigError([source.mistake_for(failure)]) from None
    finally:
        await database.close()
    return adviser.advice


def _inherited_sources(config: Config) -> set[str]:
    """The parent sources that a live source reads in a subquery, even if they have an `index`."""
    return {
        above.name
        for ref in (definition.ref for definition in config.refs)
        for argument in ref.arguments.values()
        if argument.source and argument.source.is_live
        for blank in ref.ancestors[argument.name]
        if blank.parent_arguments or blank.name in ref.inherited_by([argument.name])
        if (above := blank.source) and above.database == argument.source.database
    }


class _Adviser:
    def __init__(self, config: Config, database: Database, name: str) -> None:
        self._used, self._inherited = config.used_sources, _inherited_sources(config)
        self.advice = Advice(name)
        self._database = database
        self._system = database.dialect.system
        self._advised_starts: set[tuple[str, str]] = set()  # a table, and an index's first key

    async def advise_on(self, source: SourceDefinition) -> None:
        rows, index = DatabaseRows(source, self._database), source.spec.index
        if not index or source.name in self._used:
            statements = await self._database.run_within(rows.statements)
            if index:
                await self._add(source, for_verifying(statements))
            elif await self._is_under_policies(statements.relation):
                remark = "is under row security, which rules out an index on the fold; index what its policies test."
                self.advice.remarks.append(f"{source.name} {remark}")
                await self._add(
                    source, [*for_parent_columns(statements.selection), for_values(statements)]
                )
            else:
                self._remark_on(source, statements, await self._obstacle(statements.relation))
                await self._add(source, for_keystrokes(source, statements))
            if source.name in self._inherited:
                await self._add(source, for_parent_columns(statements.selection))
            await self._add(source, for_joins(statements.selection))
        if index and index.changed:
            table = Relation(self._database.dialect, source.spec.table, query=source.spec.query)
            wanted = for_polls(table, (await rows.source()).changed)
            if obstacle := await self._obstacle(table, is_polled=True):
                self.advice.remarks.append(f"{source.name} {obstacle}")
            await self._add(source, [wanted])

    async def _is_under_policies(self, table: Relation) -> bool:
        """PostgreSQL applies a policy before any function that could leak a hidden row."""
        secured = await secured_tables(self._database)
        return any(each.is_called(table.table or "") and not each.bypass for each in secured)

    async def _catalog(self, sql: str, table: Relation) -> Sequence[Cells]:
        return await self._database.fetch(Statement(sql, table.names))

    async def _obstacle(self, table: Relation, is_polled: bool = False) -> str | None:
        """Why the table gets no index."""
        found = table.table and await self._catalog(self._system.table, table)
        if not found or not found[0][1]:
            if is_polled:
                return "is polled by its `changed` column; index that in the tables below it."
            return (
                "reads a query, a view or a partitioned table. `typeahead explain` "
                "shows its plan; if that is slow, add `index: true`."
            )
        if await rows_by_statistics(self._database, table) > SMALL_TABLE_ROWS:
            return None
        if await self._is_under_policies(table):
            return None  # we could count only the rows of one caller
        count = await self._database.count_rows(table.table or "", SMALL_TABLE_ROWS)
        if count <= SMALL_TABLE_ROWS:
            return f"needs none on its table, with {SMALL_TABLE_ROWS:,} rows or fewer."
        return None

    def _remark_on(
        self, source: SourceDefinition, statements: Statements, obstacle: str | None
    ) -> None:
        spec = source.spec
        if obstacle:
            remark = obstacle
        elif not can_index_texts(statements) or spec.match not in STARTS_WITH_PREFIXES:
            remark = "will still read each row under its parents to match text; `index: true` avoids that."
        elif (spec.title or spec.aliases or spec.search) and not statements.unique:
            remark = "still reads all rows of a value, unless it is `unique`."
        elif spec.match is Match.SMART:
            remark = "finds prefixes by an index, but reads each row under its parents for words; `index: true` avoids that."
        else:
            return
        self.advice.remarks.append(f"{source.name} {remark}")

    async def _add(self, source: SourceDefinition, indexes: Iterable[WantedIndex]) -> None:
        for wanted in indexes:
            if not await self._obstacle(wanted.table):
                await self._add_if_missing(source, wanted)

    async def _add_if_missing(self, source: SourceDefinition, wanted: WantedIndex) -> None:
        system, quote, names = self._system, self._database.dialect.quote, wanted.table.names
        schema_name = (await self._catalog(system.table, wanted.table))[0][0]
        schema = f"{quote(schema_name)}." if schema_name else ""
        table = schema + quote(names["table"])
        covered = f" INCLUDE ({', '.join(wanted.covered)})" if wanted.covered else ""
        definition = f"ON {table} ({', '.join(wanted.keys)}){covered}"
        stem = re.sub("[^a-z0-9_]", "", words(names["table"]))[:40]
        index = f"typeahead_{stem}_{hashlib.sha256(definition.encode()).hexdigest()[:8]}"
        existing = await self._catalog(system.indexes, wanted.table)
        if (wanted.first_column and (table, wanted.keys[0]) in self._advised_starts) or any(
            valid and (found == index or (first and first == wanted.first_column))
            for found, valid, first in existing
        ):
            return
        if system.index_keys and has_index_starting_with(
            wanted.keys, await self._catalog(system.index_keys, wanted.table)
        ):
            return
        self._advised_starts.add((table, wanted.keys[0]))
        create = system.create_index.format(f"{index} {definition}")
        drop = system.drop_index.format(schema + index, bare=index, table=table)
        is_left_invalid = any(found == index for found, _, _ in existing)  # by a build that failed
        self.advice.changes[index] = Change(
            f"{source.name}: {wanted.purpose} ({await estimated_size(self._database, wanted)})",
            (drop, create) if is_left_invalid else (create,),
            drop,
        )
        if system.analyze.format(table) not in self.advice.afterwards:
            self.advice.afterwards.append(system.analyze.format(table))
