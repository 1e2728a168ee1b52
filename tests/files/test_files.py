"""Files as people really save them."""

import json
import os

import pytest

from mcp_typeahead import Completer, ConfigError, Item
from support.product import typeahead

COLUMNS = "value: zip, title: country, rank: size"
CLEAN = "zip,country,size\n02134,NA,950\n8001,Zürich,1200.5\n"
EXPECTED = (Item("8001", "Zürich"), Item("02134", "NA"))


@pytest.fixture
def read(write, tmp_path):
    async def items(content, name="rows.csv", keys=COLUMNS):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        file = write(
            f"sources: {{s: {{file: {name}, {keys}}}}}\nprompts: {{p: {{arguments: {{a: s}}}}}}"
        )
        async with Completer.from_file(file) as completer:
            return (await completer.complete("p", "a")).items

    return items


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", CLEAN),
        ("ROWS.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("rows.csv", CLEAN.replace("\n", "\r")),
        ("rows.csv", CLEAN.replace(",", ";").replace("1200.5", "1.200,5")),
        ("rows.csv", "sep=|\n" + CLEAN.replace(",", "|")),
        ("rows.csv", "Zip codes, by size\n,,\n\n" + CLEAN + ",,\n\n"),
        ("rows.csv", ' ZIP , Country,SIZE,\n 02134 , "NA" ,950,\n\n8001, Zürich ,"$1,200.50",\n'),
        ("rows.csv", CLEAN.replace("950", "31/01/2026").replace("1200.5", "01/02/2026")),
        ("rows.csv", CLEAN.replace("950", '"Aug 4, 2026"').replace("1200.5", "2026-08-05")),
        ("rows.csv", CLEAN.replace("950", "N/A")),
        ("rows.csv", CLEAN.replace("950", "#NV").replace("1200.5", "CHF 3.–")),
        ("rows.csv", CLEAN.replace("950", " -   € ").replace("1200.5", '"12,50 EUR"')),
        ("rows.tsv", CLEAN.replace(",", "\t")),
        ("rows.txt", CLEAN.replace(",", "\t")),
        (
            "rows.json",
            '\ufeff[{"zip": "02134", "country": "NA"},\n{"Zip": 8001, "country": "Zürich", "size": 1.5}]',
        ),
        (
            "rows.jsonl",
            '{"zip": "02134", "country": "NA", "size": null}\n\n{"zip": 8001, "country": "Zürich", "size": "2"}',
        ),
        (
            "rows.yml",
            "---\n- {zip: 02134, country: NA, size: }\n- zip: 8001\n  country: Zürich\n  size: 1",
        ),
    ],
)
async def test_any_way_of_saving_gives_the_clean_answer(read, name, content):
    assert await read(content, name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.txt", "\ufeff 1.10 \r\n\r\nWashington, D.C.\r\n"),
        ("rows.csv", "city\n1.10\nWashington, D.C.\n"),
        ("rows.json", '[1.10, "Washington, D.C.", null]'),
        ("rows.yaml", "- 1.10\n- Washington, D.C."),
    ],
)
async def test_one_column_needs_no_name(read, name, content):
    assert await read(content, name, keys="") == (Item("1.10"), Item("Washington, D.C."))


@pytest.mark.parametrize(
    "rows",
    ["7,,", "\n7,a,", "7,Total Recall,", "Total,Oil,5\n7,a,1", '7,"1 Main St\nBoston, MA, USA",1'],
)
async def test_a_real_row_is_not_taken_for_a_footer(read, caplog, rows):
    assert "7" in [item.value for item in await read(CLEAN + rows)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("rows", "values", "words"),
    [
        ("Total,,2150.5", ["Total"], "4: this looks like a row of totals"),
        ("Summe,,2\nExported today,,", ["Summe", "Exported today"], "4: this looks like a row"),
        ("Subtotal,,7\n1,a,3", ["Subtotal", "1"], "4: this looks like a row of totals"),
        ("East Total,x,2150.5\n1,a,3", ["East Total", "1"], "4: this looks like a row of totals"),
        ("United Arab Emirates,,", ["United Arab Emirates"], "4: this looks like a footer"),
        ("\nExported,2026-08-04,", ["Exported"], "5: this looks like a footer"),
        (",,\nsku,name,\n1,a,", ["sku", "1"], "5: this looks like a footer or a second table"),
        ('Ann,"Open box,3\n2,b,4\n3,27",5', ["Ann"], "4: a quoted cell here looks like several"),
    ],
)
async def test_an_odd_row_is_served_and_its_line_logged(read, caplog, rows, values, words):
    assert {item.value for item in await read(CLEAN + rows)} == {"02134", "8001", *values}
    assert caplog.text.count(f"rows.csv:{words}") == 1
    assert values[0] not in "".join(caplog.messages).rpartition("rows.csv")[2]


