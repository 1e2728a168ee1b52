"""`report`: its counts, and that its proposals are sound and can be pasted."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.packages import PROVIDER_FILE
from mcp_typeahead.config.tool_rules import ToolRules
from support.journals import call, passed, refused, write_journal
from support.product import LEGACY, over_stdio, typeahead
from support.workbooks import Books, wrapped

START = "server: {journal: guard.jsonl}\nsources:\n  branch:\n    values: [main, release]\n"
GUARD = START + "tools:\n  checkout:\n    arguments:\n      branch: branch\n"
ODD_TEXTS = [
    "${HOME}",
    "$${x",
    "a: b, #c",
    "null",
    "007",
    "[x]",
    '"\\',
    "\x1b[2J\n\u202e\x85",
    "é😀",
]


@pytest.fixture
def report(write, tmp_path):
    def report(text, *lines):
        write_journal(tmp_path / "guard.jsonl", *lines)
        return json.loads(typeahead("report", write(text), "--json").stdout)

    return report


def corrected(text, value, **keys):
    return [call(refused(text), host="error", **keys), call(passed(value), **keys)]


def paste(proposals):
    """Does to the text of each file what the report tells its reader to do."""
    for proposal in proposals:
        file = Path(proposal["file"])
        for line in proposal["yaml"]:
            text = file.read_text("utf-8")
            node = yaml.compose(text)
            for name in proposal["under"]:
                [node] = [value for key, value in node.value if key.value == name]
            first = node.value[0][0].start_mark
            start = end = first.index
            if proposal["action"] == "replace":
                [name] = yaml.safe_load(line)
                [(key, value)] = [pair for pair in node.value if pair[0].value == name]
                start, end = key.start_mark.index, len(text[: value.end_mark.index].rstrip())
            else:
                line += ", " if node.flow_style else "\n" + " " * first.column
            file.write_text(text[:start] + line + text[end:], "utf-8")
    config = load_config(file.with_name("typeahead.yaml"))
    assert config.mistakes == []
    return config


def test_it_counts_calls_and_skips_what_it_cannot_read(report, tmp_path):
    rewritten = passed("main") | {"sent": "Main", "verdict": "rewritten"}
    lines = [call(refused("HEAD")), call(refused("HEAD"), refused("tip")), call(rewritten)]
    write_journal(tmp_path / "guard.jsonl", *lines, call(v=2), call(arguments=[{"sent": 1}]))
    with (tmp_path / "guard.jsonl").open("ab") as file:
        file.write(b"[]\n\xff\x00\n" + b"[" * 100_000 + b'\n{"v":1,"ti')
    found = report(GUARD, call(refused("x"), host="error"), call(refused("x"), host=None))
    totals = [found[key] for key in ("calls", "taken", "failed", "refused", "skipped_lines")]
    assert totals == [5, 2, 1, 1, 6]
    assert found["arguments"][0]["texts"] == {
        "taken": {"HEAD": 2, "tip": 1},
        "refused": {"x": 2},
        "rewritten": {"Main": 1},
    }
    alone = typeahead("report", tmp_path / "guard.jsonl").stdout
    assert alone.startswith("2 of 5 calls would have been refused although the host took them.")


def test_without_a_journal(write):
    assert typeahead("report", write(GUARD)).stdout.startswith("0 of 0 calls")
    assert "there is no journal" in typeahead("report", write("sources: {}"), status=1).stderr


@pytest.mark.parametrize(
    ("argument", "kept"),
    [
        ("branch", []),
        ("{source: branch, allow: v*, required: true}", ["v*"]),
        ("\n        source: branch\n        allow:\n          - ${NOT_SET:-me}", ["me"]),
    ],
)
def test_pasted_texts_are_allowed_beside_the_old_ones(report, argument, kept):
    text = GUARD.replace("branch: branch", f"branch: {argument}")
    proposals = report(text, *(call(refused(each)) for each in ODD_TEXTS))["proposals"]
    assert proposals[0]["yaml"][0].isprintable()
    assert ("NOT_SET" in proposals[0]["yaml"][0]) == ("NOT_SET" in argument)
    config = paste(proposals)
    pasted = config.tools["checkout"].ref.arguments["branch"]
    assert list(pasted.allow) == kept + ODD_TEXTS
    assert all(map(pasted.allows, ODD_TEXTS))
    assert report(config.location.file.read_text("utf-8"))["proposals"] == []


def test_a_proposal_names_the_included_file(report, write):
    write("prompts: {p: {arguments: {branch: {source: branch, strict: true}}}}", "more.yaml")
    found = report(START + "include: more.yaml", call(refused("HEAD"), kind="prompt", name="p"))
    assert paste(found["proposals"]).prompts["p"].ref.arguments["branch"].allow == ("HEAD",)


@pytest.mark.parametrize(
    "lines",
    [
        [call(refused(text)) for text in ("v*", "why?", "", "\ud800", "x" * 500)],
        [call(refused("new")), call(passed("new"))],
        [call(refused("HEAD", source="gone")), call(refused("HEAD"), name="gone")],
        corrected("trunk", "main") + corrected("Trunk", "release"),
        corrected("release", "main"),
        [call(passed("dev")), *corrected("dev", "main")],
        [call(refused("trunk"), host=None), call(passed("main"), session="b")],
        [call(refused("trunk"), host=None), call(passed("main"), host="error")],
        [call(refused("trunk"), host=None), call(passed("main"), time="2026-03-02T10:00:00Z")],
        [call(refused("a"), refused("b"), host=None), call(passed("main"), passed("release"))],
        [
            call(refused("a"), passed("1", "repo"), host=None),
            call(passed("b"), passed("2", "repo")),
        ],
    ],
)
def test_nothing_unsound_is_proposed(report, lines):
    assert report(GUARD, *lines)["proposals"] == []


def test_nothing_is_proposed_per_caller_and_no_secret_is_needed(report):
    text = """
        server: {journal: guard.jsonl}
        databases: {d: "${NOT_SET}"}
        sources:
          branch: {table: branches, value: name, depends_on: {claim_org: org}}
          tag: {table: tags, value: name}
          web: {url: "https://example.com/", headers: {Authorization: "${NOT_SET}"}, value: id}
        tools: {checkout: {arguments: {branch: branch, tag: tag, web: web}}}
    """
    others = call(refused("v1", "tag", "tag"), refused("w", "web", "web"))
    [proposal] = report(text, call(refused("HEAD")), *corrected("trunk", "main"), others)[
        "proposals"
    ]
    assert proposal["yaml"] == ["tag: {source: tag, allow: [v1]}", "web: {source: web, allow: [w]}"]


def test_it_stays_short_and_inert_and_finds_a_common_text_among_many(write, tmp_path):
    tools = {f"tool{number}": {"arguments": {"branch": "branch"}} for number in range(50)}
    file = write(f"{START}tools: {json.dumps(tools)}")
    lines = [call(refused(f"\x1b]0;{n}" * 5), name=f"tool{n % 50}") for n in range(12_000)]
    lines[::100] = [call(refused("HEAD"), name="tool0")] * 120
    write_journal(tmp_path / "guard.jsonl", *lines, call(refused("x"), name="\x1b" * 999))
    printed = typeahead("report", file).stdout.splitlines()
    assert len(printed) <= 90
    assert all(line.isprintable() and len(line) < 400 for line in printed)
    assert any(line.startswith("  taken: HEAD (120)") for line in printed)


@pytest.mark.parametrize("kept", [{}, {"old": "release"}])
def test_pasted_names_join_the_old_ones(report, kept):
    text = GUARD.replace(
        "    values:", f"    names: {json.dumps(kept)}\n    values:" if kept else "    values:"
    )
    lines = [line for each in ODD_TEXTS[:1] + ODD_TEXTS[2:] for line in corrected(each, "${v}")]
    config = paste(report(text, *lines, *corrected("Old", "main" if kept else ""))["proposals"])
    assert config.sources["branch"].spec.names == kept | dict.fromkeys(
        ODD_TEXTS[:1] + ODD_TEXTS[2:], "${v}"
    )


@pytest.mark.parametrize(
    "named", ["", "  checkout: {scopes: x}\n", "  checkout: {arguments: {note: }}\n"]
)
def test_a_tool_keeps_what_its_pattern_allows_and_no_other_tool_changes(report, named):
    rules = 'tools:\n  "*": {arguments: {branch: {source: branch, allow: v*}, base: branch}}\n'
    lines = [call(refused("HEAD"), refused("tip", "base")), call(refused("top"), name="merge")]
    fitted = ToolRules(paste(report(START + rules + named, *lines)["proposals"])).fitted
    allowed = {
        tool: [fitted(tool).ref.arguments[name].allow for name in ("branch", "base")]
        for tool in ("checkout", "merge", "other")
    }
    assert allowed == {
        "checkout": [("v*", "HEAD"), ("tip",)],
        "merge": [("v*", "top"), ()],
        "other": [("v*",), ()],
    }


@pytest.mark.parametrize("tool", ["checkout", "*"])
def test_a_packages_entries_are_left_alone(write, tmp_path, tool):
    write("", "site/vcs/__init__.py")
    guard = GUARD.partition("\n")[2].replace("checkout", f'"{tool}"')
    write(guard, f"site/vcs/{PROVIDER_FILE}")
    write("Name: vcs\nVersion: 1\n", "site/vcs-1.dist-info/METADATA")
    write("[mcp_typeahead.providers]\nvcs = vcs\n", "site/vcs-1.dist-info/entry_points.txt")
    lines = [call(refused("HEAD")), *corrected("trunk", "main")]
    for line in lines:
        line["arguments"][0]["source"] = "vcs.branch"
    write_journal(tmp_path / "guard.jsonl", *lines)
    file = write("server: {journal: guard.jsonl}\npackages: {vcs: }")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "mcp_typeahead"]
    found = json.loads(typeahead("report", file, "--json", command=command, env=environment).stdout)
    assert (found["proposals"], found["left_to_packages"]) == ([], 2)


async def test_watch_report_paste_and_enforce(tmp_path):
    book = {"path": "budget.xlsx"}
    async with wrapped(tmp_path, server="{watch: true, journal: guard.jsonl}") as books:
        for sheet in ("${active}", "Broken", "Notes"):  # the host fails on the second
            await books.send("read_range", **book, sheet=sheet)
    file = tmp_path / "typeahead.yaml"
    found = json.loads(typeahead("report", file, "--json").stdout)
    assert (found["calls"], found["taken"], found["failed"]) == (3, 1, 1)
    paste(found["proposals"])
    file.write_text(file.read_text().replace("watch: true, ", ""))
    async with over_stdio("wrap", file, mode=LEGACY) as client:
        send = Books(client, tmp_path).send
        assert await send("read_range", **book, sheet="${active}") == book | {"sheet": "${active}"}
        assert await send("read_range", **book, sheet="Broken") == book | {"sheet": "Notes"}
        assert isinstance(await send("delete_sheet", **book, sheet="${active}"), str)
    found = json.loads(typeahead("report", file, "--json").stdout)
    assert (found["calls"], found["refused"], found["proposals"]) == (6, 1, [])
