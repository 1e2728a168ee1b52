"""A list is whole only if we saw its end, and a whole one raises no false alarm."""

import json
import random
import tracemalloc

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Caller, Completer, RequestError, SourceError
from mcp_typeahead.testing import FakeHost
from support.api import serving_api
from support.product import typeahead


def users(count, start=0):
    return [{"id": n, "name": f"User {n}"} for n in range(start, start + count)]


THREE = users(3)


@pytest.fixture(scope="module")
def api():
    with serving_api() as served:
        yield served


@pytest.fixture
def file_with(write):
    def file_with(keys):
        return write(f"""
            sources:
              user: {{{keys}, value: id, title: name, timeout: 30s}}
            prompts:
              p: {{arguments: {{user: user}}, template: x}}
        """)

    return file_with


@pytest.fixture
def outcome(file_with):
    async def outcome(keys, text="User 1", **tools):
        async with Completer.from_file(file_with(keys)) as completer:
            try:
                await completer.resolve("p", {"user": text}, caller=Caller(host=FakeHost(**tools)))
            except SourceError:
                return "failure"
            except RequestError as error:
                return "absent" if "is not a value" in str(error) else "cut"
        return "whole"

    return outcome


MORE = [
    {"response_metadata": {"next_cursor": "x"}},
    {"metadata": {"continue": "x"}},
    {"@odata.nextLink": "x"},
    {"NextToken": "x"},
    {"nextpagetoken": "x"},
    {"isLast": False},
    {"a": {"pageInfo": {"hasNextPage": True}}},
    {"hits": {"total": {"value": 900}}},
    {"found": 900},
    {"estimatedTotalHits": "900"},
    {"user_count": 900},
    {"paging": {"total_pages": 90}},
    {"LastEvaluatedKey": {"pk": {"S": "x"}}},
    {"links": [{"rel": "self", "href": "a"}, {"rel": "next", "href": "b"}]},
    {"IS_TRUNCATED": "true"},
    {"offset": "itr/rec"},
]
FAILURES = [
    {"errors": [{"message": "denied", "id": 1}]},
    {"timed_out": True},
    {"_shards": {"failed": 1}},
    {"incomplete_results": True},
    {"ok": False},
    {"status": "error"},
]
HARMLESS = [
    {"next": None, "previous": "x", "nextPage": 0, "prev_cursor": "x"},
    {"pageInfo": {"endCursor": "x", "hasNextPage": False, "hasPreviousPage": True}},
    {"errors": [], "error": None, "ok": True, "_shards": {"total": 500, "failed": 0}},
    {"total": 3, "total_pages": 1, "per_page": 100, "offset": 0, "total_time_ms": 900},
    {"star_count": 900, "total_price": 900, "timeout": 30, "rate_limit": {"remaining": 900}},
    {"nextSyncToken": "x", "request_token": "x", "last_id": "x"},
    {"teams": [{"id": 1, "next": "x", "total": 900}]},
]


@pytest.mark.parametrize("beside", MORE + FAILURES + HARMLESS, ids=str)
async def test_what_stands_beside_the_rows_is_judged_by_kind(outcome, beside):
    rows = [row | {"next": "x", "error": "own", "total": 900} for row in THREE]
    said = await outcome("tool: t, rows: users", t=lambda: {"users": rows, **beside})
    assert said == ("whole" if beside in HARMLESS else "cut")


LINES = r"pattern: '^(?P<id>\d+) (?P<name>User \d+)$'"


@pytest.mark.parametrize(
    ("keys", "reply", "expected"),
    [
        ("cache: 1m", users(100), "cut"),
        ("pages: off", users(100), "whole"),
        ("with: {q: ':text'}", users(20), "cut"),
        ("with: {per_page: 3}", THREE, "cut"),
        ("pages: {page: ignored}", users(100), "cut"),
        ("pages: {page: ignored}", THREE, "whole"),
        ("cache: 1m", (206, {"Content-Range": "0-2/*"}, THREE), "cut"),
        ("cache: 1m", (206, {"Content-Range": "items 0-2/3"}, THREE), "whole"),
        ("cache: 1m", (200, {"X-Total-Count": "9"}, THREE), "cut"),
        ("cache: 1m", (200, {"X-RateLimit-Remaining": "9", "X-Cache-Hits": "9"}, THREE), "whole"),
        ("cache: 1m", (200, {"Content-Type": "text/html"}, THREE), "whole"),
        ("cache: 1m", "null", "absent"),
        ("rows: items.*", {"items": []}, "absent"),
        ("rows: items.*", {"items": {}}, "absent"),
        ("rows: items.*", {}, "absent"),
        ("rows: users", {"users": [], "ok": False}, "failure"),
        (
            "rows: data.users",
            {"data": {"users": None}, "errors": [{"message": "denied"}]},
            "failure",
        ),
        ("format: csv", "<!DOCTYPE html><title>Sign in</title>", "failure"),
        (LINES, (200, {"Content-Type": "text/html"}, "Please sign in"), "failure"),
        (LINES, "Error: no access", "failure"),
        (LINES, "1 User 1\nNext cursor: abc", "cut"),
        (r"pattern: '(?P<name>User (?P<id>\d))'", {"users": THREE, "next": "x"}, "cut"),
        (LINES, "Showing 1 of 9\n1 User 1", "cut"),
        (LINES, "Users:\n1 User 1\nTotal: 1", "whole"),
        ("format: csv", "id,name,cursor\n0,User 0,\n1,User 1,abc", "cut"),
    ],
    ids=lambda each: str(each)[:30],
)
async def test_one_reply(api, outcome, keys, reply, expected):
    api.answer = lambda _: reply
    assert await outcome(f"url: '{api.url}', {keys}") == expected


