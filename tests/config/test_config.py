"""The YAML file: what it means, and what its mistakes say."""

import subprocess
import sys

import pytest

from mcp_typeahead import Completer, ConfigError
from support.product import TYPEAHEAD, sqlite, typeahead

ASKS_FOR_S = "prompts: {p: {arguments: {a: s}, template: x}}\n"


def mistakes(file):
    with pytest.raises(ConfigError) as raised:
        Completer.from_file(file)
    return [(mistake.line, mistake.message) for mistake in raised.value.mistakes]


async def all_values(file):
    async with Completer.from_file(file) as completer:
        return (await completer.complete("p", "a")).values


async def test_scalars_stay_as_typed_and_in_order(write):
    file = write(ASKS_FOR_S + "sources: {s: {values: [NO, on, 010, 1.10, 12:30, null, '${X}']}}")
    assert await all_values(file) == ["NO", "on", "010", "1.10", "12:30", "null", "${X}"]


async def test_variables_are_expanded_after_parsing(write, monkeypatch):
    monkeypatch.setenv("NAME", "a: b #c")
    write("x\n", "a: b #c${.txt")
    file = write(ASKS_FOR_S + "# ${UNSET}\nsources:\n  s:\n    file: ${NAME}$${${UNSET:-.txt}")
    assert await all_values(file) == ["x"]


async def test_paths_start_from_the_file_that_names_them(write, tmp_path):
    file = write(ASKS_FOR_S + "include: [parts/*.yaml]")
    write("databases: {d: 'sqlite:///my #1.db'}\nsources: {s: {table: t}}", "parts/one.yaml")
    sqlite(tmp_path / "parts/my #1.db", "CREATE TABLE t (only); INSERT INTO t VALUES (42)")
    assert await all_values(file) == ["42"]


def test_every_mistake_is_told_at_once_with_its_line(write):
    file = write("""
        databases:
          gone: sqlite:///gone.db
          unset: ${NO_SUCH_VARIABLE}
        sources:
          city:
            table: cities
            database: gone
            rnak: population
            timeout: 5
          twice: {values: [a]}
          twice: {values: [b]}
        prompts:
          p:
            arguments:
              a: ctiy
            template: "{{ a"
    """)
    told = typeahead("serve", file, status=1)
    starts = [
        "2: database",
        "3: NO_SUCH_VARIABLE is not set",
        '8: unknown key "rnak"; did you mean "rank"?',
    ]
    starts += ["9: sources.city.timeout is not a duration", '11: "twice" is already on line 10']
    starts += ['15: unknown source "ctiy"; did you mean "city"?', "16: line 1 of the template"]
    for line, start in zip(told.stderr.splitlines(), starts, strict=True):
        assert line.startswith(f"{file}:{start}")
    assert told.stdout == ""
    assert not file.with_name("gone.db").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sources: {s: {values: [a], table: t}}", "exactly one of"),
        ("sources: {s: {values: [a], cache: 1s}}", '"cache" is for a table or query'),
        ("sources: {s: {table: t}}", "no database is defined"),
        ("sources: {s: {values: [{a: 1, b: 2}]}}", 'add "value:" with one of a, b'),
        ("sources: {s: {values: [{value: a, rank: high}]}}", "item 1: the rank is neither"),
        ("sources: {s: {values: [a], depends_on: {p: land}}}", 'no column "land"'),
        ("sources: {s: {handler: 'nowhere:f'}}", 'no module "nowhere"'),
        ("sources: {s: {file: gone.csv}}", "there is no file"),
        ("DB sources: {s: {query: 'SELECT 1; DELETE FROM t'}}", "not one SELECT"),
        ("DB sources: {s: {table: t, where: 'true) OR (true'}}", "not one condition"),
        ("DB sources: {s: {query: 'SELECT :x', index: true}}", "must be columns"),
        ("DB sources: {s: {query: 'SELECT :x'}}\n" + ASKS_FOR_S, '"x", which is no argument'),
        ("DB resources: {'a://b/{c}': {query: 'SELECT :d'}}", ":d is no variable"),
        ("resources: {'a://b/{c}{d}': {template: x}}", "invalid URI template"),
        ("databases: {d: 'nosuch://u:hunter2@h/d'}", "nosuch is no database that we know"),
        ("databases: {d: 'mssql+pyodbc://u:hunter2@h/d'}", 'install "pyodbc"'),
        ("databases: {d: 'mysql://u:hunter2@h/d?sslmod=x'}", "`sslmod` is no option"),
        ("databases: {d: 'postgres://u:hunter2@x@h/d'}", "as `password:`"),
        ("packages: {isoo: {}}", 'did you mean "iso"?'),
        ("include: [gone.yaml]", "there is no file gone.yaml"),
        ("version: 2", "version 1 only"),
        ("a: [", "invalid YAML"),
        ("sources:\n  s: {values: [a]\n  t: {values: [b]}", "the bracket that line 2 opens"),
        ('sources: {s: {file: "C:\\Users"}}', "single quotes"),
        ("sources: {s: {values: [{value: Washington, DC}]}}", "quote text that holds a comma"),
        ("prompts: {p: { template: Hello, world }}", "quote text that holds a comma"),
        ("prompts:\n  p:\n    titel:", 'did you mean "title"?'),
        ("prompts: {p: {arguments: {a: iso.country}}}", "add `packages: {iso: {}}`"),
        ("DB sources: {s: {table: t, where: WHERE true}}", "remove the word WHERE"),
        ("DB sources: {s: {table: t, where: a = $1}}", "write :name"),
        ("server: {auth: {issuer: 'https://i', audience: a, secret: '${UNSET}'}}", "is not set"),
        ("- a", "must be a mapping"),
        ("server: {auth: {issuer: 'https://i', audience: a, secret: hunter2}}", "can be guessed"),
    ],
)
def test_a_mistake_names_its_cause(write, text, words):
    found = mistakes(write(text.replace("DB ", "databases: {d: 'postgres://h/d'}\n")))
    assert [words in message and "hunter2" not in message for _, message in found] == [True], found


