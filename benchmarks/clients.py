"""Clients that do as little as they can, so that the time measured is the server's."""

import http.client
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from tests.support.programs import free_port, listening

from . import data

REVISION = "2026-07-28"
TYPEAHEAD = [sys.executable, "-m", "mcp_typeahead"]
BASELINE = [sys.executable, str(Path(__file__).with_name("baselines.py"))]
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
}


def request(method, params, number=1):
    message = {
        "jsonrpc": "2.0",
        "id": number,
        "method": method,
        "params": {**params, "_meta": _ENVELOPE},
    }
    return json.dumps(message).encode() + b"\n"


def completion_params(keystroke):
    return {
        "ref": {"type": "ref/prompt", "name": "trip"},
        "argument": {"name": "city", "value": keystroke.text},
        "context": {"arguments": {"country": keystroke.country} if keystroke.country else {}},
    }


class StdioClient:
    def __init__(self, process):
        self._process = process
        self._sent = 0

    def call(self, method, params):
        """The seconds from the write to the last byte read, and the result."""
        self._sent += 1
        line = request(method, params, self._sent)
        started = time.perf_counter()
        self._process.stdin.write(line)
        self._process.stdin.flush()
        response = self._process.stdout.readline()
        return time.perf_counter() - started, json.loads(response)

    def __call__(self, keystroke):
        seconds, response = self.call("completion/complete", completion_params(keystroke))
        assert "result" in response, (keystroke, response)
        return seconds, response["result"]["completion"]

    def megabytes(self):
        return psutil.Process(self._process.pid).memory_info().rss / 1e6


@contextmanager
def on_stdio(*command):
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        client = StdioClient(process)
        for _ in range(60):  # a large index takes a while to verify
            if (
                "result"
                in client.call(
                    "completion/complete", completion_params(data.Keystroke("zz", "NO"))
                )[1]
            ):
                break
        yield client


@contextmanager
def meilisearch(folder, size):
    port, store = free_port(), folder / f"meilisearch-{size}"
    store.mkdir(exist_ok=True)
    with listening(
        ["meilisearch", "--no-analytics", "--http-addr", f"127.0.0.1:{port}"], port, cwd=store
    ):
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def call(method, path, body=None):
            sent = None if body is None else json.dumps(body)
            started = time.perf_counter()
            connection.request(method, path, sent, {"Content-Type": "application/json"})
            response = connection.getresponse().read()
            return time.perf_counter() - started, json.loads(response)

        def search(keystroke):
            asked = {"q": keystroke.text, "limit": 100, "attributesToRetrieve": ["name"]}
            asked |= {"filter": f"country = '{keystroke.country}'"} if keystroke.country else {}
            try:
                seconds, found = call("POST", "/indexes/cities/search", asked)
            except (
                ConnectionError
            ):  # it closes a connection that waited while others had their turn
                connection.close()
                seconds, found = call("POST", "/indexes/cities/search", asked)
            return seconds, {"values": [hit["name"] for hit in found["hits"]]}

        if not (store / "filled").exists():
            _fill_meilisearch(call, size)
            (store / "filled").touch()
        yield search


def _fill_meilisearch(call, size):
    """For the same job as ours: no typos, ranked by population, and a filter on the country."""
    settings = {
        "searchableAttributes": ["name"],
        "filterableAttributes": ["country"],
        "rankingRules": ["words", "exactness", "population:desc"],
        "typoTolerance": {"enabled": False},
    }
    call("PATCH", "/indexes/cities/settings", settings)
    for batch in data.batches(size, 250_000):
        documents = [{"id": n, "name": r[0], "country": r[1], "population": r[2]} for n, r in batch]
        call("POST", "/indexes/cities/documents?primaryKey=id", documents)
    while call("GET", "/tasks?statuses=enqueued,processing")[1]["results"]:
        time.sleep(0.5)
    assert not call("GET", "/tasks?statuses=failed")[1]["results"]
