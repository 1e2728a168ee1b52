"""Close matches, as suggestions and in refusals."""

import random
import re
import time

import pytest

from mcp_typeahead import Caller, Completer, RequestError

PEOPLE = [
    {"name": "1", "label": "Mary Smith", "land": "a"},
    {"name": "2", "label": "Patricia Johnson", "land": "a"},
    {"name": "3", "label": "Mary Smithson", "land": "a", "score": 5},
    {"name": "9", "label": "Nora Herrera", "land": "a"},
    {"name": "9999", "label": "Norman Currier", "land": "a"},
    {"name": "INV-001042", "land": "a"},
    {"name": "7", "label": "Mary Smythe", "land": "b"},
]
CALLER = Caller(claims={"land": "a"})


async def near(completer, text):
    with pytest.raises(RequestError, match='is not a value of "item"') as refused:
        await completer.resolve("p", {"item": text}, caller=CALLER)
    nearest = re.split("Its (other )?values", str(refused.value))[0]
    return ["".join(line) for line in re.findall('(?m)^- "(.*?)"(.*)', nearest)]


@pytest.mark.parametrize("match", ["prefix", "smart"])
async def test_only_the_callers_similar_rows_are_near(backend, match):
    keys = {"title": "label", "match": match, "depends_on": {"claim_land": "land"}}
    async with backend.holding(PEOPLE, **keys) as ask:
        for text, first in {
            "patri": "2 (Patricia Johnson)",
            "Ptaricia Jonson": "2 (Patricia Johnson)",
            "smith, mary": "1 (Mary Smith)",
            "Mary Smythe": "1 (Mary Smith)",
            "inv 1042": "INV-001042",
        }.items():
            found = await near(ask.completer, text)
            assert found[:1] == [first], text
            assert "Smythe" not in str(found)
        for text in ("nobody", "99999", "INV-999999", "INV-001043", "\u0301", "?"):
            assert await near(ask.completer, text) == [], text


async def test_long_texts_take_little_time_and_room(backend):
    rows = [{"name": f"v{n}", "label": f"{'abab baba ' * 999}{n}"} for n in range(100)]
    async with backend.holding(rows, title="label") as ask:
        started = time.process_time()
        await near(ask.completer, "abba baab " * 102)
        assert time.process_time() - started < 5
        assert [len(found) < 220 for found in await near(ask.completer, "abab")] == [True] * 10


@pytest.mark.parametrize(
    ("for_short_text", "expected"),
    [
        ("pass", ["FR (France)"]),
        ("raise RequestError('type more')", []),
        ("raise OSError", []),
        ("await asyncio.sleep(60)", []),
    ],
)
async def test_a_handler_that_fails_leaves_the_refusal_as_it_is(write, for_short_text, expected):
    handler = f"""
        import asyncio
        from mcp_typeahead import RequestError
        async def find(request):
            if len(request.text) < 3:
                {for_short_text}
            lands = [("FR", "France"), ("FI", "Finland")]
            return [land for land in lands if land[1].startswith(request.text)]
    """
    write(handler, "lands.py")
    file = write("""
        sources: {s: {handler: "lands:find", timeout: 500ms}}
        prompts: {p: {arguments: {item: {source: s, strict: true}}, template: x}}
    """)
    async with Completer.from_file(file) as completer:
        assert await near(completer, "Frnace") == expected


NAMES = [
    *("Acme Tools", "Netherlands", "Saint Petersburg", "International Business Machines"),
    *("New York City", "Saint Paul", "St. Albans", "International", "correspondents", "DHL"),
    *("AC/DC", "Guns N' Roses", "Led Zeppelin", "general", "🚀launch", "서울", "부산", "광주"),
    *("C", "C Primer", "C++ Primer", "Ґалаґан", "Item 12", "Paul Simon"),
]
MEANT = {
    "Acme Tools Inc.": "Acme Tools",
    "the Netherlands": "Netherlands",
    "St. Petersburg, Russia": "Saint Petersburg",
    "IBM": "International Business Machines",
    "NYC": "New York City",
    "st paul": "Saint Paul",
    "saint albans": "St. Albans",
    "intl": "International",
    "internashunal": "International",
    "correspontends": "correspondents",
    "DHL Express": "DHL",
    "the former colonial Kingdom of the Netherlands and its overseas territories": "Netherlands",
    "acdc": "AC/DC",
    "guns n roses": "Guns N' Roses",
    "led zeppelin ": "Led Zeppelin",
    "zeppelin": "Led Zeppelin",
    "#general": "general",
    "launch": "🚀launch",
    "성": "서울",
    "붓": "부산",
    "고": "광주",
    "c++": "C++ Primer",
    "гал": "Ґалаґан",
}


async def test_the_default_finds_what_people_write(backend):
    async with backend.holding(NAMES) as ask:
        assert {text: (await ask.values(text))[0] for text in MEANT} == MEANT
        for text in ("xqzwv", "banana split", "item 13", "13"):
            assert await ask.values(text) == [], text
        assert await ask.values("paul simon") == ["Paul Simon"]  # Saint Paul lacks a word
        assert await ask.resolved("IBM") == "IBM"


@pytest.mark.parametrize("backend", ["values", "sqlite"], indirect=True)
async def test_typos_false_leaves_close_matches_to_refusals(backend):
    async with backend.holding(NAMES, typos=False) as ask:
        assert await ask.values("IBM") == []
        assert await near(ask.completer, "IBM") == ["International Business Machines"]


async def test_a_refusal_lists_all_of_a_few_values(backend):
    async with backend.holding(["DHL", "UPS", "FedEx"]) as ask:
        for text, order in {
            "DHL Express": "DHL FedEx UPS",
            "UPS Air": "UPS DHL FedEx",
            "?": "DHL FedEx UPS",
        }.items():
            with pytest.raises(RequestError) as refused:
                await ask.completer.resolve("p", {"item": text})
            assert re.findall('(?m)^- "(.*)"', str(refused.value)) == order.split()


async def test_a_uuid_matches_only_from_its_start(backend):
    rows = [
        {"name": "5b1c0000-ada1-4000-8000-00000000ada0", "label": "Bo"},
        {"name": "77770000-0000-4000-8000-000000000000", "label": "Ada"},
        {"name": "9f12ada45c0d17e2", "label": "Cy"},
    ]
    async with backend.holding(rows, title="label") as ask:
        assert [item.title for item in (await ask("Ada")).items] == ["Ada"]
        assert [item.title for item in (await ask("5b1c0000-a")).items] == ["Bo"]


@pytest.mark.parametrize("backend", ["file", "sqlite", "sqlite-index"], indirect=True)
async def test_another_tenants_rows_change_neither_list_nor_order(backend):
    chance = random.Random(0)

    def name():
        words = ("".join(chance.choices(["ka", "ro", "mi", "st", "n"], k=3)) for _ in range(3))
        return " ".join(list(words)[: chance.randint(1, 3)])

    ours = [{"name": name(), "land": "a"} for _ in range(150)]
    theirs = [{"name": name(), "land": "b", "score": 1} for _ in range(2500)]
    texts, lists = [name()[1:] + " ltd" * (n % 2) for n in range(40)], []
    for rows in (ours, ours + theirs):
        async with backend.holding(rows, depends_on={"claim_land": "land"}) as ask:
            lists.append([(await ask(text, CALLER)).values for text in texts])
    assert lists[0] == lists[1]
    assert sum(map(bool, lists[0])) > 20
