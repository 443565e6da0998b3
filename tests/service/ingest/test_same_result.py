"""A file as people save it reads like the clean one."""

import gzip
import unicodedata
from datetime import datetime

import pytest

from tests.service.ingest.reading import read, types, values, warnings

CLEAN = "site,load,count\nMálaga,1234.5,12000\nLeeds,-0.25,7\nMálaga,,30\n"
TABLE = {
    "site": ["Málaga", "Leeds", "Málaga"],
    "load": [1234.5, -0.25, None],
    "count": [12000, 7, 30],
}
SAME = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned": " site     load   count\nMálaga 1234.5\t12000\nLeeds   -.25   7\nMálaga  NA  30.\n",
    "thousands commas": CLEAN.replace("1234.5,12000", '"1,234.50","12,000"'),
    "thousands points": "site;load;count\nMálaga;1.234,5;12.000\nLeeds;-0,25;7\nMálaga;;30\n",
    "thousands spaces": CLEAN.replace("1234.5,12000", "1\u202f234.5,12 000"),
    "accounts": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
    "typeset minus": CLEAN.replace("-", "−"),
    "fortran exponent": CLEAN.replace("1234.5", "1.2345D+03"),
    "titles": "Loads, by site, in 2020, final\n\nDate:,2020-01-31\n" + CLEAN,
    "padded titles": "Loads,,\nOperator,Ann,\n,,\n" + CLEAN,
    "comments": "# made by a script\n# on Monday, at noon, or so\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\nL", "\n\n,,\n  \nL") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "rows end in a comma": CLEAN.replace("\n", ",\n").replace("count,", "count"),
    "header ends in a comma": CLEAN.replace("count", "count,"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
    "spaces around quotes": CLEAN.replace("Leeds", ' "Leeds" '),
    "decomposed once": CLEAN.replace("Málaga", unicodedata.normalize("NFD", "Málaga"), 1),
    "repeated header": CLEAN.replace("Leeds", "site,load,count\nLeeds"),
    **{marker: CLEAN.replace(",,", f",{marker},") for marker in ("NA", "n/a", "?", "#N/A", "NaN")},
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_like_the_clean_file(content):
    assert values(content) == TABLE


def test_read_as_says_what_was_used():
    content = "Title\na;b\n1.234,5;NA\n2,5;1\né;x\n".encode("cp1252")
    assert read(content, skip_footer=1).read_as.model_dump() == {
        "format": "csv",
        "encoding": "cp1252",
        "delimiter": ";",
        "decimal": ",",
        "thousands": ".",
        "header": True,
        "skip_rows": 1,
        "skip_footer": 1,
        "missing": ["NA"],
    }


def test_an_accent_far_down_decides_the_encoding():
    content = ("x,word\n" + "1.5,abcdefghijklmnopqrstuvwxyz\n" * 50_000 + "2,é\n").encode("cp1252")
    assert values(content)["word"][-1] == "é"


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1.5,2\n3,4\n", ["c1", "c2"]),
        ("setosa,5.1\nsetosa,4.9\nvirginica,6\n", ["c1", "c2"]),
        ("a,x\nb,x\na,y\n", ["c1", "c2"]),
        ("2020-01-01,a\n2020-01-02,b\n", ["c1", "c2"]),
        ("NA,2\n3,4\n", ["c1", "c2"]),
        ("1,,,\n2,3,4,5\n6,7,8,9\n", ["c1", "c2", "c3", "c4"]),
        ("colour,shape\nred,round\nblue,flat\n", ["colour", "shape"]),
        ("country,1960,1961\nChad,3.1,3.2\nPeru,9.5,9.9\n", ["country", "1960", "1961"]),
        ("0,1\n0.5,0.25\n1.5,2.5\n", ["0", "1"]),
        (",x\na,1\nb,2\n", ["c1", "x"]),
        ('"x" "y"\n"1" 0.5 2\n"2" 1.5 3\n', ["c1", "x", "y"]),
        ("# t v\n0 1.5\n1 2.5\n", ["t", "v"]),
        ("city\nNew York\nSan Jose\nRio de Janeiro\n", ["city"]),
        ("x^2,^a.*$,*\n1,2,3\n", ["x^2", "^a.*$", "*"]),
    ],
)
def test_the_header_is_told_from_data(content, names):
    assert list(values(content)) == names
    assert ("no_header" in warnings(content)) == (names[-1] == f"c{len(names)}")


