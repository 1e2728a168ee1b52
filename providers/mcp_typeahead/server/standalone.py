"""The MCP server of `serve`, on the SDK's low-level `Server`."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult, ServerMiddleware
from mcp.server.lowlevel import NotificationOptions
from mcp.server.models import InitializationOptions
from pydantic import BaseModel, ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability import telemetry
from mcp_typeahead.observability.logs import ACCESS_LOG
from mcp_typeahead.project.reloading import ReloadingProject

from .context import Context, SdkClient, caller_of
from .dispatch.access_log import access_logged
from .dispatch.dispatcher import METHODS, Dispatcher
from .dispatch.list_changes import ListChanges
from .hosts.builtin import BuiltinHost
from .middleware.rate_limit import RateLimit
from .middleware.replies import ensure_reply
from .middleware.tracing import trace_request
from .sdk_internals import is_initialized
from .tools.added import added_entries, added_names, extensions
from .tools.listing import own_entry
from .wire import RATE_LIMITED, Json, is_modern

_LABELS = {"title", "description"}
# These models fill in the protocol's defaults. A completion needs none, and is faster as a dict.
_RESULT_MODELS: dict[str, type[BaseModel]] = {
    "prompts/get": types.GetPromptResult,
    "resources/read": types.ReadResourceResult,
    "tools/call": types.CallToolResult,
}


class TypeaheadServer(Server[Any]):
    def __init__(
        self,
        reloading: ReloadingProject,
        local_caller: Caller,
        default_rate: str,
        transport_middleware: Sequence[ServerMiddleware[Any]] = (),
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
            on_list_tools=self._list_tools,
            on_subscriptions_listen=self._listen,
        )
        for name, method in METHODS.items():
            self.add_request_handler(name, method.params, self._dispatch)
        self.extensions.update(extensions(settings))
        self._added_tools = added_names(settings)
        self._server_meta = {types.SERVER_INFO_META_KEY: self.server_info_stamp}
        rate = settings.rate_limit or default_rate
        # This replaces the SDK's tracing: its spans quote errors, which can hold typed text.
        self.middleware[:] = [
            *([trace_request] if telemetry.is_collected() else []),
            ensure_reply,
            *([self._log_turned_away] if ACCESS_LOG.isEnabledFor(logging.INFO) else []),
            *([RateLimit(rate, settings, self.caller_of)] if rate != "off" else []),
            *transport_middleware,
            self._complete_early,
        ]

    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        capabilities = super().get_capabilities(*arguments, **options)
        if capabilities.resources:  # the SDK promises this for any server that can be listened to
            capabilities.resources.subscribe = False
        if not self.list_changes.offers_tools:
            capabilities.tools = None
        return capabilities

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changing = NotificationOptions(True, True, True)
        return super().create_initialization_options(changing)

    def caller_of(self, ctx: Context) -> Caller:
        return caller_of(ctx, self._local_caller, self._reloading.settings)

    async def _complete_early(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """A middleware, since the SDK refuses a handler's result with objects in `values`.

        It also spares a keystroke the SDK's second validation of params, and that of the result.
        """
        is_completion = ctx.method == "completion/complete" and ctx.request_id is not None
        if not is_completion or (params := _plainly_valid(ctx)) is None:
            return await call_next(ctx)
        result = await self._answer(ctx, params)
        if is_modern(ctx.protocol_version):
            result["_meta"] = {**result.get("_meta", {}), **self._server_meta}
        return result

    async def _log_turned_away(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """A middleware, for the access log's lines on requests that never reach `Dispatcher`."""
        try:
            return await call_next(ctx)
        except (ValidationError, MCPError) as error:
            code = error.code if isinstance(error, MCPError) else None
            if ctx.method in METHODS and code in (None, RATE_LIMITED):
                params = None
                with suppress(ValidationError):
                    params = METHODS[ctx.method].params.model_validate(ctx.params)
                with access_logged(ctx.method, self._reloading.project, params) as entry:
                    entry["outcome"] = "rate_limited" if code else "refused"
            raise

    async def _listen(
        self, ctx: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """The SDK acknowledges all that is asked for, so take out what we never send."""
        params.notifications.resource_subscriptions = None
        if not self.list_changes.offers_tools:
            params.notifications.tools_list_changed = None
        return await self.list_changes.listen(ctx, params)

    async def _dispatch(self, ctx: Context, params: BaseModel) -> HandlerResult:
        if ctx.method == "tools/call":
            self._require_tools()
        result, model = await self._answer(ctx, params), _RESULT_MODELS.get(ctx.method)
        if result.get("resultType") == "input_required":
            model = types.InputRequiredResult
        try:
            return model.model_validate(result) if model else result
        except ValidationError as error:  # which the SDK would blame on the request
            raise TypeError(f"invalid result for {ctx.method}") from error

    async def _answer(self, ctx: Context, params: BaseModel) -> Json:
        project, caller = self._reloading.project, self.caller_of(ctx)
        host = BuiltinHost(project, caller)
        dispatcher = Dispatcher(project, host, caller, SdkClient(ctx), self._added_tools)
        return await dispatcher.answer(ctx.method, params)

    def _require_tools(self) -> None:
        if "tools" not in self.list_changes.lists:
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")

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
        self._require_tools()
        project, caller = self._reloading.project, self.caller_of(ctx)
        ours = project.config.tools
        tools = [await own_entry(project, t) for t in ours.values() if t.ref.exists_for(caller)]
        settings, host = self._reloading.settings, BuiltinHost(project, caller)
        tools += await added_entries(settings, project.catalog, host, caller, SdkClient(ctx))
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, tools)))


def _plainly_valid(ctx: Context) -> types.CompleteRequestParams | None:
    """None leaves it to the SDK to judge the request, and to word what is wrong with it."""
    session = ctx.session
    if not is_initialized(ctx):
        return None
    if is_modern(ctx.protocol_version):
        names_client = types.CLIENT_INFO_META_KEY in (ctx.meta or {})
        if session.client_capabilities is None or (names_client and not session.client_params):
            return None
    try:
        params = types.CompleteRequestParams.model_validate(ctx.params, by_name=False)
    except ValidationError:
        return None
    return params if "type" in params.ref.model_fields_set else None
