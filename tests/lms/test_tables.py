import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat.errors import BetahatError
from betahat.lms import tables
from betahat.lms.tables import as_text, read_table, write_table
from tests.lms.samples import cells, saved, zipped

CLEAN = 'id,name,mark\n007,"Núñez, José",1\n008,Li Wei,2\n'
ROWS = [["007", "Núñez, José", "1"], ["008", "Li Wei", "2"]]
SEMICOLONS = "id;name;mark\n007;Núñez, José;1\n008;Li Wei;2\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(";", "|"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n,,,,\r\n"),
        "sep=;\n" + SEMICOLONS,
        "Statistics 101, spring\n\n" + CLEAN,
        'id , name , mark\n="007", "Núñez, José", 1\n 008 ,Li Wei\u00a0,2',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    table = read_table(saved(tmp_path, content))
    assert table.header == ["id", "name", "mark"]
    assert [row.cells for row in table.rows] == ROWS


def test_line_numbers_are_those_of_the_file(tmp_path):
    table = read_table(saved(tmp_path, 'sep=,\nTitle\na,b\n\n1,"two\nlines"\n2,x\n'))
    assert [row.line for row in table.rows] == [5, 7]


def test_a_workbook_keeps_the_zeros_it_shows_and_skips_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["id", "name", "mark"], [7, ROWS[0][1], 1.0], ["008", "Li Wei", 2]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "class.xlsx")
    table = read_table(tmp_path / "class.xlsx")
    assert [(row.line, row.cells) for row in table.rows] == [(4, ROWS[0]), (5, ROWS[1])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0rest", "Excel 97-2003"),
        (zipped({"a": "b"}), "not a readable .xlsx"),
        (b"\x89PNG\0\0\0", "not a text table"),
        ("id,name\n1,Ann\n2,Doe, Jane\n3,Bo\n", "line 3 has more cells"),
        ('id,name\n1,"Ann\n2,Bo\n3,Cy\n', "line 2.*quot"),
    ],
)
def test_what_is_no_table_is_named(tmp_path, content, message):
    with pytest.raises(BetahatError, match=message):
        read_table(saved(tmp_path, content))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 2)
    with pytest.raises(BetahatError, match="over the limit"):
        read_table(saved(tmp_path, CLEAN))


@given(st.lists(st.text("=+-@ \t\r\n\",a1.'", max_size=6), min_size=2, max_size=4))
def test_no_written_cell_starts_a_formula(row):
    (written,) = cells(write_table([row]))
    for before, after in zip(row, written, strict=True):
        assert after in (before, f"'{before}")
        if after.lstrip().startswith(("=", "+", "-", "@")):
            assert set(after[1:]) <= set("1.,") and after[0] in "+-"


def test_negative_numbers_stay_numbers():
    assert [as_text(cell) for cell in ("-1.5", "-", "-1+2")] == ["-1.5", "-", "'-1+2"]
