"""Contenders take turns at typing each name, so that the machine's moods hit them all alike."""

import statistics

SPEED = ["Median ms", "p99 ms", "Median ÷ (a)", "p99 ÷ (a)"]
_WARM_UP_NAMES = 4


def race(contenders, names):
    """For each contender, its (keystroke, seconds, answer)."""
    records = {label: [] for label in contenders}
    for ask in contenders.values():
        for keystroke in (k for name in names[-_WARM_UP_NAMES:] for k in name):
            ask(keystroke)
    labels = list(contenders)
    for at, name in enumerate(names):
        for label in labels[at % len(labels) :] + labels[: at % len(labels)]:
            records[label] += [(keystroke, *contenders[label](keystroke)) for keystroke in name]
    return records


def milliseconds(records, parent=None):
    return [1000 * seconds for k, seconds, _ in records if parent in (None, bool(k.country))]


def median(records, parent=None):
    return statistics.median(milliseconds(records, parent))


def p99(records):
    return median_and_p99(milliseconds(records))[1]


def median_and_p99(times):
    return [statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]]


def speed(records, stock):
    """The columns of `SPEED`."""
    return [median(records), p99(records), *ratios(records, stock)]


def print_table(title, *rows):
    def cell(value):
        return (
            f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
            if isinstance(value, float)
            else str(value)
        )

    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    print(
        f"\n### {title}\n",
        *(f"| {' | '.join(map(cell, line))} |" for line in lines),
        sep="\n",
        flush=True,
    )


def ratios(records, others):
    return [median(records) / median(others), p99(records) / p99(others)]
