"""Issuers' keys as they come, the metadata, and a burst of requests counted in Redis."""

import asyncio
import json

import httpx2
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from jwt.algorithms import ECAlgorithm, OKPAlgorithm
from starlette.authentication import AuthenticationError

from mcp_typeahead.config.server_model import AuthSpec
from mcp_typeahead.server.http.tokens import JwtVerifier
from mcp_typeahead.server.middleware.redis_counts import RedisCounts
from support.product import over_http
from support.programs import free_port, redis_server
from support.tokens import AUDIENCE, ISSUER, auth, token


@pytest.mark.parametrize("moved_to", ["/new", "http://127.0.0.1:1/new"])
async def test_keys_of_any_kind_and_order_behind_a_redirect(moved_to, caplog):
    curves = [ec.generate_private_key(curve()) for curve in (ec.SECP384R1, ec.SECP256R1)]
    edwards = ed25519.Ed25519PrivateKey.generate()
    keys = [{"kty": "oct"}, *(ECAlgorithm.to_jwk(key.public_key(), True) for key in curves)]
    keys.append(OKPAlgorithm.to_jwk(edwards.public_key(), True) | {"alg": "Ed25519"})

    async def respond(reader, writer):
        is_old = b"/old" in await reader.readuntil(b"\r\n\r\n")
        head = f"302 Found\r\nLocation: {moved_to}" if is_old else "200 OK"
        writer.write(f"HTTP/1.0 {head}\r\n\r\n{json.dumps({'keys': keys})}".encode())
        writer.close()

    async with await asyncio.start_server(respond, "127.0.0.1", port := free_port()):
        url = f"http://127.0.0.1:{port}/old"
        verify = JwtVerifier(
            AuthSpec(issuer=ISSUER, audience=AUDIENCE, jwks_url=url), None
        ).verify_token
        if moved_to != "/new":
            with pytest.raises(AuthenticationError):
                await verify(token(edwards, "EdDSA"))
            assert moved_to in caplog.text
            return
        for key, algorithm in [(curves[1], "ES256"), (edwards, "EdDSA"), (edwards, "Ed25519")]:
            assert await verify(token(key, algorithm))
        assert not await verify(token(ed25519.Ed25519PrivateKey.generate(), "EdDSA"))
        assert not await verify(token())


def test_the_metadata_answers_a_preflight_and_has_no_empty_scopes(write):
    with over_http(write(f"server: {{{auth()}}}")) as server:
        path = "/.well-known/oauth-protected-resource/mcp"
        asked = {
            "Origin": "https://app.example.com",
            "Access-Control-Request-Method": "GET",
            "Access-Control-Request-Headers": "mcp-protocol-version",
        }
        assert "scopes_supported" not in server.get(path).json()
        allowed = (
            httpx2.options(server.url(path), headers=asked, trust_env=False)
            .raise_for_status()
            .headers
        )
        assert (
            allowed["access-control-allow-origin"],
            allowed["access-control-allow-headers"],
        ) == ("*", "mcp-protocol-version")


async def test_a_burst_is_counted_in_redis():
    with redis_server(port := free_port()):
        shared = RedisCounts(f"redis://127.0.0.1:{port}", 60)
        counts = await asyncio.gather(*(shared.add("one") for _ in range(500)))
    assert [count.requests for count in counts] == list(range(1, 501))
