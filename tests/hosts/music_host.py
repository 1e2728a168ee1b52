"""A server with a prompt, a resource and tools that say what they were given."""

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field


class Track(BaseModel):
    song: str


server = MCPServer("music")


@server.prompt(description="Write a review")
def review(song: str, tone: str = Field(description="How it should sound")) -> str:
    return f"A {tone} review of {song}"


@server.resource("lyrics://{song}")
def lyrics(song: str) -> str:
    return f"The words of {song}"


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def song_play(song: str, volume: float = 1, is_new: bool = False) -> str:
    return f"played {song} at {volume}"


@server.tool()
def song_erase(song: int) -> str:
    return f"erased {song}"


@server.tool()
def queue(songs: list[str], first: Track) -> str:
    return f"queued {first.song}, then {'+'.join(songs)}"


if __name__ == "__main__":
    server.run()
