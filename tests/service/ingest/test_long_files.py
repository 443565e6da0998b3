"""A long file's decimals become numbers block by block, with the result that one block has."""

import numpy as np
import pytest

from netfit_service.errors import ProblemError
from netfit_service.ingest.formats import delimited, text
from tests.service.ingest.reading import read

NUMBERS = np.random.default_rng(0).normal(size=(1500, 2)).round(4).tolist()
ROWS = [f"k{row % 3},{a},{b},{row % 7}" for row, (a, b) in enumerate(NUMBERS)]
CELLS = [
    *("", '""', " ", "NA", "#DIV/0!", "?", "nan", " nan", "-inf", "1e999", " 2.5", "2.5 ", "+.5"),
    *("1.234", '"1,5"', '"1,234.5"', "$3", "5%", "ND", "-9999", "007", "1_0", "0x1", "1d3", "5."),
]
LINES = ["k,a,b,n", ",,,", "", ",NA,NA,", "Total,1.5,2.5,3", ",Mean,2.5,3", "Source: us,,,", "k1,2"]
OPTIONS = [
    *({"missing": [marker]} for marker in ("0.1257", "ND")),
    *({"type": [f"A:{kind}"]} for kind in ("numeric", "categorical", "text")),
    *({"decimal": ","}, {"thousands": ","}, {"skip_footer": 2}, {"skip_footer": 0}),
    *({"header": False, "skip_rows": 1, "type": ["c2:text"]}, {"limits": {"max_cell_length": 7}}),
]


def outcome(lines, **options):
    try:
        table = read("\n".join(["k,a,b,n", *lines]), **options)
    except ProblemError as error:
        return error.code, error.detail, error.errors
    columns = [
        (one.name, one.type, one.cells.to_list(), one.original is None)
        for one in table.grid.columns
    ]
    return columns, table.grid.lines.to_list(), table.read_as, table.warnings


@pytest.fixture
def check(monkeypatch):
    def same_in_blocks(lines, **options):
        whole = outcome(lines, **options)
        with monkeypatch.context() as patch:
            patch.setattr(text, "BLOCK_LENGTH", 8000)
            assert outcome(lines, **options) == whole

    return same_in_blocks


@pytest.mark.parametrize("cell", CELLS)
def test_an_odd_cell_is_read_alike(check, cell):
    for row in 0, 1400:
        check([*ROWS[:row], f"k1,{cell},1.5,2", *ROWS[row:]])


@pytest.mark.parametrize("line", LINES)
def test_an_odd_row_is_read_alike(check, line):
    for row in 1400, len(ROWS):
        check([*ROWS[:row], line, *ROWS[row:]])


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_a_padded_number_far_from_a_nan_is_read_alike(check, delimiter):
    lines = ["k1,nan,1.5,2", *ROWS, 'k1," 2.5",1.5,2']
    check([line.replace(",", delimiter) for line in lines], header=False, skip_rows=1)


@pytest.mark.parametrize("options", OPTIONS)
def test_options_apply_alike(check, options):
    check([*ROWS, "k1,NA,1.234567,2"], **options)


def test_decimals_with_gaps_are_read_once_and_never_kept_as_text(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LENGTH", 8000)
    monkeypatch.delattr(delimited._Rows, "add_records")
    grid = read("\n".join(["k,a,b,n", *ROWS, "k1,NA,,2"])).grid
    assert [column.decimal_markers for column in grid.columns] == [None, ["NA"], [], None]
    assert grid.columns[1].cells.to_list() == [*(a for a, _ in NUMBERS), None]