def test_init_and_check_name_an_odd_line(write, tmp_path):
    write("name,code\nFrance,FR\nJapan,JP\nUnited Arab Emirates,\n", "rows.csv")
    drafted = typeahead("init", "rows.csv", "-o", "draft.yaml", cwd=tmp_path)
    assert "rows.csv:4: this looks like a footer" in drafted.stdout + drafted.stderr
    checked = typeahead("check", "draft.yaml", cwd=tmp_path)
    assert "rows.csv:4: this looks like a footer" in checked.stdout
    assert "Errors: 0." in checked.stdout


async def test_an_index_file_keeps_its_odd_lines(write, caplog):
    rows = "".join(f"{n},{'x' * 1000}\n" for n in range(1100))
    write(f"name,code\n{rows}United Arab Emirates,\n", "rows.csv")
    file = write("sources: {s: {file: rows.csv, value: name}}\nprompts: {p: {arguments: {a: s}}}")
    for _ in ("built by a worker", "reused"):
        caplog.clear()
        async with Completer.from_file(file) as completer:
            assert (await completer.complete("p", "a", "uni")).items == (
                Item("United Arab Emirates"),
            )
        assert caplog.text.count("rows.csv:1102: this looks like a footer") == 1
    assert "rows.csv:1102: this looks like a footer" in typeahead("check", file).stdout


@pytest.mark.parametrize("padding", [0, *range(16_340, 16_384, 3)])
async def test_nan_in_json_is_null_except_in_a_string(read, padding):
    record = {"x": " " * padding, "y": float("-inf"), "zip": 'a\\" NaN', "size": float("nan")}
    assert await read(json.dumps([record]), "rows.json", "value: zip, rank: size") == (
        Item('a\\" NaN'),
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
async def test_an_encoding_is_named_and_never_guessed(read, encoding):
    with pytest.raises(ConfigError, match=r"rows\.csv is not utf-8 text.*`encoding:`"):
        await read(CLEAN.encode(encoding))
    assert await read(CLEAN.encode(encoding), keys=f"{COLUMNS}, encoding: {encoding}") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("rows.csv", CLEAN + "1,Paris, France,3\n", "rows.csv:4: the row has 4 cells"),
        ("rows.csv", CLEAN + "Total: 2\n", "rows.csv:4: the row has 1 cells"),
        ("rows.csv", CLEAN + '1,"open,3\n2,b,4\n', "rows.csv:4: unexpected end of data"),
        ("rows.csv", "", "rows.csv:1: the file is empty"),
        ("rows.json", "", "rows.json:1: the file is empty"),
        ("rows.csv", CLEAN + "1,a\0,3\n", "rows.csv:4: it holds a NUL"),
        ("rows.csv", CLEAN + "1,a,large\n", "rows.csv:4: the rank is neither"),
        ("rows.csv", CLEAN + "1,a,2026-08-04\n", "rows.csv:4: the rank mixes dates and numbers"),
        (
            "rows.csv",
            "zip;country;size\n1;a;950\n2;b;1.200\n",
            "rows.csv:3: the rank may have decimals",
        ),
        (
            "rows.csv",
            "zip,country,size\n1,a,01/02/2026\n",
            "rows.csv:2: the rank may start with the day",
        ),
        (
            "rows.csv",
            CLEAN.replace("country", "contry"),
            'no column "country"; did you mean "contry"',
        ),
        ("rows.csv", "zip,zip,country,size\n1,2,3,4\n", '2 columns are called "zip"'),
        ("rows.json", '{"rows": []}', "rows.json:1: the file must hold a list"),
        ("rows.json", '[\n{"zip": 1},\n{zip}]', "rows.json:3: invalid JSON"),
        ("rows.jsonl", '{"zip": [1, 2]}', "rows.jsonl:1: a cell holds several texts"),
        ("rows.yaml", "- zip: 1\n  zip: 2", 'rows.yaml:2: "zip" is already on line 1'),
        ("rows.xlsx", "PK", "rows.xlsx is damaged"),
    ],
)
async def test_an_unclear_file_gets_its_line_and_cause(read, name, content, words):
    with pytest.raises(ConfigError) as raised:
        await read(content, name)
    assert words in str(raised.value)


def test_a_large_file_is_read_again_even_if_its_size_and_date_stay(write):
    file = write("sources: {s: {file: rows.txt}}\nprompts: {p: {arguments: {a: s}}}")
    rows = write(
        "".join(f"a rather long row, number {n}\n" for n in range(40_000)) + "Zwolle", "rows.txt"
    )
    assert typeahead("complete", file, "p", "a", "z").stdout == "Zwolle\n"
    before = rows.stat()
    rows.write_text(rows.read_text().replace("Zwolle", "Zurich"))
    os.utime(rows, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert typeahead("complete", file, "p", "a", "z").stdout == "Zurich\n"
