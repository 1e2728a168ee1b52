"""Who is asking."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from mcp_typeahead.errors import RequestError

from .host_tools import HostTools

MAX_CLAIM_MEMBERS = 100


@dataclass(frozen=True)
class Caller:
    """The verified identity behind a request. All of it is empty for an anonymous caller."""

    subject: str | None = None
    scopes: Collection[str] = frozenset()
    claims: Mapping[str, Any] = field(default_factory=dict)
    host: HostTools | None = field(default=None, compare=False, repr=False)  # we set it

    def __post_init__(self) -> None:
        # Kept as one string, "audit" would be found in "audit:read".
        scopes = self.scopes.split() if isinstance(self.scopes, str) else self.scopes
        object.__setattr__(self, "scopes", frozenset(scopes))

    @property
    def key(self) -> str:
        """Tells callers apart, to give each a fair share. It decides nothing about rights."""
        to_host = self.host.whose_lists if self.host else None
        return str(hash((self.subject or repr(self.claims), to_host)))


ANONYMOUS = Caller()


def claim_members(caller: Caller, name: str) -> tuple[str, ...]:
    """The texts that a claim stands for: one, several for a list, or none."""
    claim = caller.claims.get(name)
    members = claim if isinstance(claim, list | tuple | set | frozenset) else [claim]
    if len(members) > MAX_CLAIM_MEMBERS:
        raise RequestError(f'the claim "{name}" has more than {MAX_CLAIM_MEMBERS} members')
    texts = {
        str(member).lower() if isinstance(member, bool) else str(member)
        for member in members
        if member is not None and not isinstance(member, Mapping | list)
    }
    return tuple(sorted(text for text in texts if text.strip() and "\0" not in text))
