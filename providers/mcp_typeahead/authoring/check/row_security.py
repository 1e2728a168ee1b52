"""Finds where a database's row security and the file's `session` do not fit together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcp_typeahead.authoring.policies import SecuredTable
from mcp_typeahead.completion.graph import claim_in
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.config.definitions import Config, ContentDefinition, SourceDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.errors import SourceFailure

Reader = SourceDefinition | ContentDefinition

_NAME = r'(?:"[^"]+"|[\w$]+)'
_AFTER_FROM = re.compile(rf"(?:\bfrom\b|\bjoin\b|,)[\s(]*({_NAME}(?:\.{_NAME})?)", re.IGNORECASE)


@dataclass(frozen=True)
class RowSecurityCheck:
    config: Config
    database: str
    secured: Sequence[SecuredTable]
    knows_role: bool  # not so if it comes from a claim that was not given

    @property
    def _session(self) -> SessionSettings:
        return self.config.databases[self.database].address.session

    def warnings(self) -> Iterator[Mistake]:
        readers: list[Reader] = [*self.config.sources.values(), *self.config.refs]
        readers = [r for r in readers if r.database and r.database.name == self.database]
        for reader in readers:
            for table in self._read_by(reader):
                for problem in self._problems_of(table):
                    yield reader.mistake_for(SourceFailure(problem))
        if not self._session.claims:
            return
        if readers and not any(map(self._read_by, readers)):
            location = self.config.databases[self.database].location.at("session")
            problem = (
                "no table that the file names has row security, so `session` may filter nothing"
            )
            yield location.mistake(f'database "{self.database}": {problem}; add policies')
        yield from self._unfiltered_children()

    def _problems_of(self, table: SecuredTable) -> Iterator[str]:
        if table.bypass and self.knows_role:
            yield f"the policies of {table.name} are bypassed: {table.bypass}"
            return
        policies = [each for each in table.policies if each.applies or not self.knows_role]
        if not policies:
            yield f"{table.name} has row security, and no policy lets our role read it; add one"
        read = sorted({setting for policy in policies for setting in policy.settings})
        if not self._session.written:
            example = f'{read[0]}: ":claim_NAME"' if read else "role: ROLE"
            problem = f"{table.name} has row security, but its database has no `session`"
            yield f"{problem}, so all callers get the same rows; add `session: {{{example}}}`"
            return
        for policy in policies:
            for setting in sorted(filter(self._is_missing, policy.settings)):
                yield f'the policy "{policy.name}" on {table.name} reads {setting}; add it to `session`'

    def _is_missing(self, setting: str) -> bool:
        given = {name for name, _ in self._session.written}
        if setting.startswith("request.jwt.claim") and "request.jwt.claims" in given:
            return False  # Supabase's functions try older names first
        return "." in setting and setting not in given  # the others are PostgreSQL's own

    def _unfiltered_children(self) -> Iterator[Mistake]:
        """We leave it to the policies to keep a child's rows apart, so it needs one of its own."""
        for content in self.config.refs:
            arguments = content.ref.arguments
            children: list[tuple[Reader, list[str], Sequence[str]]] = [
                (content, list(content.placeholders), content.placeholders)
            ]
            for argument in arguments.values():
                if argument.source:
                    parents = [parent.name for parent in argument.source.parents]
                    source = self.config.sources[argument.source.name]
                    children.append((source, list(argument.parent_arguments.values()), parents))
            for child, above, own_parents in children:
                is_here = child.database and child.database.name == self.database
                if not is_here or self._read_by(child) or any(map(claim_in, own_parents)):
                    continue
                for name in filter(content.ref.per_caller.__contains__, above):
                    parent = arguments[name].source
                    if parent is None or self._is_shared(self.config.sources[parent.name]):
                        continue
                    problem = f'it depends on the per-caller "{name}", but has no row security'
                    advice = "add a policy to its table, or filter it by a claim_ parent"
                    failure = SourceFailure(
                        f"{problem}, so callers may see each other's rows; {advice}"
                    )
                    yield child.mistake_for(failure)

    def _is_shared(self, source: SourceDefinition) -> bool:
        """Such as a table of countries, which is per-caller only because its database is."""
        if source.outline.database != self.database or self._read_by(source):
            return False
        return not any(parent.claim for parent in source.outline.parents)

    def _read_by(self, reader: Reader) -> list[SecuredTable]:
        names, sql = [], reader.spec.query or ""
        if isinstance(reader, SourceDefinition):
            sql += reader.spec.where or ""
            vias = (table for parent in reader.outline.parents for table in parent.via)
            names = [reader.spec.table or "", *vias]
        for name in _AFTER_FROM.findall(sql):
            names.append(name.replace('"', "") if '"' in name else name.lower())
        return [table for table in self.secured if any(map(table.is_called, names))]