@pytest.mark.parametrize("status", [400, 404])
async def test_an_error_after_the_last_numbered_page_ends_the_list(api, outcome, status):
    api.answer = lambda request: THREE if request.sent["n"] == "1" else (status, {}, "")
    assert await outcome(f"url: '{api.url}', pages: {{page: n}}") == "whole"


async def test_graphql_and_stripe_take_one_request_a_page(api, outcome):
    def graphql(request):
        at = request.sent["variables"].get("after", 0)
        assert request.sent["variables"]["org"] == "a"
        info = {"endCursor": at + 3, "hasNextPage": at < 3}
        return {"data": {"nodes": users(3, at), "pageInfo": info}}

    def stripe(request):
        at = int(request.sent.get("starting_after", -1)) + 1
        return {"data": users(3, at), "has_more": at < 3}

    by_variable = "pages: {cursor: variables.after, next: data.pageInfo.endCursor}"
    for api.answer, keys in [
        (
            graphql,
            f"method: POST, with: {{variables: {{org: a}}}}, rows: data.nodes, {by_variable}",
        ),
        (stripe, "rows: data, pages: {cursor: starting_after, next: data.-1.id}"),
    ]:
        api.requests.clear()
        assert await outcome(f"url: '{api.url}', {keys}", "User 5") == "whole"
        assert len(api.requests) == 2


@pytest.mark.parametrize(("keys", "resolves"), [("", False), (", pages: off", True)])
async def test_a_tools_argument_for_paging_comes_from_its_schema(write, keys, resolves):
    server = MCPServer("host")

    @server.tool()
    def list_users(start_at: int = 0) -> list[dict]:
        return THREE

    @server.tool()
    def greet(user: str) -> str:
        return user

    file = write(f"""
        sources:
          user: {{tool: list_users, value: id, title: name{keys}}}
        tools:
          greet: {{arguments: {{user: user}}}}
    """)
    Completer.from_file(file).attach(server)
    async with Client(server) as client:
        assert (await client.call_tool("greet", {"user": "User 1"})).is_error != resolves
        assert not (await client.call_tool("greet", {"user": "1"})).is_error


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (RuntimeError("API rate limit exceeded"), "failure"),
        (RuntimeError("Invalid token"), "failure"),
        (RuntimeError("Something broke at not found"), "failure"),  # it only quotes the value
        (RuntimeError("No such user"), "absent"),
        (RuntimeError("error: malformed object name"), "absent"),
        ({"ok": False, "error": "ratelimited"}, "failure"),
        ({"ok": False, "error": "user_not_found"}, "absent"),
        ({"id": "not found", "error": "its own field"}, "whole"),
    ],
    ids=str,
)
async def test_an_error_from_get_fails_unless_the_row_is_not_there(outcome, answer, expected):
    def get(id):
        if isinstance(answer, Exception):
            raise answer
        return answer

    keys = "tool: t, get: {tool: get, with: {id: ':value'}}"
    assert await outcome(keys, "not found", t=lambda: THREE, get=get) == expected


async def test_a_reply_of_tiny_objects_is_refused_before_it_is_parsed(outcome):
    reply = "[" + "{}," * 5_000_000 + "{}]"
    tracemalloc.start()
    try:
        assert await outcome("tool: t", t=lambda: reply) == "failure"
        assert tracemalloc.get_traced_memory()[1] < 4 * len(reply)
    finally:
        tracemalloc.stop()


def test_check_names_each_cause(api, write):
    def answer(request):
        if request.path.startswith("/commits"):
            return "No commit of that name"
        start = 3 * int(request.sent.get("page", 0))
        return {"users": users(6)[start : start + 3], "total": 6, "after": "x"}

    api.answer = answer
    common = f"url: '{api.url}', rows: users, value: id"
    get = f"get: {{url: '{api.url}/commits/{{value}}', pattern: '(?P<word>commit)'}}"
    file = write(f"""
        sources:
          a: {{{common}, pages: {{offset: skip}}}}
          b: {{{common}, pages: {{cursor: c, next: aftr}}}}
          c: {{{common}, pages: {{page: page}}}}
          d: {{{common}, pages: off, {get}}}
    """)
    said = typeahead("check", file, status=1).stdout
    assert 'the origin may ignore "skip"' in said
    assert 'it has nothing at "aftr"' in said
    assert "add `page: 0` to `with`" in said
    assert 'error: source "d": `get` found an invented value' in said


