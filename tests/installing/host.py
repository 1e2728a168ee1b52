"""A host with one list. It needs a token: in TEAMS_TOKEN, or in a header if it is given a port."""

import os
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from starlette.responses import Response

TOKEN = "opensesame-please"
TEAMS = {"t-ops": "Operations", "t-eng": "Engineering"}
server = MCPServer("teams")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


def list_teams() -> list[dict]:
    return [{"id": key, "name": name} for key, name in TEAMS.items()]


def get_team(team_id: str) -> str:
    if team_id not in TEAMS:
        raise ToolError(f"Team {team_id} not found")
    return TEAMS[team_id]


async def behind_a_token(scope, receive, send):
    if (
        scope["type"] == "http"
        and f"Bearer {TOKEN}".encode() not in dict(scope["headers"]).values()
    ):
        return await Response(status_code=401)(scope, receive, send)
    return await app(scope, receive, send)


if "--empty" not in sys.argv:
    reads(list_teams)
    reads(get_team)
if sys.argv[1:2] == ["--port"]:
    app = server.streamable_http_app()
    uvicorn.run(behind_a_token, host="127.0.0.1", port=int(sys.argv[2]))
elif os.environ.get("TEAMS_TOKEN") == TOKEN:
    server.run()
