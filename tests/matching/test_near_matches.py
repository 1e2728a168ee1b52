"""What a refusal suggests."""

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
    return ["".join(line) for line in re.findall('(?m)^- "(.*?)"(.*)', str(refused.value))]


@pytest.mark.parametrize("match", ["prefix", "words", "contains"])
async def test_only_the_callers_similar_rows_are_near(backend, match):
    keys = {"title": "label", "match": match, "depends_on": {"claim_land": "land"}}
    async with backend.holding(PEOPLE, typos=not backend.is_live, **keys) as ask:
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
        for text in ("nobody", "99999", "INV-999999", "Mary Wollstonecraft", "\u0301", "?"):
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
