"""Our OpenTelemetry instruments. They do nothing until the process installs a provider."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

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
_INDEX_AGES: dict[Callable[[], float | None], str] = {}


@contextmanager
def reporting_index_age(source: str, age_of: Callable[[], float | None]) -> Iterator[None]:
    """`age_of` gives seconds, or None while there is no index."""
    _INDEX_AGES[age_of] = source
    try:
        yield
    finally:
        del _INDEX_AGES[age_of]


def _index_ages(_: metrics.CallbackOptions) -> Iterator[metrics.Observation]:
    for age_of, source in list(_INDEX_AGES.items()):
        if (age := age_of()) is not None:
            yield metrics.Observation(age, {"source": source})


_METER.create_observable_gauge("typeahead.index.age", [_index_ages], unit="s")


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
