"""Runs our functions in another process, which can be limited and stopped as a thread cannot.

`multiprocessing` and `anyio.to_process` would run the host program's main module a second time.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mcp_typeahead.errors import SourceFailure

Send = Callable[[Any], None]
# A worker starts with imports, which the collector would slow down.
_PROGRAM = f"import gc; gc.set_threshold(100_000); from {__name__} import main; main()"


class Worker:
    """A process that runs one function at a time. Both ways, messages are pickled."""

    def __init__(self, *, stderr: int | None = subprocess.DEVNULL, **variables: str) -> None:
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=os.environ
                | variables
                | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # so that it outlasts a Ctrl-C while the server drains
            )
        except OSError as error:
            raise SourceFailure(f"cannot start a process: {error.strerror}") from None

    def run(
        self, function: Callable[..., None], *arguments: object, if_ended: str
    ) -> Iterator[Any]:
        """Calls `function(send, *arguments)` there, and yields what it sends. This blocks.

        Its `SourceFailure` is raised here. If the process ends, `if_ended` is the message.
        """
        self.start(function, *arguments, if_ended=if_ended)
        yield from self.replies()

    def start(self, function: Callable[..., None], *arguments: object, if_ended: str) -> None:
        """Like `run`, but it does not wait. Go on with `tell` and `replies`."""
        self._if_ended = if_ended
        self.tell((function, arguments))

    def tell(self, message: object) -> None:
        """The function gets it from `received`. This blocks while the pipe is full."""
        assert self.process.stdin
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
        except OSError:
            list(self.replies())  # its last message may say why
            raise self._ended() from None

    def replies(self) -> Iterator[Any]:
        assert self.process.stdout
        while True:
            try:
                message = pickle.load(self.process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise self._ended() from None
            if message is None:
                return
            if isinstance(message, Exception):
                raise message
            yield message

    def _ended(self) -> SourceFailure:
        self.close()
        return SourceFailure(f"{self._if_ended} (status {self.process.returncode})")

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


def limit_this_process(**limits: int) -> None:
    """Takes the names of the `resource` module, such as `RLIMIT_AS`."""
    if sys.platform != "win32":
        import resource

        for name, most in limits.items():
            with suppress(ValueError, OSError):  # macOS refuses some, and a lower one may be set
                resource.setrlimit(getattr(resource, name), (most, most))


def received() -> Iterator[Any]:
    """In a worker, what its parent tells it, until that is None."""
    while (message := pickle.load(sys.stdin.buffer)) is not None:
        yield message


def exit_with_parent() -> None:
    """For a worker that is told nothing more. Its input closes however its parent ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _send(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def main() -> None:
    with suppress(EOFError, pickle.UnpicklingError):  # the parent has closed our input
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                function(_send, *arguments)
                _send(None)
            except SourceFailure as failure:  # not every subclass can be unpickled
                _send(SourceFailure(str(failure), detail=failure.detail[:2000], key=failure.key))
