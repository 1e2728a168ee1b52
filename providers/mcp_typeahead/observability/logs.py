"""Where a serving process sends its log, spans and metrics."""

import json
import logging
import os
import sys
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mcp_typeahead.extras import require_extra

from .printable import printable

ACCESS_LOG = logging.getLogger("mcp_typeahead.access")
ACCESS_LOG.setLevel(logging.WARNING)  # off, even in a host that logs everything


@dataclass(frozen=True)
class LogSettings:
    log_json: bool = False
    debug: bool = False
    otel: bool = False
    access_log: bool = False
    names_process: bool = False

    def start(self) -> None:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(_Formatter(self))
        logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
        logging.getLogger("mcp_typeahead").setLevel(logging.DEBUG if self.debug else logging.INFO)
        if self.access_log:
            ACCESS_LOG.setLevel(logging.INFO)
        if not self.debug:
            # The SDK's warnings quote requests, and the pool's repeat ours on every keystroke.
            logging.getLogger("mcp").setLevel(logging.ERROR)
            logging.getLogger("mcp.server.transport_security").setLevel(logging.WARNING)
            logging.getLogger("sqlalchemy").setLevel(logging.CRITICAL)
        if self.otel:
            _export_telemetry()


@dataclass
class _Formatter(logging.Formatter):
    _settings: LogSettings

    def format(self, record: logging.LogRecord) -> str:
        message, level = record.getMessage(), record.levelname.lower()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if record.exc_info and (error := record.exc_info[1]):
            message += f": {self._described(error)}"
        fields = getattr(record, "fields", {})
        if self._settings.log_json:
            process = {"process": record.process} if self._settings.names_process else {}
            line = {"time": time, **process, "level": level, "logger": record.name}
            return json.dumps({**line, "message": message, **fields})
        for key, value in fields.items():
            if value is not None:
                message += f" {key}={json.dumps(value, ensure_ascii=False)}"
        prefix = f"{time} [{record.process}]" if self._settings.names_process else time
        return f"{prefix} {level}: {printable(message)}"

    def _described(self, error: BaseException) -> str:
        if self._settings.debug:
            return "".join(traceback.format_exception(error))
        # An exception's own text may quote what was typed.
        frames = traceback.extract_tb(error.__traceback__)[-1:]
        return " at ".join(
            [type(error).__name__, *(f"{Path(f.filename).name}:{f.lineno}" for f in frames)]
        )


def _export_telemetry() -> None:
    """By OTLP over HTTP. The standard OTEL_* variables say where to."""
    require_extra("otel", "opentelemetry.exporter.otlp.proto.http", "--otel")
    from opentelemetry import metrics, trace
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", "typeahead")
    tracing = TracerProvider()
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(tracing)
    metrics.set_meter_provider(MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())]))
