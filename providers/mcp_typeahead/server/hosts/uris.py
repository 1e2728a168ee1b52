"""What a host may take a URI for. Hosts are more lenient than a template is, each in its own way."""

import posixpath
import re
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    from mcp import UriTemplate

_PADDING = re.compile(r"^[\x00-\x20\s]+|[\x00-\x1f]|\s+$")
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?([/\\?#]|$)")


def fits(uri: str, template: str) -> bool:
    parsed = _parsed(template)
    return parsed is not None and parsed.match(uri) is not None


def resembles(uri: str, template: str) -> bool:
    """Whether it fits, apart from case, padding, encoding, dots, slashes, query and fragment."""
    bare = re.sub(r"\{[?&#].*?\}", "", template)
    plain, pattern = _plain(uri), _plain(bare)
    return fits(plain, pattern) or fits(quote(plain, safe="/:", errors="replace"), pattern)


def shares_scheme(uri: str, template: str) -> bool:
    return _plain(uri).startswith(re.split(r"(?<=:)|\{", template.lower())[0])


def has_dot_segment(uri: str) -> bool:
    return _DOT_SEGMENT.search(_PADDING.sub("", unquote(uri))) is not None


def _plain(uri: str) -> str:
    text = _PADDING.sub("", unquote(re.split("[?#]", uri)[0])).lower().replace("\\", "/")
    scheme, colon, path = text.partition(":")
    if path:
        path = posixpath.normpath("/" + path.lstrip("/"))
    return scheme + colon + path


@lru_cache(maxsize=1024)
def _parsed(template: str) -> "UriTemplate | None":
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate  # slow to import

    try:
        # FastMCP writes {path*} for a variable that may hold slashes.
        return UriTemplate.parse(re.sub(r"\{(\w+)\*\}", r"{+\1}", template))
    except InvalidUriTemplate:
        return None
