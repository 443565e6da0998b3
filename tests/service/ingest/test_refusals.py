"""What allows two readings is refused, with its place and the option that settles it."""

import gzip
from datetime import datetime

import pytest

from tests.service.ingest.reading import place, refused, values, warnings

ROWS = "".join(f"s{i % 3},{i}.5,{i * i}\n" for i in range(12))
TABLE = "site,load,count\n" + ROWS

# The file; its refusal's code, row and column; words of the advice; the options that follow it.
CASES = {
    "stray word": (
        TABLE + "s1,oops,3\n" + ROWS,
        ("not_a_number", 14, "load"),
        "missing=oops",
        {"missing": ["oops"]},
    ),
    "stray word among few integers": (
        "x,y\n1,1\n2,0\n3,yes\n4,1\n",
        ("not_a_number", 4, "y"),
        "type=y:categorical",
        {"type": ["y:categorical"]},
    ),
    "stray word far down": (
        TABLE + ROWS * 500 + "s1,1.5,12a\n" + ROWS,
        ("not_a_number", 6014, "count"),
        "missing=12a",
        {"missing": ["12a"]},
    ),
    "mostly under a threshold": (
        TABLE + "s1,<0.1,3\n" * 30 + ROWS,
        ("not_a_number", 14, "load"),
        "missing=<0.1",
        {"missing": ["<0.1"]},
    ),
    "dash": (
        TABLE + "s1,-,3\n" + ROWS,
        ("not_a_number", 14, "load"),
        "missing=-",
        {"missing": ["-"]},
    ),
    "infinity": (
        TABLE + "s1,-Inf,3\n",
        ("infinite_number", 14, "load"),
        "missing=-Inf",
        {"missing": ["-Inf"]},
    ),
    "overflow": (
        TABLE + "s1,1e999,3\n",
        ("infinite_number", 14, "load"),
        "missing=1e999",
        {"missing": ["1e999"]},
    ),
    "units row": (
        "site,load,count\n,kN,1/s\n" + ROWS,
        ("not_a_number", 2, "load"),
        "skip_after_header=1",
        {"skip_after_header": 1},
    ),
    "units row over few rows": (
        "t,v\ns,m/s\n1,2\n3,4\n5,6\n",
        ("not_a_number", 2, "t"),
        "skip_after_header=1",
        {"skip_after_header": 1},
    ),
    "totals": (
        TABLE + "Total,72,506\n",
        ("footer_row", 14, "site"),
        "skip_footer=1",
        {"skip_footer": 1},
    ),
    "totals with no label": (
        TABLE + ",72,506\n",
        ("footer_row", 14, "load"),
        "skip_footer=1",
        {"skip_footer": 1},
    ),
    "a label like a total": (
        TABLE + "Total,1,2\n",
        ("footer_row", 14, "site"),
        "skip_footer=0",
        {"skip_footer": 0},
    ),
    "footer": (
        TABLE + "\nSource: a survey\nAll rights reserved\n",
        ("ragged_row", 15, "load"),
        "skip_footer=2",
        {"skip_footer": 2},
    ),
    "padded footer": (
        TABLE + "Source: a survey,,\n",
        ("footer_row", 14, "site"),
        "skip_footer=1",
        {"skip_footer": 1},
    ),
    "title over no header": (
        "Run 7\n1,2,3\n4,5,6\n",
        ("ragged_row", 2, "Run 7"),
        "skip_rows=1",
        {"skip_rows": 1},
    ),
    "1,234": (
        'x,n\n1,"1,234"\n2,12\n',
        ("ambiguous_number", 2, "n"),
        "decimal=.",
        {"decimal": "."},
    ),
    "1.234 among semicolons": (
        "x;n\n1;12\n2;1.234\n",
        ("ambiguous_number", 3, "n"),
        "decimal=,",
        {"decimal": ","},
    ),
    "03/04/2020": (
        "x,d\n1,01/01/2020\n2,03/04/2020\n",
        ("ambiguous_date", 3, "d"),
        "date_format=%d/%m/%Y",
        {"date_format": "%d/%m/%Y"},
    ),
    "no such day": (
        "x,d\n1,2021-02-28\n2,2021-02-30\n3,2021-03-01\n",
        ("not_a_date", 3, "d"),
        "missing=2021-02-30",
        {"missing": ["2021-02-30"]},
    ),
    "repeated names": (
        "a,b, a\n1,2,3\n",
        ("repeated_column", 1, "a"),
        "header=false and skip_rows=1",
        {"header": False, "skip_rows": 1},
    ),
    "total on top": (
        "site,load,count\nTotal,72,506\n" + ROWS,
        ("footer_row", 2, "site"),
        "skip_after_header=1",
        {"skip_after_header": 1},
    ),
    "names or data": (
        "400,410,420,430,440\n.3,.1,.5,.2,.7\n.9,.4,.1,.3,.2\n",
        ("ambiguous_header", 1, None),
        "header=true",
        {"header": True},
    ),
}


@pytest.mark.parametrize(("content", "where", "advice", "options"), CASES.values(), ids=CASES)
def test_the_advice_settles_it(content, where, advice, options):
    error = refused(content)
    assert (error.status, place(error)) == (422, where)
    assert advice in error.detail
    assert f"row {where[1]}" in error.detail
    assert values(content, **options)


