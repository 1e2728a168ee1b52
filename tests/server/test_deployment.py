"""The examples of docs/deployment.md, and what a rollout relies on."""

import json
import os
import re
import subprocess
import sys

import psutil
import pytest

from support.manual import blocks, save
from support.product import (
    TYPEAHEAD,
    HttpServer,
    completion_params,
    eventually,
    forked_typeahead,
    over_http,
    over_stdio,
    values,
)
from support.programs import ROOT, free_port, listening


@pytest.mark.parametrize("name", ["Dockerfile", "typeahead.service"])
async def test_the_examples_serve_both_entries_of_a_client(tmp_path, name):
    port = free_port()
    for block in blocks(ROOT / "docs/deployment.md"):
        block.text = block.text.replace("/etc/typeahead", str(tmp_path))
        block.text = block.text.replace("8000", str(port)).replace("0.0.0.0", "127.0.0.1")
        if block.title:
            save(block, tmp_path)
    local, remote = json.loads((tmp_path / "mcp.json").read_text())["mcpServers"].values()
    options, text = (
        {"env": os.environ | local["env"], "cwd": tmp_path},
        (tmp_path / name).read_text(),
    )
    start = re.search("^(?:CMD |ExecStart=)(.*)", text, re.MULTILINE)[1]
    command = json.loads(start) if name == "Dockerfile" else start.split()
    bearer = subprocess.check_output([sys.executable, "mint.py"], text=True, **options).strip()
    with listening([*forked_typeahead(), *command[1:]], port, **options) as process:
        server = HttpServer(port, process, None)
        await eventually(lambda: server.get("/readyz").status_code, 200)
        for probe in re.findall("HEALTHCHECK CMD (.*)", text):
            subprocess.run([sys.executable, *json.loads(probe)[1:]], check=True, env={})
        headers = {
            key: sent.replace("YOUR_TOKEN", bearer) for key, sent in remote["headers"].items()
        }
        assert server.url() == remote["url"]
        assert [server.post("ping", headers=h).status_code for h in (headers, {})] == [200, 401]
    async with over_stdio(*local["args"], env=local["env"]) as client:
        assert await values(client, "plan", "season", "su") == ["summer"]


@pytest.mark.parametrize(
    ("role", "revoked", "status"),
    [("reader", "", 200), ("guest:wrong", "", 503), ("reader", "t", 503), ("reader", "u", 503)],
)
async def test_a_rollout_can_fail_on_a_password_or_role(write, postgres, role, revoked, status):
    script = "CREATE TABLE t AS SELECT 'a' AS value; CREATE TABLE u (id int);"
    name = postgres.create(script + (revoked and f"REVOKE SELECT ON {revoked} FROM reader"))
    file = write(f"""
        databases: {{d: "{postgres.url(name, role)}"}}
        sources: {{s: {{table: t}}}}
        resources: {{"a://u/{{id}}": {{query: "SELECT id FROM u WHERE id = :id"}}}}
    """)
    with over_http(file) as server:
        await eventually(lambda: server.get("/readyz").status_code, 200)
        await eventually(lambda: server.get("/readyz?sources").status_code, status)
        if status == 503:
            await eventually(lambda: "error: /readyz?sources" in server.log.read_text())
            assert server.get("/readyz?sources").text == "a source cannot be read; see the log"


@pytest.mark.more
async def test_workers_name_themselves_and_end_with_a_killed_parent(write):
    file = write("prompts: {p: {arguments: {a: }, template: x}}")
    with over_http(file, "--workers", 2, "--access-log", command=TYPEAHEAD) as server:
        server.post("completion/complete", completion_params("p", "a"))
        workers = psutil.Process(server.process.pid).children()
        assert int(re.search(r"\[(\d+)\] info: request", server.log.read_text())[1]) in [
            w.pid for w in workers
        ]
        server.process.kill()
        await eventually(
            lambda: [w for w in workers if w.is_running() and w.status() != "zombie"], []
        )


def test_the_access_log_has_only_names_from_the_file(write):
    file = write(
        "server: {rate_limit: 5/hour}\nprompts: {p: {arguments: {a: }, template: x}}\n"
        "resources: {'a://b/{c}': {template: x}}"
    )
    with over_http(file, "--access-log", "--log-json") as server:
        server.post("resources/read", {"uri": "a://b/private"})
        for asked in [
            ("p", "a", "private"),
            ("p", "private"),
            ("private", "a"),
            ("p", 1),
            ("p", "a"),
        ]:
            server.post("completion/complete", completion_params(*asked))
    log = server.log.read_text()
    lines = [line for line in map(json.loads, log.splitlines()) if "ms" in line]
    assert [(line["ref"], line["argument"], line["outcome"]) for line in lines] == [
        ("a://b/{c}", None, "ok"),
        ("p", "a", "ok"),
        ("p", None, "ok"),
        (None, None, "refused"),
        (None, None, "refused"),
        ("p", "a", "rate_limited"),
    ]
    assert "private" not in log
