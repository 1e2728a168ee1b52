"""HTTP to a host with the user's login. A request that lacks one is told how to get it."""

import json
import logging
from collections.abc import Mapping
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp_types import INTERNAL_ERROR

from mcp_typeahead.server.hosts.tool_calls import NEEDS_LOGIN

from .host_client import ANSWERED, HostClient, error_response
from .login import Login

log = logging.getLogger("mcp_typeahead")
_NO_TOKEN = "there is no token for the host"


class LoginClient(HostClient):
    def __init__(self, headers: Mapping[str, str], login: Login) -> None:
        super().__init__(headers)
        self.auth = login.auth
        self._login = login

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            return await super().send(request, **options)
        except OAuthError as error:
            message = json.loads(await request.aread()) if request.method == "POST" else {}
            if not ("id" in message and "method" in message):
                raise  # nobody waits for an answer, and the SDK's transport goes on
            problem = self._problem(error)
            log.error("%s", problem)
            told = {"code": INTERNAL_ERROR, "message": problem, "data": NEEDS_LOGIN}
            return error_response(request, message, 401, told)

    def _problem(self, error: OAuthError) -> str:
        login = self._login
        if not (isinstance(error, AuthorizationRequiredError) and login.needs_a_person):
            return f"{_NO_TOKEN}: {login.explain(error)}"
        if error.challenge and error.challenge.insufficient_scope:
            command = login.command("login", error.challenge.scopes)
            return f"{ANSWERED} 403, and wants a further scope; run `{command}`"
        command = login.command("login")
        if error.reason == "no_tokens":  # the host may as well want a key
            return f"{ANSWERED} 401; run `{command}`, or check --header, or `headers`"
        return f"{_NO_TOKEN}, since the login has ended; run `{command}`"
