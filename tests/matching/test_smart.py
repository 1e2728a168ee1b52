"""`match: smart`: what it finds, in which order, and what it resolves."""

import random

import pytest

from mcp_typeahead import Caller, RequestError
from support import oracle, smart_oracle
from support.backends import INDEXED, LIVE, Backend

NAMES = [
    *("Mary Smith", "Ann Johnson", "Rio de Janeiro", "New York", "West New York", "Conan O'Brien"),
    *("Made in U.S.A.", "OrderItems", "order_items", "HTTPServer", "INV-001042", "INV-001043"),
    *("München", "Mueller", "مُحَمَّد", "أحمد", "שָׁלוֹם", "東京都", "กรุงเทพมหานคร", "トウキョウ"),
    *("C", "C++", "C#", "Amsterdam", "Simon & Garfunkel", "#1 Hit", "नई दिल्ली", "Rob Roy"),
]


in_memory = pytest.mark.parametrize("backend", ["values"], indirect=True)


@in_memory
async def test_what_is_found(backend):
    found = {
        "Mary Smith": [
            *("smith mary", "smith, mary", "m smith", " mary  smith ", "smith、mary", "smi ma"),
            *("smiht", "mray smiht", "marysmith", "smithmary", "mary smi th", "marysmiht"),
            *("mry smith", "smiht ary"),
        ],
        "Ann Johnson": ["jonson", "johnsson", "kohnson"],
        "Rio de Janeiro": ["rio janeiro", "janeiro rio", "riode janeiro", "rio de janiero"],
        "Conan O'Brien": ["obrien", "o brien", "o’brien conan"],
        "Made in U.S.A.": ["usa", "u s a", "usa made"],
        "HTTPServer": ["server", "http server"],
        "INV-001042": ["1042", "001042", "inv 1042", "inv1042", "inv001042", "١٠٤٢"],
        "München": ["muenchen", "munchen", "MU\u0308NCHEN"],
        "Mueller": ["müller"],
        "שָׁלוֹם": ["שלום"],
        "東京都": ["京", "京都", "東京"],
        "กรุงเทพมหานคร": ["เทพ"],
        "トウキョウ": ["きょう"],
        "नई दिल्ली": ["दिल्ली नई"],
        "Amsterdam": ["amster dam", "amstredam"],
        "Simon & Garfunkel": ["simon and garfunkel", "garfunkel & simon"],
        "#1 Hit": ["#"],
    }
    async with backend.holding(NAMES) as ask:
        for value, texts in found.items():
            for text in texts:
                assert (await ask.values(text))[:1] == [value], text
        assert await ask.values("محمد") == (await ask.values("احمد"))[::-1] == ["مُحَمَّد", "أحمد"]
        assert await ask.values("newyork") == ["New York"]
        for text in ("order items", "items", "orderitems"):
            assert set(await ask.values(text)) == {"OrderItems", "order_items"}
        for text in ("c", "c++", "c#"):
            assert (await ask.values(text))[0] == text.upper()
        for text in (
            "nobody",
            "1044",
            "1024",
            "smxxh",
            "%",
            "都京",
        ):
            assert await ask.values(text) == [], text


@in_memory
async def test_tiers_come_before_ranks(backend):
    best_first = [
        {"name": "Port Said"},
        {"name": "Port-Said!"},
        {"name": "Port Saidia"},
        {"name": "Said Port"},
        {"name": "Said Old Port"},
        {"name": "Saidia Porto"},
        {"name": "Cairo", "alias": "Said Port"},
        {"name": "Said"},
    ]
    rows = [{**row, "score": place} for place, row in enumerate(best_first)]
    async with backend.holding(rows, search=["alias"]) as ask:
        assert await ask.values("port said") == [row["name"] for row in best_first]


