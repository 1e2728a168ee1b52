"""`check`: every error and warning, with its line."""

import json

from support.product import numbers, typeahead
from support.programs import free_port

TOWNS = (
    "CREATE TABLE towns (name text, land text); INSERT INTO towns VALUES ('a', 'x'), ('a', 'y');"
)


def assert_found(found, expected):
    assert [finding["line"] for finding in found] == [line for line, _ in expected], found
    for finding, (_, words) in zip(found, expected, strict=True):
        assert words in finding["message"]


def test_errors(database, write):
    file = write(f"""
        databases:
          d: {database(TOWNS)}
          down: postgresql://me:hunter2@127.0.0.1:{free_port()}/d
        sources:
          a: {{database: d, table: twons}}
          b: {{database: d, table: towns, value: nmae}}
          c: {{database: d, query: SELECT name FROM towns WHERE lnad = 'x'}}
          d: {{database: d, query: DELETE FROM towns}}
          e: {{database: d, timeout: 20ms, query: {numbers(1_000_000)} SELECT n FROM numbers}}
          f: {{database: down, table: towns}}
        prompts:
          p: {{arguments: {{town: a}}, template: "{{{{ twon }}}}"}}
        resources:
          "a://b/{{c}}": {{database: d, query: SELECT * FROM town WHERE name = :c}}
    """)
    printed = typeahead("check", file, "--json", status=1).stdout
    assert "hunter2" not in printed
    assert_found(
        json.loads(printed)["errors"],
        [
            (3, "cannot connect"),
            (5, 'did you mean "towns"?'),
            (6, 'did you mean "name"?'),
            (7, 'land"'),
            (8, "not one SELECT"),
            (9, "raise `timeout`"),
            (12, 'did you mean "town"?'),
            (14, 'did you mean "towns"?'),
        ],
    )


def test_warnings(postgres, write):
    file = write(f"""
        databases: {{d: "{postgres.url(postgres.create(TOWNS), "owner")}"}}
        sources:
          town: {{table: towns, value: name, unique: true, depends_on: {{land: land}}}}
          none: {{table: towns, value: name, where: "false"}}
          slow: {{query: SELECT 1 AS value FROM pg_sleep(0.15), timeout: 20s}}
          unused: {{values: [a]}}
        prompts:
          p: {{arguments: {{town: town, land: none, s: slow}}, template: x}}
        resources:
          "a://{{host}}/b": {{template: x}}
    """)
    report = json.loads(typeahead("check", file, "--json").stdout)
    assert report["ok"]
    assert_found(
        report["warnings"],
        [
            (1, "the role can write"),
            (3, '"a" repeats'),
            (3, "reaches 2 of its rows"),
            (4, "no rows"),
            (5, "`typeahead advise`"),
            (6, "unused"),
            (8, 'before its parent "land"'),
            (10, "host position"),
        ],
    )


def test_a_missing_privilege_and_a_database_that_cannot_fold(postgres, write):
    locked = postgres.create(TOWNS + "REVOKE ALL ON towns FROM reader")
    plain = postgres.create(
        TOWNS, "TEMPLATE template0 ENCODING SQL_ASCII LOCALE_PROVIDER libc LOCALE 'C'"
    )
    file = write(f"""
        databases:
          locked: {postgres.url(locked)}
          plain: {postgres.url(plain)}
        sources:
          a: {{database: locked, table: towns, value: name}}
          b: {{database: plain, table: towns, value: name}}
    """)
    printed = typeahead("check", file, status=1).stdout
    assert f'{file}:3: error: database "plain" cannot fold accents' in printed
    assert f'{file}:5: error: source "a": permission denied for table towns; GRANT' in printed


def test_a_repeated_value_that_would_cross_tenants_is_an_error(database, write):
    file = write(f"""
        databases: {{d: "{database(TOWNS)}"}}
        sources:
          town: {{table: towns, value: name, unique: true, depends_on: {{claim_land: land}}}}
          hidden: {{table: towns, value: name, unique: true, where: "land = :claim_land"}}
          street: {{values: [{{value: s, town: a}}], depends_on: {{town: town}}}}
        prompts:
          p: {{arguments: {{town: town, street: street}}, template: x}}
        resources:
          "a://b/{{town}}": {{variables: {{town: hidden}}, query: "SELECT * FROM towns WHERE name = :town"}}
    """)
    report = json.loads(typeahead("check", file, "--json", status=1).stdout)
    assert_found(report["errors"], [(line, "could see each other's rows") for line in (3, 4)])


def test_slips_that_would_give_wrong_answers_without_failing(database, write):
    file = write(f"""
        databases: {{d: "{database(TOWNS)}"}}
        sources:
          a: {{query: 'SELECT "nmae" FROM towns'}}
          b: {{table: towns, value: name, where: 'land = "Quebec City"'}}
          c: {{query: SELECT name FROM towns LIMIT 10}}
          d: {{query: SELECT name FROM towns ORDER BY 1}}
          e: {{query: SELECT name FROM (SELECT * FROM towns ORDER BY 1 LIMIT 10) AS top}}
          f: {{values: [{{value: ZRH, titel: Zürich, remark: x}}]}}
        prompts:
          p:
            arguments: {{a: a, b: b, c: c, d: d, e: e, f: f}}
            template: "{{{{ f.title }}}} {{{{ f.title() }}}} {{{{ titles.f }}}} {{{{ titles.g }}}}"
    """)
    report = json.loads(typeahead("check", file, "--json", status=1).stdout)
    errors = [(3, 'name"'), (4, "single quotes"), (12, "write titles.f"), (12, 'names "g"')]
    assert_found(report["errors"], errors)
    warnings = [(5, "LIMIT"), (6, "ORDER BY"), (8, 'did you mean "title"?')]
    assert_found(report["warnings"], warnings)
