"""Signs that an origin could not give all that it was asked for, and what its errors mean."""

import re
from collections.abc import Sequence

from mcp_typeahead.errors import Declined

from .facts import Fact

_FAILED = {"err", "error", "errors", "errno", "failed", "failure", "failures", "fault", "exception"}
_FAILED |= {"unreachable", "incomplete", "partial"}
_STOPPED = {"timeout", "timed", "terminated", "aborted", "interrupted", "degraded", "throttled"}
_SUCCEEDED = {"ok", "success", "successful", "succeeded"}
_SETTINGS = {"no", "allow", "ignore", "include", "max", "on"}  # as in `allow_partial_results`

_TROUBLE = re.compile(
    r"rate.?limit|too many|quota|throttl|timed? ?out|unavailable|overload|try again|temporar"
    r"|unauthori[sz]ed|authenticat|credential|expired|internal (server )?error|\bconnect"
    r"|(invalid|missing|no|bad|unknown) (access |api |auth )?(token|auth|error|tool|host|response)"
    r"|api key|(token|host|tool|method|module|command|server) (was |is )?(not found|invalid)"
    r"|resolve host|no such host|no (access|permission)|(http|status|code)\W{0,3}(401|429|5\d\d)\b"
)
_NOT_THERE = re.compile(
    r"not ?found|no such|(not|n't|never) exist|non.?existent|unknown|\b(404|410)\b|key ?error"
    r"|(not|n't|unable to|failed to) (be )?(find|found|locate|resolve)|(^|: )no \w+|deleted"
    r"|\bno (\w+ ){0,3}(found|match|with|named|exists)|out of (range|bounds)"
    # A text that cannot be an id is no row's id.
    r"|invalid|malformed|not (a )?valid|validation error|bad (object|revision|id)"
    r"|unrecognized token|near .*: syntax error"
)


class ErrorReply(Declined):
    """An origin's error in its own words, which alone tell what kind of error it is."""

    def __init__(self, message: str, words: str) -> None:
        super().__init__(message, detail=words[:200])
        self.words = words[:2000]


def failure_in(facts: Sequence[Fact]) -> ErrorReply | None:
    signs = [fact for fact in facts if _says_failure(fact)]
    if not signs:
        return None
    messages = [fact for fact in facts if fact.words & {"message", "msg", "detail", "reason"}]
    words = "; ".join(f"{fact.name}: {fact.value}" for fact in dict.fromkeys(signs + messages))
    # Deeper names may be the origin's data, which does not belong in the log.
    name = Fact(signs[0].path[: signs[0].shared + 1], None).name
    return ErrorReply(f"the reply reports a failure in `{name}`", words)


def says_trouble(text: str) -> bool:
    """Whether an error is about the origin or our rights, and not about what we asked for."""
    return _TROUBLE.search(_plain(text)) is not None


def says_not_there(error: Declined, asked: str = "") -> bool:
    """Errors quote the value that was `asked` for, and its words do not count."""
    text = error.words if isinstance(error, ErrorReply) else error.detail
    if asked:
        text = re.sub(rf"(?<!\w){re.escape(asked)}(?!\w)", "X", text)
    if says_trouble(text):
        return False
    return not isinstance(error, ErrorReply) or _NOT_THERE.search(_plain(text)) is not None


def _plain(text: str) -> str:
    return text.lower().replace("_", " ")


def _says_failure(fact: Fact) -> bool:
    if fact.words & _SETTINGS:
        return False
    if fact.all_words & _FAILED:
        return fact.is_set and fact.text not in {*_SUCCEEDED, "200", "no error", "0.0"}
    if fact.words & _STOPPED:
        return fact.flag is True
    if fact.words & _SUCCEEDED:
        return fact.flag is False
    if fact.words & {"status", "result"} and not fact.shared:
        is_http_error = 400 <= (fact.number or 0) < 600
        return is_http_error or bool(set(re.split(r"[\W_]", fact.text)) & {*_FAILED, "fail"})
    return False
