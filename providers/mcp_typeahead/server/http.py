"""Serves Streamable HTTP with uvicorn, in one process or several."""

import gc
import ipaddress
import json
import logging
import os
import signal
from dataclasses import asdict, dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from mcp_typeahead.config.mistakes import ConfigError

from .http_app import PATH, create_app
from .observing import Observing
from .served import Served

log = logging.getLogger("mcp_typeahead")

DRAIN_SECONDS = 10
_LAUNCH_VARIABLE = "TYPEAHEAD_WORKER_LAUNCH"


@dataclass(frozen=True)
class Listening:
    host: str
    port: int
    workers: int = 1
    allow_anonymous: bool = False

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def serve_http(file: Path, listening: Listening, observing: Observing) -> None:
    app = _app(file, listening)  # also before workers start, so that a mistake is told once
    log.info("starting %s for http://%s%s", file, listening.address, PATH)
    launch = [str(file), asdict(listening), asdict(observing)]
    os.environ[_LAUNCH_VARIABLE] = json.dumps(launch)
    signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises it again once it has drained
    uvicorn.run(
        app if listening.workers == 1 else f"{__name__}:{worker_app.__name__}",
        factory=listening.workers > 1,
        host=listening.host,
        port=listening.port,
        workers=listening.workers,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
        timeout_keep_alive=75,  # longer than a proxy's, which would else reuse a closing connection
    )


def worker_app() -> Starlette:
    file, listening, observing = json.loads(os.environ[_LAUNCH_VARIABLE])
    Observing(**observing).start()
    return _app(Path(file), Listening(**listening))


def _app(file: Path, listening: Listening) -> Starlette:
    gc.freeze()  # or each full collection walks all that was imported, for a tenth of our time
    served = Served(file)
    if not (listening.is_loopback or served.settings.auth or listening.allow_anonymous):
        problem = f"{listening.address} would show these rows to anyone who can reach it"
        remedy = "add `server.auth`, or pass --allow-anonymous"
        raise ConfigError(
            [served.project.config.origin.at("server").mistake(f"{problem}; {remedy}")]
        )
    return create_app(served, listening.address)
