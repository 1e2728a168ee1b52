"""A text stands for the one row that it names, or for none."""

import random
import re
from contextlib import suppress

import pytest

from mcp_typeahead import Completer, RequestError
from support.product import over_stdio

SHAPES = ["9.99.9", "9.9.99", "A-9-99", "9/9", "99", "GMT-9", "GMT+9", "2099-09-19", "v9/9.txt"]
SHAPES += ["Room 9", "9'", '9"', "[9, 9]", "9,9", "#9", "9²", "x_9", "(9) 99"]
MARKS = "-./, +_:"


def generated(chance):
    return re.sub("9", lambda _: chance.choice("12"), chance.choice(SHAPES))


def mutated(chance, text):
    at = chance.randrange(len(text))
    return chance.choice(
        [
            text[:at] + text[at + 1 :],
            text[:at] + chance.choice(MARKS + "012") + text[at:],
            text[:at] + chance.choice(MARKS + "012") + text[at + 1 :],
            text[:at] + text[at : at + 2][::-1] + text[at + 2 :],
            re.sub(r"\W", "", text),
            text.swapcase(),
        ]
    )


def digits_in_place(text):
    """All but letters and the spaces that part no digits. Marks away from digits are left out."""
    text = re.sub(r"(?<=\d) +(?=\d)", "~", text).replace(" ", "")
    return re.findall(r"[\W_]*\d(?:[\W_]|\d)*", text)


@pytest.mark.parametrize("as_title", [False, True])
async def test_no_text_reaches_a_row_with_other_digits_or_marks(backend, as_title):
    chance = random.Random(1)
    names = sorted({generated(chance) for _ in range(60)})
    ids = {f"id{'x' * at}" if as_title else name: name for at, name in enumerate(names)}
    rows = [{"name": value, "label": name if as_title else None} for value, name in ids.items()]
    match = "words" if backend.is_live else "smart"
    rewritten = 0
    async with backend.holding(rows, title="label", match=match) as ask:
        for name in names:
            assert ids[await ask.resolved(name)] == name
            for text in filter(str.strip, (mutated(chance, name) for _ in range(4))):
                if (value := await ask.resolved(text)) != text:
                    assert digits_in_place(ids[value]) == digits_in_place(text), text
                    rewritten += 1
    assert rewritten > 5


async def test_an_alias_names_a_row_and_a_search_text_only_finds_it(backend):
    rows = [{"name": "FR", "alias": "FRA", "about": "Paris"}, {"name": "Paris Inc", "alias": "P"}]
    async with backend.holding(rows, aliases="alias", search="about") as ask:
        assert await ask.values("fra") == ["FR"]
        assert await ask.values("paris") == ["FR", "Paris Inc"]
        assert [await ask.resolved(text) for text in ("fra", "Paris")] == ["FR", "Paris"]
        with pytest.raises(RequestError, match='- "FR"'):
            await ask.completer.resolve("p", {"item": "Paris"})


TOOLS = """
    databases: {{d: "{url}"}}
    sources:
      song: {{table: songs, value: id, title: name{keys}}}
      version: {{values: ["1.10"]}}
      branch: {{values: [wip-a, {{value: fix-1, title: First fix}}, {{value: b, title: B}}]}}
    prompts:
      play: {{arguments: {{song: {{source: song, strict: true}}}}, template: "{{{{ song }}}}"}}
    tools:
      play: {{arguments: {{song: song}}, template: "{{{{ song }}}}"}}
      create: {{arguments: {{name: {{source: branch, strict: false}}}}, template: "{{{{ name }}}}"}}
      deploy: {{arguments: {{version: version}}, template: "{{{{ version }}}}"}}
      show: {{arguments: {{name: {{source: branch, allow: [me, "HEAD*"]}}}}, template: "{{{{ name }}}}"}}
"""
SONGS = """CREATE TABLE songs (id integer PRIMARY KEY, name text);
    INSERT INTO songs VALUES (7, '1979'), (1979, 'Today'), (8, '12'), (9, '1-3'), (5, NULL), (6, '5')"""


