"""Verifies bearer JWTs."""

import logging
from contextlib import suppress
from typing import Any

import jwt
from cachetools.func import ttl_cache
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from jwt.algorithms import OKPAlgorithm
from mcp.server.auth.provider import AccessToken

from mcp_typeahead.config.mistakes import ConfigError, Location
from mcp_typeahead.config.server_model import AuthSpec
from mcp_typeahead.observability.throttle import QUIET_SECONDS

from .published_keys import PublishedKeys

log = logging.getLogger("mcp_typeahead")

CLOCK_SKEW = 10
# The key decides the algorithm. Otherwise a token could have a public key used as an HMAC secret.
_ALGORITHMS: dict[type, list[str]] = {
    rsa.RSAPublicKey: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    ec.SECP256R1: ["ES256"],
    ec.SECP384R1: ["ES384"],
    ec.SECP521R1: ["ES512"],
    ed25519.Ed25519PublicKey: ["EdDSA", "Ed25519"],
    ed448.Ed448PublicKey: ["EdDSA", "Ed448"],
}
for _name in ("Ed25519", "Ed448"):  # RFC 9864
    with suppress(ValueError):  # a newer PyJWT has registered it already
        jwt.register_algorithm(_name, OKPAlgorithm())


class JwtVerifier:
    def __init__(self, auth: AuthSpec, location: Location) -> None:
        self._auth = auth
        self._warn_unless_recent = ttl_cache(ttl=QUIET_SECONDS)(log.warning)
        self._published = PublishedKeys(auth.jwks_url) if auth.jwks_url else None
        self._public_key = auth.public_key and _public_key(auth.public_key, location)

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = await self._decode(token)
        except (jwt.PyJWTError, ValueError) as error:
            self._warn_unless_recent("refused a token: %s", type(error).__name__)
            return None
        scopes = claims.get("scope") or claims.get("scp")
        scopes = scopes.split() if isinstance(scopes, str) else scopes
        return AccessToken(
            token=token,
            client_id=str(claims.get("client_id") or claims.get("azp") or ""),
            scopes=list(map(str, scopes)) if isinstance(scopes, list) else [],
            subject=claims.get("sub"),
            claims=claims,
        )

    async def _decode(self, token: str) -> dict[str, Any]:
        if self._auth.secret:
            return self._decode_with_any(token, [self._auth.secret.get_secret_value()])
        if not self._published:
            return self._decode_with_any(token, [self._public_key])
        key_id = jwt.get_unverified_header(token).get("kid")
        try:
            return self._decode_with_any(token, self._published.candidates(key_id))
        except jwt.InvalidSignatureError:
            if self._published.has(key_id):
                raise
        await self._published.refresh()  # its key may be a new one
        return self._decode_with_any(token, self._published.candidates(key_id))

    def _decode_with_any(self, token: str, keys: list[Any]) -> dict[str, Any]:
        auth = self._auth
        for key in keys:
            try:
                return jwt.decode(
                    token,
                    key,
                    ["HS256", "HS384", "HS512"] if auth.secret else _algorithms_of(key),
                    options={"require": ["exp", "iss", "aud"]},
                    audience=auth.audience,
                    issuer=auth.issuer,
                    leeway=CLOCK_SKEW,
                )
            except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError, jwt.InvalidKeyError):
                continue
        raise jwt.InvalidSignatureError


def _algorithms_of(key: object) -> list[str]:
    key = key.curve if isinstance(key, ec.EllipticCurvePublicKey) else key
    return next((names for kind, names in _ALGORITHMS.items() if isinstance(key, kind)), [])


def _public_key(text_or_path: str, location: Location) -> Any:
    try:
        is_text = "-----BEGIN" in text_or_path
        pem = text_or_path.encode() if is_text else location.locate(text_or_path).read_bytes()
        return load_pem_public_key(pem)
    except (OSError, ValueError, UnsupportedAlgorithm):
        problem = (
            "this is no public key; give PEM text that starts -----BEGIN PUBLIC KEY, or its file"
        )
        raise ConfigError([location.at("server", "auth", "public_key").mistake(problem)]) from None
