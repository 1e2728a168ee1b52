"""Spreadsheets, Parquet and nested records."""

import json
import sys
import zipfile
from datetime import date

import duckdb
import openpyxl
import pytest
import xlwt
import yaml
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from mcp_typeahead import Completer, ConfigError, Item
from mcp_typeahead.origins.files.number_formats import formatted
from support.product import eventually, over_stdio, typeahead, values

KEYS = "value: id, title: name, description: opened, rank: size"
HEADER = ["ID", "Name", "Opened", "Size"]
ROWS = [[42.0, "02134", date(2026, 8, 4), 1.234], [7.0, "Zürich", date(1999, 1, 31), 950.0]]
EXPECTED = (Item("7", "Zürich", "1999-01-31"), Item("42", "02134", "2026-08-04"))
COUNTRIES = [
    {
        "name": {"common": "Germany"},
        "cca2": "DE",
        "alt": ["BRD", "Deutschland"],
        "in": ["EU", "G7"],
    },
    {"name": {"common": "Japan"}, "cca2": "JP", "alt": [["Nippon"], None], "in": "G7"},
    {"name.common": "Chad", "cca2": "TD", "alt": [], "in": []},
]


def xlsx(file, rows):
    book = openpyxl.Workbook()
    book.active.title, book.active.sheet_state = "Notes", "hidden"
    book.active.append(["note"])
    book.active.append(["hidden"])
    book.active = sheet = book.create_sheet("Towns")
    for row in rows:
        sheet.append(row)
    book.save(file)


def xls(file, rows):
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD.MM.YY")
    sheet = book.add_sheet("Towns")
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            sheet.write(down, across, cell, *[as_date] * isinstance(cell, date))
    book.save(file)


def ods(file, rows):
    book, table = OpenDocumentSpreadsheet(), Table(name="Towns")
    for row in rows:
        table.addElement(line := TableRow())
        for cell in row or [""]:
            if isinstance(cell, str):
                line.addElement(text := TableCell(valuetype="string"))
                text.addElement(P(text=cell))
            elif isinstance(cell, date):
                line.addElement(TableCell(valuetype="date", datevalue=str(cell)))
            else:
                line.addElement(TableCell(valuetype="float", value=cell))
    book.spreadsheet.addElement(table)
    book.save(file)


def parquet(file, query):
    with duckdb.connect() as connection:
        connection.sql(query).write_parquet(str(file))


SHEETS = {"t.xlsx": xlsx, "t.XLSM": xlsx, "t.xls": xls, "t.ods": ods, "misnamed.xls": xlsx}


@pytest.fixture
def project(write):
    def written(name, keys=KEYS):
        return write(
            f"server: {{index_dir: index}}\nsources: {{s: {{file: '{name}', {keys}}}}}\n"
            "prompts: {p: {arguments: {b: {}, c: {}, a: s}, template: x}}"
        )

    return written


@pytest.fixture
def read(project):
    async def items(name, keys=KEYS, text="", **context):
        async with Completer.from_file(project(name, keys)) as completer:
            return (await completer.complete("p", "a", text, context)).items

    return items


@pytest.fixture
def refusal(read):
    async def message(*arguments):
        with pytest.raises(ConfigError) as raised:
            await read(*arguments)
        [mistake] = raised.value.mistakes
        assert "\n" not in mistake.message
        return mistake.message

    return message


@pytest.mark.parametrize("name", SHEETS)
async def test_a_sheet_is_read_like_csv(read, caplog, tmp_path, name):
    rows = [["Towns by size"], [], HEADER, [*ROWS[0], "a note"], [], HEADER, ROWS[1]]
    SHEETS[name](tmp_path / name, rows)
    assert await read(name) == EXPECTED
    SHEETS[name](tmp_path / name, [[], *rows, ["Total", "", "", 951.234]])
    assert "Total" in [item.value for item in await read(name)]
    assert f"{name}:9: this looks like a row of totals" in caplog.text


@pytest.mark.parametrize(
    ("plain", "code", "shown"),
    [
        ("2134", "00000", "02134"),
        ("1234567", "000\\-00\\-0000", "001-23-4567"),
        ("12345", '"SKU-"000', "SKU-12345"),
        ("1.1", "0.00", "1.10"),
        ("0.125", "0%", "13%"),
        ("-1234567.5", "#,##0.00\\ [$€-407]", "-1,234,567.50 €"),
        ("-5", '_("$"* #,##0_);[Red]\\(0\\)', "(5)"),
        ("42", "General", "42"),
        ("42", "0.00E+00", None),
    ],
)
def test_number_formats(plain, code, shown):
    assert formatted(plain, code) == shown


