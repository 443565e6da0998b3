import pytest

from tests.service.ingest.reading import types, values, warnings


def table(name, cells, others=2):
    """A table whose first column holds these cells."""
    header = ",".join([name, *(f"v{at}" for at in range(others))])
    return "\n".join([header, *(f"{c}" + f",{i % 7}.5" * others for i, c in enumerate(cells))])


@pytest.mark.parametrize(
    ("name", "cells", "others", "expected"),
    [
        ("id", range(1, 6), 1, "text"),
        ("PassengerId", range(892, 950), 2, "text"),
        ("customer_id", [i * 7919 % 10007 for i in range(50)], 2, "text"),
        ("Unnamed: 0", range(30), 2, "text"),
        ("No.", range(1, 31), 2, "text"),
        ("instant", range(1, 31), 2, "text"),
        ("x", range(1, 101), 1, "numeric"),
        ("dilution", range(1, 101), 1, "numeric"),
        ("x", range(1, 101), 3, "numeric"),
        ("day", range(1, 101), 3, "numeric"),
        ("Year", range(1880, 2018), 5, "numeric"),
        ("acid", range(5, 50), 2, "numeric"),
        ("index", [1.33 + i / 100 for i in range(30)], 2, "numeric"),
        ("class_id", [0, 1, 2] * 20, 2, "numeric"),
        ("sample", [f"S-{i}" for i in range(30)], 2, "text"),
        ("account", [10**17 + i for i in range(30)], 2, "text"),
        ("town", [f"town {i % 3000}" for i in range(9000)], 2, "categorical"),
        ("zip", ["08123", "10115", "NA"] * 5, 2, "categorical"),
        ("month", ["01", "02", "11"], 2, "numeric"),
        ("grade", ["1", "2", "A"] * 20, 2, "categorical"),
        ("empty", [""] * 5, 2, "numeric"),
    ],
)
def test_a_column_gets_its_type(name, cells, others, expected):
    assert types(table(name, cells, others))[name] == expected


def test_a_row_number_is_pointed_out_and_can_be_kept():
    content = table("id", range(1, 31))
    assert warnings(content) == ["identifier"]
    assert types(content, type=["ID:numeric"])["id"] == "numeric"


def test_numbers_among_labels_are_never_silent():
    assert warnings(table("grade", ["1", "2", "A"] * 20)) == ["mixed_values"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["EU", "NA", "APAC", ""], ["EU", "NA", "APAC", None]),
        (["NO", "NA", "SE", "?"], ["NO", "NA", "SE", None]),
        (["fixed", "NA", "normal"], ["fixed", None, "normal"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
        (["Na", "K", "none"], ["Na", "K", "none"]),
        (["TRUE", "false", "NA", "True"], [True, False, None, True]),
        (["08123", "10115"], ["08123", "10115"]),
        (["a\u00a0b", "a b"], ["a b", "a b"]),
    ],
)
def test_labels(cells, expected):
    assert values(table("k", cells))["k"] == expected


def test_na_among_codes_is_missing_on_request():
    assert values(table("k", ["EU", "NA"]), missing=["NA"])["k"] == ["EU", None]


def test_numbers_asked_for_as_labels_stay_numbers_unless_two_would_merge():
    options = {"type": ["k:categorical"]}
    assert values(table("k", ["1", "2", "NA"]), **options)["k"] == [1, 2, None]
    assert values(table("k", ["1.1", "1.10"]), **options)["k"] == ["1.1", "1.10"]
