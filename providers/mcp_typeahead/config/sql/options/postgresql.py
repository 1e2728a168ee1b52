"""What a URL, a service file and the environment say about connecting, in libpq's terms."""

import configparser
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from .certificates import require_key

if TYPE_CHECKING:
    from sqlalchemy import URL


_VARIABLES = {
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "load_balance_hosts": "PGLOADBALANCEHOSTS",
    "require_auth": "PGREQUIREAUTH",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
    **{
        name: f"PG{name.upper()}"
        for name in (
            *("host", "hostaddr", "port", "gssencmode", "requirepeer", "sslmode", "sslrootcert"),
            *("sslcert", "sslkey", "sslcrl", "sslcrldir", "sslcertmode"),
        )
    },
}
# As SQLAlchemy, Prisma and JDBC spell them.
_SYNONYMS = {"database": "dbname", "ssl": "sslmode", "currentSchema": "schema"}
_USUAL_KEY = "~/AppData/Roaming/postgresql" if os.name == "nt" else "~/.postgresql"
_USUAL_KEY += "/postgresql.key"
_BOOLEAN = ("true", "false", "1", "0")
_CHOICES = {
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    "target_session_attrs": (
        *("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    ),
    "load_balance_hosts": ("disable", "random"),
    "sslaccept": ("strict", "accept_invalid_certs"),
    "pgbouncer": _BOOLEAN,
}
_NUMBERS = (
    *("connect_timeout", "keepalives", "keepalives_idle", "keepalives_interval"),
    *("keepalives_count", "tcp_user_timeout"),
)
# The driver cannot enforce these. Each has the values that demand nothing.
_UNENFORCEABLE = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    **dict.fromkeys(("require_auth", "requirepeer", "sslcrldir", "sslidentity", "replication"), ()),
}
_WITHOUT_EFFECT = (
    *("sslcompression", "sslsni", "gssdelegation", "fallback_application_name", "supa"),
    *("connection_limit", "pool_timeout", "socket_timeout", "client_encoding"),
    *("statement_cache_size", "prepared_statement_cache_size"),
)
_OURS = {
    *("host", "hostaddr", "port", "service", "schema", "requiressl", "load_balance_hosts"),
    *("sslaccept", "pgbouncer", "target_session_attrs"),
    *_NUMBERS,
    *_UNENFORCEABLE,
    *_WITHOUT_EFFECT,
}


@dataclass(frozen=True, repr=False)
class Options:
    values: dict[str, str]
    hosts: list[tuple[str | None, int]]  # None is the driver's default

    @property
    def for_driver(self) -> dict[str, str]:
        """What the driver does not know, it sends to the server as a setting."""
        return {name: value for name, value in self.values.items() if name not in _OURS}

    def number(self, name: str, default: int) -> int:
        return int(self.values.get(name, default))


def read_options(url: "URL") -> Options:
    """Raises a `ValueError` that names the option."""
    parts = {"host": unquote(url.host or ""), "port": url.port, "user": url.username}
    parts |= {"dbname": url.database, "password": url.password}
    values = {name: str(value) for name, value in parts.items() if value}
    if "ssl" in url.query and "sslmode" in url.query:
        raise ValueError("`ssl` is another name for `sslmode`; keep only one")
    for name, given in url.normalized_query.items():
        values[_SYNONYMS.get(name, name)] = ",".join(given) if name == "host" else given[-1]
    if service := values.get("service") or os.environ.get("PGSERVICE"):
        values = _service(service) | values
    _translate_tls(values)
    values = {n: os.environ[v] for n, v in _VARIABLES.items() if os.environ.get(v)} | values
    if values.get("sslrootcert") == "system":
        values.setdefault("sslmode", "verify-full")
    _verify_if_asked(values, url)
    _check(values, url)
    has_key = "sslkey" in values or os.path.exists(os.path.expanduser(_USUAL_KEY))  # noqa: PTH110, PTH111
    if "sslcert" in url.query and not has_key:
        require_key(values["sslcert"], "sslkey", "sslrootcert")
    return Options(values, _hosts(values))


def _service(name: str) -> dict[str, str]:
    files = [os.environ.get("PGSERVICEFILE") or os.path.expanduser("~/.pg_service.conf")]  # noqa: PTH111
    if folder := os.environ.get("APPDATA"):
        files.append(str(Path(folder, "postgresql", ".pg_service.conf")))
    if folder := os.environ.get("PGSYSCONFDIR"):
        files.append(str(Path(folder, "pg_service.conf")))
    for file in files:
        services = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            services.read(file, "utf-8")
        except (configparser.Error, UnicodeError):  # their messages may quote a password
            raise ValueError(f"the service file {file} is not [NAME] and KEY=VALUE lines") from None
        if services.has_section(name):
            return dict(services[name])
    raise ValueError(
        f'the service "{name}" (`service` or PGSERVICE) is not in {" or ".join(files)}'
    )


def _translate_tls(values: dict[str, str]) -> None:
    mode = values.get("sslmode", "")
    if mode.lower() in ("true", "1") or (values.get("sslaccept") == "strict" and mode != "disable"):
        values["sslmode"] = "verify-full"
        values.setdefault("sslrootcert", os.environ.get("PGSSLROOTCERT") or "system")
    elif mode.lower() in ("false", "0"):
        values["sslmode"] = "disable"
    elif mode:
        values["sslmode"] = mode.replace("_", "-")
    elif values.get("requiressl") == "1":
        values["sslmode"] = "require"


def _verify_if_asked(values: dict[str, str], url: "URL") -> None:
    """Below `require`, the driver would ignore these options."""
    asking = [name for name in ("sslrootcert", "sslcrl") if name in url.query]
    if values.get("sslaccept") == "strict":
        asking.append("sslaccept")
    mode = values.get("sslmode", "prefer")
    if asking and mode == "disable":
        raise ValueError(
            f"`{asking[0]}` verifies the server, but `sslmode` turns TLS off; remove one"
        )
    if asking and mode in ("allow", "prefer", "require"):
        values["sslmode"] = "verify-ca"


def _check(values: dict[str, str], url: "URL") -> None:
    for name, value in values.items():
        if name in _UNENFORCEABLE and value not in _UNENFORCEABLE[name]:
            also = f" (or {_VARIABLES[name]})" if name in _VARIABLES else ""
            verified = url.set(query={})._replace(password=None).render_as_string()
            raise ValueError(
                f"`{name}`{also} asks for what our driver cannot enforce; remove it, and verify "
                f"the server, as in {verified}?sslmode=verify-full&sslrootcert=system"
            )
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(f"`{name}` must be one of {', '.join(_CHOICES[name])}")
        if name in _NUMBERS and not re.fullmatch(r"-?\d{1,9}", value):
            raise ValueError(f"`{name}` must be a whole number")
    is_verified = values.get("sslmode") == "verify-full"
    if values.get("sslrootcert") == "system" and not is_verified:
        raise ValueError("`sslrootcert=system` needs sslmode=verify-full")
    if is_verified and "hostaddr" in values:
        raise ValueError("with `hostaddr`, our driver cannot verify the host's name; remove it")


def _hosts(values: dict[str, str]) -> list[tuple[str | None, int]]:
    names = values.get("host", "").split(",")
    addresses = values["hostaddr"].split(",") if "hostaddr" in values else [""] * len(names)
    if "host" not in values:
        names = [""] * len(addresses)
    ports = values.get("port", "").split(",")
    if len(ports) == 1:  # one port serves all hosts
        ports *= len(names)
    if not len(names) == len(addresses) == len(ports):
        raise ValueError("`port` and `hostaddr` need one entry for each host")
    hosts = []
    for name, address, port in zip(names, addresses, ports, strict=True):
        if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\w*)", name):
            name, port = with_port[1], with_port[2] or port
        if port and not (port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError("`port` must be a number from 1 to 65535")
        hosts.append((address or name.strip("[]") or None, int(port or 5432)))
    return hosts
