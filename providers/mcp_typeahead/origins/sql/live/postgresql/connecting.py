"""Opens a connection to the first host that answers and is of the wanted kind."""

import random
import socket
import ssl
from typing import Any
from urllib.parse import urlencode

import asyncpg

from mcp_typeahead.config.sql.options.postgresql import Options

_CONNECT_TIMEOUT = 8
_CONNECT_TIMEOUT_AMONG_SEVERAL = 3
_TRY_THE_NEXT_HOST = (
    OSError,
    asyncpg.CannotConnectNowError,
    asyncpg.ConnectionDoesNotExistError,
    asyncpg.TargetServerAttributeNotMatched,
)
# A peer that vanished is noticed within a minute. Each system has some of these.
_KEEPALIVES = [
    ("TCP_KEEPIDLE", "keepalives_idle", 30),
    ("TCP_KEEPALIVE", "keepalives_idle", 30),
    ("TCP_KEEPINTVL", "keepalives_interval", 10),
    ("TCP_KEEPCNT", "keepalives_count", 3),
]


async def connect(options: Options, is_pooled: bool) -> "asyncpg.Connection[Any]":
    hosts = list(options.hosts)
    if options.values.get("load_balance_hosts") == "random":
        random.shuffle(hosts)
    wanted = options.values.get("target_session_attrs", "any")
    kinds = ["standby", "any"] if wanted == "prefer-standby" else [wanted]
    default = _CONNECT_TIMEOUT_AMONG_SEVERAL if hosts[1:] else _CONNECT_TIMEOUT
    seconds = max(0, options.number("connect_timeout", default))
    arguments = _arguments(options, is_pooled)
    arguments["timeout"] = seconds or None
    failure: Exception = ConnectionError()
    for kind in kinds:
        for host, port in hosts:
            place: dict[str, Any] = {"host": host, "port": port, "target_session_attrs": kind}
            try:
                connection: asyncpg.Connection[Any] = await asyncpg.connect(**place, **arguments)
            except TimeoutError:
                failure = ConnectionError(f"no answer within {seconds} s (`connect_timeout`)")
            except _TRY_THE_NEXT_HOST as error:
                failure = error
            else:
                _keep_alive(transport_of(connection).get_extra_info("socket"), options)
                return connection
    raise failure


def transport_of(connection: Any) -> Any:
    """asyncpg has no public way to set keepalives on its socket, so its version is pinned."""
    return connection._transport


def search_path(options: Options) -> str | None:
    schema = options.values.get("schema")
    return '"' + schema.replace('"', '""') + '"' if schema else None


def _arguments(options: Options, is_pooled: bool) -> dict[str, Any]:
    given = {"application_name": "typeahead", **options.for_driver}
    arguments: dict[str, Any] = {"statement_cache_size": 0 if is_pooled else 100}
    if not is_pooled and (path := search_path(options)):  # a pooler refuses startup settings
        given["search_path"] = path
    if given.get("sslrootcert") == "system":
        arguments["ssl"] = _trusting_the_system(given)
    return {"dsn": f"postgresql://?{urlencode(given)}", **arguments}


def _trusting_the_system(given: dict[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["postgresql"])
    if "sslcert" in given:
        context.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslpassword", ""))
    if "sslcrl" in given:
        context.load_verify_locations(given["sslcrl"])
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    for ours, theirs in [("min", "minimum_version"), ("max", "maximum_version")]:
        if version := given.get(f"ssl_{ours}_protocol_version"):
            setattr(context, theirs, ssl.TLSVersion[version.replace(".", "_")])
    return context


def _keep_alive(link: socket.socket, options: Options) -> None:
    if link.family not in (socket.AF_INET, socket.AF_INET6) or not options.number("keepalives", 1):
        return
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    chosen = {name: max(0, options.number(name, 0)) or usual for _, name, usual in _KEEPALIVES}
    probing = chosen["keepalives_interval"] * chosen["keepalives_count"]
    # No probe is sent while data is unacknowledged, so that needs a limit of its own.
    patience = options.number("tcp_user_timeout", 1000 * (chosen["keepalives_idle"] + probing))
    settings = {constant: chosen[name] for constant, name, _ in _KEEPALIVES}
    for constant, value in (settings | {"TCP_USER_TIMEOUT": max(0, patience)}).items():
        if hasattr(socket, constant):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, constant), value)
