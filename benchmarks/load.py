"""200 typists at once over HTTP, who never pause."""

import asyncio
import itertools
import json
import re
import time

from tests.support.programs import free_port, listening

from . import data
from .building import indexed_ids
from .checking import check
from .clients import BASELINE, REVISION, TYPEAHEAD, completion_params, request
from .targets import report

TYPISTS = 200
TURN = 2000  # requests to one server, before the other has its turn


def load(options):
    size = options.main_size
    file = indexed_ids(options, size, "prefix", server={"rate_limit": "1000000/second"})
    keystrokes = [keystroke for name in data.typed_names(options.names) for keystroke in name]
    ports = ours, plain, tuned = free_port(), free_port(), free_port()
    with (
        listening([*TYPEAHEAD, "serve", file, "--http", ours], ours),
        listening([*BASELINE, plain, "asyncio", "h11"], plain),
        listening([*BASELINE, tuned, "uvloop", "httptools"], tuned),
    ):
        for port in ports:
            Crowd(port, keystrokes).type(TYPISTS)  # to warm up
        crowds = we, *others = [Crowd(port, keystrokes) for port in ports]
        turn = min(TURN, options.requests)
        for _ in range(options.requests // turn):
            for crowd in crowds:
                crowd.type(turn)
    labels = ["no work", "no work on uvloop and httptools"]
    report(
        f"{TYPISTS} typists over HTTP",
        *(
            [
                f"HTTP throughput, {size}, ÷ {label}",
                we.rate / they.rate,
                f"{we.rate:.0f}/s ÷ {they.rate:.0f}/s",
            ]
            for label, they in zip(labels, others, strict=True)
        ),
        check(we.answers(), options, size, "prefix"),
    )


class Crowd:
    def __init__(self, port, keystrokes):
        self._port = port
        self._requests = itertools.cycle(
            [(keystroke, self._post(keystroke)) for keystroke in keystrokes]
        )
        self._responses = set()
        self._count = self._seconds = 0

    @property
    def rate(self):
        return self._count / self._seconds

    def type(self, count):
        async def everyone():
            await asyncio.gather(*(self._typist(max(1, count // TYPISTS)) for _ in range(TYPISTS)))

        started = time.perf_counter()
        asyncio.run(everyone())
        self._seconds += time.perf_counter() - started

    def answers(self):
        return [(k, json.loads(body)["result"]["completion"]) for k, body in self._responses]

    async def _typist(self, count):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        for keystroke, post in itertools.islice(self._requests, count):
            writer.write(post)
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            self._responses.add((keystroke, await reader.readexactly(int(length[1]))))
            self._count += 1
        writer.close()

    def _post(self, keystroke):
        body = request("completion/complete", completion_params(keystroke))
        headers = (
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{self._port}\r\nContent-Type: application/json\r\n"
            f"Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {REVISION}\r\n"
            f"Mcp-Method: completion/complete\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return headers.encode() + body
