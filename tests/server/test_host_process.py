"""Where a host's command runs, and that it ends with us."""

import json
import os
import select
import signal
import subprocess
import sys

import pytest

from mcp_typeahead import Completer
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.server.connections.connecting import connected

STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.readline()
print("running in", os.getcwd(), file=sys.stderr, flush=True)
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("command", "kill"), [("wrap", os.kill), ("wrap", os.killpg), ("check", os.killpg)]
)
def test_a_host_behind_a_launcher_ends_when_we_are_killed(write, tmp_path, command, kill):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/host.py").write_text(STUBBORN)
    host = {"command": ["sh", "-c", '"$0" host.py; true', sys.executable], "cwd": "app"}
    with subprocess.Popen(
        [sys.executable, "-m", "mcp_typeahead", command, write(json.dumps({"host": host}))],
        bufsize=0,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as ours:
        ours.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        said = next(line for line in ours.stderr if line.startswith(b"running in"))
        kill(ours.pid, signal.SIGKILL)
        assert said.decode().strip().endswith(str(tmp_path / "app"))
        # The host holds this pipe open for as long as it lives.
        assert select.select([ours.stderr], [], [], 20)[0]
        assert ours.stderr.read(1) == b""


async def test_a_wrong_cwd_is_named(write, tmp_path):
    with pytest.raises(SourceFailure) as failed:
        async with connected(HostSpec(command=["sh"], cwd="gone"), tmp_path):
            pass
    assert "check the host's `cwd`" in failed.value.detail
    with pytest.raises(ConfigError, match="`cwd` goes with `command`"):
        Completer.from_file(write("host: {url: 'http://127.0.0.1/mcp', cwd: app}"))
