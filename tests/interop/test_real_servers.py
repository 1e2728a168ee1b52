"""Sources behind servers that others wrote, each started here."""

import json
import subprocess
from pathlib import Path

import httpx2
import pytest

from support.manual import blocks, save
from support.product import eventually, over_stdio, values
from support.programs import ROOT, free_port, listening, program

pytestmark = [pytest.mark.interop, pytest.mark.usefixtures("node")]
SERVERS = Path(__file__).parent / "node_modules/@modelcontextprotocol"
GIT_BY_HAND = r"""
sources:
  branch:
    tool: git_branch
    with: {repo_path: ":repo_path", branch_type: local}
    pattern: '^[*+ ] (?P<value>\S+)$'
tools:
  git_checkout: {arguments: {repo_path: , branch_name: branch}}
"""
GIT_PACKAGE = "packages: {git: {}}"


def hosted(text, *command, **env):
    return f"host: {json.dumps({'command': command, 'env': env}, default=str)}\n{text}"


async def said(client, tool, *, is_error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    text = "\n".join(block.text for block in result.content)
    assert result.is_error == is_error, text
    return text


class Repository:
    def __init__(self, folder):
        self.path = str(folder)
        folder.mkdir()
        self.git("init", "--initial-branch", "main")
        for message in ("first", "second"):
            self.git("commit", "--allow-empty", "--message", message)
        self.git("branch", "fix-login")

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.path, text=True).strip()

    def guarded_by(self, text):
        return hosted(text, ROOT / ".tools/mcp1/bin/mcp-server-git", "--repository", self.path)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.mark.parametrize("guard", [GIT_BY_HAND, GIT_PACKAGE], ids=["by hand", "package"])
async def test_git_branches_are_corrected_refused_and_known_at_once(write, repository, guard):
    here = {"repo_path": repository.path}
    async with over_stdio("wrap", write(repository.guarded_by(guard))) as client:
        await said(client, "git_checkout", branch_name="Fix Login", **here)
        assert repository.git("branch", "--show-current") == "fix-login"
        refusal = await said(client, "git_checkout", branch_name="mian", is_error=True, **here)
        assert "main" in refusal
        await said(client, "git_create_branch", branch_name="fix_login", **here)
        await said(client, "git_checkout", branch_name="fix_login", **here)
        assert repository.git("branch", "--show-current") == "fix_login"


async def test_the_git_package_lets_every_kind_of_revision_pass(write, repository, tmp_path):
    first, here = repository.git("rev-parse", "HEAD~1"), {"repo_path": repository.path}
    repository.git("tag", "v1.0", first)
    repository.git("tag", "Fix_Login", first)
    repository.git("update-ref", "refs/remotes/origin/old", first)
    revisions = ["HEAD~1", "HEAD^", "main~", first, first[:7], "v1.0", "Fix_Login", "origin/old"]
    file, log = write(repository.guarded_by(GIT_PACKAGE)), tmp_path / "log"
    async with over_stdio("wrap", file, log=log) as client:
        await client.list_tools()
        for revision in revisions:
            assert first in await said(client, "git_show", revision=revision, **here)
        await said(client, "git_diff", target="HEAD", **here)
        assert "main" in await said(client, "git_branch", branch_type="all", contains=None, **here)
        assert "not a value" in await said(client, "git_diff", target="v2", is_error=True, **here)
        await said(client, "git_create_branch", branch_name="a", **here)
        made = await said(client, "git_create_branch", branch_name="b", base_branch="MAIN", **here)
        assert "from 'main'" in made
    assert "provider.yaml" not in log.read_text()


async def test_the_files_of_server_filesystem(node, write, tmp_path):
    notes = write("hello", "files/My Notes.txt")
    guard = rf"""
sources:
  file:
    tool: search_files
    with: {{path: "{notes.parent}", pattern: "**/*"}}
    pattern: '^(?P<value>/.*/(?P<title>.+))$'
tools:
  read_text_file: {{arguments: {{path: file}}}}
"""
    file = write(hosted(guard, node, SERVERS / "server-filesystem/dist/index.js", notes.parent))
    async with over_stdio("wrap", file) as client:
        assert await said(client, "read_text_file", path=str(notes)) == "hello"
        assert (await said(client, "read_text_file", path="My Notes.txt")).startswith("hello")
        assert str(notes) in await said(client, "read_text_file", path="notse", is_error=True)


