"""Which keys of a host, and of a `tool` or `url` source, go together."""

from .mistakes import Problems
from .model import SourceSpec
from .remote_model import TEXT, VALUE, FetchSpec, HostSpec

_WAYS_TO_PAGE = [{"header"}, {"next"}, {"cursor", "next"}, {"page"}, {"offset"}, {"off"}]


def host_problems(spec: HostSpec) -> Problems:
    if bool(spec.command) == bool(spec.url):
        yield (), "`host` needs either `command` or `url`"
    elif spec.env and spec.url:
        yield ("env",), "`env` goes with `command`; for a URL, use `headers`"
    elif spec.headers and spec.command:
        yield ("headers",), "`headers` goes with `url`; for a command, use `env`"


def remote_problems(spec: SourceSpec) -> Problems:
    yield from _fetch_problems(spec)
    if VALUE in spec.placeholders:
        yield ("with",), ":value belongs in `get`; for the typed text, write :text"
    if TEXT in spec.placeholders:
        for key in spec.model_fields_set & {"match", "typos", "rank", "order_by", "search"}:
            yield (key,), f"with :text, the origin matches and orders; remove `{key}`"
    if pages := spec.pages:
        if pages.model_fields_set not in _WAYS_TO_PAGE:
            ways = (
                "link, off, {next: PATH}, {cursor: ARG, next: PATH}, {page: ARG} or {offset: ARG}"
            )
            yield ("pages",), f"`pages` is one of {ways}"
        elif spec.tool and pages.model_fields_set <= {"header", "next"}:
            yield (
                ("pages",),
                "a tool has no next URL; name its argument in `cursor`, `page` or `offset`",
            )
    if get := spec.get:
        yield from ((("get", *keys), problem) for keys, problem in _fetch_problems(get))
        if bool(get.tool) == bool(get.url):
            yield ("get",), "`get` needs either `tool` or `url`"
        elif VALUE not in get.placeholders or TEXT in get.placeholders:
            yield ("get",), "`get` reads one row by :value in `with`, or by {value} in its URL"


def _fetch_problems(spec: FetchSpec) -> Problems:
    if sum(map(bool, [spec.rows, spec.pattern, spec.format == "csv"])) > 1:
        yield (
            ("pattern" if spec.pattern else "rows",),
            "keep one of `rows`, `pattern` and `format: csv`",
        )
