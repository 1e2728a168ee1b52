"""An open index."""

from contextlib import suppress
from pathlib import Path

from .answer import as_item
from .matchers.base import ALIAS_WORDS, NAME_WORDS
from .matchers.vocabulary import Vocabulary
from .storage.blocks import BlockReader, Damaged
from .storage.cache import MAX_CACHE_BYTES, Cache
from .storage.layout import Layout
from .storage.repeats import Repeats
from .storage.stored_dictionary import stored_dictionaries
from .text.keys import KeyKind
from .view import View


class Index:
    def __init__(
        self, blocks: BlockReader, layout: Layout, *, counts: bool, file: Path | None = None
    ) -> None:
        # A server may hold a thousand small indexes, so a cache is no larger than its index.
        cache = Cache(
            min(blocks.size + 50_000, MAX_CACHE_BYTES) if file is None else MAX_CACHE_BYTES
        )
        self.size = 2 * blocks.size + 50_000  # in memory, roughly
        repeats = Repeats(blocks) if "repeated" in blocks.contents else None
        self.stored = View(
            blocks, layout, stored_dictionaries(blocks, cache), cache, repeats, counts
        )
        self.view = self.stored  # replaced whenever rows have changed
        self.file = file
        self.row_count: int = blocks.contents["rows_read"]
        self.version: str | None = blocks.contents["version"]  # of the rows that it copied
        self.too_long: str | None = blocks.contents.get("too_long")  # the value of such a row
        self.warnings: list[str] = blocks.contents.get("warnings", [])  # by its rows' reader
        self.value_kind = KeyKind(blocks.contents.get("value_kind", KeyKind.TEXT))

    async def prepare_close_matches(self) -> None:
        """Else the first slip would stall all requests while the words are read."""
        with suppress(Damaged):  # the next request finds the index marked, and drops it
            for name in (NAME_WORDS, ALIAS_WORDS):
                if words := self.stored.dictionaries[name]:
                    await Vocabulary.prepare(words)

    @property
    def breaks_unique(self) -> bool:
        return not self.stored.layout.separator and self.repeated_value() is not None

    def repeated_value(self) -> str | None:
        """Any value that breaks `unique`."""
        if rows := self.stored.rows_that_repeat:
            return as_item(self.stored.read([rows.min()])[0]).value
        contents = self.stored.blocks.contents
        return None if "in_several_records" in contents else contents.get("copied_value")
