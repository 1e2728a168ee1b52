"""Reaching PostgreSQL: far away, behind a pooler, and by the URLs that people paste."""

import asyncio
import socket
import time
from contextlib import nullcontext, suppress
from functools import partial

import pytest
from sqlalchemy import make_url

from mcp_typeahead import Completer, ConfigError, SourceError
from mcp_typeahead.completion.recent import RecentAnswers
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.sql.options.postgresql import read_options
from mcp_typeahead.errors import Timeout
from mcp_typeahead.origins.sql.live.postgresql.connecting import connect, transport_of
from mcp_typeahead.search.answer import NOTHING
from support.distance import Distance
from support.product import eventually
from support.programs import free_port


@pytest.fixture(scope="module")
def name(postgres):
    return postgres.create("""CREATE TABLE t AS SELECT 'Lyon' AS value, 7 AS land;
        CREATE SCHEMA "Other"; GRANT USAGE ON SCHEMA "Other" TO reader;
        CREATE TABLE "Other".t AS SELECT 'Oslo' AS value, 7 AS land""")


@pytest.fixture
def load(write):
    return lambda url, timeout="20s": Completer.from_file(
        write(f"""
            databases: {{d: "{url}"}}
            sources:
              land: {{table: t, value: land, timeout: {timeout}}}
              town: {{table: t, depends_on: {{land: land}}, timeout: {timeout}}}
            prompts: {{p: {{arguments: {{land: land, town: town}}}}}}
        """)
    )


async def ask(completer, text="", **parents):
    return (await completer.complete("p", "town", text, parents)).values


async def test_a_connect_outlives_its_request(postgres, name, load):
    with Distance(postgres.port, 0.1) as far:
        completer = load(f"postgresql://reader@127.0.0.1:{far.port}/{name}", "600ms")
        with pytest.raises(SourceError, match="too long"):
            await ask(completer)
        await eventually(lambda: ask(completer), ["Lyon"], patience=15)
        await completer.close()


async def test_a_connection_is_warmed_before_any_request(postgres, name, load):
    with Distance(postgres.port, 0) as far:
        async with load(f"postgresql://reader@127.0.0.1:{far.port}/{name}"):
            await eventually(lambda: any(b'FROM "t"' in sent for sent in far.round_trips))


@pytest.mark.parametrize("pooled", [False, True])
async def test_a_warm_statement_takes_one_round_trip_and_behind_a_pooler_two(
    postgres, name, write, pooled
):
    with (
        postgres.behind_pgbouncer() if pooled else nullcontext(postgres.port) as port,
        Distance(port, 0.01) as far,
    ):
        options = f"pgbouncer={str(pooled).lower()}&schema=Other"
        file = write(f"""
            databases: {{d: {{url: "postgresql://reader@127.0.0.1:{far.port}/{name}?{options}", pool_size: 1}}}}
            sources:
              land: {{table: t, value: land, timeout: 20s}}
              town: {{table: t, depends_on: {{land: land}}, timeout: 20s}}
            prompts: {{p: {{arguments: {{land: land, town: town}}}}}}
        """)
        async with Completer.from_file(file) as completer:
            await ask(completer, "o", land="7")
            far.round_trips.clear()
            assert await ask(completer, "os", land="7") == ["Oslo"]
            sent = far.awaited()
    statements = [each for each in sent if b"BEGIN READ ONLY" not in each]
    assert len(statements) == 2  # the parent, and the page
    assert len(sent) == (4 if pooled else 2)


