"""`serve` follows its files."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from support.product import LEGACY, MODERN, eventually, over_http, over_stdio, values

PROMPT = "prompts: {p: {arguments: {a: s}, template: x}}\n"


async def test_edits_are_picked_up_and_no_request_is_dropped(write, postgres, tmp_path):
    log, name = tmp_path / "log", postgres.create()

    def edit(value, server="{}", database=name):
        source = f"sources: {{s: {{query: SELECT '{value}' AS value FROM pg_sleep(0.05), cache: 1h, timeout: 20s}}}}"
        return write(
            f"{PROMPT}server: {server}\ndatabases: {{d: '{postgres.url(database)}'}}\n{source}"
        )

    async with over_stdio("serve", edit("old"), log=log) as client:

        async def keep_typing():
            for number in range(10**6):
                assert await values(client, "p", "a", str(number)) == []

        typing = asyncio.create_task(keep_typing())
        assert await values(client, "p", "a") == ["old"]
        file = write(PROMPT + "sources: {s: {tabel: t}}")
        await eventually(lambda: f'{file}:2: unknown key "tabel"' in log.read_text())
        assert await values(client, "p", "a") == ["old"]
        edit("new", server="{name: other}", database="postgres")
        await eventually(lambda: values(client, "p", "a"), ["new"])
        await eventually(lambda: postgres.connections(name), 0)
        assert "server.name has changed, and needs a restart" in log.read_text()
        assert not typing.done()
        typing.cancel()


async def test_an_edit_that_loads_but_cannot_work_keeps_the_old_answers(write, database, tmp_path):
    url, log = database("CREATE TABLE t AS SELECT 'old' AS a, 'new' AS b"), tmp_path / "log"

    def edit(column):
        sources = f"sources:\n  gone: {{table: gone}}\n  s: {{table: t, value: {column}}}"
        return write(f"{PROMPT}databases: {{d: '{url}'}}\n{sources}")

    async with over_stdio("serve", edit("a"), log=log) as client:
        file = edit("c")
        await eventually(lambda: f'{file}:5: source "s": no column "c"' in log.read_text())
        write("")
        await eventually(lambda: "no prompt, resource or tool is left" in log.read_text())
        assert await values(client, "p", "a") == ["old"]
        edit("b")
        await eventually(lambda: values(client, "p", "a"), ["new"])


async def test_includes_and_data_files_are_followed(write):
    write("one", "rows.txt")
    write("sources: {other: {values: [a]}}", "more/first.yaml")
    file = write("include: [more/*.yaml]\nsources: {s: {file: rows.txt}}")
    async with over_stdio("serve", file) as client:
        write(PROMPT, "more/new.yaml")
        await eventually(lambda: values(client, "p", "a"), ["one"])
        write("two", "rows.txt")
        await eventually(lambda: values(client, "p", "a"), ["two"])


@pytest.fixture(params=["stdio", "http"])
def connect(request):
    @asynccontextmanager
    async def over_both(file, **options):
        with over_http(file) as server:
            async with server.client(**options) as client:
                yield client

    return (
        over_both if request.param == "http" else lambda file, **o: over_stdio("serve", file, **o)
    )


async def test_a_legacy_client_hears_of_changes(write, connect):
    heard = []

    async def note(message):
        heard.append(message.method)

    async with connect(write(""), mode=LEGACY, message_handler=note) as client:
        assert client.server_capabilities.prompts.list_changed
        write("prompts: {p: {template: x}}")
        await eventually(
            lambda: heard,
            ["notifications/prompts/list_changed", "notifications/resources/list_changed"],
        )
        assert len((await client.list_prompts()).prompts) == 1


async def test_a_modern_client_hears_of_changes(write, connect):
    async with (
        connect(write(""), mode=MODERN) as client,
        client.listen(prompts_list_changed=True) as changes,
    ):
        write("prompts: {p: {template: x}}")
        await asyncio.wait_for(anext(changes), 30)
        assert len((await client.list_prompts()).prompts) == 1


async def test_a_bad_data_file_is_logged_with_its_line_and_without_its_cells(write, tmp_path):
    write("value,size\none,1", "rows.csv")
    file, log = write(PROMPT + "sources: {s: {file: rows.csv, rank: size}}"), tmp_path / "log"
    async with over_stdio("serve", file, log=log) as client:
        write("value,size\ntwo,private", "rows.csv")
        assert await values(client, "p", "a") == ["one"]
        await eventually(lambda: "rows.csv:2: the rank is neither" in log.read_text())
    assert "private" not in log.read_text()
