"""Integers and UUIDs are found through their own index, as their text would be."""

import json
import re

import pytest

from mcp_typeahead.origins.sql.live.key_ranges import IntegerRanges
from support.product import typeahead

EDGES = [2**63 - 1, -(2**63), 10**18, -(10**18)]
KEYS = {"bigint": "(n - 40) * 7", "uuid": "CAST(md5(CAST(n AS text)) AS uuid)"}


@pytest.mark.parametrize(
    "start", ["", " ", "0", "01", "12", " 12", " 0", "9", " 9", "1 ", "a", "9" * 19]
)
def test_ranges_hold_just_the_integers_with_that_start(start):
    ranges = IntegerRanges().ranges(start)
    for number in [*range(-1300, 1300), *EDGES]:
        is_within = any(low <= number <= high for low, high in ranges)
        assert is_within == str(number).replace("-", " ").startswith(start)


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_answers_as_its_text_does_with_one_index_more(postgres, write, kind):
    name = postgres.create(f"""
        CREATE TABLE t (id {kind} PRIMARY KEY, title text, spelled text);
        INSERT INTO t SELECT {KEYS[kind]}, 'Town ' || n, {KEYS[kind]} FROM generate_series(1, 30000) n""")
    file = write(f"""
        databases: {{d: "{postgres.url(name)}"}}
        sources:
          key: {{table: t, value: id, title: title, match: prefix, timeout: 20s, count_timeout: 20s}}
          text: {{query: SELECT * FROM t, value: spelled, title: title, match: prefix, timeout: 20s, count_timeout: 20s}}
        prompts: {{p: {{arguments: {{key: key, text: text}}}}}}
    """)
    advice = typeahead("advise", file).stdout
    assert re.findall(r"-- key: (.*) \(\w+ \d MB\)", advice) == ["to match title"]
    assert advice.count("CREATE") == 1
    assert "`unique`" not in advice
    postgres.sql(advice.replace("typeahead_t_", "our_own_"), name)
    assert "CREATE" not in typeahead("advise", file).stdout
    for typed in ["", "12", "-2", "c4ca4238-a", "town 123"]:
        by_key, by_text = (
            json.loads(typeahead("complete", "--json", "--", file, "p", argument, typed).stdout)
            for argument in ("key", "text")
        )
        assert by_key == by_text
    for typed in ["123", "town 123"]:
        page = typeahead("explain", file, "p", "key", typed).stdout.split("\nPage")[1]
        assert "Seq Scan" not in page.split("Plan:")[1].split("\n\n")[0]
