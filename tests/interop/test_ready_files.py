"""The unedited draft from each ready file, in front of its real server."""

import json
import os
import subprocess
import time
from pathlib import Path

import httpx2
import pytest
import redis

from support.product import over_stdio, sqlite, typeahead
from support.programs import ROOT, free_port, lacking, listening, redis_server

pytestmark = [pytest.mark.interop, pytest.mark.usefixtures("node")]
MODULES = Path(__file__).parent / "node_modules"
KUBERNETES = ROOT / ".tools/kubernetes/bin"


def drafted(folder, ready_file, *command, env=None):
    file = folder / "typeahead.yaml"
    done = typeahead("init", "-o", file, "--", *command, env=env)
    assert f"ready file {ready_file}" in done.stdout + done.stderr
    assert len(file.read_text().splitlines()) <= 70
    checked = typeahead("check", file, env=env)
    for line in (checked.stdout + checked.stderr).splitlines():
        assert "warning:" not in line or "as read-only" in line, line
    return file


async def said(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    text = "\n".join(block.text for block in result.content)
    assert not result.is_error, text
    assert "was taken as" not in text
    return text


async def offers(client, meant, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    assert f'"{meant}"' in result.content[0].text


async def test_sqlite(tmp_path):
    script = 'CREATE TABLE orders (a); CREATE TABLE "it\'s" (b); CREATE VIEW late AS SELECT 1 AS c'
    command = [ROOT / ".tools/mcp1/bin/mcp-server-sqlite", "--db-path"]
    file = drafted(tmp_path, "sqlite.yaml", *command, sqlite(tmp_path / "shop.db", script))
    async with over_stdio("wrap", file) as client:
        await offers(client, "orders", "describe_table", table_name="ordres")
        await said(client, "create_table", query="CREATE TABLE fresh (d)")
        for name in ("orders", "ORDERS", "late", '"it\'s"', "sqlite_master", "fresh"):
            assert "'cid': 0" in await said(client, "describe_table", table_name=name)


async def test_filesystem(tmp_path, node):
    first, second = tmp_path / "my ${files}", tmp_path / "second"
    for path in (first / "docs/plan.md", first / ".env", second / "other.md"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
    (first / "link").symlink_to(second)
    server = MODULES / "@modelcontextprotocol/server-filesystem/dist/index.js"
    file = drafted(tmp_path, "filesystem.yaml", node, server, first, second)
    async with over_stdio("wrap", file, env={"HOME": str(tmp_path)}) as client:
        inside = ["docs/plan.md", f"{first}/docs/plan.md", ".env", "docs/../.env"]
        for path in [*inside, f"{second}/other.md", "link/other.md", "~/second/other.md"]:
            assert await said(client, "read_text_file", path=path) == "text"
        for path in (".", "docs/", str(first), str(second)):
            await said(client, "list_directory", path=path)
        await said(client, "create_directory", path="new")
        await said(client, "write_file", path="new/a.md", content="a")
        await said(client, "move_file", source="new/a.md", destination="new/b.md")
        await said(client, "read_multiple_files", paths=["new/b.md", ".env"])
        await offers(client, "docs/plan.md", "read_text_file", path=f"{first}/docs/paln.md")
        await offers(client, "docs/plan.md", "move_file", source="plan.md", destination="c.md")
        denied = await client.call_tool("read_text_file", {"path": str(file)})
        assert "Access denied" in denied.content[0].text


async def test_redis(tmp_path):
    port = free_port()
    command = [ROOT / ".tools/redis-mcp/bin/redis-mcp-server", "--host", "127.0.0.1", "--port"]
    with redis_server(port), redis.Redis("127.0.0.1", port) as store:
        store.set("lock:deploy", "held")
        file = drafted(tmp_path, "redis.yaml", *command, port)
        async with over_stdio("wrap", file) as client:
            await offers(client, "lock:deploy", "delete", key="lock-deploy")
            assert "none" in await said(client, "type", key="absent")
            await said(client, "hset", name="user:1", key="city", value="Rome")
            assert "Rome" in await said(client, "hget", name="user:1", key="city")
            await offers(client, "user:1", "hgetall", name="usr:1")
            await said(client, "rpush", name="jobs[*]", value="a")
            await said(client, "rename", old_key="jobs[*]", new_key="queue")
            await said(client, "lpop", name="queue")

            store.mset({f"item:{number}": "here" for number in range(50_000)})
            store.config_resetstat()
            for number in range(5):
                assert "here" in await said(client, "get", key=f"item:{number}")
            assert (await client.call_tool("get", {"key": "item:x"})).is_error
            assert store.info("commandstats")["cmdstat_scan"]["calls"] <= 2 * 6


@pytest.fixture
def cluster(tmp_path):
    """An API server that runs nothing. Gives the environment that leads to it, and to no other."""
    if not KUBERNETES.is_dir():
        lacking("Kubernetes", "see `.ci/run`")
    port, etcd_port, key = free_port(), free_port(), tmp_path / "accounts.key"
    url, etcd_url = f"https://127.0.0.1:{port}", f"http://127.0.0.1:{etcd_port}"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (tmp_path / "tokens.csv").write_text("admin,admin,1,system:masters\nguest,guest,2\n")
    users = ("admin", "guest")
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "c", "cluster": {"server": url, "insecure-skip-tls-verify": True}}],
        "users": [{"name": user, "user": {"token": user}} for user in users],
        "contexts": [{"name": user, "context": {"cluster": "c", "user": user}} for user in users],
        "current-context": "admin",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    etcd = [
        KUBERNETES / "etcd",
        f"--data-dir={tmp_path}/etcd",
        f"--listen-client-urls={etcd_url}",
        f"--advertise-client-urls={etcd_url}",
        f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        "--unsafe-no-fsync",
    ]
    api = [
        KUBERNETES / "kube-apiserver",
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={tmp_path}/certificates",
        f"--token-auth-file={tmp_path}/tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={url}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--disable-admission-plugins=ServiceAccount",
    ]
    admin = {"Authorization": "Bearer admin"}
    with listening(etcd, etcd_port), listening(api, port) as server:
        with httpx2.Client(verify=False, trust_env=False, timeout=60, headers=admin) as web:
            deadline = time.monotonic() + 60
            while web.get(f"{url}/readyz").is_error:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            node = {"metadata": {"name": "worker-1"}}
            web.post(f"{url}/api/v1/nodes", json=node).raise_for_status()
        yield {
            "PATH": f"{KUBERNETES}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "KUBECONFIG": str(tmp_path / "kubeconfig"),
            "KUBECONFIG_PATH": str(tmp_path / "kubeconfig"),
            "ENABLE_TELEMETRY": "false",
        }
        server.kill()  # it takes seconds to stop by itself


SHOP = """
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-7d4f}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader},
 rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader},
 roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: guest}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: checkout}, spec: {
  selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}
"""


async def test_kubernetes(tmp_path, node, cluster):
    server = MODULES / "mcp-server-kubernetes/dist/index.js"
    settings = [f"{name}={value}" for name, value in cluster.items()]
    file = drafted(tmp_path, "kubernetes.yaml", "env", *settings, node, server)
    shop = {"namespace": "shop"}
    status = {"subCommand": "history", "resourceType": "deployment"}
    pods, maps = {"resourceType": "po", **shop}, {"resourceType": "configmap", **shop}
    async with over_stdio("wrap", file) as client:
        await said(client, "kubectl_apply", manifest=SHOP, **shop)
        await said(client, "kubectl_get", name="web-7d4f", context="", **pods)
        await said(client, "kubectl_get", resourceType="pods", namespace="all", allNamespaces=True)
        await said(client, "kubectl_get", resourceType="clusterroles", name="system:node")
        await said(client, "kubectl_get", name="settings", context="guest", **maps)  # cannot list
        await said(client, "kubectl_describe", name="web", **pods)
        await said(client, "kubectl_scale", name="checkout", replicas=2, **shop)
        await said(client, "kubectl_get", resourceType="pod/web-7d4f", **shop)
        await said(client, "kubectl_get", resourceType="pods,deploy", **shop)
        await said(client, "kubectl_create", resourceType="namespace", name="fresh")
        await said(client, "kubectl_get", resourceType="pods", namespace="fresh")
        await offers(client, "shop", "kubectl_get", resourceType="pods", namespace="shpo")
        await offers(client, "admin", "kubectl_get", context="admn", **pods)
        await offers(client, "web-7d4f", "kubectl_describe", name="wbe-7d4f", **pods)
        await offers(client, "web-7d4f", "exec_in_pod", name="web", command=["true"], **shop)
        await offers(client, "checkout", "kubectl_rollout", name="chekout", **status, **shop)
        await offers(client, "worker-1", "node_management", operation="cordon", nodeName="wroker-1")
        await offers(client, "guest", "kubectl_context", operation="set", name="Guest")
        await offers(client, "settings", "kubectl_delete", name="setings", **maps)
        await said(client, "kubectl_delete", name="settings", **maps)
