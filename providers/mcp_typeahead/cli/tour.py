"""What `demo` types, through the official client, and what it shows of the answers."""

import asyncio
import json
import sys
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp_types import PromptReference, TextContent

from mcp_typeahead.printing import duration, say

_PROMPT = PromptReference(type="ref/prompt", name="plan_vacation")
_KEYSTROKES: list[tuple[str, str, str, dict[str, str]]] = [
    ("Words may come in any order, or be left out", "destination", "janeiro rio", {}),
    ("A typo is forgiven", "destination", "copenhgaen", {}),
    ("Live SQL: titles match too", "continent", "south", {}),
    ("Live SQL: a parent narrows its child", "country", "b", {"continent": "SA"}),
    ("Accents need no typing", "destination", "sao p", {"continent": "SA", "country": "BR"}),
    ("A broad answer has an exact total", "destination", "s", {"country": "BR"}),
    ("A parent may be typed by name", "destination", "", {"country": "france"}),
    ("Other names find a city", "destination", "münchen", {}),
    ("But they never crowd out names", "destination", "bar", {}),
]
_TOOL = "city_facts"
_CALLS: list[tuple[str, dict[str, object]]] = [
    ("A model sends a name, and the tool gets the id", {"country": "portugal", "city": "lisbon"}),
    ("An invented id never reaches the tool", {"country": "portugal", "city": 99999}),
    ("A near miss gets candidates", {"country": "portugal", "city": "lisbn"}),
]


def show_tour(file: Path) -> None:
    arguments = ["-m", "mcp_typeahead", "serve", str(file)]
    asyncio.run(_type(StdioServerParameters(command=sys.executable, args=arguments)))
    say(
        "",
        f"Type for yourself:  {Path(sys.argv[0])} try {file}",
        "Add --web 8000 for a browser.",
        "",
        "Or connect an MCP client:",
    )
    servers = {"travel": {"command": sys.executable, "args": arguments}}
    print(json.dumps({"mcpServers": servers}, indent=2))


async def _type(server: StdioServerParameters) -> None:
    async with Client(server) as client:
        await client.complete(_PROMPT, {"name": "destination", "value": ""})  # opens the index
        for point, argument, text, parents in _KEYSTROKES:
            started = time.perf_counter()
            reply = await client.complete(_PROMPT, {"name": argument, "value": text}, parents)
            found = reply.completion
            taken = duration(time.perf_counter() - started)
            under = "".join(f"{name}={value}  " for name, value in parents.items())
            more = ", …" if len(found.values) > 5 else ""
            size = f"total {found.total}, hasMore {json.dumps(found.has_more)}"
            values = ", ".join(found.values[:5]) + more
            _show(point, f'{under}{argument}="{text}"', values, f"{size}, {taken}")
        typed = {"country": "brazil", "destination": "sao paulo", "season": "summer"}
        content = (await client.get_prompt(_PROMPT.name, typed)).messages[0].content
        assert isinstance(content, TextContent)
        _show("The prompt gets the values that were meant", json.dumps(typed), content.text)
        for point, sent in _CALLS:
            content = (await client.call_tool(_TOOL, sent)).content[0]
            assert isinstance(content, TextContent)
            _show(point, f"{_TOOL}({json.dumps(sent)})", *content.text.splitlines())


def _show(point: str, asked: str, answer: str, *details: str) -> None:
    say("", point, f"  {asked}", f"  → {answer}", *(f"    {line}" for line in details))
