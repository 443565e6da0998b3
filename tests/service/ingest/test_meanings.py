"""A column is read for what it means: markers, units, spellings, dates and encodings."""

import csv
import io
from datetime import date, datetime

import pytest

from tests.service.ingest.reading import place, read, refused, types, values, warnings

THIS_YEAR = date.today().year
READINGS = [0.4 + 0.37 * at for at in range(30)]
AGES = list(range(18, 80, 2))
PROFITS = [-95, -60, -12, 4, 33, 70, 120, 180, 260, 410]
SECONDS = [1704067200 + 7919 * at * at for at in range(30)]


def table(name, cells):
    text = io.StringIO()
    csv.writer(text).writerows([("k", name), *(("a", cell) for cell in cells)])
    return text.getvalue()


def column(name, cells, **options):
    return values(table(name, cells), **options)[name]


@pytest.mark.parametrize(
    ("name", "others", "markers"),
    [
        ("co", READINGS, [-200] * 3),
        ("nox", [2, 90, 400, 800, 1479], [-200] * 3),
        ("temperature", [-2, 9, 14, 30, 44], [-200] * 3),
        ("temperature", list(range(-30, 45, 3)), [-99] * 3),
        ("rain", READINGS, [-99.9]),
        ("level", READINGS, [-999, -9999, 9999]),
        ("age", AGES, [999]),
        ("age", AGES, [-1] * 3),
        ("answer", [1, 2, 3, 4, 5] * 4, [99] * 3),
        ("elevation", list(range(-400, 8000, 90)), [-32768]),
        ("profit", PROFITS, [-9999]),
    ],
)
def test_a_marker_is_missing(name, others, markers):
    assert column(name, [*others, *markers]) == [*others, *[None] * len(markers)]
    assert set(warnings(table(name, [*others, *markers]))) == {"missing_marker"}
    assert column(name, [*others, *markers], markers="keep") == [*others, *markers]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("price", [*AGES, 999, 999, 999]),
        ("x", [19, 29, 49, 99, 149, 199, 999, 999, 999]),
        ("x", [120, 250, 340, 480, 610, 999, 999, 999]),
        ("x", [*PROFITS, -100, -100, -100]),
        ("x", [*range(0, 900, 37), -100, -100, -100]),
        ("profit", [*AGES, -200, -200, -200]),
        ("x", [-200, 2, 90, 400, 800, 1479]),
        ("setting", [-200, -200, -200, 0, 0, 200, 200, 400]),
        ("dose", [1, 5, 10, 20, 99] * 4),
        ("temperature", [-200, 20, 25, 60, 85] * 4),
        ("score", [*range(40, 99, 3), 99, 99, 99]),
        ("floor", [-1, -1, -1, *range(20)]),
        ("signal", [*range(-98, -40, 2), -99, -99, -99]),
    ],
)
def test_a_real_value_is_kept(name, cells):
    assert column(name, cells) == cells


def test_a_marker_is_missing_only_in_its_own_columns():
    pairs = zip([*READINGS[:7], -200, -200, -200], [-200, -350, *PROFITS], strict=False)
    found = values("co,flow\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    assert (found["co"][-1], found["flow"][0]) == (None, -200)


def test_the_marker_of_the_air_quality_file_is_found_in_each_column(data):
    content = (data / "raw" / "AirQualityUCI.csv").read_bytes()
    assert values(content) == values(content, missing=["-200"])
    assert sum(column.markers == ["-200"] for column in read(content).grid.columns) == 13


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["796 CC", "1248 cc", "CC", "NA", "0"], [796, 1248, None, None, 0]),
        (["80mm", "50mm", "80mm"], [80, 50, 80]),
        (["1 year", "2 years", "10 Years"], [1, 2, 10]),
        (["-3,5 °C", "21,25 °C"], [-3.5, 21.25]),
        (["1,200.5 sq ft", "850 sq. ft."], [1200.5, 850]),
        (["1.2e3 kg/m3", "1e3", "998 kg/m3"], [1200, 1000, 998]),
        (["5.1 L/100km", "7 l/100km"], [5.1, 7]),
    ],
)
def test_numbers_with_one_unit_are_numbers(cells, expected):
    assert values(table("v", cells)) == {"k": ["a"] * len(cells), "v": expected}
    assert warnings(table("v", cells)) == ["units"]


@pytest.mark.parametrize("units", [("kmpl", "km/kg"), ("mW", "MW")])
def test_numbers_with_several_units_are_a_number_and_a_label(units):
    found = values(table("v", [f"22.7 {units[0]}", f"30.5 {units[1]}", ""]))
    assert list(found) == ["k", "v unit", "v"]
    assert (found["v"], found["v unit"]) == ([22.7, 30.5, None], [*units, None])


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["1 Low", "2 Medium", "3 High"],
        ["4G", "5G"],
        [f"{row}{seat}" for row in range(1, 20) for seat in "AB"],
        ["1 year", "2 years", "10+ years"],
        ["120 Main St", "7 Main St"],
    ],
)
def test_codes_that_start_with_a_number_stay_labels(cells):
    assert column("v", cells) == cells


def test_a_word_among_numbers_with_a_unit_is_refused():
    content = table("v", [*(f"{x:.2f} kg" for x in READINGS), "heavy"])
    assert place(refused(content)) == ("not_a_number", 32, "v")


