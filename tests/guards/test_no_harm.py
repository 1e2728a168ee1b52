"""A model's text becomes a value only on proof. What is not rewritten is offered, and would pass."""

import json
import random
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp_types import ElicitResult, ToolAnnotations

from hosts import shop
from mcp_typeahead import Completer, ConfigError, RequestError
from support.backends import LIVE, run_as_owner
from support.fork_server import forked_python
from support.internals import build_indexes
from support.product import over_stdio
from support.sql_text import literal

COLUMNS = {"value": "id", "title": "name", "aliases": "alias", "depends_on": {"box": "box"}}
TABLE = COLUMNS | {"table": "things", "timeout": "20s"}
LIST = COLUMNS | {
    "tool": "list_things",
    "with": {"box": ":box"},
    "depends_on": {},
    "timeout": "20s",
}
SOURCES = {
    "live": TABLE,
    "live prefix": TABLE | {"match": "prefix"},
    "index": TABLE | {"index": True},
    "list": LIST,
    "list prefix": LIST | {"match": "prefix"},
}
on_every_source = pytest.mark.parametrize(
    ("database", "kind"),
    [("sqlite", kind) for kind in SOURCES] + [(name, "live") for name in (LIVE[1], "mariadb")],
    indirect=["database"],
)
on_a_list = pytest.mark.parametrize(
    ("database", "kind"), [("sqlite", "list")], indirect=["database"]
)


class Store:
    """Rows are (box, id, name, alias). Its tools give the id that reached them."""

    def __init__(self, url, rows):
        self.rows, self.server = list(rows), MCPServer("store")
        self.is_list = url is None

        @self.server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def list_things(box: str) -> str:
            mine = (row[1:] for row in self.rows if row[0] == box)
            return json.dumps(
                [dict(zip(["id", "name", "alias"], row, strict=True)) for row in mine]
            )

        @self.server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def read(box: str, thing: str | int) -> str:
            return str(thing)

        @self.server.tool(annotations=ToolAnnotations(destructive_hint=False))
        def touch(box: str, thing: str) -> str:
            return thing

        @self.server.tool()
        async def delete(box: str, thing: str) -> str:
            self.rows = [row for row in self.rows if row[:2] != (box, thing)]
            if url:
                where = f"box = {literal(box)} AND number = {numbers.get((box, thing), -1)}"
                await run_as_owner(url, f"DELETE FROM things WHERE {where}")
            return thing

        numbers = {row[:2]: number for number, row in enumerate(rows)}

    async def send(self, tool, thing, box="a"):
        """The id that reached the tool, or None. A refusal is kept in `said`."""
        result = await self.client.call_tool(tool, {"box": box, "thing": thing})
        self.said = result.content[0].text
        return None if result.is_error else self.said

    async def offers(self, tool, thing, box="a"):
        """What a refusal offers as near."""
        assert await self.send(tool, thing, box) is None
        near = self.said.split("values are:")[0]
        return [json.loads(text) for text in re.findall(r'^- ("(?:[^"\\]|\\.)*")', near, re.M)]


@pytest.fixture
def store_of(database, kind, write):
    @asynccontextmanager
    async def store_of(rows, pick=None, names=None, **argument):
        rows = [(*row, None, None)[:4] for row in rows]
        cells = (", ".join(map(literal, (number, *row))) for number, row in enumerate(rows))
        url = database(
            "CREATE TABLE things (number integer, box text, id text, name text, alias text);"
            f"INSERT INTO things VALUES ({'), ('.join(cells)})"
        )
        arguments = {"arguments": {"box": None, "thing": {"source": "thing", **argument}}}
        document = {
            "databases": {"d": url},
            "sources": {"thing": SOURCES[kind] | {"names": names or {}}},
            "tools": dict.fromkeys(["read", "touch", "delete"], arguments),
        }
        file = write(json.dumps(document, ensure_ascii=False))
        if kind == "index":
            await build_indexes(file)

        async def user(_, asked):
            store.asked = asked.requested_schema["properties"]["thing"]["oneOf"]
            return ElicitResult(action="accept", content={"thing": pick})

        store = Store(None if "list" in kind else url, rows)
        Completer.from_file(file).attach(store.server)
        async with Client(store.server, elicitation_callback=pick and user) as store.client:
            yield store

    return store_of


def in_a(*rows):
    return [("a", row) if isinstance(row, str) else ("a", *row) for row in rows]


