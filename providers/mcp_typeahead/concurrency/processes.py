"""Runs our functions in another process, which can be limited and stopped as a thread cannot.

`multiprocessing` and `anyio.to_process` would run the host program's main module a second time.
"""

import os
import pickle
import subprocess
import sys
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
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump((function, arguments), self.process.stdin)
            self.process.stdin.flush()
            while (message := pickle.load(self.process.stdout)) is not None:
                if isinstance(message, SourceFailure):
                    raise message
                yield message
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            raise SourceFailure(f"{if_ended} (status {self.process.returncode})") from None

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


def _send(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def main() -> None:
    with suppress(EOFError):  # the parent has closed our input
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                function(_send, *arguments)
                _send(None)
            except SourceFailure as failure:  # not every subclass can be unpickled
                _send(SourceFailure(str(failure), detail=failure.detail[:2000], key=failure.key))
