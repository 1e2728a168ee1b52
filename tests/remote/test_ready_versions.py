"""Ready files in front of other versions of their servers."""

import json
import sys

import pytest
import yaml

from support.product import typeahead

HOST = """
import json, sys
from mcp.server.mcpserver import MCPServer

server = MCPServer(sys.argv[1])
for signature, reply in json.loads(sys.argv[2]).items():
    exec(f"@server.tool(annotations={{'readOnlyHint': True}})\\ndef {signature}: return {reply!r}")
server.run()
"""


@pytest.fixture
def draft(tmp_path):
    def run(name, tools):
        host, file = tmp_path / "host.py", tmp_path / "typeahead.yaml"
        host.write_text(HOST)
        typeahead("init", "-o", file, "--", sys.executable, host, name, json.dumps(tools))
        assert "Errors: 0. Warnings: 0." in typeahead("check", file).stdout
        return file.read_text()

    return run


def test_what_a_version_lacks_is_left_out(draft):
    tools = {
        "kubectl_get(resourceType, name='', namespace='', context='', output='')": "any/shop",
        "kubectl_describe(resourceType, name)": "",
        "exec_in_pod(name, namespace='')": "",
    }
    drafted = yaml.safe_load(draft("kubernetes", tools))
    assert set(drafted["sources"]) == {"type", "namespace", "pod"}
    assert set(drafted["tools"]) == {
        "*",
        "kubectl_*",
        "kubectl_get",
        "kubectl_describe",
        "exec_in_pod",
    }
    assert drafted["tools"]["kubectl_describe"] == {"arguments": {"name": None}}
