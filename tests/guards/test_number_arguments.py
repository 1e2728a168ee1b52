"""Arguments of our own tools whose `type` is integer or number."""

import pytest

from support.backends import LIVE, MYSQL
from support.product import over_stdio, typeahead


async def test_a_template_gets_numbers(write):
    file = write("""
        sources:
          size: {values: ["21", "007", "1.50"]}
        tools:
          free: {arguments: {n: {type: integer}}, template: "{{ n * 2 }}"}
          text: {arguments: {n: {}}, template: "{{ n * 2 }}"}
          half: {arguments: {n: {type: number}}, template: "{{ n }} {{ n * 2 }}"}
          listed: {arguments: {n: {source: size, type: number}}, template: "{{ n }} {{ n * 2 }}"}
          shown: {arguments: {n: {source: size, type: integer, allow: [all]}}, template: "{{ n }}"}
          many:
            arguments: {n: {source: size, type: number, multiple: true}}
            template: "{{ n | join('+') }}={{ n | sum }}"
    """)
    async with over_stdio("serve", file) as client:
        for tool, sent, expected in [
            ("free", 21, "42"),
            ("free", "21", "42"),
            ("text", "21", "2121"),
            ("half", 0.1, "0.1 0.2"),
            ("listed", 21, "21 42"),
            ("listed", "1.50", "1.50 3.0"),
            ("shown", "all", "all"),
            ("many", ["21", "1.50"], "21+1.50=22.5"),
        ]:
            assert (await client.call_tool(tool, {"n": sent})).content[0].text == expected
        refused = await client.call_tool("shown", {"n": "007"})
        assert refused.is_error and "cannot hold that exactly" in refused.content[0].text
        refused = await client.call_tool("half", {"n": "36,90"})
        assert refused.is_error and "without commas" in refused.content[0].text


@pytest.mark.parametrize("database", [*LIVE, *MYSQL, "duckdb"], indirect=True)
async def test_a_number_may_be_a_limit(write, database):
    url = database("CREATE TABLE t (id integer); INSERT INTO t VALUES (1), (2), (3), (4)")
    file = write(f"""
        databases: {{main: "{url}"}}
        tools:
          page:
            arguments: {{n: {{type: integer}}, skip: {{type: integer}}, x: {{type: number}}}}
            query: SELECT id FROM t WHERE id > :x ORDER BY id LIMIT :n OFFSET :skip
    """)
    assert "Errors: 0." in typeahead("check", file).stdout
    async with over_stdio("serve", file) as client:
        result = await client.call_tool("page", {"n": 2, "skip": 1, "x": 1})
    assert result.structured_content == {"rows": [{"id": 3}, {"id": 4}]}


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mariadb"], indirect=True)
async def test_a_decimal_is_compared_with_an_integer_column(write, database):
    url = database("CREATE TABLE t (n integer); INSERT INTO t VALUES (1), (2)")
    file = write(f"""
        databases: {{d: "{url}"}}
        tools: {{above: {{arguments: {{x: {{type: number}}}}, query: SELECT n FROM t WHERE n > :x, timeout: 20s}}}}
    """)
    async with over_stdio("serve", file) as client:
        for x, rows in [(1.5, [{"n": 2}]), (-(10**12), [{"n": 1}, {"n": 2}])]:
            assert (await client.call_tool("above", {"x": x})).structured_content["rows"] == rows
