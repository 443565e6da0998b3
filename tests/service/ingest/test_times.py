from datetime import time
from io import BytesIO

import numpy as np
import polars as pl
import pytest

from netfit_service.ingest.types.times import as_seconds, seconds_of
from tests.service.ingest.reading import place, refused, types
from tests.service.ingest.test_types import table


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["14:30", "9:05", "NA", "24:00"], "time"),
        (["14:30:05", "2:30 PM", "12 am"], "time"),
        (["18.00.00", "13.04.20"], "time"),
        (["13.04.20", "14.04.20"], "categorical"),
        (["1.00.02", "1.01.00"], "categorical"),
        (["14:30", "25:30"], "categorical"),
        (["3:1", "2:10"], "categorical"),
        (["14:30", "closed"], "categorical"),
        (["14.30", "15.45"], "numeric"),
    ],
)
def test_only_what_can_be_nothing_else_is_a_time(cells, expected):
    assert types(table("at", cells))["at"] == expected


def test_a_value_and_a_column_give_the_same_seconds():
    expected = {
        "0:00": 0,
        "12:05 AM": 300,
        "12pm": 43200,
        "2:30:05 p.m.": 52205,
        "14:30:05,25": 52205.25,
        "18.00.01": 64801,
        "24:00": 86400,
    }
    assert list(map(seconds_of, expected)) == list(expected.values())
    assert as_seconds(pl.Series([*expected, None])).to_list() == [*expected.values(), None]


def test_a_time_is_had_on_request_or_the_cell_is_named():
    assert types(table("at", ["13.04.20"] * 2), type=["at:time"])["at"] == "time"
    error = refused(table("at", ["14:30", "25:30"]), type=["at:time"])
    assert place(error) == ("not_a_time", 3, "at")


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
def test_typed_cells_are_times(write):
    file = BytesIO()
    write(pl.DataFrame({"at": [time(14, 30), time(0, 0), None], "y": [1.5, 2, 3]}), file)
    assert types(file.getvalue())["at"] == "time"


@pytest.mark.parametrize("rows", [1500, 8000])
def test_a_category_of_800_levels_is_no_text(rows):
    shops = np.random.default_rng(0).integers(800, size=rows)
    assert types(table("shop", [f"s{shop}" for shop in shops]))["shop"] == "categorical"
