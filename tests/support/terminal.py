"""A command in a real terminal, and what its screen shows."""

import os
import time
from contextlib import suppress

import pexpect
import pyte


class Terminal:
    def __init__(self, command, rows=24, columns=80):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.Stream(self.screen)
        environment = {**os.environ, "TERM": "xterm-256color"}
        self.child = pexpect.spawn(
            command[0],
            [*map(str, command[1:])],
            dimensions=(rows, columns),
            env=environment,
            encoding="utf-8",
        )
        self.screen.write_process_input = self.child.send  # it asks where the cursor is

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def type(self, keys, *, until):
        """Waits until the screen shows all of these texts."""
        self.child.send(keys)
        deadline = time.monotonic() + 60
        while not all(words in self.text for words in until):
            assert time.monotonic() < deadline, self.text
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self._stream.feed(self.child.read_nonblocking(65536, 0.1))
