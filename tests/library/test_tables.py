import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from matloop.errors import InputError
from matloop.library import column, numbers, read_table

CLEAN = "id,formula,band_gap\n007,NaN,1.25\na/b 2,No,\n3,MAPbI3,-0.5\n"
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.25", '"1,25"').replace("-0.5", '"-0,5"'),
    "spaces": CLEAN.replace(",", " , "),
    "headers as words": CLEAN.replace("id,formula,band_gap", "ID,Formula ,Band Gap"),
    "title": "Gaps, by PBE; 2024,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("No,", "No"),
    "total": CLEAN + "Total,,0.75\n",
    "total and mean": CLEAN + "Total,,0.75\nMean,,0.375\n",
    "full-width digits": CLEAN.replace("1.25", "１．２５"),
    "joined files": CLEAN.replace("3,MA", "id,formula,band_gap\n3,MA"),
    "index column": "," + CLEAN.replace("\n", "\n9,", 3),
    "typography": CLEAN.replace("-", "−").replace("No,", "No,N/A").replace("1.25", "1.250E+00"),
}


def assert_clean(table):
    assert list(table.id) == ["007", "a/b 2", "3"]
    assert list(column(table, "formula")) == ["NaN", "No", "MAPbI3"]
    np.testing.assert_array_equal(numbers(table, "band_gap"), [1.25, np.nan, -0.5])


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(write, form):
    assert_clean(read_table(write("t.csv", SAVED[form])))


def test_columns_lined_up_with_spaces(write):
    text = 'id   formula band_gap\n007  NaN  1.25 \n"a/b 2" No nan\n  3  MAPbI3 -0.5\n'
    assert_clean(read_table(write("t.dat", text)))


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on these gaps"])
    rows = [["Gaps"], [], ["ID", "formula", "band gap"], ["007", "NaN", 1.25], ["a/b 2", "No"]]
    rows.append([3, "MAPbI3", -0.5])
    for name in ("pbe", "hse"):
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert_clean(read_table(tmp_path / "pbe.xlsx"))
    assert_clean(read_table(tmp_path / "hse.xlsx", sheet="hse"))
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "hse.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;y\na;1,234\nb;12\n", "line 2: '1,234' under y is ambiguous"),
        ("id;y\na;1,5\nb;1.234\n", "line 3: '1.234' under y is ambiguous"),
        ("id;y\na;1.5\nb;2,5\n", "line 3: '2,5' under y is ambiguous"),
        ("id,y\na,1\n\nb,2 eV\n", "line 4: '2 eV' under y is not a number"),
        ("id,y\na,inf\n", "line 2: 'inf'"),
        ("id,y\na,1e999\n", "line 2: '1e999'"),
        ("id,y\na,1\nb,1,5\n", "line 3: 3 cells under 2 headers"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2: 4 cells under 2 headers"),
        ('id,y\na,1\n"b,2\nc,3\n', "line 3 is never closed"),
        ("id,y,y\na,1,2\n", "2 columns called 'y'"),
        ("id,yy\na,1\n", "did you mean 'yy'"),
        ("Source,Smith\nx,y\n1,2\n", "in line 1, which was read as its header"),
        ("", "is empty"),
        ("id,y\né,1\n".encode("cp1252"), "not UTF-8"),
        ("id,y\na,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        numbers(read_table(write("t.csv", content)), "y")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;y\n0,5;1,234\n", [1.234]),
        ("x;y\n1;1.234,5\n2;1 234,5\n", [1234.5, 1234.5]),
        ("y\n1,5\n2,25\n", [1.5, 2.25]),
        ("pooling,y\nmean,1\nmax,2\nmean,3\n", [1, 2, 3]),
        ("Y,y\n1,2\n", [2]),
        ("Exported,today\na,b,y\n1,2,3\n4,5,6\n", [3, 6]),
    ],
)
def test_numbers(write, content, expected):
    assert list(numbers(read_table(write("t.csv", content)), "y")) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_floats_come_back_exactly(write, values, commas):
    text = "x;y\n" + "".join(f"0.5;{value!r}\n" for value in values)
    path = write("t.csv", text.replace(".", ",") if commas else text)
    assert list(numbers(read_table(path), "y")) == values
