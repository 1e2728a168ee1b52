"""`report`: its counts, and that its proposals are sound and can be pasted."""

import json
from pathlib import Path

import pytest
import yaml

from mcp_typeahead.config.loading import load_config
from support.journals import call, passed, refused, write_journal
from support.product import typeahead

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
