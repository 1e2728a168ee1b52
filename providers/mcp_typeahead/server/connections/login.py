"""The user's OAuth login to a remote host. The SDK speaks the protocol, and refreshes tokens."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from mcp.client import oauth

from mcp_typeahead.config.remote_model import HostAuthSpec, HostSpec

_NAME = "mcp-typeahead"
_USER = "local"
_ANY_PORT = "http://127.0.0.1:0/callback"


class Login:
    """One for each URL, shared by all of the user's processes. Methods raise `OAuthError`."""

    def __init__(self, host: HostSpec, file: Path | None) -> None:
        """The file is the one that names the host, if any does."""
        assert host.url
        self._url = host.url.get_secret_value()
        self._spec = host.auth or HostAuthSpec.model_validate({})
        self._file = file
        self._store = _HomeStore()
        self.needs_a_person = self._spec.grant == "authorization_code"
        tokens = self._store if self.needs_a_person else oauth.InMemoryOAuthStore()
        # Without an `authorization_handler`, no request opens a browser or waits for one.
        app = oauth.OAuthApp(_NAME, store=tokens, server_settings=self._settings)
        self.auth = app.auth(self._url, user_id=_USER)

    async def sign_in(self, more_scopes: Sequence[str]) -> None:
        if not self.needs_a_person:
            await self.auth.refresh()
            return
        # As if the host had asked for them, so that the SDK adds them to those that we have.
        asked = {"error": "insufficient_scope", "scope": " ".join(more_scopes)}
        challenge = oauth.Challenge(server_url=self._url, params=asked) if more_scopes else None
        await oauth.authorize_in_browser(self.auth, challenge)

    async def forget(self) -> bool:
        """Returns whether the authorization server has revoked the tokens, too."""
        is_revoked = await self.auth.delete_tokens()
        if issuer := await self._store.get(self._issuer_key):
            await self._store.compare_and_set(self._issuer_key, issuer, None, None)
        return is_revoked

    def command(self, verb: str, scopes: Sequence[str] = ()) -> str:
        """What to type, in any folder."""
        if self._file:
            target = [str(self._file.absolute())]
        elif "?" in self._url:  # a query may hold a secret
            target = ["--url", "THE_SAME_URL"]
        else:
            target = ["--url", self._url]
        flags = [word for scope in scopes for word in ("--scope", scope)]
        return shlex.join(["typeahead", verb, *target, *flags])

    def explain(self, error: oauth.OAuthError) -> str:
        """Never quotes a server's description of the error, which may repeat a secret."""
        if isinstance(error, oauth.PreRegistrationRequiredError):
            return "it takes only clients that are registered; give yours as `host.auth.client_id`"
        if error.reason == "insecure_server_url":
            return "a login needs an https:// URL"
        if error.reason == "issuer_not_listed":
            return (
                "it names another authorization server than the client's; if that is right, "
                f"correct `host.auth.issuer`, or run `{self.command('logout')}`"
            )
        if self.needs_a_person or isinstance(error, oauth.OAuthUnavailableError):
            return str(error)
        return f"{error}; check `host.auth`"

    async def _settings(self, _: oauth.AuthContext) -> oauth.ServerSettings:
        spec = self._spec
        if not spec.client_id:
            return oauth.ServerSettings(scopes=spec.scopes, issuer=spec.issuer)
        client = oauth.RegisteredClient(
            issuer=spec.issuer or await self._first_issuer(),
            client_id=spec.client_id,
            client_secret=spec.client_secret.get_secret_value() if spec.client_secret else None,
        )
        if not self.needs_a_person:
            return oauth.ServerSettings(
                client=client,
                issuer=spec.issuer,
                scopes=spec.scopes or [],
                grant=oauth.client_credentials,
            )
        return oauth.ServerSettings(
            client=client,
            issuer=spec.issuer,
            scopes=spec.scopes,
            redirect_uri=spec.redirect_uri or _ANY_PORT,
            allow_fixed_redirect_uri=True,  # this client has only one issuer
        )

    async def _first_issuer(self) -> str:
        """The one that the host named first, so that it cannot send the secret elsewhere later."""
        if issuer := await self._store.get(self._issuer_key):
            return issuer
        stranger = oauth.OAuthApp(_NAME, store=oauth.InMemoryOAuthStore())
        found = await stranger.auth(self._url, user_id=_USER).discover()
        issuer = found.authorization_server.issuer
        try:
            await self._store.compare_and_set(self._issuer_key, None, issuer, None)
        except OSError:
            problem = f"cannot write to {self._store.folder}, so `issuer` is needed"
            raise oauth.OAuthError(problem) from None
        return issuer

    @property
    def _issuer_key(self) -> oauth.StoreKey:
        context = oauth.AuthContext(server_url=self._url, user_id=_USER)
        return oauth.StoreKey(kind="issuer", context=context, id=self._spec.client_id or "")


class _HomeStore(oauth.FileOAuthStore):
    """Reading makes no file, so that a host without logins needs no home to write to."""

    def __init__(self) -> None:
        # Not by XDG_DATA_HOME, which the terminal has, but clients do not pass on to `wrap`.
        self.folder = os.path.expanduser("~/.mcp-typeahead/logins")  # noqa: PTH111
        super().__init__(Path(self.folder).absolute(), encryption_key=None)

    async def get(self, key: oauth.StoreKey) -> str | None:
        if not os.access(self.folder, os.F_OK):
            return None
        return await super().get(key)
