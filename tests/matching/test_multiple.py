"""`multiple`: an argument whose text is a list."""

import pytest

from mcp_typeahead import Completer, RequestError
from support.product import failure, over_stdio, values

FILE = """
sources:
  country:
    values: [{value: FR, title: France}, {value: DE, title: Germany}, {value: "A, B", title: Both}, 'x"y']
  city: {values: [{value: Paris, c: FR}, {value: Bonn, c: DE}, {value: Rome, c: IT}], depends_on: {country: c}}
  echo: {handler: "echo:parent", depends_on: [country]}
prompts:
  p:
    arguments: {country: {source: country, multiple: true, strict: true}, city: city, echo: echo}
    template: "{% for c in country %}<{{ c }}>{% endfor %} {{ titles.country | join('+') }}"
  semi: {arguments: {country: {source: country, multiple: ";"}}, template: x}
  one: {arguments: {country: country, city: city}, template: x}
"""


@pytest.fixture
def file(write):
    write("def parent(request): return [request.parents['country']]", "echo.py")
    return write(FILE)


@pytest.mark.parametrize(
    ("ref", "text", "offered"),
    [
        ("p", "FR, ger", ["FR, DE"]),
        ("p", "france,", ["france,DE", 'france,"A, B"', 'france,x"y']),
        ("p", 'FR, "A, ', ['FR, "A, B"']),
        ("p", '"A, B", DE, FR, ', ['"A, B", DE, FR, x"y']),
        ("semi", "FR; bo", ["FR; A, B"]),
        ("one", "FR, ger", ["FR"]),  # one text, and a close match
    ],
)
async def test_the_last_item_is_completed_and_the_whole_text_offered(file, ref, text, offered):
    async with Completer.from_file(file) as completer:
        answer = await completer.complete(ref, "country", text)
    assert (answer.values, answer.total) == (offered, len(offered))


async def test_items_are_resolved_checked_and_handed_on(file):
    async with over_stdio("serve", file) as client:
        typed = {"country": "france, germany,"}
        assert await values(client, "p", "city", "", typed) == ["Paris", "Bonn"]
        assert await values(client, "one", "city", "", typed) == []
        assert await values(client, "p", "echo", "", {"country": "both,fr"}) == ['"A, B",FR']
        for text, words in {
            'FR, "A, B': "unclosed quote",
            ",".join(map(str, range(101))): "100 items at most",
            "FR, Germny": '- "DE" (Germany)',
        }.items():
            assert words in (await failure(client.get_prompt("p", {"country": text}))).message
        got = await client.get_prompt("p", {"country": 'france, "a, b", FR'})
        assert got.messages[0].content.text == "<FR><A, B> France+Both"


async def test_earlier_items_are_neither_offered_nor_counted(backend):
    async with backend.holding([f"n{n:03}" for n in range(150)], multiple=True) as ask:
        answer = await ask("N000, n002, nope, n")
        assert answer.values[:2] == ["N000, n002, nope, n001", "N000, n002, nope, n003"]
        assert answer.total == 148
        with pytest.raises(RequestError, match="100 items"):
            await ask("n," * 100)


async def test_sql_takes_a_list_with_in(database, write):
    url = database("CREATE TABLE t (id integer); INSERT INTO t VALUES (1), (2), (3)")
    file = write(f"""
        databases: {{d: "{url}"}}
        resources:
          "a://t/{{ids}}":
            variables: {{ids: {{multiple: true}}}}
            query: SELECT count(*) AS n FROM t WHERE id IN (:ids)
    """)
    async with over_stdio("serve", file) as client:
        for ids, count in {"1%2C3": 2, "1,2": 2, "2": 1, "1%2Cx%2C9": 1}.items():
            assert (await client.read_resource(f"a://t/{ids}")).contents[
                0
            ].text == f'[{{"n":{count}}}]'
