"""Imports the product once, then forks a process for each command that launcher.py sends.

A fresh `typeahead` spends a second or two on imports. A forked one is as isolated, and starts at once.
"""

import atexit
import functools
import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from .internals import fork_index_builds, shorten_polls

ENVIRONMENT = dict(os.environ)  # before a test changes it
IMPORTED_ON_FIRST_USE = [
    "aiosqlite",
    "alembic.config",
    "anyio._backends._asyncio",
    "httpcore2",
    "jsonschema",
    "rich.cells",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "uvicorn.protocols.http.auto",
]


@functools.cache
def forked_python():
    """Acts as `python` before `-m`, `-c` or a script. Its server ends with this process."""
    folder = tempfile.mkdtemp(prefix="typeahead-fork-")
    address = f"{folder}/socket"
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=ENVIRONMENT,
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    return _launcher(address)


def _launcher(address):
    return [sys.executable, "-IS", str(Path(__file__).with_name("launcher.py")), address]


def forked_typeahead():
    return [*forked_python(), "-m", "mcp_typeahead"]


def _import_everything():
    import mcp_typeahead

    for module in pkgutil.walk_packages(mcp_typeahead.__path__, "mcp_typeahead."):
        if not module.name.endswith("__main__"):
            with suppress(ImportError):  # the command that needs it will say so
                importlib.import_module(module.name)
    for name in IMPORTED_ON_FIRST_USE:
        importlib.import_module(name)
    gc.freeze()  # or each fork would copy all these pages when it collects


def _fork_for_each_connection(listener):
    """Returns in the fork."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            connection, _ = listener.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return connection
            connection.close()
    os._exit(0)


def _watch(pid, connection):
    """Reports how the command ends, and ends it if its launcher is killed."""

    def kill_with_launcher():
        with suppress(OSError):
            connection.recv(1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    threading.Thread(target=kill_with_launcher).start()
    try:
        connection.sendall(marshal.dumps(pid))
        connection.sendall(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
    finally:
        os._exit(0)


def _take_streams(descriptors):
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        os.dup2(descriptors[number], number)
        os.close(descriptors[number])
        stream = open(number, "w" if number else "r", encoding="utf-8", closefd=False)  # noqa: SIM115
        if os.environ.get("PYTHONUNBUFFERED"):
            stream.reconfigure(line_buffering=True)
        if name == "stderr":
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _main():
    del sys.path[0]  # the tests' folder, which a real command would not see
    listener = socket.socket(fileno=int(sys.argv[1]))
    launcher = _launcher(listener.getsockname())
    shorten_polls(setattr)
    fork_index_builds(setattr, lambda: launcher)
    _import_everything()
    with _fork_for_each_connection(listener) as connection:
        descriptors = socket.recv_fds(connection, 1, 3)[1]
        with connection.makefile("rb") as request:
            arguments, folder, environment = marshal.load(request)
        if pid := os.fork():
            for descriptor in descriptors:
                os.close(descriptor)
            _watch(pid, connection)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    _take_streams(descriptors)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    _exit_after(arguments)


def _exit_after(arguments):
    """Ends as Python does, but frees no modules: that takes longer than most commands."""
    try:
        _run(arguments)
        status = 0
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            raise
        status = end.code or 0
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _run(arguments):
    if arguments[0] == "-c":
        sys.argv[:] = ["-c", *arguments[2:]]
        sys.path.insert(0, "")
        exec(arguments[1], {"__name__": "__main__"})
    elif arguments[0] == "-m":
        sys.argv[:] = arguments[1:]
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv[:] = arguments
        sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main()
