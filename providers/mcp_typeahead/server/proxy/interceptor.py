"""Stands between a client and a host server, for both `attach` and `wrap`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import mcp_types as types
from mcp import MCPError
from pydantic import BaseModel, ValidationError

from mcp_typeahead.completion.answer import NOTHING
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, UnknownRefError
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.errors import as_protocol_errors, as_resource_errors
from mcp_typeahead.server.lookup import LOOKUP, call_lookup, lookup_tool
from mcp_typeahead.server.wire import RICH_VALUES, Json, completion_result, with_inline_values

ModelT = TypeVar("ModelT", bound=BaseModel)

HANDSHAKES = ("initialize", "server/discover")
# For each list: the key that holds its entries, and the key that names an entry.
_LISTS = {
    "prompts/list": ("prompts", "name"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
    "resources/list": ("resources", "uri"),
    "tools/list": ("tools", "name"),
}
_MAX_PAGES = 1000


@dataclass(frozen=True)
class Exchange:
    """One request. `forward` and `ask` raise `MCPError` for an error from the host."""

    method: str
    params: Json
    caller: Caller
    is_modern: bool
    wants_inline_values: bool
    forward: Callable[[Json], Awaitable[Json]]  # this request, with these params
    ask: Callable[[str, Json], Awaitable[Json]]  # a request of our own, as this caller


def intercepted_methods(project: Project) -> set[str]:
    methods = {*HANDSHAKES, "completion/complete", "prompts/get", "resources/read"}
    if any(ref.scopes for ref in project.catalog.refs.values()):
        methods |= _LISTS.keys() - {"tools/list"}
    return methods | ({"tools/list", "tools/call"} if project.config.server.lookup_tool else set())


class Interceptor:
    def __init__(self, project: Project, exchange: Exchange) -> None:
        self._project = project
        self._catalog = project.catalog
        self._exchange = exchange
        self._params = exchange.params
        self._caller = exchange.caller

    async def result(self) -> Json:
        handlers = {
            **dict.fromkeys(HANDSHAKES, self._shake_hands),
            **dict.fromkeys(_LISTS, self._list_within_scopes),
            "completion/complete": self._complete,
            "prompts/get": self._get_prompt,
            "resources/read": self._read_resource,
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
        }
        with self._project.in_use(), as_protocol_errors():
            return await handlers[self._exchange.method]()

    async def _shake_hands(self) -> Json:
        result = await self._exchange.forward(self._params)
        theirs = result.get("capabilities") or {}
        ours: Json = {"completions": {}} | ({"tools": {}} if self._has_lookup else {})
        extensions = {**(theirs.get("extensions") or {}), RICH_VALUES: {}}
        return {**result, "capabilities": {**ours, **theirs, "extensions": extensions}}

    async def _complete(self) -> Json:
        params = self._parsed(types.CompleteRequestParams)
        if isinstance(params.ref, types.PromptReference):
            ref = self._catalog.refs.get((RefKind.PROMPT, params.ref.name))
        else:
            ref = self._catalog.refs.get((RefKind.RESOURCE, params.ref.uri))
        asked, answer = params.argument, NOTHING
        argument = ref and ref.arguments.get(asked.name)
        if ref is None or ref.exists_for(self._caller):
            if not (ref and argument and argument.source and await self._is_listed(ref)):
                return await self._forward_or(completion_result(NOTHING))
            typed = (params.context and params.context.arguments) or {}
            answer = await self._catalog.complete(ref, asked.name, asked.value, typed, self._caller)
        result = self._own(completion_result(answer))
        return with_inline_values(result) if self._exchange.wants_inline_values else result

    async def _get_prompt(self) -> Json:
        params = self._parsed(types.GetPromptRequestParams)
        ref, typed = self._catalog.refs.get((RefKind.PROMPT, params.name)), params.arguments or {}
        resolved = ref and await self._resolved(ref, typed)
        if not resolved:
            return await self._exchange.forward(self._params)
        return await self._exchange.forward({**self._params, "arguments": typed | resolved})

    async def _read_resource(self) -> Json:
        uri = self._parsed(types.ReadResourceRequestParams).uri
        with as_resource_errors(uri, self._exchange.is_modern):
            for resource, typed in self._project.resources_matching(uri):
                resolved = await self._resolved(resource.ref, typed)
                if resolved and typed | resolved != typed:
                    values: dict[str, Any] = typed | resolved
                    for variable in resource.uri.variables:
                        if variable.explode and variable.name in values:
                            values[variable.name] = values[variable.name].split("/")
                    uri = resource.uri.expand(values)
                if resolved is not None:
                    break
        return await self._exchange.forward({**self._params, "uri": uri})

    async def _resolved(self, ref: Ref, typed: dict[str, str]) -> dict[str, str] | None:
        """None for what the host does not list, which is then the host's to refuse."""
        is_listed = ref.exists_for(self._caller) and await self._is_listed(ref)
        if not is_listed:
            if ref.scopes or ref.guarded:
                raise UnknownRefError(f"{ref.kind} not found")
            return None
        values = await self._catalog.resolve(ref, typed, self._caller)
        # We cannot know what the host would fetch without it.
        for unset in sorted(ref.guarded - values.keys()):
            raise RequestError(f'"{ref.name}" needs the argument "{unset}"')
        return values

    async def _list_within_scopes(self) -> Json:
        result = await self._exchange.forward(self._params)
        entries, name = _LISTS[self._exchange.method]
        kind = RefKind.PROMPT if entries == "prompts" else RefKind.RESOURCE
        refs = self._catalog.refs.values()
        hidden = {ref.name for ref in refs if ref.kind is kind and not ref.exists_for(self._caller)}
        kept = [entry for entry in result.get(entries, []) if entry.get(name) not in hidden]
        return _private({**result, entries: kept})

    async def _list_tools(self) -> Json:
        uncached = {"ttlMs": 0, "cacheScope": "private"} if self._exchange.is_modern else {}
        result = await self._forward_or({"tools": [], **uncached})
        if result.get("nextCursor") or LOOKUP in await self._listed("tools/list"):
            return result
        return _private({**result, "tools": [*result["tools"], lookup_tool(await self._visible())]})

    async def _call_tool(self) -> Json:
        if self._params.get("name") != LOOKUP or LOOKUP in await self._listed("tools/list"):
            return await self._exchange.forward(self._params)
        sent = self._params.get("arguments")
        return self._own(
            await call_lookup(self._catalog, await self._visible(), sent, self._caller)
        )

    async def _visible(self) -> list[Ref]:
        refs = self._catalog.visible(self._caller)
        listed = {method: await self._listed(method) for method in set(map(_list_of, refs))}
        return [ref for ref in refs if ref.name in listed[_list_of(ref)]]

    async def _is_listed(self, ref: Ref) -> bool:
        return ref.name in await self._listed(_list_of(ref))

    async def _listed(self, method: str) -> set[str]:
        """Asked every time, since the host may list other things for each caller and moment."""
        entries, name = _LISTS[method]
        meta = {k: v for k, v in (self._params.get("_meta") or {}).items() if k != "progressToken"}
        params: Json = {"_meta": meta} if meta else {}
        names: set[str] = set()
        for _ in range(_MAX_PAGES):
            try:
                page = await self._exchange.ask(method, params)
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND:
                    raise
                break
            names.update(entry.get(name) for entry in page.get(entries, []))
            if not page.get("nextCursor"):
                break
            params = {**params, "cursor": page["nextCursor"]}
        return names

    async def _forward_or(self, otherwise: Json) -> Json:
        try:
            return await self._exchange.forward(self._params)
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            return self._own(otherwise)

    def _own(self, result: Json) -> Json:
        return {**result, "resultType": "complete"} if self._exchange.is_modern else result

    def _parsed(self, model: type[ModelT]) -> ModelT:
        try:
            return model.model_validate(self._params, by_name=False)
        except ValidationError:
            raise RequestError("Invalid request parameters") from None

    @property
    def _has_lookup(self) -> bool:
        return self._project.config.server.lookup_tool


def _list_of(ref: Ref) -> str:
    if ref.kind is RefKind.PROMPT:
        return "prompts/list"
    return "resources/templates/list" if ref.arguments else "resources/list"


def _private(result: Json) -> Json:
    """The list now depends on the caller, so no shared cache may keep it."""
    return {**result, "cacheScope": "private"} if "cacheScope" in result else result
