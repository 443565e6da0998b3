"""Decides whether words among numbers or dates are mistakes (strays) or the column's labels."""

from collections.abc import Sequence

import polars as pl

from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.grid import Column, Reading
from netfit_service.ingest.problems import LISTED, listed, quoted, refusal
from netfit_service.ingest.types.numbers import Numbers


class StrayError(ProblemError):
    """The refusal of one column, with the distinct `words` that do not belong in it."""

    def __init__(self, problem: ProblemError, words: Sequence[str]) -> None:
        super().__init__(problem.status, problem.code, problem.detail, errors=problem.errors)
        self.words = words


def joined(strays: Sequence[StrayError]) -> ProblemError:
    """Return the first column's error, extended to name the other columns."""
    first, *others = strays
    if not others:
        return first
    columns = listed(other.errors[0].column for other in others)
    words = listed(dict.fromkeys(word for other in others for word in other.words))
    detail = f"{first.detail} Cells do not fit in {columns} either: {words}."
    faults = [*first.errors, *(other.errors[0] for other in others[: LISTED**2])]
    return ProblemError(first.status, first.code, detail, errors=faults)


def is_measurement(values: pl.Series) -> bool:
    """Whether numbers vary as a quantity does, and not as a few codes would."""
    values = values.drop_nulls()
    return not (values == values.floor()).all() or values.n_unique() > 10


def are_strays(cells: pl.Series, numbers: Numbers) -> bool:
    """Return whether the words in a column are mistakes. In `1, 2, A` they are labels instead."""
    words = cells.filter(~numbers.is_number).drop_nulls()
    count = cells.count() - len(words)
    if count == 0:
        return False
    if len(words) <= count / 20 or (len(words) == 1 and count >= 3):
        return True
    if not is_measurement(numbers.values):
        return False
    # Results such as "<0.01" or "ND" may outnumber the measured ones.
    kinds = words.str.replace_all(r"^([<>≤≥]).*", "${1}").n_unique()
    return len(words) <= count / 5 or (kinds <= 3 and (count > 10 or count >= len(words)))


def are_mixed(cells: pl.Series, numbers: Numbers) -> bool:
    """Whether a column of labels has enough numbers in it that it may have been a quantity."""
    count = numbers.is_number.sum()
    return 3 * count >= cells.count() or (count > 1 and is_measurement(numbers.values))


def stray_refusal(
    column: Column, is_stray: pl.Series, lines: pl.Series, reading: Reading, kind: str
) -> StrayError:
    """Return the error for cells that are not of the column's `kind`: number, date or time."""
    rows = is_stray.arg_true()
    cells = column.cells.gather(rows.head(LISTED))
    faults = [
        Fault(row=lines[row], column=column.name, message=f"{quoted(cell)} is not a {kind}.")
        for row, cell in zip(rows, cells, strict=False)
    ]
    message = faults[0].message
    words = column.cells.gather(rows).unique(maintain_order=True).head(LISTED**2).to_list()
    if len(rows) > 1:
        more = "is 1 more cell" if len(rows) == 2 else f"are {len(rows) - 1:,} more cells"
        message += f" Nor {more} ({listed(words[1:] or words)})."
    ways = _layout_advice(rows, lines, reading)
    if kind == "date":
        ways.append("if it is a date, set `date_format`")
    elif kind == "time":
        ways.append("if it is a time of day, write it like 14:30 or 2:30 PM")
    elif cells.head(1).str.contains(r"^[-+]?[0-9][0-9., ']*$")[0]:
        ways.append("if it is a number, check `decimal` and `thousands`")
    if kind == "number" and column.number_format:
        message += f" In training, this column's numbers were written like {column.number_format}."
    if column.feature and column.feature.units:
        message += f" The model knows only the units {listed(column.feature.units)}."
    ways.append(f"if it marks a missing value, set missing={str(cells[0])[:60]}")
    if not reading.expected_names:
        ways.append(f"if the column holds labels, set type={column.name}:categorical")
    advice = f"Mend it, or: {'; '.join(ways)}."
    problem = refusal(
        f"not_a_{kind}", f"{message} {advice}", faults[0].row, column.name, faults[1:]
    )
    return StrayError(problem, words)


def _layout_advice(rows: pl.Series, lines: pl.Series, reading: Reading) -> list[str]:
    options, count = reading.options, len(rows)
    if reading.read_as.header is None or count == len(lines):
        return []
    if options.header is False and rows[-1] == 0:
        return ["if the row names the columns, set header=true"]
    if rows[-1] < 3:
        skip = rows[-1] + 1 + (options.skip_after_header or 0)
        return [
            f"if the row holds units, set skip_after_header={skip}",
            f"if it is the header, set skip_rows={lines[rows[-1]] - 1}",
        ]
    if rows[0] >= len(lines) - max(count, 3):
        skip = len(lines) - rows[0] + (options.skip_footer or 0)
        return [f"if the table ends above this row, set skip_footer={skip}"]
    is_preamble = rows[-1] < min(2 * count + 2, len(lines) - 1)
    if is_preamble or (count == 1 and lines[rows[0]] > lines[rows[0] - 1] + 1):
        line = lines[rows[-1]]
        return [f"if row {line} is the header, set skip_rows={line - 1}"]
    return []
