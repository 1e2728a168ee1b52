"""Names found by their Latin letters, with letters dropped, or inside a longer text."""

import subprocess
import sys

import pytest

from mcp_typeahead import Caller, RequestError

OURS = Caller(claims={"land": "a"})
COLUMNS = ["LocId", "loc_name", "REPNUM", "fedAgyNm", "pln_sets", "SupprtvEnviron"]
in_memory = pytest.mark.parametrize("backend", ["values"], indirect=True)


async def test_latin_letters_find_values_titles_and_aliases_but_never_resolve(backend):
    rows = [
        {"name": "Москва"},
        {"name": "2", "label": "北京"},
        {"name": "3", "alias": "Нижний Новгород"},
        {"name": "4", "label": "Ильмень"},
    ]
    meant = {
        "Москва": ["moskva", "mos", "moskwa"],
        "2": ["beijing", "beij", "bei jing"],
        "3": ["nizhniy novgorod", "novg", "novgorod nizh"],
        "4": ["ilmen"],
    }
    async with backend.holding(rows, title="label", aliases=["alias"]) as ask:
        for value, texts in meant.items():
            for text in texts:
                assert await ask.values(text) == [value], text
            with pytest.raises(RequestError, match=f'- "{value}"'):
                await ask.completer.resolve("p", {"item": texts[0]})


def test_latin_names_do_not_load_the_tables_of_other_scripts():
    program = """
import sys
from mcp_typeahead.search.text.latin import latin_spelling
assert latin_spelling("Hà Nội – Zürich") is None and "anyascii" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


async def test_the_typed_spelling_comes_first_among_equals(backend):
    names = ["MW", "mW", "axb", "ab_c", "a_b"]
    rows = [{"name": name, "score": -place} for place, name in enumerate(names)]
    async with backend.holding(rows) as ask:
        assert await ask.values("mW") == ["mW", "MW"]
        assert await ask.values("MW") == await ask.values("mw") == ["MW", "mW"]
        assert (await ask.values("a_"))[:3] == ["a_b", "axb", "ab_c"]
    async with backend.holding(rows, match="prefix") as ask:
        assert await ask.values("mW") == ["mW", "MW"]


async def test_a_name_in_the_text_follows_the_matches(backend):
    names = ["Republic of Turkey Airlines", "Turkey", "Republic of Turkee", "Of", "12"]
    async with backend.holding(names) as ask:
        assert await ask.values("Republic of Turkey") == names[:2]


@in_memory
async def test_six_letters_that_match_end_the_search_for_slips_but_not_in_a_refusal(backend):
    async with backend.holding(["Martinez", "Martenez"]) as ask:
        assert await ask.values("marti") == ["Martinez", "Martenez"]
        assert await ask.values("martine") == ["Martinez"]
        with pytest.raises(RequestError, match="Martenez"):
            await ask.completer.resolve("p", {"item": "martine"})


@in_memory
async def test_a_large_index_forgives_as_many_slips(backend, monkeypatch):
    monkeypatch.setattr("mcp_typeahead.search.view._MOST_ROWS_TO_SEARCH_WIDELY", 0)
    async with backend.holding(["caffeine", "International"]) as ask:
        assert await ask.values("cafine") == ["caffeine"]
        assert await ask.values("internashunal") == ["International"]


async def test_identifiers_may_have_dropped_letters(backend):
    texts = {
        "Federal Agency Name": "fedAgyNm",
        "PLAN SETS": "pln_sets",
        "reportNumber": "REPNUM",
        "supportive environment": "SupprtvEnviron",
    }
    async with backend.holding(COLUMNS) as ask:
        assert {text: (await ask.values(text))[0] for text in texts} == texts
        assert await ask.values("Quarterly Revenue") == []


@pytest.mark.parametrize("backend", ["file", "sqlite", "sqlite-index"], indirect=True)
@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (["TMCNT", "loc_id"], "Plain name {}", ["TMCNT"]),
        (["TMCNT", "Oslo", "Rome", "Bern"], "tm_cnt_{}", []),
    ],
)
async def test_only_the_callers_rows_make_a_list_of_identifiers(backend, ours, theirs, expected):
    rows = [{"name": name, "land": "a"} for name in ours]
    rows += [{"name": theirs.format(n), "land": "b"} for n in range(100)]
    async with backend.holding(rows, depends_on={"claim_land": "land"}) as ask:
        assert (await ask("Timely Counts", OURS)).values == expected