def test_valid_utf8_is_never_taken_for_windows_1252():
    content = (
        'weight (µg),a,b c,"d,e"\n0.25,0,0,red\n0.75,NA,NA,NA\n2.25,NA,NA,5 €\n4.75,NA,NA,NA\n'
    )
    assert read(content).read_as.encoding == "utf-8"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["µg", "°C", "k€", "é", "“ÄÖÜ”"])
@pytest.mark.parametrize("rows", [1, 2000])
def test_signs_survive_in_short_and_long_files(encoding, label, rows):
    content = ("x,unit\n" + f"0.5,{label}\n" * rows).encode(encoding)
    assert values(content)["unit"] == [label] * rows


def test_an_unusual_delimiter_is_asked_for():
    content = "a:b\n1:2\n4.5:5\n"
    assert "one_column" in warnings(content)
    assert values(content, delimiter=":") == {"a": [1, 4.5], "b": [2, 5]}


def test_one_column_of_decimal_commas_is_not_two_columns():
    assert values("v\n1,5\n2,25\n", delimiter=";") == {"v": [1.5, 2.25]}
    assert values("v\n1,5\n2,25\n", decimal=",") == {"v": [1.5, 2.25]}


@pytest.mark.parametrize("block_length", [1, 9, 2**22])
def test_rows_keep_their_lines_through_quotes_and_gaps(monkeypatch, block_length):
    monkeypatch.setattr("netfit_service.ingest.formats.text.BLOCK_LENGTH", block_length)
    grid = read('x,note\n1,"a, b"\n\n2,"two\nlines"\n3,5" nail\n4,6" nail\n5,""""\n').grid
    assert grid.lines.to_list() == [2, 4, 6, 7, 8]
    assert grid.columns[1].cells.to_list() == ["a, b", "two\nlines", '5" nail', '6" nail', '"']


@pytest.mark.parametrize(
    "cells",
    [
        ("2020-04-03", "2020-04-13 15:30"),
        ("2020-04-03T00:00:00Z", "2020-04-13T21:00:00.000+05:30"),
        ("03/04/2020", "13/04/2020 15:30:00"),
        ("4/3/2020 12:00 AM", "4/13/2020 3:30 PM"),
        ("03.04.2020", "13.04.2020 15:30"),
        ("3 April 2020", "13-Apr-20 15:30"),
        ("Apr 3, 2020", "2020/04/13 15:30:00 UTC"),
    ],
)
def test_dates_in_any_usual_spelling(cells):
    content = "x;t\n" + "".join(f"1;{cell}\n" for cell in (*cells, "NA"))
    assert values(content)["t"] == [datetime(2020, 4, 3), datetime(2020, 4, 13, 15, 30), None]


def test_digits_are_dates_on_request():
    content = "lot,x\n20200403,1\n20201231,2\n"
    assert types(content)["lot"] == "numeric"
    assert values(content, date_format="%Y%m%d") == {
        "lot": [datetime(2020, 4, 3), datetime(2020, 12, 31)],
        "x": [1, 2],
    }


def test_percentages_are_fractions_as_in_a_workbook():
    assert values("x,p\n1,12.3%\n2,100 %\n")["p"] == [0.123, 1]
    assert warnings("x,p\n1,12.3%\n2,100 %\n") == ["percent"]


def test_a_marker_that_is_a_number_matches_it_in_any_spelling():
    content = "a;b\n-200;1,5\n-200,0;-200\n3;-200,00\n"
    assert values(content, missing=["-200"]) == {"a": [None, None, 3], "b": [1.5, None, None]}
