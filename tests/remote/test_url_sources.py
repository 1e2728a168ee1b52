"""`url` sources: paging, searching, verifying, and origins that misbehave."""

import logging
import threading
from contextlib import asynccontextmanager

import pytest

from mcp_typeahead import Caller, Completer, ConfigError, RequestError, SourceError
from mcp_typeahead.origins.remote import paging
from support.api import serving_api
from support.product import eventually, failure, over_stdio, values

USERS = [{"id": n, "name": f"User {chr(65 + n)}ay", "team": "ab"[n % 2]} for n in range(7)]
IDS = [str(user["id"]) for user in USERS]


@pytest.fixture
def api():
    with serving_api() as served:
        yield served


@pytest.fixture
def file_with(api, write):
    def file_with(keys="", path="/users"):
        return write(f"""
            sources:
              user: {{url: "{api.url}{path}", value: id, title: name, {keys.replace("API", api.url)}}}
            prompts:
              p: {{arguments: {{team: , user: user}}, template: x}}
        """)

    return file_with


@pytest.fixture
def source(file_with):
    @asynccontextmanager
    async def source(*keys):
        async with Completer.from_file(file_with(*keys)) as completer:

            async def ask(text="", **parents):
                return await completer.complete("p", "user", text, parents)

            async def resolve(text, **parents):
                return (await completer.resolve("p", {"user": text, **parents}))["user"]

            ask.resolve, ask.completer = resolve, completer
            yield ask

    return source


def three_from(start):
    return USERS[int(start) :][:3]


def by_link(request):
    at = int(request.sent.get("at", 0))
    return 200, {"Link": f'</users?at={at + 3}>; rel="next"'} if at < 6 else {}, three_from(at)


def by_next(request):
    at = int(request.sent.get("at", 0))
    return {"users": three_from(at), "links": {"next": f"?at={at + 3}" if at < 6 else None}}


def by_cursor(request):
    at = int(request.sent.get("after", 0))
    return {
        "users": three_from(at),
        "info": {"end": at + 3 if at < 7 else None},
    }  # on the last page too


def as_csv(request):
    at = int(request.sent.get("after", 0))
    lines = [f"{user['id']},{user['name']}," for user in three_from(at)]
    return "\r\n".join(["ID,Name,Cursor", *lines]) + (str(at + 3) if at < 6 else "")


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ("pages: link", by_link),
        ("rows: users, pages: {next: links.next}", by_next),
        ("rows: users, pages: {cursor: after, next: info.end}", by_cursor),
        ("format: csv, pages: {cursor: after, next: cursor}", as_csv),
        ("pages: {page: n}", lambda r: three_from(3 * min(int(r.sent["n"]) - 1, 2))),
        ("with: {n: 0}, pages: {page: n}", lambda r: three_from(3 * int(r.sent["n"]))),
        ("method: POST, pages: {offset: n}", lambda r: USERS[r.sent["n"] :][:3]),
        (
            r"pattern: '^(?P<id>\d) (?P<name>.*)$'",
            lambda _: "\r\n".join(f"{u['id']} {u['name']}" for u in USERS),
        ),
    ],
)
async def test_every_page_is_read_once_and_matched_as_any_list(api, source, keys, answer):
    api.answer = answer
    async with source(keys) as ask:
        assert api.requests == []
        everyone = await ask()
        assert (everyone.values, everyone.total) == (IDS, 7)
        fetched = len(api.requests)
        assert (await ask("gay usre")).values[0] == await ask.resolve("6") == "6"
        assert len(api.requests) == fetched <= 4


async def test_a_name_or_unknown_id_is_looked_up_in_a_new_list(api, source):
    users = list(USERS)
    api.answer = lambda _: users
    async with source() as ask:
        assert await ask.resolve("user bay") == "1"
        users.append({"id": 9, "name": "User Bay"})
        with pytest.raises(RequestError, match="fits more than one"):
            await ask.resolve("user bay")
        users.append({"id": 10})
        assert await ask.resolve("10") == "10"
        with pytest.raises(RequestError, match="is not a value"):
            await ask.resolve("11")
        assert len(api.requests) == 4


async def test_a_guarded_list_is_fetched_for_each_request(api, source):
    owners = {"1": "north"}
    api.answer = lambda r: [{"id": id} for id in owners if owners[id] == r.sent["org"]]
    north, south = (Caller(claims={"org": org}) for org in ("north", "south"))
    async with source("with: {org: ':claim_org'}") as ask:
        assert (await ask.completer.complete("p", "user", caller=north)).values == ["1"]
        owners["1"] = "south"
        with pytest.raises(RequestError):
            await ask.completer.resolve("p", {"user": "1"}, caller=north)
        for caller, own in ((north, []), (south, ["1"]), (Caller(), [])):
            assert (await ask.completer.complete("p", "user", caller=caller)).values == own


async def test_a_parent_stays_in_its_segment_and_a_body_keeps_its_types(api, source):
    api.answer = lambda _: USERS
    async with source(
        "method: POST, with: {f: {t: [':team']}, n: 5, s: '5', x: 'a :team'}", "/t/{team}/u"
    ) as ask:
        await ask(team="a/../b?c")
        with pytest.raises(SourceError):
            await ask(team="..")
        assert (await ask()).values == []
    [request] = api.requests
    assert request.path == "/t/a%2F..%2Fb%3Fc/u"
    assert request.sent == {"f": {"t": ["a/../b?c"]}, "n": 5, "s": "5", "x": "a :team"}