@pytest.mark.parametrize("first", [0, 1])
def test_check_finds_a_page_0_that_no_total_reveals(api, write, first):
    def answer(request):
        start = 3 * max(0, int(request.sent["page"]) - first)
        return users(5)[start : start + 3]

    api.answer = answer
    file = write(f"sources: {{a: {{url: '{api.url}', value: id, pages: {{page: page}}}}}}")
    said = typeahead("check", file, status=1 - first).stdout
    assert ("add `page: 0` to `with`" in said) == (first == 0)


class GeneratedApi:
    """It pages in one way, has at most one fault, and tells the truth about having more."""

    def __init__(self, seed):
        self.random = choose = random.Random(seed)
        self.kind = choose.choice(["page", "offset", "cursor", "last id", "none"])
        faults = ["ignores", "fails", "empty page", "deletes", "inserts", "stops", "from 0"]
        self.fault = choose.choice([None, None, *faults])
        self.size, self.faulty_call = choose.choice([2, 3, 7, 20]), choose.randint(2, 3)
        self.rows = users(choose.randint(2, 4 * self.size), start=100)
        self.lasting = {str(row["id"]) for row in self.rows}
        self.calls, self.has_failed = 0, False
        # Only a total can show that a counter has skipped rows.
        skips = self.fault in ("deletes", "from 0")
        self.sign = "total" if skips else choose.choice(["total", "more", "last", "next"])
        names = {
            "total": ["total", "total count", "num found", "total records", "user count"],
            "more": ["has more", "more available", "has next page", "is truncated"],
            "last": ["is last", "last page", "done"],
            "next": ["next", "next page token", "continuation token", "next marker"],
        }
        words = choose.choice(names[self.sign]).split()
        styles = ["_".join(words), "-".join(words).upper(), "".join(map(str.title, words))]
        self.name = choose.choice(styles)
        self.holders = choose.sample(["meta", "info", "outer"], choose.randint(0, 2))

    @property
    def pages(self):
        return {
            "page": ", pages: {page: at}",
            "offset": ", pages: {offset: at}",
            "cursor": ", pages: {cursor: at, next: onward}",
            "last id": ", pages: {cursor: at, next: users.-1.id}",
            "none": "",
        }[self.kind]

    def answer(self, at=None):
        self.calls += 1
        fault = self.fault if self.calls == self.faulty_call else None
        if fault == "deletes":
            self.lasting.remove(str(self.rows.pop(self.random.randrange(len(self.rows)))["id"]))
        elif fault == "inserts":
            self.rows.insert(0, users(1)[0])
        start = self._start(None if self.fault == "ignores" else at)
        rows = self.rows[start : start + self.size]
        if fault == "empty page" or (self.fault == "stops" and self.calls >= self.faulty_call):
            rows = []
        has_more = start + len(rows) < len(self.rows)
        signs = {"total": len(self.rows), "more": has_more, "last": not has_more}
        beside = {self.name: signs.get(self.sign, "x" if has_more else None)}
        for holder in self.holders:
            beside = {holder: beside}
        if has_more and (rows or fault == "empty page"):
            beside["onward"] = f"{self.rows[start + len(rows) - 1]['id']}/{self.calls}"
        if fault == "fails":
            rows, self.has_failed = rows[1:], True
            beside |= self.random.choice(FAILURES)
        return json.dumps({"users": rows, **beside})

    def _start(self, at):
        if at is None:
            return 0
        if self.kind == "page":
            return (at if self.fault == "from 0" else at - 1) * self.size
        if self.kind == "offset":
            return at
        return sum(row["id"] <= int(str(at).partition("/")[0]) for row in self.rows)


@pytest.mark.parametrize("first_seed", [0, 100, 200])
async def test_a_list_with_a_sign_of_more_is_never_taken_for_whole(file_with, first_seed):
    verdicts = set()
    for seed in range(first_seed, first_seed + 100):
        api = GeneratedApi(seed)
        async with Completer.from_file(file_with(f"tool: t, rows: users{api.pages}")) as completer:
            caller = Caller(host=FakeHost(t=api.answer))
            answer = await completer.complete("p", "user", caller=caller)
        is_whole = not answer.has_more
        verdicts.add(is_whole)
        if is_whole:
            assert api.lasting <= set(answer.values), seed
            assert not api.has_failed, seed
        elif api.kind != "none":
            assert api.fault, seed
    assert verdicts == {True, False}
