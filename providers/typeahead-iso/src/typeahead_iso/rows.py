"""The loaders. A value has one row for each of its other names, and for each of its countries."""

from collections.abc import Iterator
from importlib.resources import files

import pycountry

Rows = Iterator[dict[str, object]]


def countries() -> Rows:
    for country in pycountry.countries:
        title = getattr(country, "common_name", country.name)
        for alias in (country.alpha_3, country.name, getattr(country, "official_name", None)):
            yield {"code": country.alpha_2, "name": title, "alias": alias}


def subdivisions() -> Rows:
    for part in pycountry.subdivisions:
        yield {
            "code": part.code,
            "name": part.name,
            "kind": part.type,
            "country": part.country_code,
        }


def currencies() -> Rows:
    for currency in pycountry.currencies:
        yield {"code": currency.alpha_3, "name": currency.name}


def languages() -> Rows:
    """By the shortest code, as BCP 47 has it. The few with two letters are the most spoken."""
    for language in pycountry.languages:
        short = getattr(language, "alpha_2", None)
        code = short or language.alpha_3
        yield {
            "code": code,
            "name": language.name,
            "alias": language.alpha_3,
            "rank": int(bool(short)),
        }


def time_zones() -> Rows:
    yield {"zone": "UTC", "name": "Coordinated Universal Time"}
    for line in files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            country, _, zone, *remark = line.split("\t")
            city = zone.rpartition("/")[2].replace("_", " ")
            yield {"zone": zone, "name": city, "remark": "".join(remark), "country": country}
