"""Serves Streamable HTTP with uvicorn, in one process or several."""

import gc
import json
import logging
import os
import signal
from dataclasses import asdict, dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.observability.logs import LogSettings
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.signals import stop_with_parent

from .app import PATH, create_app
from .form_site import FormSite, is_loopback

log = logging.getLogger("mcp_typeahead")

DRAIN_SECONDS = 10
_LAUNCH_VARIABLE = "TYPEAHEAD_WORKER_LAUNCH"


@dataclass(frozen=True)
class HttpOptions:
    host: str
    port: int
    workers: int = 1
    allow_anonymous: bool = False

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def serve_http(
    file: Path, options: HttpOptions, log_settings: LogSettings, site: FormSite | None = None
) -> None:
    log_settings.start()
    app = _app(file, options, site)  # before any worker starts, so that a mistake is reported once
    if site:
        site.announce(f"http://{options.address}/")
    else:
        log.info("starting %s for http://%s%s", file, options.address, PATH)
    os.environ[_LAUNCH_VARIABLE] = json.dumps([str(file), asdict(options), asdict(log_settings)])
    signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises it again once it has drained
    uvicorn.run(
        app if options.workers == 1 else f"{__name__}:{worker_app.__name__}",
        factory=options.workers > 1,
        host=options.host,
        port=options.port,
        workers=options.workers,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
        timeout_keep_alive=75,  # longer than a proxy's, or it may reuse a closing connection
    )


def worker_app() -> Starlette:
    file, options, log_settings = json.loads(os.environ[_LAUNCH_VARIABLE])
    LogSettings(**log_settings).start()
    stop_with_parent()
    return _app(Path(file), HttpOptions(**options))


def _app(file: Path, options: HttpOptions, site: FormSite | None = None) -> Starlette:
    gc.freeze()  # full collections would spend a tenth of our time on imported objects
    reloading = ReloadingProject(file, needs_content=site is None)
    if site and reloading.project.config.host:
        reloading.stand_before_host()
    if site and site.first_ref and not reloading.settings.auth:
        reloading.project.catalog.find(site.first_ref, site.caller or ANONYMOUS)  # or it raises
    if not (is_loopback(options.host) or reloading.settings.auth or options.allow_anonymous):
        problem = f"{options.address} would show these rows to anyone who can reach it"
        remedy = "add `server.auth`, or pass --allow-anonymous"
        raise ConfigError(
            [reloading.project.config.location.at("server").mistake(f"{problem}; {remedy}")]
        )
    return create_app(reloading, options.address, site)
