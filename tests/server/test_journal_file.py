"""The journal's file: shared, bounded, private, and never in a call's way."""

import resource
import subprocess
import sys

import pytest

from mcp_typeahead.authoring.report.reading import read_journal
from mcp_typeahead.observability import journal as module
from mcp_typeahead.observability.journal import MAX_LINE_BYTES, Journal
from support.journals import call, passed, refused, write_journal


@pytest.fixture
def path(tmp_path):
    return tmp_path / "guard.jsonl"


def texts_in(path):
    return [line and line["arguments"][0]["sent"] for line in read_journal(path)]


def test_it_makes_its_folder_and_a_private_file_in_which_text_stays_text(tmp_path):
    path, text = tmp_path / "a/b/guard.jsonl", 'é\n\x1b[2J\x7f\ud800{"v":1}'
    write_journal(path, call(passed(text)))
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_text("ascii")[:-1].isprintable()
    assert texts_in(path) == [text]


@pytest.mark.parametrize("length", [3, 9, 60])
def test_a_torn_line_spoils_no_later_one(path, length):
    write_journal(path, call(passed("torn")))
    path.write_bytes(path.read_bytes()[:length])
    write_journal(path, call(passed("whole")))
    assert texts_in(path) == [None, "whole"]


@pytest.mark.parametrize("remove", ["delete", "move", "empty"])
def test_it_goes_on_after_its_file_is_taken_away(path, remove):
    journal = Journal(path)
    journal.append(call(passed("before")))
    if remove == "delete":
        path.unlink()
    elif remove == "move":
        path.rename(path.with_name("kept"))
    else:
        path.write_text("")
    journal.append(call(passed("after")))
    journal.close()
    assert texts_in(path) == ["after"]


@pytest.mark.parametrize("content", ["server: {}\n", '{\n"v": 1}', '{"v":1,"x":2}\n'])
def test_another_file_is_left_alone_and_that_is_logged_once(path, content, caplog):
    path.write_text(content)
    write_journal(path, call(passed("a")), call(passed("b")))
    assert path.read_text() == content
    [message] = caplog.messages
    assert "holds something else" in message


def test_rotation_replaces_no_other_file(path, monkeypatch):
    monkeypatch.setattr(module, "MAX_FILE_BYTES", 10)
    older = path.with_name("guard.jsonl.1")
    older.write_text("mine")
    write_journal(path, call(passed("a")), call(passed("b")))
    assert older.read_text() == "mine"


def test_a_full_disk_loses_lines_only_while_it_lasts(path, caplog):
    journal = Journal(path)
    journal.append(call(passed("before")))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    caplog.set_level("CRITICAL", "mcp_typeahead")  # the limit would hit the test's own output
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 20, limits[1]))
    try:
        for _ in range(3):
            journal.append(call(passed("lost")))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    journal.append(call(passed("after")))
    journal.close()
    assert texts_in(path) == ["before", None, "after"]


def test_a_long_line_is_cut_and_keeps_what_was_refused(path):
    write_journal(path, call(*[passed("😀" * 5000)] * 200, refused("x" * 99_999)))
    assert path.stat().st_size <= MAX_LINE_BYTES
    assert texts_in(path) == ["x" * 100 + "…"]


def test_its_size_is_bounded(path, monkeypatch):
    monkeypatch.setattr(module, "MAX_FILE_BYTES", 2000)
    write_journal(path, *(call(passed(str(number))) for number in range(100)))
    kept = texts_in(path)
    assert 10 <= len(kept) <= 24
    assert kept == [str(number) for number in range(100 - len(kept), 100)]


def test_processes_lose_no_line_across_a_rotation(path):
    script = f"""
import sys
from mcp_typeahead.observability import journal
journal.MAX_FILE_BYTES = 250_000
writer, line = journal.Journal({str(path)!r}), {call(passed(""))!r}
print(flush=True)
sys.stdin.read()
for number in range(600):
    line["arguments"][0]["sent"] = sys.argv[1] + str(number)
    writer.append(line)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:
        writer.stdin.close()  # they start together
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert path.with_name("guard.jsonl.1").exists()
    assert sorted(texts_in(path)) == sorted(f"{name}{n}" for name in "abc" for n in range(600))