@pytest.mark.parametrize("keys", ["", ", index: true, match: smart"])
async def test_what_a_tool_takes_a_text_for(database, write, keys):
    async with over_stdio("serve", write(TOOLS.format(url=database(SONGS), keys=keys))) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text

        for sent, value in {1979: "1979", "12": "8", "7": "7", "1979 (Today)": "1979"}.items():
            assert await call("play", song=sent) == value
        for number in (12, 13):
            assert "is not a value" in await call("play", song=number)
        assert "is not a value" in await call("deploy", version=1.1)
        for text, forms in {"1979": {"1979", "7"}, "5": {"5", "6"}}.items():
            offered = re.findall('(?m)^- "(.*)"', await call("play", song=text))
            assert {await call("play", song=form) for form in offered} == forms
        prompt = await client.get_prompt("play", {"song": "1979"})
        assert prompt.messages[0].content.text == "1979"

        for sent, value in {"WIP-A": "WIP-A", "B": "B", "first fix": "fix-1"}.items():
            assert await call("create", name=sent) == value
        for sent, value in {"WIP-A": "wip-a", "me": "me", "HEAD~2": "HEAD~2"}.items():
            assert await call("show", name=sent) == value
        assert "is not a value" in await call("show", name="meh")


async def test_paths_are_exact(write):
    write("", "notes/sub/my-notes.txt")
    file = write("""
        sources: {a: {folder: notes}, b: {values: [sub/my-notes.txt], levels: /}}
        tools: {t: {arguments: {a: a, b: b}}}
    """)
    async with Completer.from_file(file) as completer:
        for name in "ab":
            exact = {name: "sub/my-notes.txt"}
            assert await completer.resolve("tool:t", exact) == exact
            for text in ("sub/My Notes.txt", "SUB/my-notes.txt"):
                with pytest.raises(RequestError, match=r'- "sub/my-notes\.txt"'):
                    await completer.resolve("tool:t", {name: text})


@pytest.mark.parametrize(("has_more", "by_title"), [(False, "u1"), (True, None)])
async def test_a_handlers_title_and_unsearched_id_resolve(write, has_more, by_title):
    handler = f"""
        from mcp_typeahead import Answer, Item
        def find(request):
            people = [Item("u1", "Ada Lovelace"), Item("u2", "Alan Turing")]
            return Answer([p for p in people if request.text in p.title], has_more={has_more})
    """
    write(handler, f"people_{has_more}.py")
    file = write(f"""
        sources: {{s: {{handler: "people_{has_more}:find"}}}}
        tools: {{t: {{arguments: {{a: s}}}}}}
    """)
    async with Completer.from_file(file) as completer:

        async def value_of(text):
            with suppress(RequestError):
                return (await completer.resolve("tool:t", {"a": text}))["a"]

        texts = ["Ada Lovelace", "u2", "u2 (Alan Turing)", "Ada", "u3"]
        assert [await value_of(text) for text in texts] == [by_title, "u2", "u2", None, None]


async def test_a_refusal_names_every_bad_argument_and_blames_the_parent(write):
    file = write("""
        sources:
          employee: {values: [{value: 5, title: Steven Buchanan}], match: words}
          order: {values: [{value: 10248, by: 5}], depends_on: {employee: by}}
          colour: {values: [red]}
        tools: {t: {arguments: {colour: colour, order: order, employee: {source: employee, strict: false}}}}
    """)
    async with Completer.from_file(file) as completer:
        with pytest.raises(RequestError) as refused:
            sent = {"order": "10248", "employee": "Buchanan", "colour": "rde"}
            await completer.resolve("tool:t", sent)
    assert sorted(re.findall('not a value of "(.*?)"', str(refused.value))) == [
        "colour",
        "employee",
    ]
    assert '- "5" (Steven Buchanan)' in str(refused.value)