@pytest.mark.parametrize(
    "url",
    [
        "reader@127.0.0.1:{closed},127.0.0.1:{port}/{name}",
        "reader@127.0.0.1:{silent},127.0.0.1:{port}/{name}?connect_timeout=1",
        "reader@/{name}?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
        "reader@127.0.0.1/{name}?port={port}&ssl=false&channel_binding=prefer",
        "reader@localhost:{port}/{name}?hostaddr=127.0.0.1&connection_limit=5",
        "reader@127.0.0.1:{port}/{name}?target_session_attrs=prefer-standby",
        "?service=towns",
        "",
    ],
)
async def test_urls_mean_what_they_mean_elsewhere(postgres, name, load, write, monkeypatch, url):
    service = f"[towns]\nhost=127.0.0.1\nport={postgres.port}\nuser=reader\ndbname={name}"
    monkeypatch.setenv("PGSERVICEFILE", str(write(service, "services")))
    monkeypatch.setenv("PGSERVICE", "" if url else "towns")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = {"port": postgres.port, "closed": free_port(), "silent": silent.getsockname()[1]}
        async with load("postgresql://" + url.format(name=name, **ports)) as completer:
            assert await ask(completer) == ["Lyon"]


@pytest.mark.parametrize("option", ["ssl=require", "ssl=true", "sslrootcert=system"])
async def test_tls_that_is_asked_for_is_required(postgres, name, load, option):
    async with load(f"{postgres.url(name)}?{option}") as completer:
        with pytest.raises(SourceError) as raised:
            await ask(completer)
    assert "rejected SSL" in str(raised.value.__cause__)


@pytest.mark.parametrize(
    "option",
    [
        *("channel_binding=require", "gssencmode=require", "require_auth=scram-sha-256"),
        *("service=mistyped", "sslmode=requier", "port=x", "connect_timeout=soon"),
        *("sslrootcert=system&sslmode=require", "hostaddr=127.0.0.1&sslmode=verify-full"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_named(postgres, load, option):
    with pytest.raises(ConfigError, match="`" + option.partition("=")[0]):
        load(f"{postgres.url('postgres')}?{option}")


def test_the_environment_cannot_ask_for_it_either(postgres, load, monkeypatch):
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    with pytest.raises(ConfigError, match="PGCHANNELBINDING"):
        load(postgres.url("postgres"))


async def test_keepalives_are_on(postgres):
    url = make_url(postgres.url("postgres") + "?keepalives_interval=4")
    connection = await connect(read_options(url), is_pooled=False)
    link = transport_of(connection).get_extra_info("socket")
    assert link.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 4
    await connection.close()


async def test_requests_that_share_a_query_have_their_own_deadlines():
    async def slow(scope):
        await asyncio.sleep(0.1)
        if time.monotonic() > scope.deadline:
            raise Timeout
        return NOTHING

    shared, now = RecentAnswers("slow", 0), time.monotonic()
    scopes = [Scope({}, now + seconds) for seconds in (0.05, 30)]
    asked = (shared.answer("", partial(slow, scope), scope) for scope in scopes)
    hasty, patient = await asyncio.gather(*asked, return_exceptions=True)
    assert isinstance(hasty, Timeout)
    assert patient is NOTHING


async def test_a_pooler_that_the_file_does_not_name_gets_no_session_setting(postgres, name, load):
    with postgres.behind_pgbouncer() as port, Distance(port, 0) as far:
        async with load(f"postgresql://reader@127.0.0.1:{far.port}/{name}") as completer:
            with suppress(SourceError):  # its prepared statements may be missing
                await ask(completer)
    sent = b"".join(far.round_trips)
    assert b"SET LOCAL jit" in sent
    assert sent.count(b"SET ") == sent.count(b"SET LOCAL ")


async def test_a_query_cannot_make_its_session_writable(postgres, write):
    name = postgres.create("CREATE SEQUENCE counter")
    file = write(f"""
        databases: {{d: {{url: "{postgres.url(name, "owner")}", pool_size: 1}}}}
        sources:
          opens: {{query: "SELECT set_config('default_transaction_read_only', 'off', false)", match: prefix}}
          writes: {{query: "SELECT nextval('counter')", match: prefix}}
        prompts: {{p: {{arguments: {{opens: opens, writes: writes}}}}}}
    """)
    async with Completer.from_file(file) as completer:
        for _ in range(2):
            assert (await completer.complete("p", "opens")).values == ["off"]
            with pytest.raises(SourceError):
                await completer.complete("p", "writes")
    assert postgres.sql("SELECT is_called FROM counter", name) == "f"
