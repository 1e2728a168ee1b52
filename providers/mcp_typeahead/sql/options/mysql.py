"""What a URL says about connecting, in the words of MySQL's tools, JDBC, Prisma and others."""

import re
import ssl
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import URL


_MODES = {
    **dict.fromkeys(["disabled", "disable", "false", "0"], "disabled"),
    **dict.fromkeys(["preferred", "prefer"], "preferred"),
    **dict.fromkeys(
        ["required", "require", "skipverify", "trust", "acceptinvalidcerts"], "required"
    ),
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
_FLAGS = ("usessl", "requiressl", "verifyservercertificate", "sslverifycert", "sslverifyidentity")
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
    values = {}
    for written, given in url.normalized_query.items():
        name = _SYNONYMS.get(_bare(written), _bare(written))
        if name not in _OURS | _WITHOUT_EFFECT:
            raise ValueError(f"`{written}` is no option that we know for MySQL; remove it")
        if name == "connecttimeout" and not given[-1].isdecimal():
            raise ValueError(f"`{written}` must be a whole number of seconds")
        values[name] = given[-1]
    return Options(values, _tls_mode(values))


def _tls_mode(values: dict[str, str]) -> str:
    flags = {name: _bare(values[name]) in ("true", "1") for name in _FLAGS if name in values}
    if mode := _bare(values.get("sslmode", "")):
        mode = {"rejectunauthorizedtrue": "true", "rejectunauthorizedfalse": "required"}.get(
            mode, mode
        )
        if mode not in _MODES:
            raise ValueError(
                "`ssl-mode` must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
            )
        return _MODES[mode]
    if flags.get("sslverifyidentity"):
        return "verify_identity"
    if "sslca" in values or flags.get("verifyservercertificate") or flags.get("sslverifycert"):
        return "verify_ca"
    if flags.get("usessl") or flags.get("requiressl"):
        return "required"
    return "disabled" if "usessl" in flags else "preferred"


def _bare(word: str) -> str:
    return re.sub("[^a-z0-9]", "", word.lower())
