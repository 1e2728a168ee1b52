"""`init` on servers that others wrote. Each unedited draft then takes valid calls."""

import json
import sqlite3
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest
import yaml

from support.product import over_stdio, typeahead
from support.programs import ROOT

pytestmark = [pytest.mark.interop, pytest.mark.usefixtures("node")]
TOOLS = ROOT / ".tools"
MEMORY = Path(__file__).parent / "node_modules/@modelcontextprotocol/server-memory/dist/index.js"


def draft(folder, *arguments, least):
    """The file, once it has at least so many guarded arguments, and all is short."""
    said = typeahead("init", *arguments, cwd=folder).stdout
    file = folder / "typeahead.yaml"
    assert len(said.splitlines()) <= 15
    assert len(file.read_text().splitlines()) <= 60
    assert int(said.partition("Guarded arguments: ")[2].partition(",")[0]) >= least
    return file


async def is_refused(client, tool, **arguments):
    """By the guard. The host's own errors do not count."""
    result = await client.call_tool(tool, arguments)
    return result.is_error and "was not run" in result.content[0].text


async def test_memory(node, tmp_path):
    entities = [
        {"type": "entity", "name": name, "entityType": kind, "observations": [f"about {name}"]}
        for name, kind in [("Ada Stone", "person"), ("Acme", "company"), ("Alan", "person")]
    ]
    relation = {"from": "Ada Stone", "to": "Acme", "relationType": "works_at"}
    store = tmp_path / "memory.jsonl"
    store.write_text("\n".join(map(json.dumps, [*entities, {"type": "relation", **relation}])))
    file = draft(tmp_path, "--", "env", f"MEMORY_FILE_PATH={store}", node, MEMORY, least=8)
    async with over_stdio("wrap", file) as client:
        new = {"name": "Zed", "entityType": "person", "observations": []}
        assert not await is_refused(client, "create_entities", entities=[new])
        assert not await is_refused(client, "open_nodes", names=["Zed", "Acme"])
        assert not await is_refused(client, "search_nodes", query="Ac")
        link = relation | {"from": "Zed", "relationType": "owns"}
        assert not await is_refused(client, "create_relations", relations=[link])
        assert await is_refused(client, "create_relations", relations=[link | {"to": "Nobody"}])
        assert await is_refused(client, "open_nodes", names=["Nobody"])


async def test_excel(tmp_path):
    books = tmp_path / "books"
    (books / "old").mkdir(parents=True)
    for name in ("budget.xlsx", "staff.xlsx", "old/plan.xlsx"):
        book = openpyxl.Workbook()
        book.active.title = "Summary"
        book.create_sheet(Path(name).stem.title()).append(["a", 1])
        book.save(books / name)
    command = [TOOLS / "hosts/bin/excel-mcp-server", "stdio", "--allow-dir", books]
    file = draft(tmp_path, "--", *command, least=80)
    async with over_stdio("wrap", file) as client:
        for path in ("budget.xlsx", "./budget.xlsx", str(books / "budget.xlsx")):
            assert not await is_refused(client, "read_range", path=path, sheet="Budget")
        assert not await is_refused(client, "read_range", path="old/plan.xlsx", sheet="Plan")
        assert not await is_refused(client, "create_workbook", path="new.xlsx", sheets=["One"])
        assert not await is_refused(client, "create_sheet", path="new.xlsx", new_name="Two")
        assert not await is_refused(client, "describe_sheet", path="new.xlsx", sheet="Two")
        assert not await is_refused(client, "find_cells", path="staff.xlsx", query="a")
        new = {"path": "staff.xlsx", "sheet": "New"}
        assert not await is_refused(client, "import_csv", csv_path="a.csv", **new)
        assert not await is_refused(client, "create_chart", chart_type="bar", **new)
        assert await is_refused(client, "delete_sheet", path="staff.xlsx", sheet="Budget")
        assert await is_refused(client, "describe_workbook", path="bugdet.xlsx")


async def test_sqlite(tmp_path):
    database = sqlite3.connect(tmp_path / "shop.db")
    database.executescript("CREATE TABLE orders (id); CREATE TABLE customers (id)")
    database.close()
    command = [TOOLS / "mcp1/bin/mcp-server-sqlite", "--db-path", tmp_path / "shop.db"]
    file = draft(tmp_path, "--tools", "list_tables,describe_table", "--", *command, least=1)
    async with over_stdio("wrap", file) as client:
        assert not await is_refused(client, "describe_table", table_name="orders")
        assert not await is_refused(client, "describe_table", table_name="ORDERS")
        assert await is_refused(client, "describe_table", table_name="odrers")


