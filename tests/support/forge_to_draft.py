"""A host whose lists need samples or hide rows, and whose other tools could mislead a trial."""

import json
import uuid
from datetime import date
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

ISSUES = [
    {"id": 901, "number": 1, "title": "It crashes", "state": "open"},
    {"id": 902, "number": 2, "title": "It is slow", "state": "closed"},
]
CHANNELS = {"public_channel": "C0GENERAL,general", "private_channel": "G0SECRET,secret"}
TYPES = "Comma-separated. Allowed values: 'public_channel', 'private_channel'"
PROJECTS = [
    {"ref": "p-31bc", "titre": "Fusée", "debut": "2024-01-15"},
    {"ref": "p-77aa", "titre": "Jardin", "debut": "2024-03-02"},
]

server = MCPServer("forge")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@reads
def list_issues(owner: str, repo: str, state: Literal["open", "closed", "all"] = "open") -> str:
    rows = [row for row in ISSUES if state in ("all", row["state"])]
    return json.dumps(rows if (owner, repo) == ("acme", "shop") else [])


@reads
def get_issue(owner: str, repo: str, issue_number: int) -> str:
    found = [row for row in ISSUES if row["number"] == issue_number]
    return json.dumps(found[0] if found else {"success": False, "message": "Not Found"})


@server.tool()
def close_issue(owner: str, repo: str, issue_number: int) -> str:
    return "closed"


@reads
def list_branches(owner: str, repo: str, page: int = 1, per_page: int = 30) -> str:
    return json.dumps([{"name": "main"}, {"name": "fix"}][(page - 1) * per_page : page * per_page])


@server.tool()
def create_branch(owner: str, repo: str, branch: str, from_branch: str) -> str:
    return branch


@reads
def channels_list(channel_types: Annotated[str, Field(description=TYPES)]) -> str:
    return "\n".join(["ID,Name", *(CHANNELS[kind] for kind in channel_types.split(","))])


@reads
def conversations_history(channel_id: str) -> str:
    if not any(channel_id in row.split(",") for row in CHANNELS.values()):
        raise ToolError("channel_not_found")
    return "hello there"


@server.tool()
def post_message(channel_id: str) -> str:
    return channel_id


@reads
def lister_projets() -> str:
    return json.dumps({"resultats": PROJECTS})


@reads
def lire_projet(id: str) -> str:
    found = [row for row in PROJECTS if row["ref"] == id]
    return json.dumps(found[0] if found else {"erreur": "introuvable", "trace": uuid.uuid4().hex})


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def supprimer_projet(id: str) -> str:
    return id


@server.tool()
def creer_projet(id: str, titre: str) -> str:
    return id


@reads
def activite(depuis: str) -> str:
    return json.dumps([row for row in PROJECTS if row["debut"] >= str(date.fromisoformat(depuis))])


@reads
def traduire(texte: str) -> str:
    if texte not in ("Fusée", "p-31bc", "bonjour"):
        raise ToolError("rate limit exceeded")
    return "a translation"


server.run()
