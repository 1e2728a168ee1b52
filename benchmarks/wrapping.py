"""What `wrap` adds to a request that it only passes on."""

from . import data
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, p99, print_table, race


def wrap(options):
    file = data.project(
        options.data, "wrap", f"sqlite:///{data.database(options.data, options.sizes[0])}"
    )

    def calling(client):
        return lambda keystroke: client.call("tools/call", {"name": keystroke.city})

    with (
        on_stdio(*BASELINE, "fixed") as bare,
        on_stdio(*TYPEAHEAD, "wrap", file, "--", *BASELINE, "fixed") as wrapped,
    ):
        records = race(
            {"unwrapped": calling(bare), "wrapped": calling(wrapped)},
            data.typed_names(options.names),
        )
    assert all(
        answer["result"]["content"][0]["text"] == k.city for k, _, answer in records["wrapped"]
    )
    print_table(
        "Wrap",
        ["A tool call", "Median ms", "p99 ms", "Median ÷ unwrapped"],
        *(
            [label, median(r), p99(r), median(r) / median(records["unwrapped"])]
            for label, r in records.items()
        ),
    )
