"""`levels` and `folder`: paths, one level at a time."""

import random
import shutil

import pytest

from mcp_typeahead import Completer, ConfigError, RequestError, SourceError
from support.backends import INDEXED
from support.product import sqlite, typeahead

FOLDER = """
sources: {page: {folder: docs, glob: "*.md"}}
prompts: {p: {arguments: {page: {source: page, strict: true}}}}
"""


def next_levels(paths, text):
    start = text.rfind("/") + 1
    ends = {path: path.find("/", start) + 1 or None for path in paths if path.startswith(text)}
    return sorted({path[:end] for path, end in ends.items()})


@pytest.mark.parametrize("backend", [*INDEXED, "folder"], indirect=True)
async def test_random_paths_give_what_brute_force_does(backend, write, tmp_path):
    chance = random.Random(0)

    def name():
        return "".join(chance.choices("ab", k=chance.randint(1, 3)))

    paths = {"/".join(name() for _ in range(chance.randint(1, 4))) + ".md" for _ in range(150)}
    rows = [{"name": path, "land": chance.choice("pq")} for path in sorted(paths)]
    texts = ["", *(path[: chance.randrange(len(path) + 1)] for path in sorted(paths))]
    if backend.name == "folder":
        for path in paths:
            write("", f"docs/{path}")
        async with Completer.from_file(write(FOLDER)) as completer:
            for text in texts:
                found = await completer.complete("p", "page", text)
                assert sorted(found.values) == next_levels(paths, text), text
        return
    async with backend.holding(
        rows, levels="/", match="prefix", depends_on={"land": "land"}
    ) as ask:
        for text in texts:
            under = [row["name"] for row in rows if row["land"] == "p"]
            assert sorted(await ask.values(text)) == next_levels(paths, text), text
            assert sorted(await ask.values(text, land="p")) == next_levels(under, text), text


async def test_only_whole_values_pass_strict(write):
    file = write("""
        sources: {key: {values: [src/main.py, src/Ünits/a.py, README.md], levels: /}}
        prompts: {p: {arguments: {key: {source: key, strict: true}}}}
    """)
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "key", "")).values == ["src/", "README.md"]
        assert (await completer.complete("p", "key", "SRC/units/")).values == ["src/Ünits/a.py"]
        assert await completer.resolve("p", {"key": "src/main.py"}) == {"key": "src/main.py"}
        for part in ["src", "src/", "src/Ünits/", "main.py"]:
            with pytest.raises(RequestError, match="not a value"):
                await completer.resolve("p", {"key": part})


async def test_a_folder_offers_nothing_hidden_or_outside(write, tmp_path):
    for name in [
        "docs/a.md",
        "docs/b.txt",
        "docs/.h.md",
        "docs/.git/c.md",
        "docs/d/e.md",
        "out/s.md",
    ]:
        write("", name)
    for link, target in {
        "up": "out",
        "s.md": "out/s.md",
        "h.md": "docs/.h.md",
        "l.md": "docs/a.md",
    }.items():
        (tmp_path / "docs" / link).symlink_to(tmp_path / target)
    async with Completer.from_file(write(FOLDER)) as completer:
        assert (await completer.complete("p", "page", "")).values == ["a.md", "d/", "l.md"]
        assert await completer.resolve("p", {"page": "d/e.md"}) == {"page": "d/e.md"}
        refused = ["../out/s.md", "d/../a.md", "up/s.md", "s.md", ".git/c.md", ".h.md", "b.txt"]
        for text in [*refused, str(tmp_path / "out/s.md"), "/a.md", "x" * 300 + "/"]:
            assert (await completer.complete("p", "page", text)).values == []
            with pytest.raises(RequestError):
                await completer.resolve("p", {"page": text})
        for text in ["d", "d/"]:
            with pytest.raises(RequestError):
                await completer.resolve("p", {"page": text})


async def test_a_folder_is_read_as_it_is_now(write, tmp_path):
    with pytest.raises(ConfigError, match="there is no folder"):
        Completer.from_file(write(FOLDER))
    write("", "docs/a.md")
    async with Completer.from_file(write(FOLDER)) as completer:
        shutil.rmtree(tmp_path / "docs")
        with pytest.raises(SourceError, match="its source failed"):
            await completer.complete("p", "page", "")
        write("", "docs/new.md")
        assert (await completer.complete("p", "page", "")).values == ["new.md"]


def test_a_command_builds_the_index_that_levels_need(write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'a/b' AS value")
    file = write("""
        databases: {d: "sqlite:///d.db"}
        sources: {key: {table: t, levels: /, index: true}}
        prompts: {p: {arguments: {key: key}}}
    """)
    assert typeahead("complete", file, "p", "key").stdout == "a/\n"


@pytest.mark.parametrize("key", ["timeout: 5s", "folders: true", "hidden: true", "outside: true"])
async def test_which_paths_a_folder_takes(write, tmp_path, key):
    for name in ["docs/a.md", "docs/d/e.md", "docs/.h.md", "docs/.git/c.md", "docs2/s.md"]:
        write("", name)
    root = tmp_path / "docs"
    (root / "up").symlink_to(tmp_path / "docs2")
    files = ["a.md", "./a.md", "d//e.md", "d/./e.md", f"{root}/d/e.md"]
    by_key = {
        "folders: true": ["d", "d/", ".", "./", str(root)],
        "hidden: true": [".h.md", ".git/c.md"],
    }
    outside = ["..", "../docs2/s.md", f"{root}/../docs2/s.md", f"{root}2/s.md", "up", "up/s.md"]
    by_key["outside: true"] = [*outside, "/", "~/a.md"]
    never = [f"{root}/new.md", "a.md/", "a.md/.", "A.md", ".git", "d/\0"]
    taken = files + by_key.pop(key, [])
    async with Completer.from_file(write(FOLDER.replace("glob", f"{key}, glob"))) as completer:
        for text in taken:
            assert await completer.resolve("p", {"page": text}) == {"page": text}
        for text in sum(by_key.values(), never):
            with pytest.raises(RequestError):
                await completer.resolve("p", {"page": text})
        assert (await completer.complete("p", "page", "../")).values == []


@pytest.mark.parametrize("source", ["{folder: docs}", "{values: [sub/my-notes.txt], levels: /}"])
async def test_a_refusal_offers_no_folder_and_a_new_path_stays(write, source):
    write("", "docs/sub/my-notes.txt")
    file = write(f"""
        sources: {{s: {source}}}
        tools: {{t: {{arguments: {{old: s, new: {{source: s, strict: false}}}}}}}}
    """)
    async with Completer.from_file(file) as completer:
        with pytest.raises(RequestError, match='not a folder such as "sub/"') as raised:
            await completer.resolve("tool:t", {"old": "sub"})
        assert '- "sub/"' not in str(raised.value)
        new = {"new": "sub/My Notes.txt"}
        assert await completer.resolve("tool:t", new) == new
