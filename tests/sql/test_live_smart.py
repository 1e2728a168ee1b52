"""`smart` on live SQL: the database decides, with or without a copy in memory."""

import json

import pytest

from mcp_typeahead import Completer, RequestError
from mcp_typeahead.sources import live_copies, live_pages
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
    monkeypatch.setattr(live_copies, "_after_a_pause", lambda _: float("inf"))
    assert await bands("acdc") == ["AC/DC"]
    await bands.sql(
        "INSERT INTO bands VALUES ('4', 'Pink Floyd'); DELETE FROM bands WHERE id = '2'"
    )
    await bands.sql("UPDATE bands SET name = 'Rainbow' WHERE id = '3'")
    assert await bands(" flo  pi") == ["Pink Floyd"]
    assert await bands("acdc") == await bands("deep purpel") == []
    assert await bands("zepelin") == ["Led Zeppelin"]
    assert await bands("pnik floid") == []


async def test_a_new_row_is_soon_found_loosely_and_makes_a_name_ambiguous(bands):
    assert await bands.completer.resolve("p", {"band": "acdc"}) == {"band": "2"}
    await bands.sql("INSERT INTO bands VALUES ('4', 'Pink Floyd'), ('6', 'A.C.D.C.')")
    with pytest.raises(RequestError, match="fits more than one"):
        await bands.completer.resolve("p", {"band": "acdc"})
    await eventually(lambda: bands("pnik floid"), ["Pink Floyd"])


async def test_the_database_matches_words_among_too_many_rows_to_copy(bands, monkeypatch):
    monkeypatch.setattr(live_copies, "MAX_ROWS", 3)
    assert await bands("zep  led ") == ["Led Zeppelin"]
    assert await bands("le") == ["Lead Belly", "Led Zeppelin"]
    assert await bands("zepelin") == await bands("ada") == []
    with pytest.raises(RequestError, match=r'- "1" \(Led Zeppelin\)'):
        await bands.completer.resolve("p", {"band": "Led Zepelin"})


async def test_after_an_overrun_words_are_asked_only_if_no_prefix_matches(
    bands, monkeypatch, caplog
):
    monkeypatch.setattr(live_copies, "MAX_ROWS", 3)
    monkeypatch.setattr(live_pages, "_OVERRUN_SECONDS", 0)
    monkeypatch.setattr(live_pages, "_OVERRUN_FACTOR", 0)
    assert await bands("d") == ["Deep Purple", "AC/DC"]
    assert "add `index: true`" in caplog.text
    answer = await bands.completer.complete("p", "band", "d")
    assert (answer.values, answer.total) == (["3"], None)
    assert await bands("purple") == ["Deep Purple"]
