"""What `prompts/get` and `resources/read` return, once their arguments are resolved."""

import logging
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic_core import to_json

from mcp_typeahead.config.definitions import PromptDefinition, ResourceDefinition
from mcp_typeahead.config.templates import compiled
from mcp_typeahead.core.caller import Caller, claim_members
from mcp_typeahead.core.errors import Fault, SourceError
from mcp_typeahead.core.graph import claim_in
from mcp_typeahead.core.outage import Outage
from mcp_typeahead.core.source import Parents
from mcp_typeahead.core.sqltext import placeholders
from mcp_typeahead.sources.functions import failure
from mcp_typeahead.sql.database import Database
from mcp_typeahead.sql.dialect import Session, Shape, Statement
from mcp_typeahead.sql.relation import Binder, Relation, convertible

log = logging.getLogger("mcp_typeahead")

Records = list[dict[str, Any]]


def render_prompt(prompt: PromptDefinition, values: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The role and the text of each message."""
    try:
        return [(message.role, _render(message.template, values)) for message in prompt.messages]
    except Fault as fault:
        log.error('prompt "%s": %s', prompt.ref.name, fault)
        log.debug('prompt "%s": %s', prompt.ref.name, fault.detail)
        raise SourceError(f'the template of "{prompt.ref.name}" failed') from fault


class ResourceReader:
    def __init__(self, definition: ResourceDefinition, database: Database | None) -> None:
        self.definition = definition
        self._database = database
        self._outage = Outage(f'resource "{definition.ref.name}"')

    async def read(
        self, values: Mapping[str, str], titles: Mapping[str, Any], caller: Caller
    ) -> str | None:
        """None when there is no such resource."""
        spec, ref = self.definition.spec, self.definition.ref
        if not ref.guarded.issubset(values):
            return None
        try:
            rows = await self._rows(values, caller) if self._database else None
            if rows is not None and not rows:
                return None
            if spec.template is not None:
                text = _render(
                    spec.template, {**titles, **values, **({"rows": rows} if rows else {})}
                )
            else:
                text = to_json(
                    rows, bytes_mode="base64", inf_nan_mode="null", fallback=str
                ).decode()
        except Fault as fault:
            self._outage.report(str(fault), fault.detail)
            raise SourceError(f'cannot read "{ref.name}": {fault.public}') from fault
        self._outage.clear()
        return text

    async def describe(self, session: Session) -> Shape:
        return await self._relation().describe(session)

    async def fetch(self, parents: Parents, session: Session) -> Records:
        """One row more than `max_rows` at most."""
        relation = self._relation()
        shape = await relation.describe(session)
        binder = Binder(relation, shape)
        fitting = await convertible(parents, binder.types, session)
        records: Records = []
        for rows, parameters in binder.bind(fitting) if fitting is not None else ():
            limit = self.definition.spec.max_rows + 1 - len(records)
            found = await session.fetch(Statement(f"SELECT * {rows} LIMIT {limit}", parameters))
            # Members of a list claim can share a row, which the query itself would give once.
            earlier = list(records)
            records += [
                r for row in found if (r := dict(zip(shape.names, row, strict=True))) not in earlier
            ]
        return records

    async def _rows(self, values: Mapping[str, str], caller: Caller) -> Records:
        assert self._database
        spec = self.definition.spec
        parents = {name: (text,) for name, text in values.items()}
        claims = {
            name: claim_members(caller, claim)
            for name in placeholders(spec.query or "", self._database.dialect.name)
            if (claim := claim_in(name)) is not None
        }
        if not all(claims.values()):
            return []
        fetch = partial(self.fetch, {**parents, **claims})
        records = await self._database.run(fetch, time.monotonic() + spec.timeout)
        if len(records) > spec.max_rows:
            raise TooManyRows(spec.max_rows)
        return records

    def _relation(self) -> Relation:
        assert self._database
        return Relation(self._database.dialect, query=self.definition.spec.query)


class TooManyRows(Fault):
    def __init__(self, most: int) -> None:
        self.public = f"it has more than {most:,} rows"
        super().__init__(f"{self.public}; narrow the query, or raise `max_rows`")


def _render(template: str, values: Mapping[str, Any]) -> str:
    try:
        return compiled(template).render(values)
    except Exception as error:  # noqa: BLE001 (a template is the user's code)
        raise failure("the template", error) from None
