"""A host whose list tools answer in the shapes that real servers use. Run it to serve stdio."""

import asyncio
import json
from types import SimpleNamespace

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

READS = {"annotations": ToolAnnotations(read_only_hint=True)}
AS_TEXT = {**READS, "structured_output": False}


def tracker(server_class=MCPServer):
    server = server_class("tracker")
    teams = [{"id": 1, "name": "Design"}, {"id": 2, "name": "Support"}]
    state = SimpleNamespace(server=server, teams=teams, fetches=0, gate=asyncio.Event())
    state.gate.set()

    @server.tool(**READS)
    async def list_teams() -> list[dict]:
        state.fetches += 1
        await state.gate.wait()
        return teams

    @server.tool(**READS)
    def list_projects(team_id: int, archived: bool) -> dict:
        return {"projects": [{"id": team_id * 10, "name": "Old" if archived else "Launch"}]}

    @server.tool()
    def create_team(name: str, fails: bool = False) -> int:
        teams.append({"id": len(teams) + 1, "name": name})
        assert not fails
        return len(teams)

    @server.tool()
    def create_issue(team_id: int, project_id: int = 0) -> str:
        return f"{team_id}/{project_id}"

    @server.tool(**READS)
    def count_issues(team_id: int) -> int:
        return 0

    @server.prompt()
    def plan(team: str) -> str:
        return team

    if server_class is MCPServer:
        _add_shapes(server, teams)
    return state


def _add_shapes(server, teams):
    @server.tool(**READS)
    def wrapped_text() -> str:
        return "\n".join(f"[{team['id']}] {team['name']}" for team in teams)

    @server.tool(**AS_TEXT)
    def blocks():
        return teams

    @server.tool(structured_output=False)
    def json_text():
        return json.dumps({"teams": teams})

    @server.tool(**AS_TEXT)
    def csv_pages(cursor: str = ""):
        return "id,name,cursor\n" + ("2,Support," if cursor else "1,Design,more")

    @server.tool(**AS_TEXT)
    def numbered_pages(page: int):
        return json.dumps(teams[page - 1 : page])

    @server.tool(**AS_TEXT)
    def endless(page: int):
        return json.dumps([{"id": page + 100, "name": f"Team {page}"}])

    @server.tool(**AS_TEXT)
    def unmarked_error():
        return json.dumps({"success": False, "error": "no access"})

    @server.tool(**READS)
    def failing():
        raise ToolError("down")

    @server.tool(**READS)
    async def my_teams(ctx: Context) -> list[dict]:
        request, meta = ctx.request_context.request, ctx.request_context.meta or {}
        who = meta.get("example/team") or request.headers.get("x-team")
        return [team for team in teams if team["name"] == (who or request.query_params["team"])]


if __name__ == "__main__":
    tracker().server.run()
