"""Fetches from an HTTP API. No message holds a header or the URL, since either may hold a secret."""

import json
import logging
from collections.abc import Hashable, Mapping
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

import httpx2
import weblinking

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.document import as_json_data
from mcp_typeahead.config.remote_model import IN_URL, FetchSpec
from mcp_typeahead.errors import Declined, RateLimited, SourceFailure

from .fetcher import MAX_REPLY_BYTES, Fetcher, too_large
from .rate_limits import USUAL_HOLD, Holds, seconds_to_hold
from .replies import Reply
from .signs.failure import says_trouble
from .unreachable import making_client, why_unreachable

_MOST_REQUESTS = 6  # for one page, with its redirects and retries
_NOT_THERE = (400, 404, 410, 416, 422)


class HttpFetcher(Fetcher):
    def __init__(self, spec: FetchSpec, site: "Site") -> None:
        super().__init__(spec)
        self._site = site

    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        assert self.spec.url
        template, is_post = self.spec.url.get_secret_value(), self.spec.method == "POST"
        first = IN_URL.sub(lambda name: quote(filling.get(name[1], ""), safe=""), template)
        if _leaves_its_segment(template, first):
            raise Declined("a parent is no segment of a path")
        try:
            address = httpx2.URL(url or first)
            if not (url or is_post):
                address = address.copy_merge_params({k: _in_query(v) for k, v in arguments.items()})
            body = as_json_data(arguments) if is_post else None
            whose = frozenset((name, filling.get(name)) for name in self.parents)
            return await self._site.reply(self.spec, httpx2.URL(first), address, body, whose)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise SourceFailure(f"cannot reach the URL: {why_unreachable(error)}") from None

    async def close(self) -> None:
        await self._site.close()


class Site:
    """The connections of one source, and how long its server has asked to be left alone."""

    def __init__(self) -> None:
        self._client: httpx2.AsyncClient | None = None
        self._holds = Holds()
        for name in ("httpx2", "httpcore2"):  # they log headers and whole URLs
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def reply(
        self, spec: FetchSpec, home: httpx2.URL, url: httpx2.URL, body: Any, whose: Hashable
    ) -> Reply:
        client = self._client = self._client or _new_client()
        headers = {name: value.get_secret_value() for name, value in spec.headers.items()}
        accepts = {} if spec.pattern or spec.format == "csv" else {"Accept": "application/json"}
        sent = httpx2.Headers(accepts)
        sent.update(headers)
        request = client.build_request(spec.method, url, headers=sent, json=body)
        for _ in range(_MOST_REQUESTS):
            if (request.url.scheme, request.url.netloc) != (home.scheme, home.netloc):
                raise SourceFailure(
                    "a redirect or a next page leads to another origin; write that one in `url`"
                )
            await self._holds.wait(whose)
            async with aclosing(await client.send(request, stream=True)) as response:
                client.cookies.clear()  # or one caller's reply could change another's request
                if response.next_request:
                    request = response.next_request
                elif (seconds := seconds_to_hold(response)) is not None:
                    self._holds.add(whose, seconds)
                else:
                    return await _read(response)
        if response.next_request:
            raise SourceFailure("the URL redirects too often")
        self._holds.add(whose, USUAL_HOLD)
        raise RateLimited(f"the URL keeps answering HTTP {response.status_code}")

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()


def _new_client() -> httpx2.AsyncClient:
    # The origin limits each caller's fetches. In a full pool, one caller's would hold up all.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
    with making_client():
        return httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=8), limits=limits)


async def _read(response: httpx2.Response) -> Reply:
    if not response.is_success:
        advice = "; check `headers`" if response.status_code in (401, 403) else ""
        kind = Declined if response.status_code in _NOT_THERE else SourceFailure
        if response.status_code in (400, 422) and says_trouble(await _first_words(response)):
            kind, advice = SourceFailure, ", and its reply is about a limit, an outage or rights"
        raise kind(f"the URL answered HTTP {response.status_code}{advice}")
    body = bytearray()
    async for part in response.aiter_bytes():
        body += part
        if len(body) > MAX_REPLY_BYTES:
            raise too_large()
    text = _decoded(body, response.encoding or "utf-8")
    texts = [] if response.status_code == 204 else [text]
    return Reply(
        texts,
        link=_next_link(response),
        url=str(response.url),
        status=response.status_code,
        headers=dict(response.headers),
        content_type=response.headers.get("content-type", ""),
    )


async def _first_words(response: httpx2.Response) -> str:
    async for part in response.aiter_bytes(2000):
        return part.decode(errors="replace")
    return ""


def _decoded(body: bytearray, charset: str) -> str:
    try:
        return body.decode(charset, "replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError):  # Python also has codecs that are not for text
        problem = "the reply's Content-Type names a charset that is no text encoding"
        raise SourceFailure(problem, detail=charset) from None


def _next_link(response: httpx2.Response) -> str | None:
    link = weblinking.find(weblinking.parse(response.headers.get_list("link")), "next")
    return link.uri if link else None


def _leaves_its_segment(template: str, url: str) -> bool:
    """A `/` is percent-encoded, but `..` and empty text would still lead to another path."""
    written, segments = (text.partition("?")[0].split("/") for text in (template, url))
    return any(
        now in ("", ".", "..") and now != was for was, now in zip(written, segments, strict=True)
    )


def _in_query(argument: Any) -> Any:
    return json.dumps(as_json_data(argument)) if isinstance(argument, dict) else argument