async def test_a_sheet_is_read_as_it_is_shown(read, refusal, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [["id", "room", "size", "sum"], [2134, "Kitchen", 0.051, "=1+1"], [7, None, 0.052]]:
        sheet.append([None, *row])
    sheet.append([None, 8, None, "#N/A"])
    sheet["B2"].number_format = "00000"
    sheet["D2"].number_format = sheet["D3"].number_format = "0%"
    sheet.merge_cells("C2:C4")
    book.save(tmp_path / "t.xlsx")
    keys = "value: id, rank: size, depends_on: {b: room}"
    assert await read("t.xlsx", keys, b="Kitchen") == (Item("7"), Item("02134"), Item("8"))
    assert "cell E2 is a formula with no saved result" in await refusal("t.xlsx", "value: sum")
    assert "cell D4 shows an error" in await refusal("t.xlsx", "value: size")


async def test_an_xls_sheet_is_read_as_it_is_shown(read, refusal, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Towns")
    sheet.write(0, 0, "id")
    sheet.write(0, 1, "sum")
    sheet.write(1, 0, 2134, xlwt.easyxf(num_format_str="00000"))
    sheet.row(2).set_cell_error(1, "#REF!")
    book.save(tmp_path / "t.xls")
    assert await read("t.xls", "value: id") == (Item("02134"),)
    assert "cell B3 shows an error" in await refusal("t.xls", "value: sum")


async def test_an_ods_sheet_is_read_as_it_is_shown(read, refusal, tmp_path):
    def cell(text=None, **attributes):
        made = TableCell(**attributes or {"valuetype": "string"})
        if text:
            made.addElement(P(text=text))
        return made

    book, table = OpenDocumentSpreadsheet(), Table(name="Towns")
    kitchen = cell("Kitchen", valuetype="string", numberrowsspanned=2)
    for cells in [
        [cell("id"), cell("sum"), cell("room")],
        [cell("02134", valuetype="float", value=2134), cell(formula="of:=1+1"), kitchen],
        [cell("7")],
    ]:
        table.addElement(row := TableRow())
        for each in cells:
            row.addElement(each)
    book.spreadsheet.addElement(table)
    book.save(tmp_path / "t.ods")
    found = await read("t.ods", "value: id, depends_on: {b: room}", b="Kitchen")
    assert found == (Item("7"), Item("02134"))
    assert "cell B2 is a formula with no saved result" in await refusal("t.ods", "value: sum")


async def test_a_sheet_is_chosen_by_name(read, refusal, tmp_path):
    xlsx(tmp_path / "t.xlsx", [])
    assert await read("t.xlsx", "sheet: notes") == (Item("hidden"),)
    assert "one of Notes, Towns" in await refusal("t.xlsx", "sheet: Cities")
    assert 'is empty (if "Towns" is the wrong sheet' in await refusal("t.xlsx")
    assert 'choose from note (if "Notes" is' in await refusal("t.xlsx", "sheet: Notes, value: zip")
    assert "remove `rows`" in await refusal("t.xlsx", "rows: a")
    assert "remove `sheet`" in await refusal("t.csv", "sheet: a")


@pytest.mark.parametrize("far", ["XFD1048576", "CA1000000", "U1000000"])
async def test_a_huge_sparse_sheet_is_refused(refusal, tmp_path, far):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[far] = "id"
    book.save(tmp_path / "t.xlsx")
    assert "too large" in await refusal("t.xlsx")


async def test_a_zip_bomb_is_refused_unread(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", " ")
        archive.infolist()[0].file_size = 2**30
    assert "unpacks to more than 512 MiB" in await refusal("t.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.ods", "t.parquet"])
async def test_a_file_that_is_cut_short_is_damaged(refusal, tmp_path, name):
    file = tmp_path / name
    SHEETS[name](file, [HEADER, *ROWS]) if name in SHEETS else parquet(file, "SELECT 1 AS id")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 3])
    assert f"{name} is damaged" in await refusal(name)


