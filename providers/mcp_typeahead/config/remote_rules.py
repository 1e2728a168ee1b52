"""Which keys of a host, and of a `tool` or `url` source, go together."""

from .mistakes import Problems
from .model import SourceSpec
from .remote_model import TEXT, VALUE, FetchSpec, HostAuthSpec, HostSpec

_WAYS_TO_PAGE = [{"header"}, {"next"}, {"cursor", "next"}, {"page"}, {"offset"}, {"off"}]


def host_problems(spec: HostSpec) -> Problems:
    if bool(spec.command) == bool(spec.url):
        yield (), "`host` needs either `command` or `url`"
    elif spec.env and spec.url:
        yield ("env",), "`env` goes with `command`; for a URL, use `headers`"
    elif spec.headers and spec.command:
        yield ("headers",), "`headers` goes with `url`; for a command, use `env`"
    elif spec.auth and spec.command:
        yield ("auth",), "`auth` goes with `url`; for a command, use `env`"
    elif spec.auth and spec.has_own_authorization:
        yield ("auth",), "keep either `auth`, or the Authorization header or user in the URL"
    elif spec.auth:
        yield from _auth_problems(spec.auth)


def _auth_problems(spec: HostAuthSpec) -> Problems:
    if spec.grant == "client_credentials" and not (spec.client_id and spec.client_secret):
        yield ("auth", "grant"), "`client_credentials` needs `client_id` and `client_secret`"
    elif spec.client_secret and not spec.client_id:
        yield ("auth", "client_secret"), "`client_secret` needs `client_id`"
    elif spec.redirect_uri and not spec.client_id:
        yield ("auth", "redirect_uri"), "`redirect_uri` needs `client_id`"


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
