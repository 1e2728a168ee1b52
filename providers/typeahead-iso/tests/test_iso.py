import pytest


@pytest.fixture
def iso(load_provider):
    return load_provider("iso")


def test_sources_keep_the_contract(iso):
    iso.check()


@pytest.mark.parametrize(
    ("source", "text", "parents", "value", "title"),
    [
        ("country", "germ", {}, "DE", "Germany"),
        ("country", "deu", {}, "DE", "Germany"),
        ("country", "cote d", {}, "CI", "Côte d'Ivoire"),
        ("country", "na", {}, "NA", "Namibia"),
        ("subdivision", "sao p", {"country": "BR"}, "BR-SP", "São Paulo"),
        ("currency", "euro", {}, "EUR", "Euro"),
        ("language", "germ", {}, "de", "German"),
        ("timezone", "new y", {}, "America/New_York", "New York"),
    ],
)
def test_a_name_finds_its_code(iso, source, text, parents, value, title):
    assert iso.complete(source, text, parents).items[0][:2] == (value, title)


def test_subdivisions_need_a_country(iso):
    assert iso.complete("subdivision").values == []
    assert iso.complete("subdivision", "", {"country": "DE"}).total == 16


def test_a_country_narrows_time_zones_where_it_is_set(iso):
    assert iso.complete("timezone", "", {"country": "NO"}).values == ["Europe/Oslo"]
    assert iso.complete("timezone").total > 400


def test_titles_can_be_shown(load_provider):
    iso = load_provider("iso", variables={"SHOW_TITLE": "true"})
    assert iso.complete("country", "germ").values[0] == "DE (Germany)"