def test_a_file_in_another_encoding_gets_its_line(tmp_path):
    (tmp_path / "f.yaml").write_text("sources:\n  s:\n    values: [Zürich]", "cp1252")
    [(line, message)] = mistakes(tmp_path / "f.yaml")
    assert (line, message.rpartition("; ")[2]) == (3, "save the file as UTF-8 text")


def test_a_cycle_is_refused_with_its_path(write):
    file = write("""
        sources:
          a: {values: [{value: x, b: y}], depends_on: {b: b}}
          b: {values: [{value: y, a: x}], depends_on: {a: a}}
        prompts:
          p:
            arguments: {a: a, b: b}
    """)
    [(line, message)] = mistakes(file)
    assert line == 6
    assert "a -> b -> a" in message


def test_an_included_file_cannot_redefine_or_hold_server(write):
    write("server: {name: x}\nsources: {s: {values: [b]}}", "more.yaml")
    found = mistakes(write("include: [more.yaml]\nsources: {s: {values: [a]}}"))
    assert 'cannot hold "server"' in found[0][1]
    assert "already defined at" in found[1][1]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
FROM_FILE = "sources: {s: {file: %s}}"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("typeahead.yaml", LAUGHS, "aliases written out"),
        ("typeahead.yaml", "a: " + "[" * 200_000, "nested more than"),
        ("typeahead.yaml", "#" * 5_000_000, "larger than 4 MiB"),
        ("rows.yaml", "- " + LAUGHS.replace("\n", "\n  "), "aliases written out"),
        ("rows.json", "[" * 900_000, "nested too deeply"),
        ("rows.jsonl", "[" * 900_000, "nested too deeply"),
        ("rows.txt", "x" * 50_000_000, "the line is longer"),
    ],
    ids=lambda value: value[:14],
)
def test_oversized_input_is_refused_within_a_cap(write, name, content, words):
    file = write(FROM_FILE % name)
    write(content, name)
    capped = "import os, resource as r, sys; r.setrlimit(r.RLIMIT_DATA, (400 << 20,) * 2);"
    capped += "r.setrlimit(r.RLIMIT_CPU, (10, 10)); os.execv(sys.argv[1], sys.argv[1:])"
    done = subprocess.run(
        [sys.executable, "-c", capped, *TYPEAHEAD, "check", file], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert words in done.stdout
