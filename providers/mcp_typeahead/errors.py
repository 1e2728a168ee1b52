"""What can go wrong with a request."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RequestError(Exception):
    """The request is at fault. The message is meant for whoever sent it."""


class UnknownRefError(RequestError):
    """No such prompt, template or resource exists for this caller."""


class SourceError(Exception):
    """A source could not answer. The message holds no SQL, driver text or rows."""

    argument: str | None = None  # whose source it was


class SourceFailure(Exception):  # noqa: N818
    """Raised inside a source, and turned into a `SourceError` on the way out.

    The message goes to the log, so it never quotes typed text or rows. `detail` may: it is shown
    to the person who runs a command, and logged at debug level.
    """

    public = "its source failed"

    def __init__(self, message: str, *, detail: str = "", key: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.detail = detail
        self.key = key  # the key of the source's definition to blame, if one is known

    def in_full(self) -> str:
        return f"{self}: {self.detail}" if self.detail else str(self)


class Timeout(SourceFailure):
    public = "its source took too long"

    def __init__(self) -> None:
        super().__init__("no answer within the timeout", key=("timeout",))


class Overloaded(SourceFailure):
    public = "its source is overloaded"


class IndexBuilding(SourceFailure):
    public = "its index is being built"


class StillFetching(SourceFailure):
    public = "its list is still being fetched"


class RateLimited(SourceFailure):
    public = "its source is limiting requests"


class LoginNeeded(SourceFailure):
    """The message names the command to run. The client's user has to run it, so it is public."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.public = message


class Declined(SourceFailure):
    """An origin has answered, but not with rows: a tool's error, or HTTP 404 and its like."""


@contextmanager
def failing_to(verb: str, argument: str, ref: str) -> Iterator[None]:
    """Turns a source's failure into an error that a client may see."""
    try:
        yield
    except SourceFailure as failure:
        error = SourceError(f'cannot {verb} "{argument}" of "{ref}": {failure.public}')
        error.argument = argument
        raise error from failure


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else None


def remedy(word: str, known: Iterable[str]) -> str:
    """Say what to write in place of an unknown name."""
    names = list(known)
    if match := nearest(word, names):
        return f'did you mean "{match}"?'
    if not names:
        return "there are none"
    return "choose from " + ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
