"""An issuer's JWKS. While it cannot be fetched, the keys that we have go on working."""

import asyncio
import time
from typing import Any

import httpx2
import jwt
from starlette.authentication import AuthenticationError

from mcp_typeahead.concurrency.shared_jobs import SharedJobs
from mcp_typeahead.observability.throttle import ErrorLogThrottle

KEYS_MAX_AGE = 300.0
# A token with an unknown key makes us fetch the keys, but no more often than this.
FETCH_PAUSE = 2.0
_FETCH_TIMEOUT = 5.0


class _RedirectedError(Exception):
    pass


class PublishedKeys:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._fetched = float("-inf")
        self._next_fetch = float("-inf")  # none begins before this time
        self._fetches = SharedJobs[None]()
        self._error_log = ErrorLogThrottle("the issuer's keys")

    def candidates(self, key_id: object) -> list[Any]:
        """The keys that may have signed such a token. The token or a key may lack an id."""
        if time.monotonic() - self._fetched > KEYS_MAX_AGE and self._may_fetch():
            self._fetches.start(self._url, self._fetch)
        return [key.key for key in self._keys if key_id is None or key.key_id in (None, key_id)]

    def has(self, key_id: object) -> bool:
        return key_id is not None and any(key.key_id == key_id for key in self._keys)

    async def refresh(self) -> None:
        if self._may_fetch():
            await self._fetches.run(self._url, self._fetch)
        if self._error_log.ongoing:
            raise AuthenticationError("the issuer's keys cannot be fetched")

    def _may_fetch(self) -> bool:
        return time.monotonic() >= self._next_fetch

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(_FETCH_TIMEOUT):
                self._keys = _signing_keys(await self._download())
        except _RedirectedError as error:
            self._error_log.report(f"jwks_url redirects to {error}; if you trust that, write it")
        except Exception as error:  # noqa: BLE001 (the issuer may send anything)
            self._error_log.report(f"cannot be fetched from jwks_url ({type(error).__name__})")
        else:
            self._fetched = time.monotonic()
            self._error_log.clear()
        self._next_fetch = time.monotonic() + FETCH_PAUSE

    async def _download(self) -> Any:
        """Follows redirects only within the origin, since the file trusts no other."""
        url = httpx2.URL(self._url)

        async def check_origin(request: httpx2.Request) -> None:
            moved = request.url
            if (moved.scheme, moved.netloc) != (url.scheme, url.netloc):
                raise _RedirectedError(f"{moved.scheme}://{moved.netloc.decode()}{moved.path}")

        async with httpx2.AsyncClient(event_hooks={"request": [check_origin]}) as client:
            return (await client.get(url, follow_redirects=True)).raise_for_status().json()


def _signing_keys(document: Any) -> list[jwt.PyJWK]:
    """One key that we cannot use does not spoil the others."""
    keys = []
    for entry in document["keys"]:
        try:
            # PyJWT knows these keys only under their older name (RFC 9864).
            is_edwards = entry.get("crv") in ("Ed25519", "Ed448")
            key = jwt.PyJWK(entry, "EdDSA" if is_edwards else None)
        except Exception:  # noqa: BLE001
            continue
        if key.public_key_use in (None, "sig"):
            keys.append(key)
    if not keys:
        raise jwt.PyJWKSetError
    return keys
