"""The page as one HTML document, which loads nothing else."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

Home = Literal["web", "app"]
_SCRIPTS = [
    "vendor/combobox-nav.js",
    "dom.js",
    "result.js",
    "held-keys.js",
    "choices.js",
    "paste.js",
    "drop-down.js",
    "field.js",
    "form.js",
]
_OWN_SCRIPTS = {"web": ["web.js"], "app": ["vendor/ext-apps.js", "app.js"]}
# An App reaches the server through its host.
_MAY_CONNECT_TO = {"web": "'self'", "app": "'none'"}


class Page(NamedTuple):
    html: str
    security_policy: str


@cache
def page(home: Home) -> Page:
    style, scripts = _read("form.css"), list(map(_read, _SCRIPTS + _OWN_SCRIPTS[home]))
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hash, scripts))}; "
        f"style-src {_hash(style)}; img-src data:; connect-src {_MAY_CONNECT_TO[home]}; "
        "base-uri 'none'; form-action 'none'"
    )
    html = _read("form.html").format(
        home=home,
        policy=policy,
        style=style,
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )
    return Page(html, policy)


def _read(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
