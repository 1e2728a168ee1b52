"""The workbook host behind `wrap`, with one rule for all of its tools."""

import json
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from mcp import Client

from hosts import workbooks

from .product import LEGACY, over_stdio

SOURCES = """
sources:
  book: {tool: list_workbooks, value: key, timeout: 10s}
  sheet: {tool: describe_workbook, with: {path: ":path"}, rows: sheets, value: name, cache: off, timeout: 10s}
  customer:
    values: [{value: c1, title: Acme, t: north}, {value: c2, title: Apex, t: south}]
    depends_on: {claim_tenant: t}
"""
RULES = """
tools:
  "*": {arguments: {path: book, sheet: sheet}}
  create_workbook: {arguments: {path: }}
"""


def file_with(folder, rules=RULES, server="{}"):
    command = json.dumps([sys.executable, "-IS", workbooks.__file__, str(folder)])
    file = folder / "typeahead.yaml"
    file.write_text(f"server: {server}\nhost: {{command: {command}}}{SOURCES}{rules}")
    return file


@dataclass
class Books:
    client: Client
    folder: Path

    async def send(self, tool, **arguments):
        """What reached the tool, or the text of the error."""
        result = await self.client.call_tool(tool, arguments)
        text = result.content[0].text
        return text if result.is_error else json.loads(text)

    @property
    def journal(self):
        return [json.loads(line) for line in (self.folder / "guard.jsonl").read_text().splitlines()]

    @property
    def log(self):
        return (self.folder / "log").read_text()


@asynccontextmanager
async def wrapped(folder, rules=RULES, server="{}", flags=()):
    file = file_with(folder, rules, server)
    async with over_stdio("wrap", file, *flags, log=folder / "log", mode=LEGACY) as client:
        yield Books(client, folder)
