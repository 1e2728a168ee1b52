"""HTTP in production: names, rate limits, replicas, draining, logs and telemetry."""

import asyncio
import itertools
import json
import os

import httpx2
import pytest

from support.internals import build_indexes
from support.product import (
    LEGACY,
    MODERN,
    TYPEAHEAD,
    complete,
    completion_params,
    eventually,
    failure,
    numbers,
    over_http,
    over_stdio,
    sqlite,
    typeahead,
    values,
)
from support.programs import free_port, redis_server
from support.tokens import SECRET, auth, token, web_server

SEASONS = "\nsources: {s: {values: [spring]}}\nprompts: {p: {arguments: {a: s}, template: x}}"
eras = pytest.mark.parametrize("mode", [LEGACY, MODERN])


def test_only_known_hosts_and_origins_get_in(write):
    names = (
        "server: {allowed_hosts: [mcp.example.com], allowed_origins: ['https://app.example.com']}"
    )
    with over_http(write(names)) as server:
        for header, name, status in [
            ("Host", "mcp.example.com", 200),
            ("Host", "localhost", 200),
            ("Host", "other.example.com", 421),
            ("Origin", "https://app.example.com", 200),
            ("Origin", "https://other.example.com", 403),
        ]:
            assert server.post("ping", headers={header: name}).status_code == status


def test_listening_beyond_loopback_needs_auth_or_the_flag(write):
    refused = typeahead("serve", write(""), "--http", f"0.0.0.0:{free_port()}", status=1)
    assert "--allow-anonymous" in refused.stderr
    assert (
        "stdio" in typeahead("serve", write(""), "--http", "1", "--claim", "a=b", status=2).stderr
    )


async def allowed(client, tries):
    results = await asyncio.gather(
        *(complete(client, "p", "a") for _ in range(tries)), return_exceptions=True
    )
    return sum(not isinstance(result, Exception) for result in results)


async def test_each_subject_has_its_own_limit(write):
    with over_http(write(f"server: {{rate_limit: 5/hour, {auth()}}}{SEASONS}")) as server:
        for subject in ("one", "two"):
            async with server.client(token(sub=subject)) as client:
                assert await allowed(client, 8) == 5
                refusal = await failure(client.get_prompt("p"))
                assert refusal.code == -31029
                assert 0 < refusal.data["retryAfterMs"] <= 3_600_000


async def test_stdio_has_no_limit_unless_it_is_set(write):
    for settings, expected in [("{}", 300), ("{rate_limit: 7/hour}", 7)]:
        async with over_stdio("serve", write(f"server: {settings}{SEASONS}")) as client:
            assert await allowed(client, 300) == expected


class RoundRobin(httpx2.AsyncHTTPTransport):
    def __init__(self, *servers):
        super().__init__()
        self._ports = itertools.cycle(server.port for server in servers)

    async def handle_async_request(self, request):
        request.url = request.url.copy_with(port=next(self._ports))
        return await super().handle_async_request(request)


@eras
async def test_replicas_take_turns_and_share_one_limit(write, mode):
    port = free_port()
    file = write(
        f"server: {{rate_limit: 6/hour, rate_limit_storage: 'redis://127.0.0.1:{port}'}}{SEASONS}"
    )
    with redis_server(port), over_http(file) as one, over_http(file) as two:
        async with one.client(transport=RoundRobin(one, two), mode=mode) as client:
            assert [await allowed(client, 1) for _ in range(10)] == [1] * 6 + [0] * 4


async def test_without_redis_a_process_counts_alone(write):
    port = free_port()
    file = write(
        f"server: {{rate_limit: 3/hour, rate_limit_storage: 'redis://127.0.0.1:{port}'}}{SEASONS}"
    )
    with over_http(file) as server:
        async with server.client() as client:
            assert await allowed(client, 5) == 3
            with redis_server(port):
                await eventually(lambda: allowed(client, 1), 1)
    assert server.log.read_text().count("counts alone") == 1
    assert "working again" in server.log.read_text()


SLOW = """
sources:
  s: {handler: "slow:suggest", timeout: 60s}
  loading: {loader: "slow:rows"}
prompts: {p: {arguments: {a: s}, template: x}}
"""
SLOW_CODE = """
import pathlib, time
HERE = pathlib.Path(__file__).parent
def wait_for(name):
    while not (HERE / name).exists(): time.sleep(0.02)
    return [name]
def rows(): return wait_for("loaded")
def suggest(request):
    (HERE / "asked").touch()
    return wait_for("answered")
"""


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.more
async def test_readiness_and_draining(write, tmp_path, workers):
    write(SLOW_CODE, "slow.py")
    with over_http(write(SLOW), "--workers", workers, command=TYPEAHEAD) as server:
        assert [server.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        write("", "loaded")
        await eventually(lambda: server.get("/readyz").status_code, 200)
        async with server.client(mode=MODERN) as client, client.listen(prompts_list_changed=True):
            in_flight = asyncio.create_task(values(client, "p", "a"))
            await eventually((tmp_path / "asked").exists)
            server.process.terminate()
            await asyncio.sleep(1.5)
            write("", "answered")
            assert await in_flight == ["answered"]
            await eventually(server.process.poll, 0)
    assert "error" not in server.log.read_text()


@pytest.mark.more
async def test_logs_and_telemetry_hold_no_secret_text_or_row(write, tmp_path, postgres):
    sqlite(
        tmp_path / "d.db",
        f"CREATE TABLE t AS {numbers(200)} SELECT 'privaterow' || n AS value FROM numbers",
    )
    name = postgres.create("CREATE TABLE t AS SELECT 'privaterow' AS value")
    file = write(f"""
        server: {{{auth()}, index_dir: index}}
        databases:
          d: sqlite:///d.db
          pg: {{url: "{postgres.url(name)}", password: privatepassword}}
        sources:
          cached: {{database: d, table: t, cache: 1h, count_timeout: "off"}}
          indexed: {{database: d, table: t, index: true}}
          broken: {{database: pg, query: "SELECT value::integer::text AS value FROM t"}}
        prompts:
          p: {{arguments: {{a: {{source: cached, strict: true}}, b: broken}}, template: x}}
    """)
    await build_indexes(file)
    port, exported, bearer = free_port(), [], token()
    environment = {
        **os.environ,
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_METRIC_EXPORT_INTERVAL": "300",
    }
    names = [
        b"source.duration",
        b"source.errors",
        b"cache_hits",
        b"omitted_totals",
        b"index.age",
        b"source broken",
        b"prompts/get",
    ]
    with (
        web_server(port, lambda body: exported.append(body) or b""),
        over_http(file, "--otel", "--log-json", env=environment) as server,
    ):
        async with server.client(bearer) as client:
            for _ in range(3):
                assert len(await values(client, "p", "a", "private")) == 100
                await failure(complete(client, "p", "b", "privatetext"))
            await failure(client.get_prompt("p", {"a": "privatetext"}))
        server.post(
            "completion/complete",
            completion_params("p", ["privatetext"]),
            {"Authorization": f"Bearer {bearer}"},
        )
        await eventually(lambda: [name for name in names if name not in b"".join(exported)], [])
    log = server.log.read_text()
    [error] = [entry for entry in map(json.loads, log.splitlines()) if entry["level"] == "error"]
    assert error["message"] == 'source "broken": PostgreSQL refused the query with SQLSTATE 22P02'
    for secret in ("private", bearer, SECRET):
        assert secret not in log
        assert secret.encode() not in b"".join(exported)