@pytest.mark.parametrize("name", ["t.xlsb", "t.xls"])
async def test_a_binary_workbook_is_refused(refusal, tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("xl/workbook.bin", b"")
    assert "save it as .xlsx" in await refusal(name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("t.ods", "python_calamine", "excel"), ("t.parquet", "duckdb", "parquet")],
)
async def test_a_missing_extra_is_named(refusal, write, monkeypatch, name, module, extra):
    write("", name)
    monkeypatch.setitem(sys.modules, module, None)
    assert f'needs the extra "{extra}"' in await refusal(name)


@pytest.mark.parametrize("day", ["DATE", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ"])
async def test_parquet_gives_the_same_texts(read, tmp_path, day):
    (tmp_path / "id=1").mkdir()
    parquet(tmp_path / "id=1/t1.parquet", "SELECT 'another file' AS id")
    parquet(
        tmp_path / "id=1/t[1].parquet",
        f"""SELECT a::DOUBLE AS ID, b AS name, (c || ' 00:00:00+00')::{day} AS opened, d AS size
        FROM (VALUES (42, '02134', '2026-08-04', 1.234), (7, 'Zürich', '1999-01-31', 950)) t(a,b,c,d)""",
    )
    assert await read("id=1/t[1].parquet") == EXPECTED


async def test_parquet_may_be_nested(read, refusal, tmp_path):
    query = "SELECT {'common': 'Chad'} AS name, [1.0, 25.0]::DOUBLE[] AS \"a.b\", "
    parquet(tmp_path / "t.parquet", query + "repeat('x', 200000) AS long")
    assert await read("t.parquet", "value: name.common, search: a.b", "25") == (Item("Chad"),)
    assert 'did you mean "name.common"' in await refusal("t.parquet", "value: name.comon")
    assert "a cell is longer than" in await refusal("t.parquet", "value: long")


async def test_a_small_file_of_many_rows_gets_an_index_file(read, tmp_path):
    parquet(tmp_path / "t.parquet", "SELECT range % 2 AS id FROM range(40000)")
    assert (tmp_path / "t.parquet").stat().st_size < 100_000
    assert await read("t.parquet", "value: id") == (Item("0"), Item("1"))
    assert any((tmp_path / "index").iterdir())


async def test_a_server_follows_a_changed_sheet(project, tmp_path):
    xlsx(tmp_path / "t.xlsx", [HEADER, ROWS[0]])
    async with over_stdio("serve", project("t.xlsx")) as client:
        assert await values(client, "p", "a") == ["42"]
        xlsx(tmp_path / "t.xlsx", [HEADER, *ROWS])
        await eventually(lambda: values(client, "p", "a"), ["7", "42"])


@pytest.mark.parametrize("name", ["t.json", "t.jsonl", "t.yaml"])
@pytest.mark.parametrize(
    ("rows", "document"),
    [
        ("data.items", {"meta": {"items": [1]}, "data": {"n": 3, "items": COUNTRIES}, "z": [[]]}),
        ("odata.v.items", {"odata.v": {"Items": COUNTRIES}}),
        ("pages.items", {"pages": [{"items": COUNTRIES[:1]}, {}, {"items": COUNTRIES[1:]}]}),
        ("data.*", {"data": {str(at): each for at, each in enumerate(COUNTRIES)}}),
    ],
)
async def test_nested_records_and_their_lists(read, write, name, rows, document):
    write((yaml.safe_dump if name == "t.yaml" else json.dumps)(document), name)
    keys = f"rows: {rows}, value: cca2, title: name.common, search: alt, depends_on: {{b: in}}"
    germany, japan, chad = Item("DE", "Germany"), Item("JP", "Japan"), Item("TD", "Chad")
    assert await read(name, keys) == (chad, germany, japan)
    assert await read(name, keys, b="G7") == (germany, japan)
    assert await read(name, keys, "deut", b="EU") == (germany,)
    assert await read(name, keys, "nip") == (japan,)
    assert await read(name, keys, "n", b="EU") == ()


async def test_only_whole_numbers_are_parents_by_number(read, write):
    keys = "value: id, depends_on: {b: up}"
    write("id,up\nx,1.0\ny,\nz,2.0\n", "t.csv")
    assert await read("t.csv", keys, b="1") == await read("t.csv", keys, b="1.0") == (Item("x"),)
    write("id,up\nx,1.1\nz,1.10\n", "t.csv")
    assert await read("t.csv", keys, b="1.1") == (Item("x"),)


async def test_keys_places_and_aliases(read, write):
    write('{"DE": "Germany", "JP": "Japan"}', "t.json")
    assert await read("t.json", "rows: '*', value: key, title: value", "j") == (
        Item("JP", "Japan"),
    )
    write("x: &x [{seat: [Bern, Biel], says: {a: German, b: ~}}]\ny: *x", "t.yaml")
    assert await read("t.yaml", "rows: y, value: seat.0, search: says.*", "ger") == (Item("Bern"),)
    assert await read("t.yaml", "rows: y, value: seat.0, search: says.*", "~") == ()


@pytest.mark.parametrize("name", ["t.json", "t.yaml"])
async def test_a_wrong_path_is_told_the_right_ones(refusal, write, name):
    write(json.dumps({"errors": [], "data": {"items": COUNTRIES}}), name)
    for keys in ["rows: data.item", "rows: data", "value: cca2"]:
        assert 'set `rows:` to one of "data.items", "errors"' in await refusal(name, keys)
    assert "as COLUMN.KEY" in await refusal(name, "rows: data.items, value: name")


async def test_lists_multiply_only_so_far(refusal, write):
    many = list(range(1000))
    write(json.dumps([{"id": 1, "b": many, "c": many}]), "t.json")
    assert "1,000,000 rows" in await refusal("t.json", "value: id, depends_on: {b: b, c: c}")


async def test_aliases_repeat_only_so_far(refusal, write):
    write(f"- &a {list(range(1000))}\n- &b [{'*a, ' * 400}]\n" + "- *b\n" * 10_000, "t.yaml")
    assert "aliases repeat too much" in await refusal("t.yaml", "rows: x")


async def test_json_lines_under_the_wrong_name_are_told_so(refusal, write):
    write('{"id": 1}\n{"id": 2}\n', "t.json")
    assert "name it .jsonl" in await refusal("t.json")


async def test_a_loader_may_give_lists(write):
    write(f"def load(): return {COUNTRIES!r}", "nested_countries.py")
    file = write(
        "sources: {s: {loader: 'nested_countries:load', value: name.common, search: alt}}\n"
        "prompts: {p: {arguments: {a: s}}}"
    )
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "a", "brd")).items == (Item("Germany"),)


