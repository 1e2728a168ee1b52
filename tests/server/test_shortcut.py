"""A client's later keystrokes skip the SDK. Nothing but their speed may show it."""

import asyncio

import pytest

from support.product import (
    LEGACY,
    MODERN,
    complete,
    completion_params,
    eventually,
    failure,
    over_http,
    over_stdio,
    values,
)
from support.tokens import auth, token

HANDLERS = """
import asyncio, pathlib
async def way(request):
    for task in asyncio.all_tasks():
        step = task.get_coro()
        while step := getattr(step, "cr_await", None):
            if getattr(step, "__qualname__", "") == "Shortcut.reply":
                return ["short"]
    return ["long"]
async def slow(request):
    pathlib.Path(request.text).write_text("started")
    try:
        await asyncio.sleep(60)
    finally:
        pathlib.Path(request.text).write_text("ended")
"""
PROJECT = """
sources:
  way: {handler: "ways:way"}
  slow: {handler: "ways:slow", timeout: 50s}
  city: {values: [{value: "1", title: Zürich}]}
prompts: {p: {arguments: {way: way, slow: slow, city: city}, template: x}}
"""


@pytest.fixture
def file(write):
    write(HANDLERS, "ways.py")
    return write(PROJECT)


@pytest.fixture(params=["stdio", "http"])
def connect(request, file):
    if request.param == "stdio":
        yield lambda mode: over_stdio("serve", file, mode=mode)
    else:
        with over_http(file) as server:
            yield lambda mode: server.client(mode=mode)


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
async def test_answers_errors_and_cancelling_are_the_same(connect, mode, tmp_path):
    mark = tmp_path / "mark"

    def has_mark(text):
        return mark.exists() and mark.read_text() == text

    async with connect(mode) as client:
        error = await failure(values(client, "unknown", "city"))
        answer = await complete(client, "p", "city", "z")
        assert await values(client, "p", "way") == ["short"]
        assert await complete(client, "p", "city", "z") == answer
        assert await failure(values(client, "unknown", "city")) == error
        slow = asyncio.create_task(values(client, "p", "slow", str(mark)))
        await eventually(lambda: has_mark("started"))
        slow.cancel()
        await eventually(lambda: has_mark("ended"))
        assert await values(client, "p", "city") == ["1"]


def test_a_known_envelope_lets_no_other_request_in(write):
    write(HANDLERS, "ways.py")
    with over_http(write(f"server: {{{auth()}, rate_limit: 3/hour}}{PROJECT}")) as server:

        def post(subject="ann", **headers):
            headers = {"Authorization": f"Bearer {token(sub=subject)}", **headers}
            return server.post("completion/complete", completion_params("p", "way"), headers)

        ways = [post().json()["result"]["completion"]["values"] for _ in range(3)]
        assert ways == [["long"], ["short"], ["short"]]
        assert post().json()["error"]["code"] == -31029
        assert "result" in post("bob").json()
        assert post(Authorization="Bearer wrong").status_code == 401
        assert post(Host="other.example.com").status_code == 421
        assert post(Origin="https://other.example.com").status_code == 403
        assert post(Accept="text/html").status_code == 406
