"""One file for the tests of the form, with every kind of field."""

from mcp.client import advertise

from .product import numbers, sqlite

MARKUP = "<img src=x onerror=window.attacked=1>"
SHOWS_APPS = [advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})]
FILE = f"""
server: {{name: trips, form_tool: true}}
databases: {{d: "sqlite:///data.db"}}
sources:
  country:
    values: [{{value: BR, title: Brazil, description: South America}}, {{value: JP, title: Japan}},
             {{value: EG, title: مصر}}, {{value: XX, title: "{MARKUP}"}}]
  city:
    table: city
    count_timeout: 30s
    value: id
    title: name
    depends_on: {{country: {{column: country, missing: empty}}}}
  path: {{values: [src/main.py, src/web/page.js, README.md], levels: /}}
  mood: {{handler: "moods:suggest", timeout: 30s}}
  account: {{values: [{{value: ours, of: acme}}, {{value: theirs, of: other}}], depends_on: {{claim_tenant: of}}}}
prompts:
  trip:
    title: Plan a trip
    arguments:
      country: {{source: country, required: true, strict: true, description: Where to}}
      city: {{source: city, strict: true}}
      also: {{source: country, multiple: true}}
      path: path
      mood: mood
      note:
    template: "To {{{{ city }}}} in {{{{ country }}}}; {{{{ also | join('+') }}}}; {{{{ path }}}}; {{{{ note }}}}"
  audit: {{scopes: [admin], arguments: {{account: account}}, template: "{{{{ account }}}}"}}
tools:
  bill: {{arguments: {{account: {{source: account, required: true}}}}, template: "Billed {{{{ account }}}}"}}
"""
MOODS = '''
import asyncio
from pathlib import Path

async def suggest(request):
    """For `slow` it waits until the file `go` exists."""
    if request.text == "down":
        raise ConnectionError
    while request.text == "slow" and not Path(__file__).with_name("go").exists():
        await asyncio.sleep(0.02)
    return [f"{request.text} mood"]
'''


def write_project(folder, text=FILE):
    sqlite(
        folder / "data.db",
        f"""CREATE TABLE city (id integer PRIMARY KEY, name text, country text);
        INSERT INTO city {numbers(4311)} SELECT n + 10, 'Vila ' || n, 'BR' FROM numbers;
        INSERT INTO city VALUES (1, 'São Paulo', 'BR'), (2, '東京', 'JP'), (3, 'Kyoto', 'JP')""",
    )
    (folder / "moods.py").write_text(MOODS)
    (folder / "typeahead.yaml").write_text(text)
    return folder / "typeahead.yaml"
