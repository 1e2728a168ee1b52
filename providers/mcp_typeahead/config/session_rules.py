"""What a database's `session` may hold."""

import re
from collections.abc import Iterator, Mapping

from .sql.lexer import DialectName

_NAME = re.compile(r"[^\W\d][\w$]*(\.[^\W\d][\w$]*)*")
_CLAIM = re.compile(r":claims|:claim_\S+")
_LIKE_A_CLAIM = re.compile(r"^\s*:\w|[:{]\s*claim|^claims?[-._]|^claims$", re.IGNORECASE)
# By setting, what depends on our own value for it.
_OURS = {
    "default_transaction_read_only": "keeps every statement read-only",
    "transaction_read_only": "keeps every statement read-only",
    "statement_timeout": "enforces `timeout`",
    "transaction_timeout": "would compete with `timeout`",
    "session_authorization": "is the login; use `role`",
    "standard_conforming_strings": "decides how SQL is read",
    "client_encoding": "decides how text is read",
    "datestyle": "decides how dates are written",
}


def session_problems(
    session: Mapping[str, str], dialect: DialectName
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each problem, with its key below `session`."""
    if session and dialect != "postgresql":
        yield (), "`session` is for PostgreSQL; here, give each source a claim_ parent"
        return
    seen = set()
    for name, text in session.items():
        if not _NAME.fullmatch(name):
            yield (name,), f'"{name}" is no name of a setting; write one like app.tenant_id'
        elif reason := _OURS.get(name.lower()):
            yield (name,), f"`session` cannot set {name}, which {reason}; remove it"
        elif name.lower() in seen:
            yield (name,), f"{name} is set twice, since case does not count; remove one"
        elif _LIKE_A_CLAIM.search(text) and not _CLAIM.fullmatch(text):
            # As a constant, it would give all callers the same rows.
            advice = 'write ":claim_NAME" or ":claims" as the whole value'
            yield (name,), f"no claim is filled into {name}; {advice}"
        seen.add(name.lower())
