"""The MCP server of `serve`, on the SDK's low-level `Server`."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions
from mcp.server.models import InitializationOptions
from pydantic import BaseModel

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability import telemetry
from mcp_typeahead.project.reloading import ReloadingProject

from .builtin_host import BuiltinHost
from .context import Context, caller_of, wants_inline_values
from .dispatch import METHODS, Dispatcher
from .list_changes import ListChanges
from .lookup import lookup_tool
from .rate_limit import RateLimit
from .tracing import trace_request
from .wire import RICH_VALUES, Json, has_rich_values, is_modern, with_inline_values

_LABELS = {"title", "description"}
# These models fill in the protocol's defaults. A completion needs none, and is faster as a dict.
_RESULT_MODELS: dict[str, type[BaseModel]] = {
    "prompts/get": types.GetPromptResult,
    "resources/read": types.ReadResourceResult,
    "tools/call": types.CallToolResult,
}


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
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_list_tools=self._list_tools if settings.lookup_tool else None,
            on_subscriptions_listen=self.list_changes.listen,
        )
        for name, method in METHODS.items():
            if name != "tools/call" or settings.lookup_tool:
                self.add_request_handler(name, method.params, self._dispatch)
        self.extensions[RICH_VALUES] = {}
        # Replace the SDK's tracing: its spans quote error messages, which can hold typed text.
        self.middleware[:] = [trace_request] if telemetry.is_collected() else []
        if (rate := settings.rate_limit or default_rate) != "off":
            self.middleware.append(RateLimit(rate, settings, self.caller_of))
        self.middleware.append(_inline_rich_values)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changing = NotificationOptions(True, True, self._reloading.settings.lookup_tool)
        return super().create_initialization_options(changing)

    def caller_of(self, ctx: Context) -> Caller:
        return caller_of(ctx, self._local_caller, self._reloading.settings)

    async def _dispatch(self, ctx: Context, params: BaseModel) -> HandlerResult:
        project, caller = self._reloading.project, self.caller_of(ctx)
        host, modern = BuiltinHost(project, caller), is_modern(ctx.protocol_version)
        result = await Dispatcher(project, host, caller, modern).answer(ctx.method, params)
        model = _RESULT_MODELS.get(ctx.method)
        return model.model_validate(result) if model else result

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

    async def _list_tools(self, ctx: Context, _: object) -> types.ListToolsResult:
        tool = lookup_tool(self._reloading.project.catalog.visible(self.caller_of(ctx)))
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool)])


async def _inline_rich_values(ctx: Context, call_next: CallNext) -> HandlerResult:
    """A middleware, since the SDK refuses a handler's result with objects in `values`."""
    result = await call_next(ctx)
    if isinstance(result, dict) and has_rich_values(result) and wants_inline_values(ctx):
        return with_inline_values(result)
    return result
