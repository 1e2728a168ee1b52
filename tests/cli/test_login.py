"""What `login` refuses. tests/interop/test_oauth.py logs in."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.product import typeahead
from support.programs import free_port


@pytest.mark.parametrize(
    ("host", "problem"),
    [
        ("command: [x]", "a login is for a remote server"),
        ("command: [x], auth: {client_id: a}", "`auth` goes with `url`"),
        ("url: URL, auth: {client_secret: s3cret}", "`client_secret` needs `client_id`"),
        ("url: URL, auth: {client_id: a, client_secret: [s3cret]}", "client_secret"),
        ("url: URL, auth: {client_id: a, grant: client_credentials}", "and `client_secret`"),
        ("url: URL, auth: {client_id: a}, headers: {Authorization: s3cret}", "keep either"),
        ("url: URL, headers: {Authorization: s3cret}", "no login is used"),
        ("url: URL", "cannot log in"),
    ],
)
def test_a_login_that_cannot_work_says_why(write, host, problem):
    url = f"'http://127.0.0.1:{free_port()}/mcp?key=s3cret'"
    done = typeahead("login", write(f"host: {{{host.replace('URL', url)}}}"), status=1)
    assert problem in done.stderr
    assert "s3cret" not in done.stderr


def test_a_logout_without_a_login_writes_nothing():
    done = typeahead("logout", "--url", f"http://127.0.0.1:{free_port()}/mcp")
    assert "Logged out" in done.stdout
    assert not list(Path.home().iterdir())


def test_oauth_is_not_loaded_without_a_remote_host():
    modules = "mcp_typeahead.cli.app, mcp_typeahead.server.connections.connecting"
    script = f"import sys, {modules}; print('mcp.client.oauth' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
