"""What a URL says about connecting, in the words of MySQL's tools, JDBC, Prisma and others."""

import re
import ssl
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .certificates import require_key

if TYPE_CHECKING:
    from sqlalchemy import URL


_MODES = {
    **dict.fromkeys(["disabled", "disable", "false", "0"], "disabled"),
    **dict.fromkeys(["preferred", "prefer"], "preferred"),
    **dict.fromkeys(
        ["required", "require", "skipverify", "trust", "acceptinvalidcerts"], "required"
    ),
    "rejectunauthorizedfalse": "required",
    "rejectunauthorizedtrue": "verify_identity",
    "verifyca": "verify_ca",
    **dict.fromkeys(["verifyidentity", "verifyfull", "strict", "true", "1"], "verify_identity"),
}
_SYNONYMS = {
    **dict.fromkeys(["ssl", "tls", "sslaccept"], "sslmode"),
    "sslrootcert": "sslca",
    "unixsocket": "socket",
    "socketpath": "socket",
    "username": "user",
}
_WEAKEST_FIRST = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
_FLAGS = {  # each with the mode that it asks for
    **dict.fromkeys(["usessl", "requiressl"], "required"),
    **dict.fromkeys(["verifyservercertificate", "sslverifycert"], "verify_ca"),
    "sslverifyidentity": "verify_identity",
}
_OURS = {"sslmode", "sslca", "sslcert", "sslkey", "socket", "user", "connecttimeout", *_FLAGS}
_WITHOUT_EFFECT = {
    *("charset", "collation", "characterencoding", "useunicode", "encoding", "parsetime", "loc"),
    *("servertimezone", "timezone", "allowpublickeyretrieval", "reconnect", "autoreconnect"),
    *("connectionlimit", "pooltimeout", "sockettimeout", "pool", "serverversion"),
}


@dataclass(frozen=True)
class Options:
    values: dict[str, str]
    tls: str  # as MySQL's --ssl-mode

    @property
    def connect_timeout(self) -> int:
        return int(self.values.get("connecttimeout", 8)) or 8

    def tls_context(self) -> ssl.SSLContext | None:
        if self.tls == "disabled" or (self.tls == "preferred" and "socket" in self.values):
            return None
        if self.tls.startswith("verify"):
            context = ssl.create_default_context(cafile=self.values.get("sslca"))
            context.check_hostname = self.tls == "verify_identity"
        else:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if "sslcert" in self.values:
            context.load_cert_chain(self.values["sslcert"], self.values.get("sslkey"))
        return context


def read_options(url: "URL") -> Options:
    """Raises a `ValueError` that names the option."""
    values: dict[str, str] = {}
    modes: dict[str, str] = {}  # each TLS mode, with the option that asks for it
    for written, given in url.normalized_query.items():
        name = _SYNONYMS.get(_bare(written), _bare(written))
        if name not in _OURS | _WITHOUT_EFFECT:
            raise ValueError(f"`{written}` is no option that we know for MySQL; remove it")
        if written == "connectTimeout":
            raise ValueError("`connectTimeout` is in milliseconds; write `connect_timeout=SECONDS`")
        if name == "connecttimeout" and not given[-1].isdecimal():
            raise ValueError(f"`{written}` must be a whole number of seconds")
        values[name] = given[-1]
        for value in given:
            if mode := _tls_mode(name, written, value):
                modes[mode] = written
    strongest = max(modes, key=_WEAKEST_FIRST.index, default="preferred")
    if "disabled" in modes and strongest.startswith("verify"):
        raise ValueError(
            f"`{modes[strongest]}` verifies the server, but `{modes['disabled']}` turns TLS off; "
            "remove one"
        )
    if "sslcert" in values and "sslkey" not in values:
        require_key(values["sslcert"], "ssl-key", "ssl-ca")
    return Options(values, strongest)


def _tls_mode(name: str, written: str, value: str) -> str | None:
    """The mode that one option asks for."""
    value = _bare(value)
    if name == "sslmode":
        if value not in _MODES:
            modes = ", ".join(_WEAKEST_FIRST).upper()
            raise ValueError(
                f"`{written}` has an unknown value; write `ssl-mode` as one of {modes}"
            )
        return _MODES[value]
    if name in _FLAGS:
        if value in ("true", "1"):
            return _FLAGS[name]
        if value not in ("false", "0"):
            raise ValueError(f"`{written}` must be true or false")
        return "disabled" if name == "usessl" else None
    return "verify_ca" if name == "sslca" else None


def _bare(word: str) -> str:
    return re.sub("[^a-z0-9]", "", word.lower())
