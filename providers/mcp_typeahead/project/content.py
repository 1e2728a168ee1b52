"""What a prompt, resource or tool of the file returns, once their arguments are resolved."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from pydantic_core import to_json

from mcp_typeahead.completion.caller import Caller, claim_members
from mcp_typeahead.completion.graph import claim_in
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.completion.tenants import exact_in_query, require_guards, tenant_keys_of_query
from mcp_typeahead.config.definitions import (
    TITLES,
    ContentDefinition,
    PromptDefinition,
    ToolDefinition,
)
from mcp_typeahead.errors import SourceError, SourceFailure
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.origins.sql.databases import OpenDatabase

from .queries import ContentQuery, Records
from .template_numbers import as_numbers


class ContentReader:
    def __init__(self, definition: ContentDefinition, database: OpenDatabase | None) -> None:
        self.definition = definition
        exact = exact_in_query(definition.ref, definition.placeholders)
        self.query = (
            ContentQuery(database, definition.spec.query or "", exact, self._number_arguments)
            if database
            else None
        )
        self._error_log = ErrorLogThrottle(f'{definition.ref.kind} "{definition.ref.name}"')

    @property
    def _number_arguments(self) -> list[str]:
        """Those whose `type` is integer or number. Only a tool has any."""
        if not isinstance(self.definition, ToolDefinition):
            return []
        arguments = self.definition.spec.arguments
        return [name for name, argument in arguments.items() if argument.type != "string"]

    async def prompt_messages(self, resolved: Resolved, caller: Caller) -> list[tuple[str, str]]:
        """The role and the text of each message."""
        prompt = self.definition
        assert isinstance(prompt, PromptDefinition)
        keys = tenant_keys_of_query(prompt.ref, prompt.placeholders)
        require_guards(prompt.ref, keys, resolved.meanings)
        with self._reporting_failure("render"):
            found = {"rows": await self._rows(resolved, caller)} if self.query else {}
            given = _variables(resolved) | found
            return [
                (message.role, await self._render(message.template, given))
                for message in prompt.messages
            ]

    async def _render(self, template: str, given: dict[str, Any]) -> str:
        from .rendering import render  # a file without templates does not load Jinja

        return await render(template, given, self.definition.ref.name)

    async def resource_text(self, resolved: Resolved, caller: Caller) -> str | None:
        """None when there is no such resource."""
        ref = self.definition.ref
        # A blank argument needs no guard if its children were checked against its own parents.
        unused = ref.inherited_by(resolved.meanings).difference(self.definition.placeholders)
        require_guards(ref, ref.per_caller - unused, resolved.meanings)
        with self._reporting_failure("read"):
            rows = await self._rows(resolved, caller) if self.query else None
            if rows is not None and not rows:
                return None
            if self.definition.spec.template is None:
                return _as_json(rows)
            return await self._rendered(resolved, rows)

    async def tool_result(self, resolved: Resolved, caller: Caller) -> tuple[str, dict[str, Any]]:
        """The text, and the structured content."""
        ref = self.definition.ref
        require_guards(
            ref, tenant_keys_of_query(ref, self.definition.placeholders), resolved.meanings
        )
        with self._reporting_failure("run"):
            rows = await self._rows(resolved, caller) if self.query else None
            text = _as_json({"rows": rows or []})
            if self.definition.spec.template is None:
                return text, json.loads(text)
            return await self._rendered(resolved, rows), json.loads(text)

    @contextmanager
    def _reporting_failure(self, verb: str) -> Iterator[None]:
        try:
            yield
        except SourceFailure as failure:
            self._error_log.report(str(failure), failure.detail)
            name = self.definition.ref.name
            raise SourceError(f'cannot {verb} "{name}": {failure.public}') from failure
        self._error_log.clear()

    async def _rendered(self, resolved: Resolved, rows: Records | None) -> str:
        given = _variables(resolved)
        for name in self._number_arguments:
            if name in resolved:
                given[name] = as_numbers(given[name])
        if rows is not None:
            given["rows"] = rows
        return await self._render(self.definition.spec.template or "", given)

    async def _rows(self, resolved: Resolved, caller: Caller) -> Records:
        assert self.query
        assert self.definition.database
        spec = self.definition.spec
        parents = {name: resolved.values_of(name) for name in resolved.meanings}
        claims = {}
        for placeholder in self.definition.placeholders:
            claim = claim_in(placeholder)
            if claim is not None:
                claims[placeholder] = claim_members(caller, claim)
        settings = self.definition.database.address.session.for_caller(caller)
        if settings is None or not all(claims.values()):
            return []
        given, name = {**parents, **claims}, self.definition.ref.name
        records = await self.query.records(given, spec.max_rows + 1, spec.timeout, name, settings)
        if len(records) > spec.max_rows:
            raise TooManyRows(spec.max_rows)
        return records


def _variables(resolved: Resolved) -> dict[str, Any]:
    variables: dict[str, Any] = dict(resolved.values)
    if TITLES not in resolved.ref.arguments:
        variables[TITLES] = SimpleNamespace(**resolved.titles)
    return variables


def _as_json(content: object) -> str:
    return to_json(content, bytes_mode="base64", inf_nan_mode="null", fallback=str).decode()


class TooManyRows(SourceFailure):
    def __init__(self, most: int) -> None:
        self.public = f"it has more than {most:,} rows"
        super().__init__(f"{self.public}; narrow the query, or raise `max_rows`")
