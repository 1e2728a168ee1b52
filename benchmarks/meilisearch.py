"""Meilisearch, on loopback, set up for the same job as ours."""

import http.client
import json
import shutil
import time
from contextlib import contextmanager

from tests.support.programs import free_port, listening

from . import data

# Its default rules, and then the rank.
FOR_IDS = {
    "rankingRules": ["words", "typo", "proximity", "attribute", "sort", "exactness", "rank:desc"]
}
# Where the name is the value, it offers each name once, like us.
WITH_TYPOS = FOR_IDS | {"distinctAttribute": "name"}
_filled_in_this_run = set()


def is_installed():
    return shutil.which("meilisearch") is not None


def takes_part(size):
    return is_installed() and size != "10M"


def of_ids(options, size, name="ids"):
    return serving(options, f"{name}-{size}", data.rows(options.data, size), FOR_IDS)


@contextmanager
def serving(options, name, rows, settings):
    """A client of a store of these (name, country, rank). `--reuse` keeps an earlier one."""
    port, store = free_port(), options.data / f"meilisearch-{name}"
    filled = store / "filled"
    if not (store in _filled_in_this_run or (options.reuse and filled.exists())):
        shutil.rmtree(store, ignore_errors=True)
        store.mkdir()
    command = ["meilisearch", "--no-analytics", "--http-addr", f"127.0.0.1:{port}"]
    command += ["--log-level", "ERROR", "--http-payload-size-limit", "1GB"]
    with listening(command, port, cwd=store):
        client = Client(port)
        if not filled.exists():
            filled.write_text(f"{client.fill(rows, settings):.2f}")
            _filled_in_this_run.add(store)
        client.build_seconds = float(filled.read_text())
        client.is_new = store in _filled_in_this_run
        yield client


class Client:
    def __init__(self, port):
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def __call__(self, keystroke, limit=100):
        asked = {"q": keystroke.text, "limit": limit, "attributesToRetrieve": ["id", "name"]}
        asked |= {"filter": f"country = '{keystroke.country}'"} if keystroke.country else {}
        seconds, found = self._call("POST", "/indexes/names/search", asked)
        hits = found["hits"]
        return seconds, {
            "values": [hit["name"] for hit in hits],
            "ids": [hit["id"] for hit in hits],
        }

    def fill(self, rows, settings):
        """The seconds from sending all rows, in one batch, until they can be found."""
        columns = {"searchableAttributes": ["name"], "filterableAttributes": ["country"]}
        self._call("PATCH", "/indexes/names/settings", columns | settings)
        documents = [
            {"id": at, "name": name, "country": country, "rank": rank}
            for at, (name, country, rank) in enumerate(rows, 1)
        ]
        sending, _ = self._call("POST", "/indexes/names/documents?primaryKey=id", documents)
        started = time.perf_counter()
        self.wait()
        assert not self._call("GET", "/tasks?statuses=failed")[1]["results"]
        return sending + time.perf_counter() - started

    def rename(self, names):
        """Sends the new names, by id, as one batch."""
        documents = [{"id": number, "name": name} for number, name in names.items()]
        self._call("PUT", "/indexes/names/documents", documents)

    def wait(self):
        while self._call("GET", "/tasks?statuses=enqueued,processing")[1]["results"]:
            time.sleep(0.1)

    def _call(self, method, path, body=None):
        sent = None if body is None else json.dumps(body)
        try:
            return self._send(method, path, sent)
        except ConnectionError:  # it closes a connection that waited while others had their turn
            self._connection.close()
            return self._send(method, path, sent)

    def _send(self, method, path, body):
        started = time.perf_counter()
        self._connection.request(method, path, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse().read()
        return time.perf_counter() - started, json.loads(response)