def random_name(chance):
    words = chance.choice([["lock", "café"], ["report"], ["12"], ["v", "2"]])
    words = [chance.choice([w, w, w.title(), w.replace("é", "e")]) for w in words]
    gap, ending = (
        chance.choice([" ", "-", "_", ":", ", ", ""]),
        chance.choice(["", "", "", ".", "^"]),
    )
    return gap.join(words) + ending


@on_every_source
@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    "names", [{}, {"Report": "1", "lock café": "2", "12": "report", "one": "1"}]
)
async def test_a_call_that_is_sent_twice_never_reaches_a_second_object(
    store_of, kind, strict, names
):
    chance, rows = random.Random(f"{kind} {strict}"), []
    for box in map(str, range(12)):
        for key in sorted({random_name(chance) for _ in range(6)} | {"1", "2"}):
            rows.append((box, key, *(chance.choice([None, random_name(chance)]) for _ in range(2))))
    outcomes = set()
    async with store_of(rows, names=names, strict=strict) as store:
        for box, key, name, alias in chance.sample(rows, 50):
            text = chance.choice(
                [
                    key,
                    name or key,
                    alias or key,
                    f"{key} ({name})",
                    random_name(chance),
                    *list(names)[int(box) % 4 :][:1],
                ]
            )
            there = {row[1] for row in store.rows if row[0] == box}
            first = await store.send("delete", text, box)
            outcomes.add(
                "refused" if first is None else "as it was" if first == text else "rewritten"
            )
            if first in there:
                assert await store.send("delete", text, box) not in there - {first}, (text, first)
            elif first is None and strict:
                for offer in (await store.offers("touch", text + "?", box))[:2]:
                    assert await store.send("touch", offer, box), (offer, store.said)
    assert outcomes == {"refused", "as it was", "rewritten"}


@on_every_source
async def test_only_case_accents_gaps_and_stops_do_not_count(store_of):
    others = ["john.smith@corp.com", "example.com", "main", "prod", "env", "B", "lock:deploy"]
    rows = in_a(
        ("c1", "Acme, Inc."),
        ("c2", "Zoë Lee", "zl"),
        "fix-login",
        "GMT-5",
        "ann-lee@corp.com",
        *others,
    )
    async with store_of(rows) as store:
        for text, value in [
            ("Acme Inc", "c1"),
            ("acme_inc.", "c1"),
            ("zoe-lee", "c2"),
            ("ZL", "c2"),
        ]:
            assert await store.send("read", text) == value
        assert (
            await store.send("read", "Fix Login")
            == await store.send("touch", "fix_login")
            == "fix-login"
        )
        assert (await store.offers("delete", "Fix Login"))[0] == "fix-login"
        sent = [
            "johnsmith@corp.com",
            "*.example.com",
            "main^",
            "prod-*",
            ".env",
            "B-",
            "lock-deploy",
        ]
        for text, value in [
            *zip(sent, others, strict=True),
            ("../main", "main"),
            ("ann_lee@corp.com", "ann-lee@corp.com"),
            ("GMT 5", "GMT-5"),
        ]:
            assert value in await store.offers("read", text), text
        assert await store.send("delete", "Acme Inc") == "c1"


@on_every_source
async def test_a_text_with_two_readings_is_refused_with_both(store_of):
    rows = in_a(("12", None, "3"), ("40", None, "12"), ("r1", "Report"), ("r2", "report"))
    rows += in_a("acme_inc", ("c2", "Acme, Inc."), ("x1", "big-top"), ("x2", "big_top"))
    async with store_of(rows) as store:
        for text, values in [
            ("12", ["12", "40"]),
            ("Report", ["r1", "r2"]),
            ("acme_inc", ["acme_inc", "c2"]),
            ("big-top", ["x1", "x2"]),
        ]:
            offers = await store.offers("read", text)
            assert sorted([await store.send("read", offer) for offer in offers]) == values
        assert await store.send("read", "3") == await store.send("read", 12) == "12"
        assert "12 (12)" in await store.offers("read", "#12")


@on_every_source
async def test_a_refusal_offers_what_a_link_a_number_or_a_uuid_holds(store_of):
    uuid = "3f2b8c1e-5a4d-4e6f-9b7a-0c1d2e3f4a5b"
    async with store_of(in_a(("4107", "Crash"), ("7", "Leak", "65003"), (uuid, "Plan"))) as store:
        assert await store.offers("read", "https://example.com/o/r/issues/4107?tab=all") == ["4107"]
        assert await store.offers("read", 65003) == ["7"]
        for text in (uuid.replace("-", ""), f"https://example.com/Q3-{uuid.replace('-', '')}"):
            assert await store.offers("read", text) == [uuid]


