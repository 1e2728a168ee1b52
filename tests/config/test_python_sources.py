"""Loaders and handlers."""

import asyncio
import threading

import pytest

from mcp_typeahead import Answer, Caller, Completer, Item, RequestError, SourceError
from support.product import eventually, typeahead


@pytest.mark.parametrize(
    "code",
    [
        "def rows():\n yield from ROWS",
        "async def rows():\n for row in ROWS: yield row",
        "async def rows():\n return ROWS",
    ],
)
async def test_a_loader_gives_rows_like_any_other(write, code):
    # Python has a module of this name too.
    rows = "[{'id': 1, 'day': datetime.date(2026, 1, 1)}, {'id': 12, 'day': datetime.date(2026, 8, 4)}]"
    write(f"import datetime\nROWS = {rows}\n{code}", "calendar.py")
    file = write(
        "sources: {s: {loader: 'calendar:rows', value: id, title: day, rank: day}}\nprompts: {p: {arguments: {a: s}}}"
    )
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "a")).items == (
            Item("12", "2026-08-04"),
            Item("1", "2026-01-01"),
        )


OBJECTS = """
import dataclasses, sqlite3, sys, pydantic, sqlalchemy
Fruit = dataclasses.make_dataclass("Fruit", ["value"])
Model = pydantic.create_model("Model", value=str)
def selected():
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        cursor = connection.connection.cursor()
        cursor.row_factory = sqlite3.Row
        yield from cursor.execute("SELECT 'a' AS value")
        yield from connection.exec_driver_sql("SELECT 'b' AS value")
def rows(*_): return [*selected(), Fruit("c"), Model(value="d"), ("e",)]
def opaque(*_): return [object()]
def unnamed(): return [("a", "b")]
def leaves(): sys.exit("no key")
"""
FROM_OBJECTS = "sources: {s: {%s: 'objects:%s'}}\nprompts: {p: {arguments: {a: s}}}"


@pytest.mark.parametrize("kind", ["loader", "handler"])
async def test_rows_may_be_the_objects_that_libraries_give(write, kind):
    write(OBJECTS, "objects.py")
    async with Completer.from_file(write(FROM_OBJECTS % (kind, "rows"))) as completer:
        assert (await completer.complete("p", "a")).values == list("abcde")


@pytest.mark.parametrize(
    ("kind", "function", "words"),
    [
        ("loader", "opaque", "no text to suggest"),
        ("handler", "opaque", "no text to suggest"),
        ("loader", "unnamed", "cells without names"),
        ("loader", "leaves", "raised SystemExit at objects.py"),
    ],
)
def test_what_is_no_row_is_refused(write, kind, function, words):
    write(OBJECTS, "objects.py")
    assert words in typeahead("check", write(FROM_OBJECTS % (kind, function)), status=1).stdout


async def test_a_failed_loader_is_tried_again(write, monkeypatch):
    monkeypatch.setattr("mcp_typeahead.completion.copies.store.MemoryStore.longest_pause", 0.1)
    write(
        "calls = []\ndef rows():\n calls.append(1)\n return [{'value': 1 // (len(calls) - 1)}]",
        "flaky.py",
    )
    async with Completer.from_file(
        write("sources: {s: {loader: 'flaky:rows'}}\nprompts: {p: {arguments: {a: s}}}")
    ) as completer:
        with pytest.raises(SourceError):
            await completer.complete("p", "a")
        await eventually(lambda: completer.complete("p", "a"), Answer(["1"], 1))


MANY = [str(number) for number in range(250)]


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        (MANY, Answer(MANY[:100], 250, has_more=True)),
        (Answer(["a"], total=900), Answer(["a"], 900, has_more=True)),
        (Answer(["a"], has_more=True), Answer(["a"], None, has_more=True)),
        (
            ["a", {"value": "b", "title": "B"}, Item("c"), "a", 4, None],
            Answer(["a", Item("b", "B"), "c", "4"], 4),
        ),
        (None, Answer([], 0)),
    ],
)
async def test_a_handlers_result_is_capped_and_counted(returned, answer):
    async with Completer() as completer:
        completer.handler("p", "a")(lambda request: returned)
        assert await completer.complete("p", "a") == answer


async def test_a_handler_sees_resolved_parents_and_the_caller(write):
    file = write(
        "sources: {s: {values: [{value: FR, title: France}]}}\nprompts: {p: {arguments: {land: s}}}"
    )
    async with Completer.from_file(file) as completer:

        @completer.handler("p", "city", depends_on=["land"])
        async def cities(request):
            yield f"{request.text} {request.parents} {request.caller.subject}"

        answer = await completer.complete(
            "p", "city", "ly", {"land": "france"}, caller=Caller("me")
        )
        assert answer.values == ["ly {'land': 'FR'} me"]
        with pytest.raises(ValueError, match="has a source already"):
            completer.handler("p", "land")(cities)


async def test_a_handler_is_asked_for_each_member_of_a_list_claim():
    async with Completer() as completer:
        suggest = completer.handler("p", "a", depends_on="claim_team")
        suggest(lambda request: ["shared", request.parents["claim_team"]])
        answer = await completer.complete("p", "a", caller=Caller(claims={"team": ["x", "y"]}))
        assert answer == Answer(["shared", "x", "y"], 3)
        assert await completer.complete("p", "a") == Answer([], 0)


async def test_strict_accepts_what_the_handler_returns(write):
    write("def many(request):\n return [str(n) for n in range(500)]", "counting.py")
    file = write(
        "sources: {s: {handler: 'counting:many'}}\nprompts: {p: {arguments: {a: {source: s, strict: true}}}}"
    )
    async with Completer.from_file(file) as completer:
        assert await completer.resolve("p", {"a": "499"}) == {"a": "499"}
        with pytest.raises(RequestError, match="is not a value"):
            await completer.resolve("p", {"a": "500"})


async def test_a_sync_handler_blocks_nobody_and_sees_cancellation():
    entered, left = threading.Event(), threading.Event()
    async with Completer() as completer:
        completer.handler("p", "quick")(lambda request: ["ok"])

        @completer.handler("p", "slow", timeout=60)
        def slow(request):
            entered.set()
            if request.cancelled.wait(30):
                left.set()

        waiting = asyncio.create_task(completer.complete("p", "slow"))
        await eventually(entered.is_set)
        assert (await completer.complete("p", "quick")).values == ["ok"]
        waiting.cancel()
        await eventually(left.is_set)


async def test_a_failure_names_the_ref_and_logs_no_text(caplog):
    async with Completer() as completer:
        completer.handler("p", "a")(lambda request: int(request.text))
        completer.handler("p", "b", timeout=0.05)(lambda request: asyncio.sleep(60))
        with pytest.raises(SourceError, match='cannot complete "a" of "p"'):
            await completer.complete("p", "a", "private")
        with pytest.raises(SourceError, match="took too long"):
            await completer.complete("p", "b")
    assert "raised ValueError at test_python_sources.py" in caplog.text
    assert "private" not in caplog.text
