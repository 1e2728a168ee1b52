"""The forms of `try`: before the file's `host` if it names one, as under `wrap`."""

from contextlib import AsyncExitStack
from typing import NoReturn

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.form.service import FormService
from mcp_typeahead.project.project import Project

from .client import Client
from .connections.own_session import OwnSession
from .dispatch.form_targets import form_targets
from .dispatch.guard import Guard
from .hosts.base import Host
from .hosts.builtin import BuiltinHost
from .hosts.lists import HostLists
from .hosts.proxied import ProxiedHost
from .request import Request
from .wire import FORM_METHOD

_SECONDS_TO_KEEP_LISTS = 60


class Trial:
    def __init__(self) -> None:
        self._session = OwnSession()
        self._lists = HostLists(_SECONDS_TO_KEEP_LISTS, on_listed=lambda *_: None)

    async def forms(self, project: Project, caller: Caller) -> FormService:
        """Raises `SourceError` if the host cannot be used."""
        host: Host = BuiltinHost(project, caller)
        if project.config.host:
            from .connections.connecting import ConnectedHost  # the SDK takes a second to import

            caller = await self._session.with_host(caller, project.config, always=True)
            assert isinstance(caller.host, ConnectedHost)
            request = Request(
                FORM_METHOD, {}, caller, Client(), _not_needed, _not_needed, AsyncExitStack()
            )
            host = ProxiedHost(request, caller.host.ask, self._lists)
        guard = Guard(project, host, caller, Client())
        return FormService(project, caller, await form_targets(guard, in_conversation=False))

    async def aclose(self) -> None:
        await self._lists.close()
        await self._session.aclose()


async def _not_needed(_: object) -> NoReturn:
    raise AssertionError("a form has no client whose request could be forwarded")