def test_each_answer_to_an_ambiguity_is_followed():
    number, date = 'x,n\n1,"1,234"\n', "x,d\n1,03/04/2020\n"
    assert values(number, decimal=".")["n"] == values(number, thousands=",")["n"] == [1234]
    assert values(number, decimal=",")["n"] == [1.234]
    assert values(date, date_format="%d/%m/%Y")["d"] == [datetime(2020, 4, 3)]
    assert values(date, date_format="%m/%d/%Y")["d"] == [datetime(2020, 3, 4)]
    labels = "x,k\n1,Yes\n2,yes\n3,yes\n"
    assert values(labels, label_case="merge")["k"] == ["yes"] * 3
    assert values(labels, label_case="keep")["k"] == ["Yes", "yes", "yes"]


@pytest.mark.parametrize(
    ("row", "where"),
    [
        ("s1,2", ("ragged_row", 14, "count")),
        ("s1,2,3,4", ("ragged_row", 14, "count")),
        ("s1,2\ns1,2,3,4", ("ragged_row", 14, "count")),
        ('"s1, s2",2', ("ragged_row", 14, "count")),
        ('"s1,2,3', ("unclosed_quote", 14, None)),
        ('"s1,2,3\n"s2,2,3', ("unclosed_quote", 14, None)),
        ('s1,"2,5",3', ("not_a_number", 14, "load")),
        ("Subtotal,72,506", ("footer_row", 14, "site")),
    ],
)
def test_a_broken_row_is_named(row, where):
    assert place(refused(f"{TABLE}{row}\n{ROWS}")) == where


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_table"),
        (b"\xef\xbb\xbf \r\n", "empty_table"),
        (b"a,b\n,\n", "empty_table"),
        (b"[]", "empty_table"),
        (b"v\n1,5\n2,5\n", "ragged_row"),
        (b"a,b\n1,2,3,4\n5,6,7,8\n", "ragged_row"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "unknown_format"),
        (b"<!DOCTYPE html><html>Not found</html>", "unknown_format"),
        (b"PAR1 and no more", "unreadable_file"),
        (b"PK\x03\x04 and no more", "unreadable_file"),
        (gzip.compress(TABLE.encode())[:-12], "unreadable_file"),
        (b'[{"a": 1},\n{"a": }]', "invalid_json"),
        (b'{"a": 1, "a": 2}\n', "repeated_column"),
        (b'[{"a": "\\ud800"}]', "unknown_encoding"),
    ],
)
def test_what_is_no_table_is_refused(content, code):
    error = refused(content)
    assert (error.status, error.code) == (422, code)


@pytest.mark.parametrize(
    ("setting", "allowed", "content"),
    [
        ("max_upload_bytes", len(TABLE), TABLE),
        ("max_upload_bytes", len(TABLE), gzip.compress(TABLE.encode())),
        ("max_rows", 12, TABLE),
        ("max_rows", 2, '{"a": 1}\n{"a": 2}\n'),
        ("max_columns", 3, TABLE),
        ("max_columns", 2, '[{"a": 1}, {"b": 2}]'),
        ("max_cells", 36, TABLE),
        ("max_cell_length", 6, "x,k\n1,éééééé\n"),
        ("max_json_depth", 4, '[{"a": {"b": [1]}}]'),
    ],
)
def test_limits_are_exact_and_name_their_setting(setting, allowed, content):
    assert values(content, limits={setting: allowed})
    error = refused(content, limits={setting: allowed - 1})
    assert error.status == 413
    assert f"NETFIT_{setting.upper()}" in error.detail


def test_the_limit_on_bytes_takes_a_unit():
    assert "1,024 bytes" in refused(TABLE * 10, limits={"max_upload_bytes": "1KiB"}).detail


def test_json_too_deep_to_parse_is_past_the_limit():
    assert refused("[" * 100_000).status == 413


def test_a_total_on_top_can_be_declared_data():
    content = "site,load,count\nTotal,72,506\n" + ROWS
    assert values(content, skip_after_header=0)["load"][0] == 72
    assert values(content + "Total,1,2\n" + ROWS)["load"][0] == 72


def test_a_header_that_was_denied_is_suggested():
    assert "set header=true" in refused(TABLE, header=False).detail


def test_short_years_may_come_first():
    logged = "d,x\n21/03/01 08:00,5\n21/03/02 08:00,3\n21/03/15 08:00,4\n"
    assert "date_format=%y/%m/%d %H:%M for 01 March 2021" in refused(logged).detail
    assert values(logged, date_format="%y/%m/%d %H:%M")["d"][2] == datetime(2021, 3, 15, 8)
    assert values("d,x\n95/03/01,5\n95/03/02,3\n")["d"][1] == datetime(1995, 3, 2)
    british = "d,x\n01/03/21,5\n02/03/21,3\n15/03/21,4\n"
    assert values(british)["d"][2] == datetime(2021, 3, 15)
    assert place(refused(british + "32/03/21,1\n")) == ("not_a_date", 5, "d")


def test_a_doubtful_century_is_pointed_out():
    assert warnings("born,x\n13/04/55,5\n14/04/85,3\n") == ["century_assumed"]
    assert warnings("born,x\n13/04/05,5\n14/04/85,3\n") == []
    assert warnings("due,x\n13/04/2055,5\n14/04/1985,3\n") == []


def test_a_few_measurements_among_many_words_are_pointed_out():
    content = "lead,x\n" + "<0.01,1\n" * 40 + "0.02,2\n0.13,3\n0.05,4\n"
    assert warnings(content) == ["mixed_values"]


def test_two_encodings_in_one_file_are_refused():
    content = "town,x\nMálaga,5\n".encode() + "Málaga,3\n".encode("cp1252")
    assert "mixes UTF-8, as in 'á'" in refused(content).detail
    assert values(content, encoding="cp1252")["town"] == ["MÃ¡laga", "Málaga"]