@pytest.mark.parametrize(
    ("cells", "usual"),
    [
        (["Steel", "Steel", "steel", "STEEL"], "Steel"),
        (["New York", "New York", "new  york", "NewYork."], "New York"),
        (["Straße", "Straße", "STRASSE"], "Straße"),
        (["CA", "CA", "ca"], "CA"),
        (["Y", "y", "Y", "y", "Y"], "Y"),
    ],
)
def test_spellings_of_a_label_are_merged(cells, usual):
    assert column("v", cells) == [usual] * len(cells)
    assert warnings(table("v", cells)) == ["merged_labels"]
    assert column("v", cells, label_case="keep") == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("genotype", ["AA", "Aa", "aa"]),
        ("key", ["aB3x", "Ab3X", "q7Rt"]),
        ("shop_id", ["ab", "AB", "cd"]),
        ("class", ["a", "A", "b", "B"]),
    ],
)
def test_codes_keep_their_case(name, cells):
    assert column(name, cells) == cells
    assert warnings(table(name, cells)) == ["labels_differ_by_case"]
    assert len(set(column(name, cells, label_case="merge"))) == len({c.lower() for c in cells})


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("timestamp", SECONDS, datetime(2024, 1, 1)),
        ("createdAt", [1000 * s + 250 for s in SECONDS], datetime(2024, 1, 1, 0, 0, 0, 250_000)),
        ("x", [1704067200 + 900 * at for at in range(30)], datetime(2024, 1, 1)),
        ("date", [20220101, 20220102], datetime(2022, 1, 1)),
        ("x", [20220130, 20220131, 20220201, 20220202, 20220203], datetime(2022, 1, 30)),
        ("time", [20220101143000, 20220102000059], datetime(2022, 1, 1, 14, 30)),
        ("last_login_at", [0, *SECONDS], None),
    ],
)
def test_numbers_are_dates_where_the_evidence_is_clear(name, cells, first):
    assert (types(table(name, cells))[name], column(name, cells)[0]) == ("datetime", first)
    assert warnings(table(name, cells)) == ["numbers_as_dates"]
    assert column(name, cells, type=[f"{name}:numeric"]) == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("revenue", SECONDS),
        ("x", SECONDS),
        ("x", [1_500_000_000 + 10**7 * at for at in range(30)]),
        ("elapsed_time_ns", SECONDS),
        ("time_to_failure", SECONDS),
        ("x", range(20220101, 20220126)),
        ("date", [20220101, 20220230]),
        ("day", [43934, 43935, 43950]),
    ],
)
def test_amounts_of_that_size_stay_numbers(name, cells):
    assert column(name, cells) == list(cells)


@pytest.mark.parametrize(
    "cell", [1586736000, 1586736000000, 1586736000000000, 1586736000000000000, 20200413, 43934]
)
def test_numbers_are_dates_on_request(cell):
    assert column("x", [cell, "NA"], type=["x:datetime"]) == [datetime(2020, 4, 13), None]


def test_unix_time_has_a_date_format():
    assert column("x", SECONDS, date_format="%s")[0] == datetime(2024, 1, 1)
    assert refused(table("x", [3, 4]), type=["x:datetime"]).code == "not_a_date"


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("x", [1965]),
        ("x", [1945, 1965, 1988, 2004]),
        ("x", range(THIS_YEAR - 99, THIS_YEAR - 40, 5)),
        ("x", range(THIS_YEAR - 3, THIS_YEAR + 15)),
        ("date_of_birth", [THIS_YEAR - 99, THIS_YEAR - 90]),
    ],
)
def test_a_year_of_two_digits_is_past_unless_the_column_runs_into_the_future(name, years):
    found = column(name, [f"13/04/{year % 100:02}" for year in years])
    assert [one.year for one in found] == list(years)


def test_a_year_of_two_digits_follows_full_years_in_the_future():
    found = column("due", ["13/04/2060", "14/04/2070", "15/04/65"])
    assert [one.year for one in found] == [2060, 2070, 2065]


@pytest.mark.parametrize("rows_before", [0, 30_000])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Gdańsk", "Białystok"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("gbk", ["北京", "上海", "广州"]),
        ("shift_jis", ["東京", "大阪", "名古屋"]),
        ("cp1252", ["Málaga", "Köln", "Besançon"]),
        ("cp1252", ["Città", "m²", "£"]),
        ("utf-16", ["中国", "上海", "Москва"]),
        ("utf-8", ["µg", "é", "°C"]),
    ],
)
def test_labels_are_read_in_their_encoding(encoding, words, rows_before):
    cells = ["none"] * rows_before + words
    assert values(table("town", cells).encode(encoding))["town"] == cells


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["długość", "szerokość"]),
        ("cp1251", ["цена", "вес"]),
        ("gbk", ["温度", "压力"]),
        ("shift_jis", ["温度", "圧力"]),
        ("cp1252", ["température", "durée"]),
        ("cp1252", ["hour", "PM10 (µg/m³)"]),
        ("cp1252", ["hour", "volume m³"]),
        ("cp1252", ["T (°C)", "c (µg/m³)"]),
    ],
)
def test_names_above_numbers_are_read_in_their_encoding(encoding, names):
    content = ";".join(names) + "\n" + "".join(f"{at / 7:.4f};{at % 9}\n" for at in range(3000))
    assert list(values(content.encode(encoding))) == names
