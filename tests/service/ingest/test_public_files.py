import json

import pytest

from netfit_service.datasets.chunks import contents_of
from tests.service.ingest.reading import place, read, refused, types, values

# Markers that only the publisher knows.
MARKERS = {"AirQualityUCI.csv": ["-200"], "GLB.Ts+dSST.csv": ["***"]}
ALGERIAN = "Algerian_forest_fires_dataset_UPDATE.csv"


def expected_of(data, name):
    files = json.loads((data / "raw" / "expected.json").read_text())
    return next(file for file in files if file["file"] == f"raw/{name}")


def assert_matches(table, expected):
    contents = contents_of(table)
    assert contents.rows == expected["rows"]
    for column, wanted in zip(contents.columns, expected["column_info"], strict=True):
        if expected["has_header"]:
            assert column.name == (wanted["name"] or "c1")
        assert (column.missing, column.distinct) == (wanted["missing"], wanted["distinct"])
        if "mean" in wanted:
            assert column.type == ("numeric" if wanted["name"] else "text")
            figures = [wanted["min"], wanted["max"], wanted["mean"]]
            assert [column.min, column.max, column.mean] == pytest.approx(figures, rel=1e-8)
        elif wanted["type"] == "text":
            assert column.type != "numeric"


@pytest.mark.parametrize(
    "name",
    [
        "winequality-white.csv",
        "AirQualityUCI.csv",
        "auto-mpg.data",
        "credit-g.arff",
        "ENB2012_data.xlsx",
        "SeoulBikeData.csv",
        "API_SP.POP.TOTL_DS2_en_csv_v2.csv",
        "GLB.Ts+dSST.csv",
        "Heart.csv",
    ],
)
def test_files_as_their_publishers_saved_them(data, name):
    table = read((data / "raw" / name).read_bytes(), missing=MARKERS.get(name, []))
    assert_matches(table, expected_of(data, name))


def test_two_stacked_tables_are_refused_at_the_faulty_lines_and_read_once_mended(data):
    content = (data / "raw" / ALGERIAN).read_bytes()
    error = refused(content)
    assert place(error)[:2] == ("ragged_row", 126)
    assert [fault.row for fault in error.errors] == [126, 171]

    lines = content.replace(b"14.6 9", b"14.6,9").splitlines(keepends=True)
    del lines[125]
    assert_matches(read(b"".join(lines)), expected_of(data, ALGERIAN))


def test_csv_suite(data):
    paths = sorted((data / "csv-suite" / "csvs").iterdir())
    assert paths
    for path in paths:
        records = json.loads((data / "csv-suite" / "json" / f"{path.stem}.json").read_bytes())
        found = {
            name: [f"{cell:g}" if isinstance(cell, float) else cell or "" for cell in cells]
            for name, cells in values(path.read_bytes()).items()
        }
        assert found == {name: [row[name] for row in records] for name in records[0]}, path.name


def test_titanic_keeps_its_inputs_and_marks_the_rest_as_text(data):
    found = types((data / "tabular" / "titanic.csv").read_bytes())
    text = [name for name, kind in found.items() if kind == "text"]
    assert text == ["PassengerId", "Name", "Ticket", "Cabin"]
    assert [name for name, kind in found.items() if kind == "categorical"] == ["Sex", "Embarked"]
