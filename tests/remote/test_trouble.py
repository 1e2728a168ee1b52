"""An origin that is slow, rate-limited or broken, for one caller or for all."""

import asyncio
import datetime
import ssl
import threading
import time
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import MCPError

from mcp_typeahead import Caller, Completer, SourceError
from mcp_typeahead.completion import resolver
from mcp_typeahead.completion.copies import fetched
from support.api import serving_api
from support.product import eventually, over_stdio, typeahead

NORTH, SOUTH = (Caller(claims={"org": org}) for org in ("north", "south"))
ROWS = [{"id": 1, "name": "Ada"}]
BY_CLAIM = "with: {org: ':claim_org'}"
SEARCH = "with: {org: ':claim_org', q: ':text'}"


@pytest.fixture
def api():
    with serving_api() as served:
        yield served


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.fixture
def source(api, write):
    @asynccontextmanager
    async def source(keys="", url=api.url):
        file = write(f"""
            sources:
              user: {{url: "{url}/users", value: id, title: name, {keys}}}
            prompts:
              p: {{arguments: {{user: user}}, template: x}}
        """)
        async with Completer.from_file(file) as completer:
            project = completer._reloading.project

            async def resolve(text, caller=SOUTH):
                return (await completer.resolve("p", {"user": text}, caller=caller))["user"]

            async def keystroke(text="", caller=SOUTH):
                """Not by `complete`, which waits for a late list. None if it fails."""
                catalog = project.catalog
                [ref] = catalog.refs.values()
                try:
                    return (await catalog.complete(ref, "user", text, {}, caller)).values
                except SourceError:
                    return None

            keystroke.resolve, keystroke.lists = resolve, project.fetched_lists
            yield keystroke

    return source


@pytest.mark.parametrize("keys", [BY_CLAIM, SEARCH])
@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "3600"}),
        (403, {"Retry-After": "60"}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "99999999999"}),
        (429, {"X-RateLimit-Reset": "60"}),
    ],
)
async def test_a_rate_limit_holds_only_its_own_caller(api, source, keys, status, headers):
    api.answer = lambda r: (status, headers, "") if r.sent["org"] == "north" else ROWS
    async with source(keys) as ask:
        for _ in range(3):
            with pytest.raises(SourceError, match="limiting requests"):
                await ask.resolve("Ada", NORTH)
        assert await ask.resolve("Ada") == "1"
    assert [request.sent["org"] for request in api.requests].count("north") == 1


async def test_a_403_with_quota_left_is_no_rate_limit(api, source, caplog):
    api.answer = lambda _: (403, {"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": "60"}, "")
    async with source() as ask:
        assert await ask() is None
    assert "check `headers`" in caplog.text


@pytest.mark.parametrize("keys", [BY_CLAIM, SEARCH])
async def test_a_failing_origin_is_asked_seldom_and_recovers(api, source, keys):
    api.answer = lambda r: (500, {}, "") if r.sent["org"] == "north" else ROWS
    async with source(f"{keys}, timeout: 300ms") as ask:
        for number in range(50):
            assert await ask(f"a{number}", NORTH) is None
        assert len(api.requests) < 10
        assert await ask.resolve("Ada") == "1"
        api.answer = lambda _: ROWS
        assert await ask.resolve("Ada", NORTH) == "1"


@pytest.mark.parametrize("keys", ["", "with: {q: ':text'},"])
@pytest.mark.parametrize(
    "title", ["a\0b", "half \ud83d", "x" * 10_001], ids=["nul", "half", "long"]
)
async def test_a_bad_text_fails_nobody(api, source, keys, title):
    api.answer = lambda _: [
        {"id": 1, "name": "Ada", "org": "south"},
        {"id": 2, "name": title, "org": "north"},
        {"id": "3\0", "name": "Bo", "org": "north"},
    ]
    async with source(keys + "depends_on: {claim_org: org}") as ask:
        assert await ask.resolve("Ada") == "1"
        assert await ask.resolve("2", NORTH) == "2"
        await eventually(lambda: ask("", NORTH), ["2"])


async def test_a_slow_list_of_one_caller_serves_one_retry(api, source):
    api.answer = lambda _: time.sleep(0.3) or ROWS
    async with source(f"{BY_CLAIM}, timeout: 200ms") as ask:
        assert await ask() is None
        await eventually(ask, ["1"])
        assert await ask() is None