@in_memory
async def test_words_stand_in_the_columns_of_one_row(backend):
    rows = [
        {"name": "7", "label": "Mary Smith", "alias": "Acme"},
        {"name": "7", "label": "Mary Smith", "alias": "Bolt"},
    ]
    async with backend.holding(rows, title="label", search=["alias"]) as ask:
        assert await ask.values("acme smith 7") == await ask.values("bolt mary") == ["7"]
    async with backend.holding(rows, title="label", search=["alias"], typos=False) as ask:
        assert await ask.values("acme bolt") == []


@in_memory
async def test_typos_are_for_fewer_than_ten_values_and_can_be_turned_off(backend):
    rows = [{"name": f"Smith {n}", "land": "x" if n else "y"} for n in range(10)]
    rows += [{"name": "Smyth", "land": "x"}]
    async with backend.holding(rows, depends_on={"land": "land"}) as ask:
        assert "Smyth" not in await ask.values("smith")
        assert (await ask.values("smith", land="x"))[9:] == ["Smyth"]
    async with backend.holding(rows, typos=False) as ask:
        assert await ask.values("smyth") == ["Smyth"]


@in_memory
async def test_ties_go_by_title_with_numbers_in_their_order(backend):
    rows = [{"name": "1", "label": "item 10"}, {"name": "10", "label": "Item 2"}, "item 9", "2"]
    async with backend.holding(rows, title="label") as ask:
        assert await ask.values() == ["2", "10", "item 9", "1"]
    async with backend.holding(rows, title="label", order_by="value") as ask:
        assert await ask.values() == ["1", "2", "10", "item 9"]


async def test_resolving_never_guesses(backend):
    titles = ["Mary Smith", "O'Brien", "C++", "15", "a b", "AB", "Müller"]
    rows = [{"name": f"id{n}", "label": title} for n, title in enumerate(titles)]
    async with backend.holding(rows, title="label") as ask:
        for text in ("mary smith", " MARY,  SMITH", "marysmith", "id0 (Mary Smith)"):
            assert await ask.resolved(text) == "id0"
        assert [await ask.resolved(t) for t in ("obrien", "c ++", "ab")] == ["id1", "id2", "id5"]
        for text in (
            "smith mary",
            "mary smit",
            "mary smiht",
            "c#",
            "c",
            "1.5",
            "-15",
            "a.b",
            "!",
            "id-0",
        ):
            assert await ask.resolved(text) == text
        assert await ask.resolved("mueller") == "mueller"
        with pytest.raises(RequestError, match=r'- "id0" \(Mary Smith\)'):
            await ask.completer.resolve("p", {"item": "smith mary"})


@in_memory
async def test_another_tenants_words_change_nothing(backend):
    ours = [{"name": "1", "label": "Mary Smyth", "land": "a"}]
    theirs = [{"name": str(n), "label": "Secret Smith", "land": "b"} for n in range(200)]
    keys = {"match": "smart", "title": "label", "depends_on": {"claim_land": "land"}}
    caller = Caller(claims={"land": "a"})
    async with backend.holding(ours + theirs, **keys) as ask:
        for text in ("secret", "secert"):
            assert (await ask(text, caller)).total == 0
        assert (await ask("smith", caller)).items == (("1", "Mary Smyth", None),)
        with pytest.raises(RequestError) as refused:
            await ask.completer.resolve("p", {"item": "secret smith"}, caller=caller)
    assert "Secret" not in str(refused.value)


@in_memory
async def test_it_finds_all_that_words_finds(backend):
    chance = random.Random(0)
    pieces = [*"aabAB12ßЖ北京ก", *"  -_'.%#🙂、", "\u064e", "\u200c", "e\u0301", "ﬁ", "½", "\u00a0"]
    rows = [{"name": "".join(chance.choices(pieces, k=chance.randint(1, 30)))} for _ in range(90)]
    async with backend.holding(rows) as ask:
        for _ in range(1500):
            name = chance.choice(rows)["name"]
            text = name[chance.randrange(len(name)) :][: chance.randint(1, 20)]
            by_words = {value for value, *_ in oracle.expected(rows, text, {}, {"match": "words"})}
            assert by_words <= set(await ask.values(text)), text


