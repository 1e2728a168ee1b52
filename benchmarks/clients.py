"""Clients that do as little as they can, so that the time measured is the server's."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

REVISION = "2026-07-28"
STOCK = "(a) stock SDK, no work"
TYPEAHEAD = [sys.executable, "-m", "mcp_typeahead"]
BASELINE = [sys.executable, str(Path(__file__).with_name("stock.py"))]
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
        self.pid = process.pid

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
        yield StdioClient(process)


@contextmanager
def serving(files, *flags, others=None):
    """By label, a client of the stock server, of each YAML file and of each of the `others`."""
    servers = {STOCK: on_stdio(*BASELINE)}
    servers |= {label: on_stdio(*TYPEAHEAD, "serve", file, *flags) for label, file in files.items()}
    with ExitStack() as running:
        yield {label: running.enter_context(s) for label, s in (servers | (others or {})).items()}