async def test_a_call_with_time_for_a_new_list_takes_no_late_one(api, source):
    rows = [ROWS, [{"id": 2, "name": "Ada"}]]
    api.answer = lambda _: time.sleep(0.3) or rows.pop(0)
    async with source(f"{BY_CLAIM}, timeout: 200ms") as ask:
        assert await ask() is None
        assert await ask.resolve("Ada") == "2"


async def test_a_name_in_a_slow_list_resolves_on_a_retry(api, source, monkeypatch):
    monkeypatch.setattr(resolver, "SECONDS_TO_VERIFY", 0.3)
    api.answer = lambda _: time.sleep(0.4) or ROWS
    async with source("timeout: 200ms") as ask:
        with pytest.raises(SourceError, match="still being fetched"):
            await ask.resolve("Ada")
        await asyncio.gather(*(each.wait() for each in ask.lists))
        assert await ask.resolve("Ada") == "1"
    assert len(api.requests) == 1


async def test_hung_searches_hold_up_nobody_and_end_with_the_outage(api, source, gate):
    api.answer = lambda r: (r.sent["org"] == "south" or gate.wait()) and ROWS
    async with source(f"{SEARCH}, timeout: 500ms") as ask:
        before = len(asyncio.all_tasks())
        hung = asyncio.gather(*(ask(f"a{number}", NORTH) for number in range(150)))
        assert await ask.resolve("Ada") == "1"
        assert set(await hung) == {None}
        await eventually(lambda: len(asyncio.all_tasks()) < before + 60)
        api.answer = lambda _: ROWS
        for text in ("new", "a0", "a149"):
            assert await ask.resolve("1", NORTH) == "1"
            await eventually(lambda text=text: ask(text, NORTH), ["1"])


async def test_a_hung_list_ends_with_the_outage(api, source, gate, monkeypatch):
    monkeypatch.setattr(fetched, "_SECONDS_UNTIL_HUNG", 0.1)
    api.answer = lambda _: gate.wait() and ROWS
    async with source("timeout: 200ms") as ask:
        assert await ask() is None
        await eventually(lambda: bool(api.requests))
        api.answer = lambda _: ROWS
        assert await ask.resolve("Ada") == "1"


@pytest.mark.parametrize(
    "link", ['</users;v=2?f=a;b,c>; rel="next"', '</a>; rel=prev, </b>; rel="Next last"']
)
async def test_any_link_header_is_followed(api, source, link):
    api.answer = lambda r: (200, {"Link": link}, ROWS) if r.path == "/users" else [{"id": 2}]
    async with source("pages: link") as ask:
        assert await ask.resolve("2") == "2"


@pytest.mark.parametrize("charset", ["hex", "rot13"])
async def test_a_charset_that_is_not_for_text_is_named(api, source, caplog, charset):
    api.answer = lambda _: (200, {"Content-Type": f"application/json; charset={charset}"}, ROWS)
    async with source() as ask:
        with pytest.raises(SourceError):
            await ask.resolve("1")
    assert "charset" in caplog.text


@pytest.fixture
def untrusted_url(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now, now + datetime.timedelta(1)
    ).sign(key, hashes.SHA256())
    pem, file = serialization.Encoding.PEM, tmp_path / "server.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(secret + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("variable", "said"),
    [
        ("", "certificate is not trusted"),
        ("ALL_PROXY", "pip install socksio"),
        ("SSL_CERT_FILE", "SSL_CERT_FILE names no readable file"),
    ],
)
async def test_what_keeps_us_from_a_url_or_a_host_is_named(
    source, write, untrusted_url, monkeypatch, caplog, variable, said
):
    values = {"ALL_PROXY": untrusted_url.replace("https", "socks5"), "SSL_CERT_FILE": "absent.pem"}
    if variable:
        monkeypatch.setenv(variable, values[variable])
    async with source(url=untrusted_url) as ask:
        with pytest.raises(SourceError):
            await ask.resolve("1")
    assert said in caplog.text
    file = write(f"""
        host: {{url: "{untrusted_url}/mcp"}}
        sources: {{team: {{tool: list_teams}}}}
        prompts: {{p: {{arguments: {{team: team}}}}}}
    """)
    assert said in " ".join(typeahead("complete", file, "p", "team", status=1).stderr.split())
    if variable:
        assert said in " ".join(typeahead("wrap", file, status=1).stderr.split())
    else:
        with pytest.RaisesGroup(pytest.RaisesExc(MCPError, match=said), flatten_subgroups=True):
            async with over_stdio("wrap", file, mode="legacy"):
                pass
