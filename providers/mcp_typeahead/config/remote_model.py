"""The keys for a host, and for sources behind a host or an HTTP API."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .fields import Spec
from .kinds import OF_REMOTE, Kind

TEXT, VALUE = "text", "value"  # placeholders that are no parents
IN_URL = re.compile(r"\{(\w+)\}")
_PLACEHOLDER = re.compile(r":([^\W\d]\w*)")


def _checked_url(url: SecretStr) -> SecretStr:
    if not re.fullmatch(r"https?://[^/?#{}\s]+([/?]\S*)?", url.get_secret_value()):
        raise ValueError("must start with https:// or http:// and an address, and hold no space")
    return url


def _checked_headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_.-]+: [ -~]*", f"{name}: {value.get_secret_value()}"):
            raise ValueError(f'must be in ASCII, each on one line; "{name}" is not')
    return headers


def _checked_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    if not groups:
        raise ValueError("needs a named group for each column, such as (?P<value>.+)")
    return pattern


Url = Annotated[SecretStr, AfterValidator(_checked_url)]
Headers = Annotated[dict[str, SecretStr], AfterValidator(_checked_headers)]
Method = Annotated[Literal["GET", "POST"], BeforeValidator(lambda word: str(word).upper())]


def _listed_scopes(scopes: object) -> object:
    return scopes.split() if isinstance(scopes, str) else scopes


Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]  # RFC 6749, section 3.3


class HostAuthSpec(Spec):
    client_id: str | None = Field(None, min_length=1)
    """A client that you have registered. Without it, `login` registers one."""
    client_secret: SecretStr | None = Field(None, min_length=1)
    """That client's secret. It is never logged or stored."""
    scopes: Annotated[list[Scope] | None, BeforeValidator(_listed_scopes)] = None
    """The scopes to ask for, in place of those that the host suggests."""
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    """With `client_credentials` the client acts for itself, and nobody logs in."""
    issuer: str | None = Field(None, pattern=r"^https?://[^\s?#]+$")
    """The authorization server. By default, the one that the host names when first asked."""
    redirect_uri: str | None = Field(
        None, pattern=r"^http://(127\.0\.0\.1|localhost):\d+/[\w./-]*$"
    )
    """The one that is registered for `client_id`, if its port or its path is fixed."""


class HostSpec(Spec):
    command: list[str] | None = Field(None, min_length=1)
    """The program and its arguments."""
    env: dict[str, SecretStr] = {}
    """More environment variables for the command."""
    url: Url | None = None
    """A Streamable HTTP server, in place of a command."""
    headers: Headers = {}
    """Sent to the URL. They are never logged."""
    auth: HostAuthSpec | None = None
    """How to get OAuth tokens for the URL, where `typeahead login` alone is not enough."""
    cwd: str | None = Field(None, min_length=1)
    """The folder in which the command runs. It starts from this file's folder, the default."""

    @field_validator("cwd")
    @classmethod
    def _needs_a_command(cls, cwd: str | None, info: ValidationInfo) -> str | None:
        if cwd and info.data.get("url"):
            raise ValueError("`cwd` goes with `command`")
        return cwd

    def folder_from(self, files_folder: Path) -> Path:
        return files_folder.absolute() / os.path.expanduser(self.cwd or "")  # noqa: PTH111

    @property
    def has_own_authorization(self) -> bool:
        """Whether a header, or a user in the URL, takes the place of a login."""
        has_user = self.url is not None and re.match(r"\w+://[^/?]*@", self.url.get_secret_value())
        return bool(has_user) or "authorization" in map(str.lower, self.headers)

    @property
    def plain_env(self) -> dict[str, str]:
        return {name: text.get_secret_value() for name, text in self.env.items()}

    @property
    def plain_headers(self) -> dict[str, str]:
        return {name: text.get_secret_value() for name, text in self.headers.items()}


class PagesSpec(Spec):
    short_for = "header"

    header: Literal["link"] | None = None
    """The Link header has the next page's URL. `pages: link` is short for this."""
    next: str | None = None
    """Where a reply has the next page's URL, or with `cursor` its cursor."""
    cursor: str | None = None
    """The argument that takes the cursor."""
    page: str | None = None
    """The argument that takes the page's number. The first is 1, or what `with` gives it."""
    offset: str | None = None
    """The argument that takes the number of rows to skip."""
    off: Literal[True] | None = None
    """One reply is the whole list, whatever it looks like. `pages: off` is short for this."""

    @model_validator(mode="before")
    @classmethod
    def _expand_off(cls, data: Any) -> Any:
        return {"off": True} if data in ("off", "false", False, {"off": "true"}) else data


class FetchSpec(Spec):
    tool: Annotated[str | None, Kind("remote", OF_REMOTE)] = None
    """One of the host's tools, which returns the rows."""
    url: Annotated[Url | None, Kind("remote", OF_REMOTE | {"headers", "method"})] = None
    """An HTTP API that returns the rows. {name} in its path is a parent."""
    headers: Headers = {}
    """Sent to the URL. They are never logged."""
    method: Method = "GET"
    """With POST, `with` is the JSON body. Else it is the query."""
    with_: dict[str, Any] = Field({}, alias="with")
    """The arguments. A whole value :name is a parent, and :text is the typed text."""
    rows: str | None = Field(None, min_length=1)
    """Where the list is in JSON or YAML, such as data.items. * is each key of a mapping."""
    pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = None
    """A regular expression. Each match in the reply's text is a row; named groups are columns."""
    format: Literal["json", "csv"] = "json"
    """What the reply's text is."""

    @property
    def placeholders(self) -> list[str]:
        in_url = IN_URL.findall(self.url.get_secret_value()) if self.url else []
        return list(dict.fromkeys([*in_url, *_placeholders_in(self.with_)]))


def placeholder_in(data: object) -> str | None:
    found = _PLACEHOLDER.fullmatch(data) if isinstance(data, str) else None
    return found[1] if found else None


def _placeholders_in(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for member in data.values() if isinstance(data, dict) else data:
            yield from _placeholders_in(member)
    elif name := placeholder_in(data):
        yield name
