"""The keys under `server`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from .fields import Names, Spec

_RATE = r"^([1-9]\d{0,8}) ?/ ?(second|minute|hour|day)s?$"
_SHORTEST_SECRET = 32  # RFC 7518, 3.2


def _rate(text: Any) -> str:
    spelled = str(text).strip().lower()
    if spelled in ("off", "false"):
        return "off"
    if not (found := re.match(_RATE, spelled)):
        raise ValueError("is not a rate; write 100/second, 600/minute or off")
    return f"{found[1]}/{found[2]}"


def _web_address(text: str) -> str:
    if not re.match(r"https?://[^/\s]+\S*$", text):
        raise ValueError("must be a URL that starts with https://")
    return text


def _redis_address(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("redis://", "rediss://")):
        raise ValueError("must be a URL that starts with redis:// or rediss://")
    return url


Rate = Annotated[str, BeforeValidator(_rate, json_schema_input_type=str | Literal[False])]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class AuthSpec(Spec):
    issuer: WebAddress
    """The iss claim that a token must have."""
    audience: str
    """The aud claim that a token must have: as a rule, this server's public URL."""
    jwks_url: WebAddress | None = None
    """Where the issuer publishes its keys."""
    public_key: str | None = None
    """The issuer's public key, as PEM text or the path of a PEM file."""
    secret: SecretStr | None = None
    """A secret shared with the issuer, of 32 characters or more."""
    claims: dict[str, str] = {}
    """Short names for claims, so that claim_NAME can stand for a claim that is a URL."""

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if [self.jwks_url, self.public_key, self.secret].count(None) != 2:
            raise ValueError("needs exactly one of jwks_url, public_key and secret")
        if self.secret is not None and len(self.secret) < _SHORTEST_SECRET:
            raise ValueError(f"has a secret that can be guessed; use {_SHORTEST_SECRET} characters")
        return self


class ServerSpec(Spec):
    name: str = "typeahead"
    """The name that clients see."""
    instructions: str | None = None
    """What a model should know about this server."""
    unknown_ref: Literal["error", "empty"] = "error"
    """The completion of a prompt or template that does not exist."""
    lookup_tool: bool = False
    """Also offer the completions to models, as a tool called lookup."""
    form_tool: bool = False
    """Also offer a tool called form, which chat clients show as a form with drop-downs."""
    watch: bool = False
    """Under wrap and attach, check each call, but change and refuse nothing. Scopes and per-caller
    arguments are still enforced."""
    journal: str | None = Field(default=None, min_length=1)
    """A file that gets a line for each checked call, for `typeahead report`."""
    index_dir: str | None = None
    """The folder of the index files. Default: the user's cache folder."""
    auth: AuthSpec | None = None
    """Demand a bearer JWT on HTTP."""
    allowed_hosts: Names = []
    """The names under which HTTP clients reach this server, besides loopback."""
    allowed_origins: Names = []
    """The origins of web pages that may call this server, besides its own."""
    rate_limit: Rate | None = None
    """Requests for each caller, or off. Default: 100/second on HTTP, off on stdio."""
    rate_limit_storage: Annotated[SecretStr, AfterValidator(_redis_address)] | None = None
    """A redis:// URL, so that processes share the limit. Default: each counts in memory."""
