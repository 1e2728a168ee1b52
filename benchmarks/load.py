"""200 typists at once over HTTP, who never pause."""

import asyncio
import itertools
import json
import re
import subprocess
import time

import psutil
from tests.support.programs import free_port, listening

from . import data
from .building import built
from .checking import Checker
from .clients import BASELINE, REVISION, TYPEAHEAD, completion_params, request
from .race import print_table

TYPISTS = 200
TURN = 2000  # requests to one server, before the other has its turn


def load(options):
    file, _ = built(options, options.main_size, server={"rate_limit": "1000000/second"})
    checker = Checker(data.reference(options.data, options.main_size))
    keystrokes = [keystroke for name in data.typed_names(options.names) for keystroke in name]
    ours, theirs, log = free_port(), free_port(), options.data / "load.log"
    tuned_port = free_port()
    with (
        log.open("w") as errors,
        listening([*TYPEAHEAD, "serve", file, "--http", ours], ours, stderr=errors) as server,
        listening([*BASELINE, "fixed-http", theirs], theirs),
        listening([*BASELINE, "fixed-http", tuned_port, "tuned"], tuned_port),
    ):
        we, they = Crowd(ours, keystrokes), Crowd(theirs, keystrokes)
        tuned = Crowd(tuned_port, keystrokes)
        memory, turn = [], min(TURN, options.requests // 10)
        for _ in range(options.requests // turn):
            they.type(turn)
            tuned.type(turn)
            we.type(turn)
            memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
        disturbed = Crowd(ours, keystrokes)
        with subprocess.Popen(
            [*TYPEAHEAD, "index", "build", file], stdout=subprocess.DEVNULL
        ) as build:
            while build.poll() is None:
                file.touch()
                disturbed.type(turn)
        disturbed.type(options.requests // 10)  # over the swap
    assert build.returncode == 0
    rows = [["(a) stock SDK, no work", they.rate, 1.0, "", ""]]
    rows.append(["(a) on uvloop and httptools", tuned.rate, tuned.rate / they.rate, "", ""])
    reloads = log.read_text().count("info: reloaded")
    for label, crowd in [("typeahead", we), (f"during a rebuild and {reloads} reloads", disturbed)]:
        errors, wrong = crowd.errors_and_wrong_answers(checker)
        rows.append([label, crowd.rate, crowd.rate / they.rate, errors, wrong])
    heads = ["Server", "Requests/s", "÷ (a)", "Errors", "Wrong answers"]
    print_table(f"{TYPISTS} typists over HTTP, {options.main_size}", heads, *rows)
    early, late = memory[len(memory) // 10 - 1], memory[-1]
    heads = [f"MB after {options.requests // 10:,}", f"MB after {options.requests:,}", "Ratio"]
    print_table("Memory under load", heads, [early, late, late / early])
    assert not any(row[3] or row[4] for row in rows)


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

    def errors_and_wrong_answers(self, checker):
        results = [
            (keystroke, json.loads(body).get("result")) for keystroke, body in self._responses
        ]
        wrong = sum(
            not checker.is_right(k, result["completion"]) for k, result in results if result
        )
        return sum(result is None for _, result in results), wrong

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
