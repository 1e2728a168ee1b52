"""One suite of answers, unchanged for everything that can hold the rows."""

import unicodedata

import pytest

from mcp_typeahead import Caller, Item, RequestError

BY_LAND = {"depends_on": {"land": "land"}}


async def test_has_more_starts_at_the_101st_value(backend):
    rows = [f"a{n:03}" for n in range(100)] + [f"b{n:03}" for n in range(101)]
    async with backend.holding(rows) as ask:
        full, over = await ask("a"), await ask("b")
    assert (len(full.values), full.total, full.has_more) == (100, 100, False)
    assert (over.values, over.total, over.has_more) == (rows[100:200], 101, True)


async def test_repeats_count_once_and_null_never_appears(backend):
    async with backend.holding(["Springfield"] * 150 + ["Springvale", None, ""]) as ask:
        for text in ("spr", ""):
            answer = await ask(text)
            assert (answer.values, answer.total, answer.has_more) == (
                ["Springfield", "Springvale"],
                2,
                False,
            )


async def test_an_equal_value_beats_higher_ranks(backend):
    rows = [{"name": f"San {n:03}", "score": n + 1} for n in range(150)] + [
        {"name": "San", "score": 0}
    ]
    async with backend.holding(rows) as ask:
        assert (await ask.values("san"))[:2] == ["San", "San 149"]


async def test_the_last_of_many_rows_is_found(backend):
    rows = [{"name": f"Town {n}", "score": n % 5000} for n in range(20_000)] + ["Zwolle"]
    async with backend.holding(rows, match="prefix") as ask:
        assert await ask.values("zwo") == ["Zwolle"]
        everything = await ask("")
    assert everything.total == 20_001
    assert everything.values[:5] == [
        "Town 14999",
        "Town 19999",
        "Town 4999",
        "Town 9999",
        "Town 14998",
    ]


@pytest.mark.parametrize("match", ["prefix", "words", "contains"])
async def test_wildcards_and_quotes_are_ordinary(backend, match):
    rows = [
        "a_b",
        "a%b",
        "a\\b",
        "a'b",
        'a"b',
        "a*b",
        "a?b",
        "a[b",
        "a.b",
        "a(b",
        "a:b",
        "a]b",
        "a^b",
    ]
    async with backend.holding([*rows, "axb"], match=match) as ask:
        for row in rows:
            assert await ask.values(row[:2]) == await ask.values(row) == [row]
        assert await ask.values("'; DROP TABLE x; --") == []


async def test_accents_and_case_need_no_typing(backend):
    typed = {
        "Hélène": ["helene", "hélène", unicodedata.normalize("NFD", "HÉLÈNE"), "  hel"],
        "São Paulo": ["sao p"],
        "Łódź": ["LODZ"],
        "Москва": ["мос"],
        "Ägypten": ["ägy"],
        "Saint-Denis": ["saint d", "saint-d"],
        "Gießen": ["giess"],
        "İzmir": ["izm", "İZM"],
        "N’Djamena": ["n'dj"],
        "ΟΔΟΣ": ["οδοσ", "οδος"],
    }
    async with backend.holding(typed) as ask:
        for value, texts in typed.items():
            for text in texts:
                assert await ask.values(text) == [value]


async def test_tiers_come_before_ranks(backend):
    rows = [
        {"name": "Rome", "alias": "Porta", "score": 9},
        {"name": "Newport", "score": 8},
        {"name": "Old Port", "score": 7},
        {"name": "Porto", "score": 1},
        {"name": "Portal"},
        {"name": "X", "label": "Port", "score": 0},
    ]
    async with backend.holding(rows, title="label", search=["alias"], match="contains") as ask:
        assert await ask.values("port") == ["X", "Porto", "Portal", "Old Port", "Newport", "Rome"]


async def test_a_value_shows_its_best_row_whatever_was_typed(backend):
    rows = [
        {"name": "Paris", "label": "Texas", "about": "small", "score": 1, "land": "US"},
        {"name": "Paris", "label": "France", "about": "large", "score": 9, "land": "FR"},
    ]
    async with backend.holding(rows, title="label", description="about", **BY_LAND) as ask:
        assert (await ask("tex")).items == (Item("Paris", "France", "large"),)
        assert (await ask("par", land="US")).items == (Item("Paris", "Texas", "small"),)


async def test_a_shown_title_is_suggested_and_matched(backend):
    async with backend.holding(
        [{"name": "DE", "label": "Germany"}, "XX"], title="label", show_title=True
    ) as ask:
        assert await ask.values() == ["DE (Germany)", "XX"]
        assert await ask.values("DE (Ge") == ["DE (Germany)"]


async def test_parents_narrow_as_their_column_compares(backend):
    rows = [
        {"name": "a", "land": "FR", "kind": "x"},
        {"name": "b", "land": "FR"},
        {"name": "c", "land": "fr"},
    ]
    async with backend.holding(rows, depends_on={"land": "land", "kind": "kind"}) as ask:
        is_nocase = backend.name.startswith("sqlite")
        assert await ask.values(land="FR") == ["a", "b", *["c"] * is_nocase]
        assert await ask.values(land="FR", kind="x") == ["a"]
        assert await ask.values(land="F%") == []
        for unset in ({}, {"land": ""}, {"land": "  "}, {"item": "a", "child": "b", "other": "c"}):
            assert await ask.values(**unset) == ["a", "b", "c"]


async def test_a_typed_parent_resolves_to_its_one_value(backend):
    rows = [
        {"name": "FR", "label": "France", "alias": "Frankreich"},
        {"name": "CG", "label": "Congo"},
        {"name": "CD", "label": "Congo"},
        {"name": "XX", "label": "fr"},
        {"name": "ES", "label": "España"},
    ]
    async with backend.holding(rows, title="label", aliases=["alias"]) as ask:
        for text in ("FR", "france", "FRANKREICH ", "FR (France)"):
            assert await ask.resolved(text) == "FR"
        assert await ask.resolved(" es ") == await ask.resolved("espana") == "ES"
        for as_typed in ("congo", "fr", "Fran"):
            assert await ask.resolved(as_typed) == as_typed


async def test_strict_knows_values_beyond_the_first_page(backend):
    async with backend.holding([f"item {n:03}" for n in range(300)]) as ask:
        assert await ask.completer.resolve("p", {"item": "ITEM 299"}) == {"item": "item 299"}
        with pytest.raises(RequestError, match="is not a value"):
            await ask.completer.resolve("p", {"item": "item 300"})


async def test_nul_is_refused_and_the_next_request_works(backend):
    async with backend.holding([{"name": "a", "land": "x"}], **BY_LAND) as ask:
        for bad in ({"text": "a\0"}, {"land": "x\0"}, {"text": "\ud800"}):
            with pytest.raises(RequestError, match="NUL"):
                await ask(**bad)
        assert await ask.values("a") == ["a"]


async def test_a_list_claim_matches_any_member(backend):
    rows = [{"name": name, "land": land} for name, land in ["a1", "b2", "c3", "a2"]]
    async with backend.holding(rows, depends_on={"claim_land": "land"}) as ask:
        assert (await ask(caller=Caller(claims={"land": [1, "2"]}))).values == ["a", "b"]
        assert await ask.values(claim_land="3") == []


async def test_long_texts_match_to_their_end(backend):
    rows = [f"the {'long ' * 60}{n:03}" for n in range(300)]
    async with backend.holding(rows, match="words") as ask:
        assert (await ask(rows[0][:200])).total == 300
        assert await ask.values(rows[123][4:]) == [rows[123]]
