"""What close matches need is made between keystrokes, and in parts."""

from mcp_typeahead import Completer
from mcp_typeahead.search.matchers import vocabulary
from support.internals import build_indexes
from support.product import eventually, sqlite

PROJECT = """
server: {index_dir: index}
databases: {d: 'sqlite:///d.db'}
sources: {s: {table: t, index: true}}
prompts: {p: {arguments: {a: s}, template: x}}
"""
WORDS = """
CREATE TABLE t AS WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
SELECT 'filler' || char(97 + i / 676, 97 + i / 26 % 26, 97 + i % 26) AS value FROM n
UNION ALL VALUES ('Amsterdam'), ('Zaragoza')"""


async def test_the_first_slip_finds_the_vocabulary_ready(write, tmp_path, monkeypatch):
    sqlite(tmp_path / "d.db", WORDS)
    file, joined, join = write(PROJECT), [], vocabulary.Vocabulary._joined
    await build_indexes(file)
    monkeypatch.setattr(
        vocabulary.Vocabulary, "_joined", lambda parts: joined.append(len(parts)) or join(parts)
    )
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "a", "f")).has_more
        await eventually(lambda: bool(joined))
        assert (await completer.complete("p", "a", "amsterdma")).values == ["Amsterdam"]
        assert (await completer.complete("p", "a", "zargoza")).values == ["Zaragoza"]
    assert len(joined) == 1
    assert joined[0] > 1
