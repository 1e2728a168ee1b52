"""The front end of `serve`, `attach` and `wrap`: it amends the host's handshakes and lists, and
hands the requests that need checking to the dispatcher.
"""

from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.errors import RequestError, SourceError
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.hosts.base import Host
from mcp_typeahead.server.hosts.lists import LISTINGS, Entries, refs_in
from mcp_typeahead.server.hosts.patterns import meet_tools
from mcp_typeahead.server.protocol import INTERNAL_ERROR, INVALID_PARAMS, ProtocolError
from mcp_typeahead.server.request import Request
from mcp_typeahead.server.tools.listing import amended
from mcp_typeahead.server.wire import APPS, RICH_VALUES, Json, object_at, private, uncached

from .access_log import access_logged
from .added_tools import added_entries, added_names
from .call_record import CallRecord, Recorder
from .dispatcher import METHODS, SUBSCRIBING, Dispatcher
from .list_changes import ListChanges

LISTEN = "subscriptions/listen"


@contextmanager
def as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        raise ProtocolError(INVALID_PARAMS, str(error)) from None
    except SourceError as error:
        raise ProtocolError(INTERNAL_ERROR, str(error)) from None


class FrontEnd:
    def __init__(self, reloading: ReloadingProject) -> None:
        self.changes = ListChanges(reloading)
        self._reloading = reloading
        self._recorder = Recorder()
        self._added_tools = added_names(reloading.settings)
        # What we offer even if the host does not.
        self._offered = ["tools"] if self._added_tools else []
        self._extensions: Json = {RICH_VALUES: {}}
        if reloading.settings.form_tool:
            self._extensions[APPS] = {}
            self._offered.append("resources")  # the form's page
        self._amenders = {
            **dict.fromkeys(LISTINGS, self._list),
            "initialize": self._initialize,
            "server/discover": self._advertise,
            LISTEN: self._listen,
        }
        self.methods = {*METHODS, *self._amenders} - SUBSCRIBING

    async def answer(
        self, request: Request, host: Host, admit: Callable[[], Awaitable[None]] | None = None
    ) -> Json:
        """Raises `ProtocolError`. `admit` may refuse the request before any source is asked."""
        method = METHODS.get(request.method)
        if method is None:
            return await self._amenders[request.method](request, host)
        project, params = self._reloading.project, method.parse(request.params)
        record = CallRecord()
        dispatcher = Dispatcher(
            project, host, request.caller, request.client, record, self.added_tools
        )
        with access_logged(request.method, project, params, record), project.in_use():
            if admit:
                await admit()
            if params is None:
                raise ProtocolError(INVALID_PARAMS, "Invalid request parameters")
            try:
                with as_protocol_errors():
                    result = await method.handler(dispatcher, params)
                record.note_result(result)
                return result
            except Exception:
                record.note_result({"isError": True})
                raise
            finally:
                session = host.identity, request.caller.subject or request.caller.claims
                self._recorder.add(record, project.config, session)

    @property
    def added_tools(self) -> Collection[str]:
        return () if self._is_watching else self._added_tools

    @property
    def _is_watching(self) -> bool:
        """The client then gets each list as the host sent it, less what needs a scope."""
        return self._reloading.project.config.server.watch

    def _offers(self, method: str) -> bool:
        return method.partition("/")[0] in self._offered

    async def _advertise(self, request: Request, _: Host) -> Json:
        result = await request.forward(request.params)
        theirs = result.get("capabilities") or {}
        ours: Json = {name: {} for name in ["completions", *self._offered]}
        theirs = {name: offer for name, offer in theirs.items() if offer is not None}
        both = self._extensions | (theirs.get("extensions") or {})
        return {**result, "capabilities": {**ours, **theirs, "extensions": both}}

    async def _initialize(self, request: Request, host: Host) -> Json:
        """A legacy client hears of changes for as long as it is connected."""
        result = await self._advertise(request, host)
        capabilities = result["capabilities"]
        lists = [name for name in self.changes.lists if isinstance(capabilities.get(name), dict)]
        capabilities |= {name: {**capabilities[name], "listChanged": True} for name in lists}
        offered = [name for name, offer in capabilities.items() if isinstance(offer, dict)]
        request.connection.enter_context(self.changes.sending_to(request.notify, offered))
        return result

    async def _listen(self, request: Request, _: Host) -> Json:
        """A modern client hears of changes on the stream that the host holds open."""
        wanted = object_at(request.params, "notifications")
        lists = [name.removesuffix("ListChanged") for name, is_set in wanted.items() if is_set]
        with self.changes.sending_to(request.notify, lists):
            return await request.forward(request.params)

    async def _list(self, request: Request, host: Host) -> Json:
        method, caller, client = request.method, request.caller, request.client
        listing = LISTINGS[method]
        adds_tools = bool(self.added_tools) and listing.kind is RefKind.TOOL
        if self._offers(method):
            result = await request.forward_or(uncached({listing.entries: []}, client.is_modern))
        else:
            result = await request.forward(request.params)
        page, is_last = listing.entries_in(result), result.get("nextCursor") is None
        if is_last:
            await host.note_last_page(result)
        project = self._reloading.project
        is_private = adds_tools or any(ref.scopes for ref in refs_in(project, method))
        if listing.kind is RefKind.TOOL:
            is_private |= any(rule.spec.scopes for rule in project.tool_rules.patterns)
        if not is_private and (self._is_watching or listing.kind is not RefKind.TOOL):
            return result
        hidden = self.hidden_in(method, page, caller)
        kept = [entry for name, entry in page.items() if name not in hidden]
        if listing.kind is RefKind.TOOL:
            kept = [await self.amended_tool(entry) for entry in kept]
        if adds_tools and is_last:
            settings = self._reloading.settings
            kept += await added_entries(settings, project.catalog, host, caller, client)
        result = {**result, listing.entries: kept}
        if "ttlMs" in result and (adds_tools or refs_in(project, method)):
            result["ttlMs"] = 0  # the host cannot know when our file changes
        return private(result) if is_private else result

    async def amended_tool(self, entry: Json) -> Json:
        project = self._reloading.project
        ref = project.catalog.refs.get((RefKind.TOOL, entry["name"]))
        if ref is None or self._is_watching:
            return entry
        return {**entry, "inputSchema": await amended(project, ref, entry)}

    def hidden_in(self, method: str, entries: Entries, caller: Caller) -> set[str]:
        if method == "tools/list":
            meet_tools(self._reloading.project, entries)
        refs = refs_in(self._reloading.project, method)
        return {ref.name for ref in refs if not ref.exists_for(caller)}
