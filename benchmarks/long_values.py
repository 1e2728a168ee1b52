"""Values that share a long start, such as paths: no length of typed text may be a cliff."""

from . import data
from .building import build, project
from .clients import serving
from .race import median, print_table, race

LENGTHS = [16, 48, 49, 128, 129, 200]
SHARED = (
    "https://storage.example.com/organisations/northern-lights/departments/customer-research/"
    "projects/seasonal-demand/exports/quarterly-reports/approved/unabridged/spreadsheets/"
    "regional-breakdown/attachments/"
)[: LENGTHS[-1]]


def long(options):
    count = min(200_000, data.SIZES[options.main_size])

    def fill(connection):
        connection.execute("CREATE TABLE cities (name TEXT, country TEXT, population INTEGER)")
        rows = ((f"{SHARED}{number}", number) for number in range(count))
        connection.executemany("INSERT INTO cities VALUES (?, 'NO', ?)", rows)

    database = data.made_once(options.data / f"long-{count}.db", fill)
    keystrokes = [data.Keystroke(SHARED[:length], None) for length in LENGTHS]
    files = {
        mode: project(options, f"long-{mode}-{count}", database, mode, timeout="60s")
        for mode in options.modes
    }
    for file in files.values():
        build(options, file)
    with serving(files) as contenders:
        records = race(contenders, [keystrokes] * max(2, options.names // 20))
    print_table(
        f"{count:,} values that share {len(SHARED)} characters: median ms, by characters typed",
        ["Mode", *LENGTHS],
        *(
            [label, *(median([r for r in mine if r[0] == k]) for k in keystrokes)]
            for label, mine in records.items()
        ),
    )
    best = [f"{SHARED}{count - 1 - at}" for at in range(100)]
    for mode in options.modes:
        for keystroke, _, answer in records[mode]:
            assert (answer["values"], answer.get("total", count)) == (best, count), (
                mode,
                keystroke,
            )
