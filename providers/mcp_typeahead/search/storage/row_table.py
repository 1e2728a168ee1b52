"""What an answer shows of each row: its value, title and description, by row number."""

import json
from collections.abc import Sequence

from mcp_typeahead.search.answer import Item
from mcp_typeahead.search.rows import Rank

from .blocks import BlockReader, BlockWriter

# Few, since the rows of one answer lie far apart and each costs a whole block.
ROWS_IN_BLOCK = 8
_MOST_RECENT_ROWS = 10_000


def write_rows(
    blocks: BlockWriter, columns: Sequence[Sequence[str]], ranks: Sequence[Rank]
) -> None:
    """These must be the file's first blocks, and every call but the last must fill them.

    `ranks` may be empty. Only changed rows need them, to find their place.
    """
    cells = list(map("\0".join, zip(*columns, strict=True)))
    for start in range(0, len(cells), ROWS_IN_BLOCK):
        block = cells[start : start + ROWS_IN_BLOCK]
        if ranks:
            block.append(json.dumps(ranks[start : start + ROWS_IN_BLOCK], default=list))
        blocks.add("\0".join(block).encode())


class RecentRows:
    """Each letter narrows what the last one found, so most rows have just been read."""

    def __init__(self, blocks: BlockReader) -> None:
        self._blocks = blocks
        self._rows: dict[int, str | Item] = {}

    def read(self, numbers: Sequence[int]) -> Sequence[str | Item]:
        if self._blocks.is_in_memory:  # a server may hold a thousand of those
            return read_rows(self._blocks, numbers)
        if len(self._rows) > _MOST_RECENT_ROWS:
            self._rows = {}
        if new := [number for number in numbers if number not in self._rows]:
            self._rows.update(zip(new, read_rows(self._blocks, new), strict=True))
        return list(map(self._rows.__getitem__, numbers))


def read_rows(blocks: BlockReader, numbers: Sequence[int]) -> Sequence[str | Item]:
    found = zip(numbers, blocks.read_all([n // ROWS_IN_BLOCK for n in numbers]), strict=True)
    if not blocks.contents["is_rich"]:
        return [block.split(b"\0")[n % ROWS_IN_BLOCK].decode() for n, block in found]
    items, new = [], tuple.__new__  # twice as quick as `Item()`
    for number, block in found:
        at = 3 * (number % ROWS_IN_BLOCK)
        value, title, description = block.decode().split("\0", at + 3)[at : at + 3]
        items.append(new(Item, (value, title or None, description or None)))
    return items


def read_rank(blocks: BlockReader, number: int) -> Rank:
    [block] = blocks.read_all([number // ROWS_IN_BLOCK])
    rank = json.loads(block.rpartition(b"\0")[2].decode())[number % ROWS_IN_BLOCK]
    return bytes(rank) if isinstance(rank, list) else rank
