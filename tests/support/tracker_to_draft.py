"""A host with lists of several shapes. It notes each call in the file that it is given."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

TEAMS = [
    {"id": "t-a", "key": "OPS", "name": "Operations"},
    {"id": "t-b", "key": "ENG", "name": "Engineering"},
    {"id": "t-c", "key": "DES", "name": "Design"},
]
PROJECTS = {"t-a": [], "t-b": [{"id": 7, "name": "Rocket"}], "t-c": [{"id": 8, "name": "Logo"}]}
USERS = [{"id": "u-x", "name": "Ada Stone"}, {"id": "u-y", "name": "Alan Reed"}]


async def noted(context, call_next):
    if context.method == "tools/call":
        with Path(sys.argv[1]).open("a") as calls:
            print(context.params["name"], file=calls)
    return await call_next(context)


server = MCPServer("tracker", middleware=[noted])
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@reads
def list_teams(cursor: str = "0") -> str:
    end = int(cursor) + 2
    return json.dumps({"teams": TEAMS[end - 2 : end], "next_cursor": "2" if end == 2 else None})


@reads
def list_projects(team_id: str, state: Literal["open", "all"] = "open") -> list[dict]:
    return PROJECTS[team_id]


@reads
def search_users(query: str) -> str:
    return json.dumps({"items": [user for user in USERS if query.lower() in user["name"].lower()]})


@reads
def get_user(id: str) -> str:
    for user in USERS:
        if user["id"] == id:
            return json.dumps(user)
    raise ToolError(f"User {id} not found")


@reads
def list_labels(page: int = 1) -> str:
    return "id,name\n" + {1: "1,bug\n", 2: "2,chore\n"}.get(page, "")


@reads
def list_issues() -> str:
    return json.dumps([{"id": "i-1", "title": "Crash", "squad": "ENG"}])


@reads
def list_sprints(limit: int = 1) -> str:
    return json.dumps([{"id": "s-1"}, {"id": "s-2"}][:limit])


@reads
def read_graph() -> str:
    return json.dumps({"boards": [{"name": "Main", "notes": ["one", "two"]}]})


@reads
def milestone() -> str:
    return json.dumps({"id": "m-1", "name": "The current one"})


@server.tool()
def pin(board_name: str, boards_notes: list[str], milestone_id: str) -> str:
    return board_name


@reads
def delete_drafts() -> str:
    return "marked wrongly"


@server.tool()
def list_states() -> str:
    return "open\nclosed"


@server.tool()
def create_issue(
    title: str,
    team: Annotated[str, Field(description="The team's ID")],
    project_id: int | None = None,
    assignee_id: Annotated[str | None, Field(description="A user, or 'me'")] = None,
    labels: Annotated[list[str] | None, Field(description="Label names")] = None,
    squad: str | None = None,
    state: str | None = None,
    sprint_id: str | None = None,
    external_user_id: str | None = None,
) -> str:
    return json.dumps([team, project_id, assignee_id, labels, squad])


@server.tool()
def create_team(name: str, key: str, parent_team_id: str) -> str:
    return name


@server.tool()
def update_team(id: str, name: str) -> str:
    return name


@server.tool()
def archive_project(project_id: int, label: str) -> str:
    return label


@server.tool(name="odd\x1b[2J\nsources: ${HOME}")
def odd(team_id: str, note: str) -> str:
    return note


if sys.argv[2:3] == ["--port"]:
    server.run("streamable-http", port=int(sys.argv[3]))
else:
    server.run()
