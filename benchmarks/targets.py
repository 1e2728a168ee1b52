"""What we aim for, and the table that holds each figure against it."""

from .race import print_table

AT_MOST = {
    "Start, 2M, ÷ no work": 1.25,
    "Build, 235k, ÷ Meilisearch": 1.0,
    "Build, 2M, ÷ Meilisearch": 0.7,
    "Build, 235k, peak MB": 500,
    "Build, 2M, peak MB": 500,
    "Build, 10M, peak MB": 500,
    "Keystroke, 2M, median ÷ no work": 1.3,
    "Keystroke, 2M, p99 ÷ no work": 4,
    "Serving, 2M, MB": 250,
    "Keystroke, 10M, median ÷ no work": 1.8,
    "Changes pending, 235k, median ÷ no work": 1.5,
    "Prefix, 2M, median ÷ no work": 0.7,
    "Prefix, 2M, p99 ÷ no work": 0.9,
    "Wrap, start ÷ no work": 0.6,
    "Wrap, MB": 60,
    "Wrapped call, 2M, median ÷ unwrapped": 1.6,
    "Live, most statements of a keystroke": 3,
    "Live, database time ÷ prefix": 1.5,
    "Callers, failures beyond prefix's": 0,
    "Callers, peak MB": 450,
    "Checked call, journal on ÷ off": 1.1,
    "Report, 1,000,000 lines, seconds": 10,
    "Report, 1,000,000 lines, peak MB": 200,
}
AT_LEAST = {"HTTP throughput, 2M, ÷ no work on uvloop and httptools": 0.8}


def report(title, *figures):
    """Each figure is its name, its value, and the measurements that it comes from."""
    rows = [[name, value, *_verdict(name, value), source] for name, value, source in figures]
    print_table(title, ["Figure", "Measured", "Target", "Result", "From"], *rows)


def _verdict(name, value):
    if name in AT_MOST:
        return f"≤ {AT_MOST[name]}", "met" if value <= AT_MOST[name] else "missed"
    if name in AT_LEAST:
        return f"≥ {AT_LEAST[name]}", "met" if value >= AT_LEAST[name] else "missed"
    return "", ""
