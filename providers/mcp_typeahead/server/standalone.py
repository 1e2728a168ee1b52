"""The MCP server that a file describes, on the SDK's low-level `Server`."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions
from mcp.server.models import InitializationOptions

from mcp_typeahead.completion.answer import NOTHING
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import UnknownRefError
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.observability import telemetry
from mcp_typeahead.project.reloading import ReloadingProject

from .context import Context, caller_of, wants_inline_values
from .errors import as_protocol_errors, as_resource_errors, is_modern
from .list_changes import ListChanges
from .lookup import LOOKUP, call_lookup, lookup_tool
from .rate_limit import RateLimit
from .tracing import trace_request
from .wire import RICH_VALUES, Json, completion_result, with_inline_values

_LABELS = {"title", "description"}


class TypeaheadServer(Server[Any]):
    def __init__(
        self, reloading: ReloadingProject, local_caller: Caller, default_rate: str
    ) -> None:
        settings = reloading.settings
        self._reloading = reloading
        self._local_caller = local_caller
        self.list_changes = ListChanges(reloading)
        super().__init__(
            settings.name,
            version=version("mcp-typeahead"),
            instructions=settings.instructions,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_tools=self._list_tools if settings.lookup_tool else None,
            on_call_tool=self._call_tool if settings.lookup_tool else None,
            on_subscriptions_listen=self.list_changes.listen,
        )
        self.add_request_handler("completion/complete", types.CompleteRequestParams, self._complete)
        self.extensions[RICH_VALUES] = {}
        # The SDK's own tracing is left out: its spans quote error messages, and so typed text.
        self.middleware[:] = [trace_request] if telemetry.is_collected() else []
        if (rate := settings.rate_limit or default_rate) != "off":
            self.middleware.append(RateLimit(rate, settings, self.caller_of))
        self.middleware.append(_inline_rich_values)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changing = NotificationOptions(True, True, self._reloading.settings.lookup_tool)
        return super().create_initialization_options(changing)

    def caller_of(self, ctx: Context) -> Caller:
        auth = self._reloading.settings.auth
        return caller_of(ctx, self._local_caller, auth.claims if auth else {})

    async def _complete(self, ctx: Context, params: types.CompleteRequestParams) -> Json:
        caller, asked = self.caller_of(ctx), params.argument
        typed = (params.context and params.context.arguments) or {}
        if isinstance(params.ref, types.PromptReference):
            kind, name = RefKind.PROMPT, params.ref.name
        else:
            kind, name = RefKind.RESOURCE, params.ref.uri
        with self._reloading.project.in_use() as project, as_protocol_errors():
            try:
                ref = project.catalog.find(name, caller, kind)
                answer = await project.catalog.complete(ref, asked.name, asked.value, typed, caller)
            except UnknownRefError:
                if project.config.server.unknown_ref == "error":
                    raise
                answer = NOTHING
        # A dict, since a model would only be turned into one and validated again.
        return {**completion_result(answer), "resultType": "complete"}

    async def _list_prompts(self, ctx: Context, _: object) -> types.ListPromptsResult:
        caller = self.caller_of(ctx)
        prompts = [
            types.Prompt(
                name=name,
                title=prompt.spec.title,
                description=prompt.spec.description,
                arguments=[
                    types.PromptArgument(name=key, description=a.description, required=a.required)
                    for key, a in prompt.spec.arguments.items()
                ],
            )
            for name, prompt in self._reloading.project.config.prompts.items()
            if prompt.ref.exists_for(caller)
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, ctx: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        with self._reloading.project.in_use() as project, as_protocol_errors():
            said = await project.prompt(params.name, params.arguments or {}, self.caller_of(ctx))
        messages = [
            {"role": role, "content": {"type": "text", "text": text}} for role, text in said
        ]
        description = project.config.prompts[params.name].spec.description
        return types.GetPromptResult.model_validate(
            {"description": description, "messages": messages}
        )

    async def _list_resources(self, ctx: Context, _: object) -> types.ListResourcesResult:
        listed = self._listed_resources(ctx, templates=False)
        return types.ListResourcesResult(resources=[types.Resource(uri=u, **f) for u, f in listed])

    async def _list_templates(self, ctx: Context, _: object) -> types.ListResourceTemplatesResult:
        listed = self._listed_resources(ctx, templates=True)
        templates = [types.ResourceTemplate(uri_template=uri, **fields) for uri, fields in listed]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    def _listed_resources(self, ctx: Context, *, templates: bool) -> list[tuple[str, Json]]:
        caller = self.caller_of(ctx)
        return [
            (uri, {"name": r.name, "mime_type": r.mime_type} | r.spec.model_dump(include=_LABELS))
            for uri, r in self._reloading.project.config.resources.items()
            if r.ref.exists_for(caller) and bool(r.ref.arguments) == templates
        ]

    async def _read_resource(
        self, ctx: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri, modern = params.uri, is_modern(ctx.protocol_version)
        with self._reloading.project.in_use() as project, as_resource_errors(uri, modern):
            text, mime_type = await project.resource(uri, self.caller_of(ctx))
        content = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
        return types.ReadResourceResult(contents=[content])

    async def _list_tools(self, ctx: Context, _: object) -> types.ListToolsResult:
        tool = lookup_tool(self._reloading.project.catalog.visible(self.caller_of(ctx)))
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool)])

    async def _call_tool(
        self, ctx: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name != LOOKUP:
            raise MCPError(types.INVALID_PARAMS, f'the only tool is "{LOOKUP}"')
        caller = self.caller_of(ctx)
        with self._reloading.project.in_use() as project:
            catalog = project.catalog
            result = await call_lookup(catalog, catalog.visible(caller), params.arguments, caller)
        return types.CallToolResult.model_validate(result)


async def _inline_rich_values(ctx: Context, call_next: CallNext) -> HandlerResult:
    """After the handler, since the SDK's check of its result allows strings only."""
    result = await call_next(ctx)
    if ctx.method == "completion/complete" and wants_inline_values(ctx):
        assert isinstance(result, dict)
        return with_inline_values(result)
    return result