def test_init_takes_one_column_with_commas_for_one(write, tmp_path):
    write("city\nBern\nWashington, D.C.\nBiel\n", "cities.csv")
    typeahead("init", "cities.csv", cwd=tmp_path)
    found = typeahead("complete", tmp_path / "typeahead.yaml", "find_city", "city", "w")
    assert found.stdout == "Washington, D.C.\n"


TOWNS = [
    ["Code", "Name", "Region", "Population", "Email"],
    ["B1", "Bern", "West", 134, "a@example.org"],
    ["B2", "Biel", "West", 55, "b@example.org"],
    ["B3", "Buchs", "East", 900, "c@example.org"],
]


@pytest.mark.parametrize("kind", ["csv", "tsv", "json", "jsonl", "yaml", "xlsx", "parquet"])
async def test_init_drafts_from_a_data_file(tmp_path, kind):
    file = tmp_path / f"towns.{kind}"
    records = [dict(zip(TOWNS[0], row, strict=True)) for row in TOWNS[1:]]
    texts = {
        "csv": "Towns, by size\n\n" + "\n".join(";".join(map(str, row)) for row in TOWNS),
        "tsv": "\n".join("\t".join(map(str, row)) for row in TOWNS),
        "json": json.dumps({"errors": [], "data": {"items": records}}),
        "jsonl": "\n".join(map(json.dumps, records)),
        "yaml": yaml.safe_dump({f"t{at}": record for at, record in enumerate(records)}).replace(
            "Code", "id"
        ),
    }
    if kind == "xlsx":
        xlsx(file, [["Towns"], *TOWNS])
    elif kind == "parquet":
        rows = ", ".join(str(tuple(row)) for row in TOWNS[1:])
        parquet(file, f"FROM (VALUES {rows}) t({', '.join(TOWNS[0])})")
    else:
        file.write_text(texts[kind])
    assert "private: Email" in typeahead("init", file.name, cwd=tmp_path).stdout
    assert "Errors: 0. Warnings: 0." in typeahead("check", tmp_path / "typeahead.yaml").stdout
    async with Completer.from_file(tmp_path / "typeahead.yaml") as completer:
        answer = await completer.complete("find_town", "town", "b", {"region": "West"})
    assert answer.items == (Item("B1", "Bern"), Item("B2", "Biel"))
