"""Why an HTTP server cannot be reached, and what to do. No message holds a URL or a header."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from mcp_typeahead.errors import SourceFailure

_PROXIES = "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY"
_BAD_CERTIFICATES = (
    "SSL_CERT_FILE names no readable file of certificates in PEM format; correct it, or unset it"
)


@contextmanager
def making_client() -> Iterator[None]:
    """An HTTP client reads its proxies and certificates from the environment as it is made."""
    try:
        yield
    except ImportError:
        remedy = "run `pip install socksio`, or unset it"
        raise SourceFailure(f"{_PROXIES} names a SOCKS proxy; {remedy}") from None
    except OSError:
        raise SourceFailure(_BAD_CERTIFICATES) from None
    except UnicodeError:
        raise SourceFailure("a header is not in ASCII; correct it") from None
    except (ValueError, httpx2.InvalidURL):
        remedy = "write a proxy as http://HOST:PORT, or unset it"
        raise SourceFailure(f"NO_PROXY, {_PROXIES} cannot be read; {remedy}") from None


def why_unreachable(error: BaseException) -> str:
    for cause in _causes(error):
        match cause:
            case ssl.SSLCertVerificationError():
                reason = getattr(cause, "verify_message", None) or "it cannot be verified"
                remedy = "if a private authority signed it, set SSL_CERT_FILE to its certificate"
                return f"its certificate is not trusted ({reason}); {remedy}"
            case ssl.SSLError():
                return "the TLS handshake failed; check the port, and that it serves https"
            case socket.gaierror():
                return "its host name is not known; check the spelling"
            case ConnectionRefusedError():
                return "the connection was refused; check that it runs, its port, and any proxy"
            case httpx2.ConnectTimeout():
                return "connecting took too long; check the address, and any firewall or proxy"
            case httpx2.ProxyError():
                return f"the proxy turned us down; check {_PROXIES}, or add the host to NO_PROXY"
    return type(error).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        if isinstance(error, BaseExceptionGroup):  # one for each address that was tried
            yield from _causes(error.exceptions[0])
        error = error.__cause__ or error.__context__
