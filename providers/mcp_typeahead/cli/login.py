"""`login` and `logout`."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.printing import say

from .options import HostUrl, host_at

if TYPE_CHECKING:
    from mcp_typeahead.server.connections.login import Login

T = TypeVar("T")
HostFile = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="A YAML file whose `host` has a `url`.")
]
MoreScopes = Annotated[
    list[str] | None, typer.Option("--scope", metavar="SCOPE", help="A further scope to ask for.")
]


def login(file: HostFile = None, url: HostUrl = None, scopes: MoreScopes = None) -> None:
    """Sign in to a remote server, in the browser."""
    hosts_login = _login_to(file, url)
    if scopes and not hosts_login.needs_a_person:
        raise typer.BadParameter("with client credentials, add it to `host.auth.scopes` instead")
    _run(hosts_login.sign_in(" ".join(scopes or []).split()), hosts_login, "cannot log in")
    say("Logged in." if hosts_login.needs_a_person else "The client credentials work.")


def logout(file: HostFile = None, url: HostUrl = None) -> None:
    """Forget the login to a remote server."""
    hosts_login = _login_to(file, url)
    if _run(hosts_login.forget(), hosts_login, "cannot log out"):
        say("Logged out, and the tokens are revoked.")
    else:
        say("Logged out. No token is kept here, but the server has revoked none.")


def _login_to(file: Path | None, url: str | None) -> "Login":
    from mcp_typeahead.config.loading import load_config
    from mcp_typeahead.config.mistakes import ConfigError
    from mcp_typeahead.server.connections.login import Login

    if url and not file:
        host = host_at(url, [])
    elif file and not url:
        config = load_config(file)
        if config.mistakes:
            raise ConfigError(config.mistakes)
        if not (config.host and config.host.url):
            problem = "a login is for a remote server; give `host` a `url`, or use --url"
            raise ConfigError([config.location.at("host").mistake(problem)])
        host = config.host
    else:
        raise typer.BadParameter("give either FILE or --url")
    if host.has_own_authorization:
        raise SourceFailure("no login is used beside an Authorization header, or a user in the URL")
    return Login(host, file)


def _run(work: Coroutine[Any, Any, T], hosts_login: "Login", failure: str) -> T:
    from mcp.client.oauth import OAuthError

    try:
        return asyncio.run(work)
    except OAuthError as error:
        raise SourceFailure(f"{failure}: {hosts_login.explain(error)}") from None
