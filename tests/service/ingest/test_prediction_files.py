import csv
import io
import math

import numpy as np
import pytest

from netfit_engine.host import CategoricalFeature, NumericFeature
from netfit_service.errors import ProblemError
from netfit_service.ingest.features import read_features
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.names import match_columns
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.types.values import read_category, read_datetime, read_number
from netfit_service.routing.table_files import CSV, named_columns, write_file
from tests.service.ingest.reading import place

LOAD = NumericFeature("Load")
DAY = NumericFeature("day", "datetime")


def kind(*categories):
    return CategoricalFeature("kind", categories)


def rows(content, *features, **options):
    return read_features(content.encode(), features, ReadOptions(**options), TableLimits())


def labels(column):
    return [None if code < 0 else column.levels[code] for code in column.codes]


@pytest.mark.parametrize(
    "content",
    [
        "Load,kind\n1.5,1\nNA,1\n",
        "note;KIND;note;load\nx;1;oops;1,5\n5;1;7;\n",
        "A title\nkind,load,day\n1,1.5,03/04/2020\n1,?,03/04/2020\n",
        "1.5,1\n,1\n",
        '[{"kind": 1, "load": 1.5}, {"kind": "1"}]',
    ],
)
def test_the_model_decides_columns_and_types(content):
    table = rows(content, LOAD, kind("1", "2", "A")).table
    np.testing.assert_array_equal(table["Load"], [1.5, np.nan])
    assert labels(table["kind"]) == ["1", "1"]


@pytest.mark.parametrize(
    ("categories", "cells", "expected"),
    [
        (("EU", "NA"), ["NA", "?"], ["NA", None]),
        (("fixed", "normal"), ["NA", " fixed "], [None, "fixed"]),
        ((False, True), ["TRUE", "false"], [True, False]),
        (("1.5", "2"), ["1,5", "2", "new", "none"], [1.5, "2", "new", None]),
        (("1.5", "A"), ["1,5", "A", "7,5"], [1.5, "A", "7,5"]),
        (("08123", "10115"), ["08123"], ["08123"]),
    ],
)
def test_labels_are_read_as_they_were_in_training(categories, cells, expected):
    content = "x;kind\n" + "".join(f"1;{cell}\n" for cell in cells)
    assert labels(rows(content, kind(*categories)).table["kind"]) == expected


@pytest.mark.parametrize(
    ("content", "where"),
    [
        ("load,day\nheavy,2020-01-01\n", ("not_a_number", 2, "load")),
        ("load,day\n5 lb,2020-01-01\n", ("not_a_number", 2, "load")),
        ('load,day\n"1,234",2020-01-01\n', ("ambiguous_number", 2, "load")),
        ("load,day\n1,439\n", ("not_a_date", 2, "day")),
        ("load,day\n1,03/04/2020\n", ("ambiguous_date", 2, "day")),
        ("load,other\n1,2\n", ("missing_columns", None, "day")),
        ("load,LOAD,day\n1,2,2020-01-01\n", ("repeated_column", None, "Load")),
    ],
)
def test_refusals(content, where):
    with pytest.raises(ProblemError) as caught:
        rows(content, LOAD, DAY)
    assert place(caught.value) == where


def test_empty_rows_are_pointed_out():
    found = rows("load,x\n1,2\n,\n3,4\n\n", LOAD)
    assert found.lines.tolist() == [2, 4]
    assert [(warning.code, warning.rows) for warning in found.warnings] == [("empty_rows", [3])]


def test_a_name_never_stands_in_for_one_that_differs_by_case():
    assert match_columns(["T", "t"], ["t", "x", "T"]) == {"T": 2, "t": 0}
    with pytest.raises(ProblemError, match="absent: 'T'"):
        match_columns(["T", "t"], ["t"])


def test_single_values():
    assert [read_number(value) for value in (2, " -.5 ", "1e3")] == [2, -0.5, 1000]
    assert all(math.isnan(read_number(value)) for value in (None, "", "n/a"))
    for value in ("1,5", "1_0", "inf", 10**400, [1]):
        with pytest.raises(ValueError, match="number"):
            read_number(value)
    assert read_datetime("2020-04-03T14:00+02:00") == np.datetime64("2020-04-03T12:00")
    assert read_datetime(43924.5) == np.datetime64("2020-04-03T12:00")
    for value in ("03/04/2020", 439, 1704067200, True):
        with pytest.raises(ValueError, match="not a date"):
            read_datetime(value)
    assert read_category("e\u0301 ", ["é"]) == "é"


def test_written_csv_holds_no_formula():
    columns = {"=name": ["=1+1", "@x", "-5", True], "-1": np.array([-1.5, np.nan, 0, 1])}
    content = write_file(named_columns(columns.items()), CSV)
    assert list(csv.reader(io.StringIO(content.decode()))) == [
        ["'=name", "-1"],
        ["'=1+1", "-1.5"],
        ["'@x", ""],
        ["-5", "0.0"],
        ["true", "1.0"],
    ]
