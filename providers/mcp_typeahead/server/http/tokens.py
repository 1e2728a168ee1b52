"""Verifies bearer JWTs."""

import asyncio
import logging
import time
from typing import Any

import httpx2
import jwt
from cachetools import TTLCache
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from mcp.server.auth.provider import AccessToken
from starlette.authentication import AuthenticationError

from mcp_typeahead.config.mistakes import ConfigError, Origin
from mcp_typeahead.config.server_model import AuthSpec
from mcp_typeahead.observability.throttle import QUIET_SECONDS, ErrorLogThrottle

log = logging.getLogger("mcp_typeahead")

CLOCK_SKEW = 10
KEYS_MAX_AGE = 300.0
# A token with an unknown key makes us fetch the keys, but no more often than this.
FETCH_PAUSE = 2.0
_FETCH_TIMEOUT = 3.0
# The key decides the algorithm. Otherwise a token could have a public key used as an HMAC secret.
_ALGORITHMS: dict[type, list[str]] = {
    rsa.RSAPublicKey: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    ec.EllipticCurvePublicKey: ["ES256", "ES384", "ES512"],
    ed25519.Ed25519PublicKey: ["EdDSA"],
}


class PublishedKeys:
    """An issuer's JWKS. While it cannot be fetched, the keys that we have go on working."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._fetched = self._tried = float("-inf")
        self._fetching: asyncio.Task[None] | None = None
        self._error_log = ErrorLogThrottle("the issuer's keys")

    async def named(self, key_id: object) -> list[Any]:
        now = time.monotonic()
        is_due = not self._matching(key_id) or now - self._fetched > KEYS_MAX_AGE
        if is_due and now - self._tried > FETCH_PAUSE:
            self._tried = float("inf")
            self._fetching = asyncio.create_task(self._fetch())
        if not self._matching(key_id) and self._fetching:
            await asyncio.shield(self._fetching)
            if self._error_log.ongoing:
                raise AuthenticationError("the issuer's keys cannot be fetched")
        return self._matching(key_id)

    def _matching(self, key_id: object) -> list[Any]:
        signing = (key for key in self._keys if key.public_key_use in (None, "sig"))
        return [key.key for key in signing if key_id in (None, key.key_id)]

    async def _fetch(self) -> None:
        try:
            async with httpx2.AsyncClient(timeout=_FETCH_TIMEOUT) as client:
                response = (await client.get(self._url)).raise_for_status()
            self._keys = jwt.PyJWKSet.from_dict(response.json()).keys
        except (httpx2.HTTPError, jwt.PyJWTError, ValueError, AttributeError) as error:
            self._error_log.report(f"cannot be fetched from jwks_url ({type(error).__name__})")
        else:
            self._fetched = time.monotonic()
            self._error_log.clear()
        finally:
            self._tried = time.monotonic()


class JwtVerifier:
    def __init__(self, auth: AuthSpec, origin: Origin) -> None:
        self._auth = auth
        self._logged_causes: TTLCache[str, None] = TTLCache(maxsize=64, ttl=QUIET_SECONDS)
        self._published = PublishedKeys(auth.jwks_url) if auth.jwks_url else None
        self._public_key = auth.public_key and _public_key(auth.public_key, origin)

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = await self._decode(token)
        except (jwt.PyJWTError, ValueError) as error:
            cause = type(error).__name__
            if cause not in self._logged_causes:
                self._logged_causes[cause] = None
                log.warning("refused a token: %s", cause)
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
        auth = self._auth
        candidates: list[tuple[Any, list[str]]]
        if auth.secret:
            candidates = [(auth.secret.get_secret_value(), ["HS256", "HS384", "HS512"])]
        elif self._published:
            keys = await self._published.named(jwt.get_unverified_header(token).get("kid"))
            candidates = [(key, _algorithms_of(key)) for key in keys]
        else:
            candidates = [(self._public_key, _algorithms_of(self._public_key))]
        for key, algorithms in candidates:
            try:
                return jwt.decode(
                    token,
                    key,
                    algorithms,
                    options={"require": ["exp", "iss", "aud"]},
                    audience=auth.audience,
                    issuer=auth.issuer,
                    leeway=CLOCK_SKEW,
                )
            except (jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
                continue
        raise jwt.InvalidSignatureError


def _algorithms_of(key: object) -> list[str]:
    return next((names for kind, names in _ALGORITHMS.items() if isinstance(key, kind)), [])


def _public_key(text_or_path: str, origin: Origin) -> Any:
    try:
        is_text = "-----BEGIN" in text_or_path
        pem = text_or_path.encode() if is_text else origin.locate(text_or_path).read_bytes()
        return load_pem_public_key(pem)
    except (OSError, ValueError, UnsupportedAlgorithm):
        problem = (
            "this is no public key; give PEM text that starts -----BEGIN PUBLIC KEY, or its file"
        )
        raise ConfigError([origin.at("server", "auth", "public_key").mistake(problem)]) from None
