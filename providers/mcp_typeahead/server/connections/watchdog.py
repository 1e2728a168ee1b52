"""A program that ends a host's process group once its own input ends: that is, when we are killed.

Nothing in our process can react to SIGKILL, but the system then closes our end of the pipe.
"""

import os
import signal
import sys
import time
from contextlib import suppress

_SECONDS_TO_EXIT = 0.5

if __name__ == "__main__" and sys.platform != "win32":
    if group := sys.stdin.read():
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(group), signal.SIGTERM)  # a launcher such as `docker run` passes it on
            time.sleep(_SECONDS_TO_EXIT)
            os.killpg(int(group), signal.SIGKILL)
