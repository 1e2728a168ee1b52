"""A host whose descriptions and names say little: issues in English, and a depot in Polish."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

server = MCPServer("depot")
reads, writes = server.tool(annotations=ToolAnnotations(read_only_hint=True)), server.tool()
BUGS = [("APP-1", "APP", "open"), ("APP-2", "APP", "done"), ("NET-1", "NET", "open")]
DEPOTS = {"waw": "Warszawa", "ldz": "Łódź"}
GOODS = {"K-10": "Młotek", "L-20": "Piła"}


def require(value, known):
    if value not in known:
        raise ToolError("brak")


if sys.argv[1] == "bugs":

    @reads
    def list_boards() -> list[dict]:
        return [{"key": "APP", "name": "The app"}, {"key": "NET", "name": "Network"}]

    @reads
    def list_users() -> list[dict]:
        return [{"login": "kim", "name": "Kim Oak"}, {"login": "lou", "name": "Lou Elm"}]

    @reads
    def list_bugs(board_key: str, state: str = "open") -> list[dict]:
        """Lists bugs. state: open, done or whichever."""
        require(board_key, ("APP", "NET"))
        return [{"id": i} for i, b, s in BUGS if b == board_key and state in (s, "whichever")]

    @reads
    def list_sprints(phase: str = "running") -> list[dict]:
        return [{"id": "s-1"}, {"id": "s-2"}] if phase == "running" else []

    @writes
    def create_bug(board_key: str, parent_id: str = "", assignee: str = "", sprint_id: str = ""):
        """Files a bug. parent_id is an id; assignee is a user's login."""

else:

    @reads
    def wykaz_magazynow() -> list[dict]:
        return [{"kod": code, "nazwa": name} for code, name in DEPOTS.items()]

    @reads
    def wykaz_towarow() -> list[dict]:
        return [{"indeks": code, "nazwa": name} for code, name in GOODS.items()]

    @reads
    def stan(magazyn: str, indeks: str) -> str:
        require(magazyn, DEPOTS)
        require(indeks, GOODS)
        return "7"

    @writes
    def wydaj(magazyn: str, indeks: str, sztuk: int): ...

    @writes
    def wprowadz(magazyn: str, indeks: str, nazwa: str): ...

    @writes
    def oznacz(indeks: str): ...


server.run()
