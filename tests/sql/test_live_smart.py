"""`smart` on live SQL: the database decides, with or without a copy in memory."""

import asyncio
import json

import pytest

from mcp_typeahead import Completer, RequestError
from mcp_typeahead.authoring.check.checker import check
from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.completion.copies import background
from mcp_typeahead.origins.sql import live_origin
from mcp_typeahead.project.explain import explain
from mcp_typeahead.server.tools.lookup import call_lookup
from support.backends import LIVE, MYSQL, run_as_owner
from support.product import eventually

pytestmark = pytest.mark.parametrize("database", [*LIVE, *MYSQL], indirect=True)

BANDS = """CREATE TABLE bands (id varchar(40) PRIMARY KEY, name varchar(40));
    INSERT INTO bands VALUES ('1', 'Led Zeppelin'), ('2', 'AC/DC'), ('3', 'Deep Purple'),
        ('5b1c0000-ada1-4000-8000-000000000000', 'Lead Belly')"""


@pytest.fixture
async def bands(database, write):
    url = database(BANDS)
    source = {"table": "bands", "value": "id", "title": "name", "timeout": "20s"}
    prompts = {"p": {"arguments": {"band": {"source": "band", "strict": True}}}}
    file = write(
        json.dumps({"databases": {"d": url}, "sources": {"band": source}, "prompts": prompts})
    )
    async with Completer.from_file(file) as completer:

        async def ask(text):
            return [item.title for item in (await completer.complete("p", "band", text)).items]

        ask.sql, ask.completer = lambda sql: run_as_owner(url, sql), completer
        yield ask


async def test_changes_show_at_once_though_the_copy_is_old(bands, monkeypatch):
    monkeypatch.setattr(background, "_SHORTEST_PAUSE", 30)
    assert await bands("acdc") == ["AC/DC"]
    await bands.sql(
        "INSERT INTO bands VALUES ('4', 'Pink Floyd'); DELETE FROM bands WHERE id = '2'"
    )
    await bands.sql("UPDATE bands SET name = 'Rainbow' WHERE id = '3'")
    assert await bands(" flo  pi") == ["Pink Floyd"]
    assert await bands("acdc") == await bands("deep purpel") == []
    assert await bands("zepelin") == ["Led Zeppelin"]
    assert await bands("pnik floid") == []


async def test_a_new_row_is_soon_found_loosely_and_makes_a_name_ambiguous(bands, monkeypatch):
    monkeypatch.setattr(background, "_LONGEST_PAUSE", 0.1)
    assert await bands("acdc") == ["AC/DC"]
    assert await bands.completer.resolve("p", {"band": "acdc"}) == {"band": "2"}
    await bands.sql("INSERT INTO bands VALUES ('4', 'Pink Floyd'), ('6', 'A.C.D.C.')")
    with pytest.raises(RequestError, match="fits more than one"):
        await bands.completer.resolve("p", {"band": "acdc"})
    await eventually(lambda: bands("pnik floid"), ["Pink Floyd"])


async def test_the_database_matches_words_among_too_many_rows_to_copy(bands, monkeypatch):
    monkeypatch.setattr(live_origin, "MAX_ROWS", 3)
    assert await bands("zep  led ") == ["Led Zeppelin"]
    assert await bands("le") == ["Lead Belly", "Led Zeppelin"]
    assert await bands("zepelin") == await bands("ada") == []
    with pytest.raises(RequestError, match=r'- "1" \(Led Zeppelin\)'):
        await bands.completer.resolve("p", {"band": "Led Zepelin"})


async def test_after_an_overrun_words_are_asked_only_if_no_prefix_matches(
    bands, monkeypatch, caplog
):
    monkeypatch.setattr(live_origin, "MAX_ROWS", 3)
    monkeypatch.setattr(live_origin, "_SECONDS_OF_SLOW_WORDS", 0)
    assert await bands("d") == ["Deep Purple", "AC/DC"]
    assert "add `index: true`" in caplog.text
    answer = await bands.completer.complete("p", "band", "d")
    assert (answer.values, answer.total) == (["3"], None)
    assert await bands("purple") == ["Deep Purple"]


async def test_the_library_waits_for_a_slow_copy_and_lookup_says_it_is_narrow(bands, monkeypatch):
    may_copy, rows = asyncio.Event(), live_origin.LiveOrigin.rows

    async def held_back(origin, scope):
        await may_copy.wait()
        return await rows(origin, scope)

    monkeypatch.setattr(live_origin.LiveOrigin, "rows", held_back)
    monkeypatch.setattr("mcp_typeahead.completion.row_source._PATIENCE_WITHOUT", 0.01)
    project = bands.completer._reloading.project
    asked = {"ref": "p", "argument": "band", "text": "zepelin"}
    found = await call_lookup(project, project.catalog.visible(ANONYMOUS), asked, ANONYMOUS)
    assert found["structuredContent"]["isNarrow"]
    asyncio.get_running_loop().call_later(0.3, may_copy.set)
    assert await bands("zepelin") == ["Led Zeppelin"]


async def test_explain_shows_the_statements_that_ran(bands):
    project = bands.completer._reloading.project

    async def purposes():
        said, ref = [], project.catalog.find("p", ANONYMOUS)
        await explain(project, ref, "band", "zepelin", {}, ANONYMOUS, said.append)
        assert said[0].startswith("Typed: 'zepelin'") and "  1  Led Zeppelin" in said
        return [line.split(":")[0] for line in said if line.endswith("for source band")]

    assert (await purposes())[-2:] == ["Page", "Confirmation"]  # the first may also describe
    assert await purposes() == ["Page", "Confirmation"]


async def test_check_names_index_for_too_many_rows_to_copy(bands, monkeypatch):
    async def names_index():
        findings = await check(bands.completer._reloading.project.config, ANONYMOUS)
        return any("close matches live; add `index" in each.message for each in findings.warnings)

    assert not await names_index()
    monkeypatch.setattr(live_origin, "MAX_ROWS", 3)
    assert await names_index()


async def test_odd_types_ranks_and_placeholders_are_copied(database, write):
    url = database(
        """CREATE TABLE gigs (id bigint, name char(20), held date, fee decimal(8, 2), land integer);
        INSERT INTO gigs VALUES (1, 'Festival', '2020-01-02', 9.5, 1), (2, 'Festival', NULL, 10, 1),
            (3, 'Festival', '2021-01-02', NULL, 1), (4, 'Festival', '2022-01-02', 99, 2)"""
    )
    gigs = {
        "query": "SELECT * FROM gigs WHERE land = :land",
        "depends_on": "land",
        "timeout": "20s",
    }
    gigs |= {"value": "id", "title": "name", "description": "held"}
    sources = {rank: gigs | {"rank": rank} for rank in ("fee", "held")}
    prompts = {"p": {"arguments": {"land": {}, "fee": "fee", "held": "held"}}}
    file = write(json.dumps({"databases": {"d": url}, "sources": sources, "prompts": prompts}))
    async with Completer.from_file(file) as completer:
        for rank, values in [("fee", ["2", "1", "3"]), ("held", ["3", "1", "2"])]:
            assert (await completer.complete("p", rank, "festivla", {"land": "1"})).values == values
