import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from tests.service.ingest.reading import place, read, refused, types, values, warnings


def workbook(sheets, corner=(0, 0)):
    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(corner[0] + at, corner[1], row)
    return file.getvalue()


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def test_a_sheet_keeps_every_digit_and_its_row_numbers():
    rows = [["Report"], [], ["x", "day", "ok"], [1.23456789012e-12, date(2020, 4, 3), True]]
    content = workbook({"Data": [*rows, [], ["2.5", "NA", False]]}, corner=(2, 1))
    assert values(content) == {
        "x": [1.23456789012e-12, 2.5],
        "day": [datetime(2020, 4, 3), None],
        "ok": [True, False],
    }
    assert read(content).grid.lines.to_list() == [6, 8]


def test_a_stray_word_in_a_sheet_is_named_by_its_row():
    content = workbook({"Data": [["x", "y"], [1.5, 1], ["n.d.", 2], [2.5, 3]]})
    assert place(refused(content)) == ("not_a_number", 3, "x")


def test_text_cells_follow_the_decimal_mark_of_the_sheet():
    content = workbook({"Data": [["x", "n"], ["1,5", "5.035"], ["2,25", "900"]]})
    assert values(content) == {"x": [1.5, 2.25], "n": [5035, 900]}


def test_the_first_sheet_with_a_table_is_read_unless_another_is_asked_for():
    sheets = {"Empty": [], "Cover": [["Notes"]], "A": [["x", "y"], [1, 2]], "B": [["z"], [3]]}
    content = workbook(sheets)
    assert (read(content).read_as.sheet, warnings(content)) == ("A", ["other_sheets"])
    assert values(content, sheet="B") == values(content, sheet="4") == {"z": [3]}
    assert "'Cover'" in refused(content, sheet="C").detail


def test_a_sheet_with_a_far_stray_cell_is_refused_before_it_is_laid_out():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    assert refused(file.getvalue()).code == "sparse_sheet"


def test_a_workbook_is_held_to_the_limit_once_unzipped():
    content = workbook({"Data": [["x"], *[[1]] * 3000]})
    assert refused(content, limits={"max_upload_bytes": 2 * len(content)}).status == 413


def test_parquet_types_come_down_to_ours():
    frame = pl.DataFrame(
        {
            "n": [Decimal("1.50"), None],
            "f": [float("nan"), 2.0],
            "t": pl.Series([datetime(2020, 4, 3, 12, tzinfo=UTC), None]).dt.convert_time_zone(
                "CET"
            ),
            "k": pl.Series(["1", "2"], dtype=pl.Categorical),
            "serial": [2**60 + 1, 2**60 + 2],
            "list": [[1], [2]],
        }
    )
    assert values(parquet(frame)) == {
        "n": [1.5, None],
        "f": [None, 2],
        "t": [datetime(2020, 4, 3, 12), None],
        "k": [1, 2],
        "serial": [str(2**60 + 1), str(2**60 + 2)],
    }
    assert types(parquet(frame))["k"] == "categorical"
    assert "unsupported_column" in warnings(parquet(frame))
    infinite = parquet(pl.DataFrame({"x": [1.0, float("inf")]}))
    assert place(refused(infinite)) == ("infinite_number", 2, "x")


@pytest.mark.parametrize(
    "document",
    [
        [{"x": 1.5, "k": "a"}, {"k": 1}],
        {"count": 2, "results": [{"x": 1.5, "k": "a"}, {"x": None, "k": 1}]},
        {"columns": ["x", "k"], "index": [0, 1], "data": [[1.5, "a"], [float("nan"), 1]]},
        {"x": [1.5, None], "k": ["a", "1"]},
    ],
)
def test_the_usual_shapes_of_json(document):
    for indent in (None, 2):
        assert values(json.dumps(document, indent=indent)) == {"x": [1.5, None], "k": ["a", "1"]}


def test_json_lines_are_flattened_and_keep_their_lines():
    content = '{"a": {"b": 1}, "tags": ["x"]}\n\n{"a": {"b": 2}, "ok": true}\n'
    assert values(content) == {"a.b": [1, 2], "tags": ['["x"]', None], "ok": [None, True]}
    assert read(content).grid.lines.to_list() == [1, 3]
    assert place(refused(content + "{broken\n")) == ("invalid_json", 4, None)


ARFF = """% A comment
@RELATION test
@attribute 'net weight' REAL
@attribute grade {1, 2}
@attribute note string
@attribute day date "yyyy-MM-dd"

@data
1.5, 1, 'it\\'s, señor', 2020-04-03
% Another
?,2,?,?
"""


def test_arff_keeps_its_declared_types():
    assert values(ARFF) == {
        "net weight": [1.5, None],
        "grade": [1, 2],
        "note": ["it's, señor", None],
        "day": [datetime(2020, 4, 3), None],
    }
    assert types(ARFF)["grade"] == "categorical"
    assert place(refused(ARFF + "1,2\n")) == ("ragged_row", 12, "note")
    assert place(refused(ARFF + "heavy,2,a,?\n")) == ("not_a_number", 12, "net weight")


@pytest.mark.parametrize("write", [pl.DataFrame.write_excel, pl.DataFrame.write_json])
def test_stored_numbers_are_not_read_by_the_locale_of_text(write):
    def saved(**columns):
        write(pl.DataFrame(columns), buffer := io.BytesIO())
        return buffer.getvalue()

    stored, text = [1.234, None, 5.678], ["1,5", "2,5", "3,5"]
    assert values(saved(a=stored, b=text)) == {"a": stored, "b": [1.5, 2.5, 3.5]}
    both = saved(a=stored, b=["1.234", "2.500", "3.000"])
    assert values(both, decimal=",") == {"a": stored, "b": [1234, 2500, 3000]}
