"""Our OpenTelemetry instruments. They do nothing until the process installs a provider."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from opentelemetry import metrics, trace
from opentelemetry.context import Context

_METER = metrics.get_meter("mcp_typeahead")
_TRACER = trace.get_tracer("mcp_typeahead")

DURATION = _METER.create_histogram(
    "typeahead.source.duration",
    unit="s",
    explicit_bucket_boundaries_advisory=[0.0002, 0.001, 0.005, 0.025, 0.1, 0.25, 1, 5],
)
ERRORS = _METER.create_counter("typeahead.source.errors")
CACHE_HITS = _METER.create_counter("typeahead.source.cache_hits")
OMITTED_TOTALS = _METER.create_counter("typeahead.source.omitted_totals")
Seconds = Callable[[], float | None]  # None while there is no index
_GAUGES: dict[str, dict[Seconds, str]] = {"typeahead.index.age": {}, "typeahead.index.lag": {}}


@contextmanager
def reporting(gauge: str, source: str, seconds: Seconds) -> Iterator[None]:
    _GAUGES[gauge][seconds] = source
    try:
        yield
    finally:
        del _GAUGES[gauge][seconds]


def _observe(gauge: str, _: metrics.CallbackOptions) -> list[metrics.Observation]:
    found = [(seconds(), source) for seconds, source in list(_GAUGES[gauge].items())]
    return [metrics.Observation(n, {"source": source}) for n, source in found if n is not None]


for _gauge in _GAUGES:
    _METER.create_observable_gauge(_gauge, [partial(_observe, _gauge)], unit="s")


def is_collected() -> bool:
    providers = trace.get_tracer_provider(), metrics.get_meter_provider()
    return any("Proxy" not in type(provider).__name__ for provider in providers)


def span(
    name: str, attributes: Mapping[str, str], parent: Context | None = None
) -> AbstractContextManager[trace.Span]:
    # An exception's text may quote what was typed.
    return _TRACER.start_as_current_span(
        name, parent, attributes=attributes, record_exception=False, set_status_on_exception=False
    )
