"""Under `serve`, each request gets one reply, whatever a template, a handler or a client does."""

import asyncio
import json
import os
import subprocess
from contextlib import contextmanager, suppress

import pytest
from mcp import Client

from mcp_typeahead import Caller
from mcp_typeahead.config.templates import compiled, names_in
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.dispatch.front_end import FrontEnd
from mcp_typeahead.server.standalone import TypeaheadServer
from support.product import (
    LEGACY,
    MODERN,
    completion_params,
    failure,
    forked_typeahead,
    over_http,
    over_stdio,
    values,
)

RUNAWAYS = [
    "{% for a in range(n|int) %}{% for b in range(n|int) %}{% endfor %}{% endfor %}",
    "{{ 9**(9**9) }}",
    "{{ 'x'|center(9000000000) }}",
    "{% autoescape 'x' * 9000000000 %}{% endautoescape %}",
    "{% for a in range(n|int) %}{{ n.zfill(9000) }}{% endfor %}",
]
HANDLERS = """
import asyncio, itertools, sys
async def exits(request): sys.exit(1)
async def cancels(request): raise asyncio.CancelledError
def interrupts(request): raise KeyboardInterrupt
async def endless(request): return itertools.count()
def surrogate(request): return ["\\ud800"]
async def stays(request):
    while True:
        try: await asyncio.sleep(60)
        except asyncio.CancelledError: pass
"""
FAULTS = ["exits", "cancels", "interrupts", "endless", "surrogate", "stays"]


@pytest.fixture
def file(write):
    write(HANDLERS, "faulty.py")
    sources = {name: {"handler": f"faulty:{name}", "timeout": "100ms"} for name in FAULTS}
    sources["good"] = {"values": [f"{n:0200}" for n in range(100)]}
    prompt = {"arguments": {name: name for name in sources}, "template": "x"}
    return write(json.dumps({"sources": sources, "prompts": {"p": prompt}}))


async def test_a_runaway_template_fails_alone(write):
    for template in RUNAWAYS:
        assert compiled(template) and names_in(template) <= {"n"}
    texts = [*RUNAWAYS, "{% for a in range(3) %}{{ a }}{% endfor %}"]
    prompts = {f"p{at}": {"arguments": {"n": None}, "template": t} for at, t in enumerate(texts)}
    async with over_stdio("serve", write(json.dumps({"prompts": prompts}))) as client:
        *bad, good = [client.get_prompt(name, {"n": "100000"}) for name in prompts]
        failing = asyncio.gather(*map(failure, bad))
        assert await values(client, "p0", "n") == []
        assert not failing.done()
        assert {error.code for error in await failing} == {-32603}
        assert (await good).messages[0].content.text == "012"


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
@pytest.mark.more
async def test_a_faulty_handler_fails_alone_and_the_server_still_ends(file, mode):
    with over_http(file) as server:
        for connection in (over_stdio("serve", file, mode=mode), server.client(mode=mode)):
            async with connection as client:
                for name in FAULTS[: None if mode == MODERN else -1]:
                    assert (await failure(values(client, "p", name))).code == -32603
                assert len(await values(client, "p", "good")) == 100
    assert server.process.returncode == 0


@pytest.mark.parametrize(
    "fault", [SystemExit(), asyncio.CancelledError(), {"completion": object()}]
)
async def test_a_fault_of_our_own_is_an_internal_error(write, monkeypatch, fault):
    usual = FrontEnd.answer

    async def answer(self, request, *others):
        if request.method != "completion/complete":
            return await usual(self, request, *others)
        if isinstance(fault, BaseException):
            raise fault
        return fault

    monkeypatch.setattr(FrontEnd, "answer", answer)
    async with Client(
        TypeaheadServer(ReloadingProject(write("")), Caller(), "off"), mode=MODERN
    ) as client:
        assert (await failure(values(client, "p", "a"))).code == -32603
        assert not (await client.session.send_discover(MODERN))["capabilities"]["resources"][
            "subscribe"
        ]


def line(method="completion/complete", params=completion_params("p", "good"), id=1):  # noqa: B008
    return (
        json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode()
        + b"\n"
    )


@contextmanager
def session(file):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*forked_typeahead(), "serve", file], **pipes) as server:
        try:
            hello = {
                "protocolVersion": "2025-03-26",
                "capabilities": {},
                "clientInfo": {"name": "t", "version": "1"},
            }
            os.write(server.stdin.fileno(), line("initialize", hello))
            server.stdout.readline()
            yield server
        finally:
            server.kill()


def test_each_malformed_request_gets_one_error(file):
    sent = [
        b'{"id": 1}\n',
        line(7, id=2),
        line(params=[], id=3),
        line(params={"a": "\ud800"}, id=4),
        line(params={"a": "x" * 5_000_000}, id=5),
        b"[%b]\n" % line(id=6).strip(),
        line(params={}, id=7),
        b"{\n",
        b"[]\n",
        line(id=1.5),
        b"\n",
        b'{"method": 1}\n',
    ]
    with session(file) as server:
        replies = map(json.loads, server.communicate(b"".join(sent), 30)[0].splitlines())
    errors = [
        (r := reply[0] if isinstance(reply, list) else reply)["error"] and r["id"]
        for reply in replies
    ]
    assert sorted(errors, key=str) == [1, 2, 3, 4, 5, 6, 7, None, None, None]


@pytest.mark.parametrize(
    "argument", ['"%s"' % ("x" * 5_000_000), "[" * 9000 + "]" * 9000], ids=["long", "deep"]
)
def test_a_refused_line_is_answered_under_an_id_that_comes_last(file, argument):
    sent = f'{{"method": "ping", "params": {{"id": 1, "a": {argument}}}, "id": "last"}}'
    with session(file) as server:
        reply = json.loads(server.communicate(sent.encode(), 30)[0])
    assert (reply["id"], reply["error"]["code"]) == ("last", -32700)


def test_nothing_is_answered_before_the_handshake(file):
    done = subprocess.run([*forked_typeahead(), "serve", file], input=line(), capture_output=True)
    assert "before initialization" in json.loads(done.stdout)["error"]["message"]


@pytest.mark.parametrize("requests", [1, 30, 300])
def test_sigterm_just_after_a_request_is_quiet(file, requests):
    with session(file) as server:
        os.write(server.stdin.fileno(), line() * requests)
        server.terminate()
        assert server.wait(30) == 0
        assert b"error" not in server.stderr.read().lower()


@pytest.mark.more
async def test_a_client_that_stops_reading_is_held_back_and_not_outlived(file):
    with session(file) as server:
        os.set_blocking(server.stdin.fileno(), False)
        sent, before = 0, -1
        while sent != before:
            before = sent
            with suppress(BlockingIOError):
                while sent < 20_000:
                    sent += bool(os.write(server.stdin.fileno(), line()))
            await asyncio.sleep(0.5)
        assert sent < 20_000
        server.stdin.close()
        assert server.wait(30) == 0
