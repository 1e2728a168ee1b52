"""The chart in docs/performance.md."""

import matplotlib
from matplotlib.figure import Figure

from .race import median, p99


def draw(records, file):
    labels = sorted(records, key=lambda label: -median(records[label]))
    medians, tails = ([measure(records[label]) for label in labels] for measure in (median, p99))
    colours = ["#1a7f37" if label.startswith("typeahead") else "#8c959f" for label in labels]
    figure = Figure(figsize=(8, 0.36 * len(labels) + 1), layout="constrained")
    axes = figure.subplots()
    axes.hlines(labels, medians, tails, colors=colours)
    axes.scatter(medians, labels, c=colours, zorder=3)
    axes.scatter(tails, labels, c=colours, marker="|")
    axes.set(xscale="log", xlabel="Milliseconds a keystroke, from the median (dot) to p99")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(file, metadata={"Date": None})
