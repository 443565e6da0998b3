"""Files laid out as instruments, simulators, R and Excel save them."""

import io

import pytest
import xlsxwriter

from tests.service.ingest.reading import place, read, refused, values, warnings

LOADS = [round(20 + (7.3 * i * i) % 31, 2) for i in range(12)]
TIMES = [i / 4 for i in range(12)]


def rows(pattern):
    pairs = enumerate(zip(TIMES, LOADS, strict=True), 1)
    return "".join(pattern.format(n=n, t=t, load=load) + "\n" for n, (t, load) in pairs)


FILES = {
    "oscilloscope": (
        "Model,MSO54\nFirmware,1.2\n\nRecord Length,12\n\nTIME,CH1\n" + rows("{t:.3e},{load}"),
        ["TIME", "CH1"],
    ),
    "LabVIEW": (
        "LabVIEW Measurement\t\nWriter_Version\t2\n***End_of_Header***\t\n\t\nChannels\t1\t\n"
        "***End_of_Header***\t\t\nX_Value\tForce\tComment\n"
        + rows("{t:f}\t{load:f}").replace(".", ","),
        ["X_Value", "Force"],
    ),
    "COMSOL": (
        "% Model:  a.mph\n% Version: COMSOL 6\n% t     T (K)\n" + rows("{t:<8}{load}"),
        ["t", "T (K)"],
    ),
    "aligned units": ("Time (s)  Load [N]\n" + rows("{t:8}{load:10}"), ["Time (s)", "Load [N]"]),
    "spectrum with decimal commas": (rows("{t} {load}").replace(".", ","), ["c1", "c2"]),
    "padded by a logger": ("t,v\n" + rows("{t},{load}") + "\0" * 301, ["t", "v"]),
    "ended by DOS": ("t,v\n" + rows("{t},{load}") + "\x1a", ["t", "v"]),
    "R's write.table with commas": ('"t","v"\n' + rows('"{n}",{t},{load}'), ["t", "v"]),
    "R's write.csv2": ('"";"t";"v"\n' + rows('"{n}";{t};{load}').replace(".", ","), ["t", "v"]),
    "a name with a percent sign": ("% fat,v\n" + rows("{t},{load}"), ["% fat", "v"]),
}


@pytest.mark.parametrize(("content", "names"), FILES.values(), ids=FILES)
def test_reads_as_saved(content, names):
    found = values(content)
    assert [found[name] for name in names] == [TIMES, LOADS]


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        (
            "Model,MSO54\nFirmware,1.2\nLength,12\nInterval,0.25\nTIME,CH1\n" + rows("{t},{load}"),
            "skip_rows=4",
            {"skip_rows": 4},
        ),
        (
            "X,CH1,Start,Increment,\nSequence,Volt,-6e-03,1e-05\n" + rows("{t},{load},"),
            "header=false and skip_rows=2",
            {"header": False, "skip_rows": 2},
        ),
        (
            "t,v\n" + rows("{t},{load}") + "Min,20\nMax,50\nMean,35\nSD,9\n",
            "skip_footer=4",
            {"skip_footer": 4},
        ),
        (
            "t,v\n" + rows("{t},{load}") + f"1.375,{sum(LOADS) / 12:.2f}\n",
            "skip_footer=1",
            {"skip_footer": 1},
        ),
    ],
)
def test_the_advice_leads_to_the_table(content, advice, options):
    assert advice in refused(content).detail
    assert list(values(content, **options).values()) == [TIMES, LOADS]


def test_one_label_that_could_name_a_statistic_is_data():
    assert values("name,age\nAnn,31\nLee,45\nMax,28\n")["age"] == [31, 45, 28]


@pytest.mark.parametrize(("cell", "marker"), [("-9999.0", "-9999"), ("+9.9E+37", "9.9e37")])
def test_a_stand_in_for_a_reading_is_missing(cell, marker):
    content = "t,v\n" + rows("{t},{load}") + f"9,{cell}\n10,NA\n"
    [warning] = read(content).warnings
    assert (warning.code, warning.column, warning.rows) == ("missing_marker", "v", [14])
    assert values(content)["v"] == [*LOADS, None, None]
    assert values(content, markers="keep")["v"] == [*LOADS, float(marker), None]
    assert values(content, missing=[marker])["v"] == [*LOADS, None, None]


def test_999_among_its_neighbours_is_a_number():
    assert warnings("x,v\n" + "".join(f"0.5,{v}\n" for v in range(999, 500, -71))) == []


def test_the_accounting_format_shows_zero_as_a_dash():
    content = 'x,cost\n1," $1,234.50 "\n2, $-   \n3, $(12.00)\n'
    assert values(content)["cost"] == [1234.5, 0, -12]


def test_cells_merged_across_rows_give_each_its_value():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C1:E1", "Report")
        sheet.write_row("C2", ["site", "load", "line"])
        sheet.merge_range("C3:C4", "Leeds")
        sheet.write_column("D3", [1.5, 2.5, 3.5])
        sheet.write("E3", "a")
        sheet.merge_range("E4:E5", "b")
    found = values(file.getvalue())
    assert (found["site"], found["line"]) == (["Leeds", "Leeds", None], ["a", "b", "b"])
    assert "merged_cells" in warnings(file.getvalue())


@pytest.mark.parametrize("comment", ["// saved by a script", "```json"])
def test_json_under_a_comment_is_not_taken_for_csv(comment):
    content = comment + '\n[\n {\n  "a": 1,\n  "b": 2\n }\n]\n'
    assert place(refused(content)) == ("invalid_json", 1, None)


def test_json_lines_may_end_in_a_carriage_return():
    assert values('{"a": 1}\r{"a": 2}\r') == {"a": [1, 2]}
