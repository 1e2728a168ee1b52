"""What `missing` and `strict` are when the file does not say."""

import pytest

from mcp_typeahead import Caller, Completer, RequestError
from mcp_typeahead.completion import resolver

FILE = """
sources:
  artist: {values: [abba, queen]}
  album:
    values: [{value: arrival, by: abba}, {value: jazz, by: queen}]
    depends_on: {artist: {column: by, missing: error}}
  track:
    values:
      - {value: tiger, in: arrival, by: abba}
      - {value: mustapha, in: jazz, by: queen}
      - {value: single, by: abba}
    depends_on: {album: in}
  id: {values: [{value: 1, title: One}]}
prompts:
  p: {arguments: {artist: artist, album: album, track: {source: track, strict: true}}}
  text: {arguments: {artist: artist, album: {}, track: track}}
  ids: {arguments: {id: id, open: {source: id, strict: false}, artist: artist}}
"""
EVERY_TRACK = ["mustapha", "single", "tiger"]
ANY = FILE.replace("{album: in}", "{album: {column: in, missing: any}}")
ABBA = {"artist": "abba"}


async def tracks(file, context, prompt="p", **options):
    async with Completer.from_file(file) as completer:
        return sorted((await completer.complete(prompt, "track", "", context, **options)).values)


async def test_a_blank_parent_narrows_only_if_something_above_it_is_set(write):
    assert await tracks(write(FILE), ABBA) == ["tiger"]
    assert await tracks(write(FILE), {}) == EVERY_TRACK
    assert await tracks(write(FILE), ABBA, "text") == EVERY_TRACK
    assert await tracks(write(ANY), ABBA) == EVERY_TRACK


async def test_an_ancestor_that_narrows_directly_hides_no_row_without_a_parent(write):
    file = write(FILE.replace("{album: in}", "{album: in, artist: by}"))
    assert await tracks(file, ABBA) == ["single", "tiger"]


async def test_too_many_inherited_values_widen_suggestions_but_not_the_check(write, monkeypatch):
    monkeypatch.setattr(resolver, "MAX_INHERITED_VALUES", 0)
    assert await tracks(write(FILE), ABBA) == EVERY_TRACK
    async with Completer.from_file(write(FILE)) as completer:
        with pytest.raises(RequestError, match='a blank "album"'):
            await completer.resolve("p", {**ABBA, "track": "mustapha"})


@pytest.mark.parametrize("text", [FILE, ANY], ids=["default", "any"])
async def test_a_strict_value_lies_under_every_ancestor_that_is_set(write, text):
    async with Completer.from_file(write(text)) as completer:
        assert (await completer.resolve("p", {**ABBA, "track": "Tiger"}))["track"] == "tiger"
        for album in ["", "arival", "jazz"]:
            with pytest.raises(RequestError, match='"track", but not under artist'):
                await completer.resolve("p", {**ABBA, "album": album, "track": "mustapha"})


async def test_the_default_opens_no_guard(write):
    file = write(
        FILE.replace(
            "{artist: {column: by, missing: error}}", "{claim_artist: by}\n    unique: true"
        ).replace("album: {}", "album: album")
    )
    caller = Caller(claims=ABBA)
    assert await tracks(file, {}, caller=caller) == []
    async with Completer.from_file(file) as completer:
        with pytest.raises(RequestError, match='needs "album"'):
            await completer.resolve("p", {"track": "tiger"}, caller=caller)


async def test_titles_make_an_argument_strict(write):
    async with Completer.from_file(write(FILE)) as completer:
        other = {"open": "2", "artist": "blur"}
        assert await completer.resolve("ids", other) == other
        with pytest.raises(RequestError, match='"2" is not a value of "id"'):
            await completer.resolve("ids", {"id": "2"})
