"""Outside programs, started on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def lacking(what, how):
    """CI installs everything, so there a missing program is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing; {how}")


def program(name, how):
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, postgresql)]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacking(name, how)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process=None):
    deadline = time.monotonic() + 60
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port), 1).close()
        except OSError:
            if time.monotonic() > deadline or (process and process.poll() is not None):
                raise
            time.sleep(0.02)


def unprivileged():
    """Arguments for subprocess: PostgreSQL and PgBouncer refuse to run as root."""
    return {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}


@contextmanager
def listening(command, port, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_for_port(port, process)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


def redis_server(port):
    command = program("redis-server", "install Debian's redis-server")
    return listening([command, "--bind", "127.0.0.1", "--port", port, "--save", ""], port)
