"""Who gets in over HTTP."""

import hashlib
import hmac
import json
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm
from jwt.utils import base64url_encode

from support.product import (
    LEGACY,
    MODERN,
    complete,
    eventually,
    failure,
    over_http,
    typeahead,
    values,
)
from support.programs import free_port
from support.tokens import AUDIENCE, ISSUER, SECRET, auth, token, web_server

TENANTS = """
sources:
  customer:
    values: [{value: Acme, tenant: a}, {value: Apex, tenant: b}]
    depends_on: {claim_tenant: tenant}
prompts:
  bill: {arguments: {customer: customer}, template: x}
  audit: {scopes: [audit], arguments: {customer: customer}, template: x}
"""


def status(server, bearer):
    return server.post("ping", headers={"Authorization": f"Bearer {bearer}"}).status_code


def test_a_token_must_be_right_in_every_way(write):
    with over_http(write(f"server: {{{auth()}}}")) as server:
        assert status(server, token()) == 200
        wrong = [
            token(iss="https://other.example.com"),
            token(aud="other"),
            token(exp=time.time() - 60),
            token(exp=None),
        ]
        wrong += [
            token(nbf=time.time() + 600),
            token(key=SECRET[::-1]),
            token(key=None, algorithm="none"),
            "x.y.z",
        ]
        assert [status(server, bearer) for bearer in wrong] == [401] * len(wrong)
        assert status(server, wrong[2]) == 401
        assert server.log.read_text().count("refused a token: ExpiredSignatureError") == 1
        refused = server.post("ping")
        assert refused.status_code == 401
        assert "/.well-known/oauth-protected-resource/mcp" in refused.headers["www-authenticate"]
        metadata = server.get("/.well-known/oauth-protected-resource/mcp").json()
        assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [ISSUER])
        assert server.get("/healthz").status_code == 200


def test_a_public_key_is_never_taken_for_a_secret(write):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    file = write(f"server: {{{auth('public_key: issuer.pem')}}}")
    assert "no public key" in typeahead("check", file, status=1).stdout
    write(pem.decode(), "issuer.pem")
    unsigned = token().rpartition(".")[0].encode()
    confused = unsigned + b"." + base64url_encode(hmac.digest(pem, unsigned, hashlib.sha256))
    with over_http(file) as server:
        assert [status(server, token(key, "RS256")), status(server, confused.decode())] == [
            200,
            401,
        ]


@pytest.mark.more
async def test_published_keys_rotate_and_may_be_down(write):
    keys, port, published = (
        {kid: ec.generate_private_key(ec.SECP256R1()) for kid in "ab"},
        free_port(),
        ["a"],
    )
    bearers = {kid: token(key, "ES256", kid) for kid, key in keys.items()}

    def jwks(_):
        listed = [
            ECAlgorithm.to_jwk(keys[kid].public_key(), as_dict=True) | {"kid": kid}
            for kid in published
        ]
        return json.dumps({"keys": listed}).encode()

    with over_http(
        write(f"""server: {{{auth(f"jwks_url: 'http://127.0.0.1:{port}/'")}}}""")
    ) as server:
        assert [status(server, bearers["a"]) for _ in range(3)] == [503] * 3
        with web_server(port, jwks):
            await eventually(lambda: status(server, bearers["a"]), 200)
            assert status(server, bearers["b"]) == 401
            published[:] = "b"
            await eventually(lambda: status(server, bearers["b"]), 200)
            assert status(server, bearers["a"]) == 401
        assert status(server, bearers["b"]) == 200
    assert server.log.read_text().count("cannot be fetched") == 1


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
async def test_claims_and_scopes_come_from_the_token_alone(write, mode):
    org = "https://example.com/org"
    settings = auth(f"secret: '{SECRET}', claims: {{tenant: '{org}'}}")
    with over_http(write(f"server: {{{settings}}}{TENANTS}")) as server:
        async with server.client(token(**{org: "a"}, tenant="b"), mode=mode) as client:
            found = (
                await complete(client, "bill", "customer", "a", {"claim_tenant": "b"})
            ).completion
            assert (found.values, found.total) == (["Acme"], 1)
            assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["bill"]
            hidden, unknown = [
                await failure(complete(client, name, "customer")) for name in ("audit", "audix")
            ]
            assert hidden.message == unknown.message.replace("audix", "audit")
        async with server.client(token(**{org: ["a", "b"]}, scp=["audit"]), mode=mode) as client:
            assert await values(client, "audit", "customer") == ["Acme", "Apex"]
        async with server.client(token(scope="read audit", tenant="a"), mode=mode) as client:
            assert await values(client, "audit", "customer") == []


def test_commands_take_claims_and_scopes(write):
    asked = ["complete", write(TENANTS), "audit", "customer", "--claim", "tenant=b"]
    assert typeahead(*asked, "--scope", "audit").stdout == "Apex\n"
    assert "unknown prompt" in typeahead(*asked, status=1).stderr
