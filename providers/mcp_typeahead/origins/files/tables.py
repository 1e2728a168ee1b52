"""What CSV files and sheets share: a header somewhere near the top, and perhaps totals below."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mcp_typeahead.completion.columns import Columns, loosely
from mcp_typeahead.origins.records.row_maker import BadRecord

from .odd_rows import OddLines, OddRowFinder

LINES_BEFORE_HEADER = 50
MAX_CELL_LENGTH = 131_072  # that of the csv module


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    separator: str = ""  # a sheet has none

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))


def find_header(candidates: list[Header], columns: Columns | None) -> Header:
    """`candidates` are the top lines that are not empty, each split in every possible way."""
    if not candidates:
        raise BadRecord(1, "the file is empty; it needs a header at least")
    if columns is None:
        return _likely_header(candidates)
    wanted = {loosely(name) for name in [*columns.texts, columns.rank] if name}
    wanted |= set() if columns.value else {"value"}

    def found(header: Header) -> int:
        return len(wanted & set(map(loosely, header.names)))

    best = max(candidates, key=lambda h: (found(h), h.filled, -h.line, len(h.names)))
    # In a text file, a later line may hold a comma and still be one cell.
    first = [h for h in candidates if h.line == candidates[0].line or not h.separator]
    if not found(best) and not columns.value and all(header.filled == 1 for header in first):
        best = max(first, key=lambda header: (-header.line, len(header.names)))
        if min((h.line for h in candidates if h.line > best.line), default=0) > best.line + 1:
            problem = "this may be a title or the header; name the column in `value:`"
            raise BadRecord(best.line, problem)
    columns.among([name for name in best.names if name])
    return best


def _likely_header(candidates: list[Header]) -> Header:
    """With no names to look for: the first line that is as wide as most lines are."""
    shapes = Counter((h.separator, len(h.names)) for h in candidates if h.filled > 1)
    if not shapes:
        return candidates[0]
    separator, _ = max(shapes, key=lambda shape: (shapes[shape], shape[1]))
    lines = [header for header in candidates if header.separator == separator]
    start = next(at for at, header in enumerate(lines) if header.filled > 1)
    split = sum(len(header.names) > 1 for header in lines)
    if start and split <= max(1, (len(lines) - start) / 2):
        return candidates[0]  # one column, where some cells hold a comma
    usual = Counter(h.filled for h in lines if h.filled > 1).most_common(1)[0][0]
    # Data frames are saved with a first column that has no name.
    return next(h for h in lines if h.filled + (h.filled > 1 and not h.names[0]) >= usual)


def records_below(
    header: Header, rows: Iterable[tuple[int, list[str]]], odd: OddLines
) -> Iterator[tuple[int, dict[str, str]]]:
    """`rows` start with the header's own."""
    names, rows = header.names, iter(rows)
    width = max(at for at, name in enumerate(names, 1) if name)
    finder, after_empty_row = OddRowFinder(names, odd), False
    header_cells = next(rows)[1]
    for line, cells in rows:
        if not (is_filled := "".join(cells).strip()) or cells == header_cells:
            after_empty_row = not is_filled
            continue
        if len(cells) < width or "".join(cells[len(names) :]).strip():
            raise BadRecord(
                line,
                f"the row has {len(cells)} cells, and the header on line {header.line} has {width}; "
                "add or remove cells, and quote those that hold the separator. "
                "Remove a footer or a second table",
            )
        finder.check(line, cells[:width], after_empty_row)
        after_empty_row = False
        yield line, dict(zip(names, cells, strict=False))
    finder.finish()
