"""`session`: what a database is told about the caller, so that its own policies filter the rows."""

import json
from dataclasses import dataclass

from .caller import Caller, claim_members

# Each setting's name, with its text.
SettingValues = tuple[tuple[str, str], ...]
ALL_CLAIMS = "*"  # among the names of claims, it stands for `:claims`


def claim_in_setting(text: str) -> str | None:
    if text == ":claims":
        return ALL_CLAIMS
    return text.removeprefix(":claim_") if text.startswith(":claim_") else None


@dataclass(frozen=True)
class SessionSettings:
    written: SettingValues = ()  # each text is a constant, `:claim_NAME` or `:claims`

    @property
    def claims(self) -> frozenset[str]:
        return frozenset(filter(None, (claim_in_setting(text) for _, text in self.written)))

    @property
    def constants(self) -> SettingValues:
        return tuple((name, text) for name, text in self.written if not claim_in_setting(text))

    @property
    def has_rights_of_caller(self) -> bool:
        """Whether a claim decides which tables can be reached at all."""
        chosen = (name for name, text in self.written if claim_in_setting(text))
        return any(name in ("role", "search_path") for name in chosen)

    def for_caller(self, caller: Caller) -> SettingValues | None:
        """None if the caller lacks one of the claims."""
        values = []
        for name, written in self.written:
            claim = claim_in_setting(written)
            text = _text_of(claim, caller) if claim else written
            if text is None:
                return None
            if claim and name == "role" and text == "none":
                return None  # PostgreSQL would take it for the role that logged in
            values.append((name, text))
        return tuple(values)

    def missing_claims(self, caller: Caller) -> list[str]:
        return sorted(claim for claim in self.claims if _text_of(claim, caller) is None)


def as_option(claim: str) -> str:
    """How a command is given this claim."""
    return f"--claim {'NAME' if claim == ALL_CLAIMS else claim}=VALUE"


def _text_of(claim: str, caller: Caller) -> str | None:
    if claim == ALL_CLAIMS:
        # A policy may read any of them, so even `exp` stays, and a new token shares no copy.
        claims = dict(caller.claims)
        return json.dumps(claims, sort_keys=True, default=_as_json) if claims else None
    members = claim_members(caller, claim)
    if not members:
        return None
    if isinstance(caller.claims[claim], list | tuple | set | frozenset):
        return json.dumps(members)  # joined by commas, one member could pass for two
    return members[0]


def _as_json(claim: object) -> object:
    return sorted(claim, key=str) if isinstance(claim, set | frozenset) else str(claim)