def test_git_revisions_are_not_taken_for_branches(tmp_path):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("init -b main", "commit --allow-empty -m first", "branch fix-login"):
        subprocess.run(["git", *who, *step.split()], cwd=tmp_path, check=True)
    file = draft(tmp_path, "--", TOOLS / "mcp1/bin/mcp-server-git", "--repository", ".", least=2)
    assert yaml.safe_load(file.read_text())["tools"].keys() == {"git_create_branch", "git_checkout"}


DATASOURCES = [
    {"id": 1, "uid": "prom-prod", "name": "Prometheus prod", "type": "prometheus"},
    {"id": 2, "uid": "loki-prod", "name": "Loki prod", "type": "loki"},
]
FOLDERS = [
    {"id": 1, "uid": "fo-ops", "title": "Operations", "type": "dash-folder"},
    {"id": 2, "uid": "fo-web", "title": "Web", "type": "dash-folder"},
]
DASHBOARDS = [
    {"id": 3, "uid": "node-load", "title": "Node load", "type": "dash-db", "folderUid": "fo-ops"},
    {"id": 4, "uid": "checkout", "title": "Checkout", "type": "dash-db", "folderUid": "fo-web"},
]


def grafanas_answer(path, query):
    if path == "/api/search":
        rows = FOLDERS if query.get("type") == "dash-folder" else DASHBOARDS
        rows = [row for row in rows if query.get("query", "").lower() in row["title"].lower()]
        if "folderUIDs" in query:
            rows = [row for row in rows if row.get("folderUid") == query["folderUIDs"]]
        size, page = int(query.get("limit", 1000)), max(int(query.get("page", 1)), 1)
        return rows[(page - 1) * size : page * size]
    answers = {"/api/datasources": DATASOURCES, "/api/frontend/settings": {}}
    for row in DATASOURCES:
        answers[f"/api/datasources/uid/{row['uid']}"] = row
        answers[f"/api/datasources/name/{row['name'].replace(' ', '%20')}"] = row
        if path.startswith("/api/datasources") and f"/uid/{row['uid']}/" in path:
            return {"status": "success", "data": ["job", "instance"]}
    for row in DASHBOARDS:
        answers[f"/api/dashboards/uid/{row['uid']}"] = {
            "dashboard": row | {"panels": []},
            "meta": {},
        }
        answers[f"/api/dashboards/uid/{row['uid']}/versions"] = {"versions": [{"version": 1}]}
    return answers.get(path)


class Grafana(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        answer = grafanas_answer(url.path, {k: v[0] for k, v in parse_qs(url.query).items()})
        self.send_response(404 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"message": "Not found"} if answer is None else answer).encode()
        )

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def grafana():
    with ThreadingHTTPServer(("127.0.0.1", 0), Grafana) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_grafana(grafana, tmp_path):
    # Other groups of tools, such as docs, would call grafana.com.
    groups = "search,datasource,prometheus,loki,dashboard,folder"
    program = [
        TOOLS / "hosts/bin/mcp-grafana",
        "-usage-stats",
        "disabled",
        "-enabled-tools",
        groups,
    ]
    file = draft(tmp_path, "--", "env", f"GRAFANA_URL={grafana}", *program, least=24)
    async with over_stdio("wrap", file) as client:
        assert not await is_refused(client, "list_datasources", name="prod")
        assert not await is_refused(client, "search_dashboards", query="node")
        assert not await is_refused(client, "get_datasource", name="Loki prod")
        assert not await is_refused(client, "get_dashboard_summary", uid="checkout")
        assert not await is_refused(client, "create_folder", title="A", uid="a", parentUid="fo-ops")
        assert not await is_refused(client, "list_loki_label_names", datasourceUid="loki-prod")
        assert await is_refused(client, "list_loki_label_names", datasourceUid="lokki")
        assert await is_refused(client, "get_dashboard_summary", uid="prom-prod")
        assert await is_refused(client, "create_folder", title="A", parentUid="nowhere")