async def test_a_search_keeps_its_order_and_get_finds_an_id(api, source):
    def answer(request):
        if request.path == "/users":
            return [
                user for user in USERS[::-1] if request.sent["q"].lower() in user["name"].lower()
            ]
        return next((u for u in USERS if request.path == f"/users/{u['id']}"), (404, {}, ""))

    api.answer = answer
    keys = "with: {q: ':text'}, get: {url: 'API/users/{value}'}, headers: {X-Key: k}, depends_on: {team: team}"
    async with source(keys) as ask:
        assert (await ask("user")).values == IDS[::-1]
        assert (await ask("user", team="b")).values == ["5", "3", "1"]
        assert await ask.resolve("User Cay") == await ask.resolve("2", team="a") == "2"
        for text, team in (("2", "b"), ("9", ""), ("User", ""), ("..", "")):
            with pytest.raises(RequestError, match="value"):
                await ask.resolve(text, team=team)
    assert {request.headers["X-Key"] for request in api.requests} == {"k"}


async def test_get_proves_nothing_about_a_parent_that_it_is_not_given(api, source):
    api.answer = lambda r: [] if r.path == "/users" else USERS[1]
    async with source("with: {team: ':team'}, get: {url: 'API/users/{value}'}") as ask:
        with pytest.raises(RequestError, match="is not a value"):
            await ask.resolve("1", team="a")


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ("pages: {page: n}", lambda r: [{"id": r.sent["n"], "name": f"Page {r.sent['n']}"}]),
        ("rows: users", lambda _: {"users": [{"id": 1, "name": "Page 1"}], "has_more": True}),
    ],
)
async def test_a_list_that_was_cut_short_proves_only_its_values(
    api, source, monkeypatch, keys, answer
):
    monkeypatch.setattr(paging, "MAX_PAGES", 5)
    api.answer = answer
    async with source(keys) as ask:
        found = await ask("page 1")
        assert (found.values, found.total, found.has_more) == (["1"], None, True)
        assert await ask.resolve("1") == "1"
        with pytest.raises(RequestError, match="may fit more values"):
            await ask.resolve("Page 1")
        with pytest.raises(RequestError, match="cut short"):
            await ask.resolve("99")


@pytest.mark.parametrize(
    ("reply", "logged"),
    [
        ({"error": "no"}, 'no list at "users"'),
        ("plain words", "not JSON"),
        ("<html>", "a web page"),
        ({"users": USERS, "next": "http://[bad"}, "is no URL"),
        ({"users": [{"key": 1}]}, 'no column "id"'),
        ((401, {}, ""), "HTTP 401"),
        ((302, {"Location": "https://127.0.0.1:{port}/users"}, ""), "another origin"),
        ((302, {"Location": "/users"}, ""), "redirects too often"),
        ({"users": USERS, "next": "https://127.0.0.1:{port}/users"}, "another origin"),
        (" " * (17 << 20), "larger than 16 MiB"),
    ],
    ids=lambda each: str(each)[:20],
)
async def test_a_bad_reply_is_a_failure_that_quotes_no_secret(api, source, caplog, reply, logged):
    caplog.set_level(logging.DEBUG)
    port = api.url.rpartition(":")[2]  # our own server under another scheme is another origin
    if isinstance(reply, tuple):
        reply = (reply[0], {k: v.format(port=port) for k, v in reply[1].items()}, "")
    elif "next" in reply:
        reply = {**reply, "next": reply["next"].format(port=port)}
    api.answer = lambda _: reply
    async with source(
        "rows: users, pages: {next: next}, headers: {X-Key: hush}", "/users?key=hush"
    ) as ask:
        with pytest.raises(SourceError):
            await ask.resolve("1")
    assert logged in caplog.text
    assert "hush" not in caplog.text


async def test_retry_after_is_honoured(api, source):
    replies = [(429, {"Retry-After": "0.05"}, ""), USERS, (429, {"Retry-After": "600"}, "")]
    api.answer = lambda _: replies.pop(0)
    async with source() as ask:
        assert (await ask()).values == IDS
        for _ in range(3):
            with pytest.raises(SourceError, match="limiting requests"):
                await ask.resolve("User Bay")
        assert (await ask()).values == IDS
    assert len(api.requests) == 3


async def test_a_slow_fetch_outlives_its_keystroke(api, file_with):
    may_answer = threading.Event()
    api.answer = lambda _: may_answer.wait() and USERS
    async with over_stdio("serve", file_with("timeout: 200ms")) as client:
        assert "still being fetched" in (await failure(values(client, "p", "user"))).message
        may_answer.set()
        await eventually(lambda: values(client, "p", "user"), IDS)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("pages: {cursor: c}", "`pages` is one of"),
        ("pattern: '(x)'", "named group"),
        ("with: {q: ':text'}, rank: n", "remove `rank`"),
        ("get: {url: 'API/users'}", ":value"),
        ("with: {t: ':tem'}", '"tem", which is no argument'),
        ("index: true", "remove it"),
    ],
)
def test_mistakes_are_named(file_with, keys, said):
    with pytest.raises(ConfigError, match=said):
        Completer.from_file(file_with(keys))
