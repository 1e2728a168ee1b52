"""Printing. Whatever came from a file, a database or a keyboard stays text."""

import sys
from collections.abc import Iterable, Sequence

from .observability.printable import printable
from .search.answer import Answer


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def complain(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def table(rows: Iterable[Sequence[str | None]]) -> list[str]:
    from rich.cells import cell_len

    cells = [[printable(cell or "") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = (
        [c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)] for row in cells
    )
    return ["  ".join(row).rstrip() for row in padded]


def answer_lines(answer: Answer) -> list[str]:
    pairs = zip(answer.values, answer.items, strict=True)
    return table(
        (v, item.title if v == item.value else None, item.description) for v, item in pairs
    )


def how_many(answer: Answer) -> str:
    return f"{len(answer.items)} of {'more' if answer.total is None else f'{answer.total:,}'}"


def duration(seconds: float) -> str:
    for unit, size in [("d", 86400), ("h", 3600), ("min", 60), ("s", 1)]:
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1000:.1f} ms"