async def test_an_entity_of_server_memory_is_used_right_after_it_is_made(node, write, tmp_path):
    guard = """
sources:
  entity: {tool: read_graph, rows: entities, value: name, description: entityType}
tools:
  add_observations: {arguments: {observations.entityName: entity}}
"""
    server = SERVERS / "server-memory/dist/index.js"
    file = write(hosted(guard, node, server, MEMORY_FILE_PATH=tmp_path / "memory.jsonl"))
    noted = [{"entityName": "acme tools", "contents": ["sells hinges"]}]
    async with over_stdio("wrap", file) as client:
        refusal = await said(client, "add_observations", observations=noted, is_error=True)
        assert "not a value" in refusal
        made = {"name": "Acme Tools", "entityType": "company", "observations": []}
        await said(client, "create_entities", entities=[made])
        await said(client, "add_observations", observations=noted)
        [entity] = (await client.call_tool("read_graph", {})).structured_content["entities"]
        assert entity == made | {"observations": ["sells hinges"]}


@pytest.fixture
def meilisearch(tmp_path):
    port, key = free_port(), "a master key for this test alone"
    command = [program("meilisearch", "conda-forge has it"), "--no-analytics", "--master-key", key]
    options = {"headers": {"Authorization": f"Bearer {key}"}, "trust_env": False, "timeout": 30}
    with (
        listening([*command, "--http-addr", f"127.0.0.1:{port}"], port, cwd=tmp_path),
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", **options) as client,
    ):
        yield client


async def finished(meilisearch, response):
    task = f"/tasks/{response.json()['taskUid']}"
    await eventually(lambda: meilisearch.get(task).json()["status"], "succeeded")


ONE_INDEX = {
    "products-{claim_tenant}": "products",
    "[id, name]}": "[id, name, tenant]}\n    depends_on: {claim_tenant: tenant}",
}


@pytest.mark.parametrize("edits", [{}, ONE_INDEX], ids=["an index each", "one index"])
async def test_the_search_cluster_of_the_manual(meilisearch, tmp_path, edits):
    products = {
        "north": [{"id": 17, "name": "Brass Hinge"}, {"id": 18, "name": "Steel Screw"}],
        "south": [{"id": 29, "name": "Brass Handle"}],
    }
    index_of = {tenant: "products" if edits else f"products-{tenant}" for tenant in products}
    for tenant, rows in products.items():
        index = f"/indexes/{index_of[tenant]}"
        meilisearch.put(f"{index}/settings/searchable-attributes", json=["name"])
        rows = [row | {"tenant": tenant} for row in rows]
        await finished(meilisearch, meilisearch.post(f"{index}/documents", json=rows))
    rights = {"actions": ["search", "documents.get"], "indexes": ["*"], "expiresAt": None}
    key = meilisearch.post("/keys", json=rights).json()["key"]
    [example] = [b for b in blocks(ROOT / "docs/deployment.md") if b.title == "search.yaml"]
    for old, new in edits.items():
        example.text = example.text.replace(old, new)
    save(example, tmp_path)

    env = {"SEARCH_URL": str(meilisearch.base_url).rstrip("/"), "SEARCH_KEY": key}
    serving = ["serve", tmp_path / example.title, "--claim", "tenant=north"]
    async with over_stdio(*serving, env=env) as client:
        await eventually(lambda: values(client, "describe", "product", "brass h"), ["17"])
        for text in ("17", "brass hinge"):
            assert (await said(client, "order", product=text)).startswith("Ordered 17.")
        for theirs in ("29", "Brass Handle"):
            assert "not a value" in await said(client, "order", product=theirs, is_error=True)
        gone = meilisearch.delete(f"/indexes/{index_of['north']}/documents/17")
        await finished(meilisearch, gone)
        assert "not a value" in await said(client, "order", product="17", is_error=True)