def random_text(chance):
    def word():
        if chance.random() < 0.1:
            return chance.choice(["7", "42", "0042", "1042", "104"])
        return "".join(chance.choices(["ma", "ri", "an", "o", "sé", "t"], k=chance.randint(1, 4)))

    def token():
        one, other = word(), word()
        if one.isdigit() or other.isdigit() or chance.random() < 0.8:
            return one.title()
        return one + chance.choice([f"-{other}", f"'{other}", f"Ma{other}".replace("é", "e")])

    return " ".join(token().replace("éM", "eM") for _ in range(chance.randint(1, 3)))


def retyped(chance, text):
    words = list(smart_oracle.words_of(text))
    chance.shuffle(words) if chance.random() < 0.4 else None
    words = [word[: chance.choice([1, 3, 9, 9, 9])] for word in words[: chance.randint(1, 3)]]
    at = chance.randrange(len(words))
    if not words[at].isdigit():
        word, cut = words[at], chance.randrange(len(words[at]))
        changed = [word[:cut] + middle + word[cut + 1 :] for middle in ("x", "a", " " + word[cut])]
        words[at] = chance.choice([word, word, word + word[cut], *changed])
    has_number = any(map(str.isdigit, words))
    return chance.choice([" ", " ", ", ", " " if has_number else ""]).join(words)


@pytest.mark.parametrize(
    ("backend", "keys"),
    [
        *((name, {"title": "label", "search": ["alias"]}) for name in [*LIVE, *INDEXED]),
        ("mariadb", {"title": "label", "search": ["alias"]}),
        ("mysql", {}),
        ("file", {}),
        ("file", {"title": "label", "typos": False}),
    ],
    indirect=["backend"],
)
async def test_random_keystrokes_give_the_documented_answer(backend, tmp_path, keys):
    chance = random.Random(repr(keys))
    names = [random_text(chance) for _ in range(700)]
    rows = [
        {
            "name": chance.choice(names),
            "label": chance.choice([None, random_text(chance)]),
            "alias": chance.choice([None, None, random_text(chance)]),
            "score": chance.choice([None, 0, 0, chance.randint(0, 30)]),
            "land": chance.choice("ppqrs"),
            "kind": chance.choice(["x", "x", "y", None]),
        }
        for _ in range(1000)
    ]
    parsed = [(row, smart_oracle.Row(row, keys)) for row in rows]
    parents = {"claim_land": "land", "kind": "kind"}
    sizes, file = set(), Backend("file", tmp_path, None)
    async with (
        backend.holding(rows, depends_on=parents, **keys) as ask,
        file.holding(rows, depends_on=parents, **keys) as ask_file,
    ):
        for _ in range(80):
            row = chance.choice(rows)
            text = retyped(chance, row[chance.choice(["name", "label", "alias"])] or row["name"])
            lands, kind = chance.choice(["p", "qs", "pqrs"]), chance.choice(["", "", "x", "y"])
            under = [p for r, p in parsed if r["land"] in lands and kind in ("", r["kind"])]
            matches = smart_oracle.expected(under, text)
            caller, case = Caller(claims={"land": list(lands)}), (text, lands, kind)
            answer, of_file = (
                await ask(text, caller, kind=kind),
                await ask_file(text, caller, kind=kind),
            )
            oracle.assert_agrees(answer, matches, keys.get("typos", True), case)
            assert answer.items == of_file.items, case
            if backend.is_live and answer.has_more:  # only names that start so are counted
                assert answer.total is None or 100 < answer.total <= len(matches), case
            elif not ("index" in backend.name and answer.has_more):  # that count is not verified
                assert answer.total == max(len(matches), len(answer.items)), case
            sizes.add(min(len(str(len(matches))), 3))
    assert sizes == {1, 2, 3}