@on_every_source
async def test_an_allowed_text_that_is_a_name_too(store_of):
    rows = in_a(("u1", "M.E."), ("u2", "Victor"), "v1", ("vx", "All"))
    async with store_of(rows, allow=["me", "v*", "all"]) as store:
        for text in ("me", "v1", "v2"):
            assert await store.send("touch", text) == text
        assert await store.offers("touch", "Me") in (["me", "u1"], ["u1", "me"])
        for text, values in [("victor", ["u2", "victor"]), ("ALL", ["vx", "all"])]:
            offers = await store.offers("touch", text)
            assert [await store.send("touch", offer) for offer in offers] == values


@on_a_list
@pytest.mark.parametrize(
    ("text", "pick"),
    [("victor", "victor"), ("victor", "u2"), ("Me", "me"), ("Fix Login", "fix-login")],
)
async def test_the_user_is_asked_about_what_is_not_rewritten(store_of, text, pick):
    async with store_of(in_a(("u2", "Victor"), "fix-login"), pick, allow=["me", "v*"]) as store:
        assert await store.send("delete", text) == pick
        assert pick in [choice["const"] for choice in store.asked]


@on_a_list
@pytest.mark.parametrize(
    ("rewrite", "reached"),
    [("all", ["fix-login", "c1"]), ("names", [None, "c1"]), ("nothing", [None, None])],
)
@pytest.mark.parametrize("tool", ["read", "delete"])
async def test_rewrite(store_of, tool, rewrite, reached):
    async with store_of(in_a("fix-login", ("c1", "Acme"), "c2"), rewrite=rewrite) as store:
        assert [await store.send(tool, text) for text in ("Fix Login", "acme")] == reached
        assert rewrite != "nothing" or '- "c1" (Acme)' in store.said
        assert await store.send(tool, "c2") == "c2"
        [listed] = [each for each in (await store.client.list_tools()).tools if each.name == tool]
        note = listed.input_schema["properties"]["thing"]["description"]
        assert note.startswith("Send an exact value" if rewrite == "nothing" else "A name will do")


@on_every_source
async def test_names_work_as_aliases_do(store_of):
    rows = [*in_a("first", "second", "q2", ("c1", "Acme")), ("b", "third")]
    names = {"Opening Quarter": "first", "q2": "second", "acme": "first", "Autumn": "third"}
    async with store_of(rows, names=names) as store:
        assert await store.send("delete", "autumn") is None
        assert "third" not in store.said
        assert await store.send("read", "autumn", "b") == "third"
        assert await store.offers("read", "Opening Quartre") == ["first"]
        for text, values in [("q2", ["q2", "second"]), ("Acme", ["c1", "first"])]:
            offers = await store.offers("read", text)
            assert sorted([await store.send("read", offer) for offer in offers]) == values
        assert await store.send("read", "opening_quarter") == "first"
        store.rows.remove(("a", "first", None, None))  # behind the back of a kept list
        if store.is_list:
            assert await store.send("read", "opening_quarter") is None


@on_a_list
async def test_a_refusal_names_the_list_tool(store_of):
    async with store_of(in_a("main")) as store:
        assert await store.offers("read", "qqqq") == []
        assert "Do not guess: look with list_things." in store.said


async def test_under_wrap_an_unmarked_tool_gets_no_other_spelling(write):
    text = "sources: {key: {values: [fix-login]}}\ntools: {other: {arguments: {customer: KEYS}}}"
    host = ["--", *forked_python(), Path(shop.__file__)]
    for keys, is_refused in [("key", True), ("{source: key, rewrite: all}", False)]:
        async with over_stdio("wrap", write(text.replace("KEYS", keys)), *host) as client:
            result = await client.call_tool("other", {"customer": "Fix Login"})
            assert result.is_error is is_refused
            assert "fix-login" in result.content[0].text


async def test_the_library_takes_a_hosts_tool_for_one_that_may_destroy(write):
    text = "sources: {key: {values: [fix-login]}}\ntools: {t: {arguments: {key: key}}}"
    async with Completer.from_file(write(text)) as completer:
        with pytest.raises(RequestError, match='- "fix-login"'):
            await completer.resolve("tool:t", {"key": "Fix Login"})


def test_rewrite_needs_a_source(write):
    with pytest.raises(ConfigError, match='"rewrite" needs a source'):
        Completer.from_file(write("tools: {t: {arguments: {a: {rewrite: all}}}}"))
