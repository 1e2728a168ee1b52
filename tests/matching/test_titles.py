"""Titles of several columns, and ordering by title."""

import pytest

from mcp_typeahead import Completer, Item
from support.product import numbers, typeahead

ASKS_FOR_S = "prompts: {p: {arguments: {a: s}, template: x}}\n"
PEOPLE = f"""CREATE TABLE people (id integer, first text, last text);
INSERT INTO people {numbers(30_000)} SELECT n, 'Zoë' || n, 'Smith' FROM numbers;"""


async def suggested(file):
    async with Completer.from_file(file) as completer:
        return await completer.complete("p", "a")


async def test_columns_are_joined_without_their_gaps(backend):
    rows = [
        {"name": "1", "label": "Mary", "alias": "Smith", "score": 7, "about": "points"},
        {"name": "2", "label": "", "alias": "Cher"},
        {"name": "3", "label": ""},
    ]
    keys = {"title": ["label", "about", "alias"], "description": ["score", "about"]}
    async with backend.holding(rows, **keys) as ask:
        assert (await ask()).items == (
            Item("1", "Mary points Smith", "7 points"),
            Item("3"),
            Item("2", "Cher"),
        )
        assert await ask.values("mary points s") == ["1"]
        assert await ask.resolved("mary points smith") == "1"


async def test_a_loader_joins_columns(write):
    write("def rows(): yield {'id': 1, 'first': 'Mary', 'last': 'Smith'}", "people.py")
    source = "sources: {s: {loader: 'people:rows', value: id, title: [first, last]}}"
    assert (await suggested(write(ASKS_FOR_S + source))).items == (Item("1", "Mary Smith"),)


async def test_order_by_title_needs_no_rank(backend):
    rows = [{"name": n, "label": t} for n, t in ["1Z", "2É", "3b", "1a", ("c", None)]]
    async with backend.holding(rows, title="label", order_by="title", rank=None) as ask:
        assert (await ask()).items == (Item("1", "a"), Item("3", "b"), Item("c"), Item("2", "É"))


@pytest.mark.parametrize(
    ("keys", "order"), [("", "bca"), ("match: smart", "bca"), ("order_by: title", "abc")]
)
async def test_a_list_keeps_its_written_order_unless_told_otherwise(write, keys, order):
    file = write(ASKS_FOR_S + f"sources: {{s: {{values: [b, c, a], {keys}}}}}")
    assert (await suggested(file)).values == list(order)


def people(write, url, keys):
    source = f"{{table: people, value: id, unique: true, timeout: 20s, {keys}}}"
    return write(f'{ASKS_FOR_S}databases: {{d: "{url}"}}\nsources: {{s: {source}}}')


def test_check_names_the_column_that_is_missing(write, database):
    url = database("CREATE TABLE people (id integer, first text, last text)")
    told = typeahead("check", people(write, url, "title: [first, lats]"), status=1)
    assert 'no column "lats"; did you mean "last"?' in told.stdout + told.stderr


@pytest.mark.parametrize("title", ["first", "[first, last]"])
def test_postgresql_uses_the_advice_for_a_title(write, postgres, title):
    name = postgres.create(PEOPLE)
    file = people(write, postgres.url(name), f"title: {title}, order_by: title")
    postgres.sql(typeahead("advise", file).stdout, name)
    explained = typeahead("explain", file, "p", "a", "zoe1234").stdout
    assert "typeahead_people_" in explained  # letters need only the index on the title
    assert "Answer: 11 of 11" in explained
