"""Detects numbers that only identify a row, from which a network would learn the file's order."""

import re

import polars as pl

from netfit_service.ingest.grid import Column, Reading

ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER_NAME = re.compile(
    r"(?i)#|(row|record|obs|case|sample|serial|s|sl|sr)?[\W_]*(no|nr|num|number|names?)\.?"
    r"|row|record|obs|index|idx|key|unnamed: 0|__index_level_0__"
)
_QUANTITY_NAME = re.compile(
    r"(?i)[a-z]\d*|(.*[\W_])?(time|t|second|minute|hour|day|week|month|quarter|year|period|age|step"
    r"|cycle|epoch|iteration|size|count|depth|distance|position|length|dose|level|temp\w*|load"
    r"|speed|angle|frequency|pressure)s?([\W_].*)?|.*[(\[].+[)\]]"
)


def is_code(cells: pl.Series) -> bool:
    """Return whether the cells are codes, such as postcodes, that a float would corrupt."""
    # Cells without digits may mark missing values. Otherwise they are labels too.
    digits_or_none = "^([0-9]+|[^0-9]*)$"
    if not cells.head(100).str.contains(digits_or_none).all():
        return False
    is_padded = cells.str.contains("^0[0-9]{4}").any()
    is_long = (
        cells.str.contains("^[0-9]{16}").any() and not cells.str.contains("^[0-9]{1,15}$").any()
    )
    return (is_padded or is_long) and cells.str.contains(digits_or_none).all()


def has_fragile_digits(cells: pl.Series) -> bool:
    """Return whether a float would lose digits. For speed, only the first rows are checked."""
    return cells.dtype == pl.String and cells.head(1000).str.contains("^(0[0-9]|[0-9]{16})").any()


def mark_identifiers(columns: list[Column], reading: Reading) -> None:
    for position, column in enumerate(columns):
        if column.type != "numeric" or column.name in reading.types:
            continue
        if _is_identifier(column, position, len(columns), reading):
            column.type = "text"
            reading.warn(
                "identifier",
                "These numbers look like identifiers or row numbers, so training leaves them "
                f"out. If they are a quantity, set type={column.name}:numeric.",
                column.name,
            )


def _is_identifier(column: Column, position: int, width: int, reading: Reading) -> bool:
    values, name = column.cells, column.name[:100]
    count = values.count()
    is_index = position == 0 and not column.is_named and bool(reading.read_as.header)
    is_named_so = is_index or ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)
    if count < 3 or not (is_named_so or position == 0) or not (values == values.floor()).all():
        return False
    if is_named_so:
        repeats_allowed = count >= 30 and ID_NAME.fullmatch(name)
        return values.drop_nulls().n_unique() >= (0.9 * count if repeats_allowed else count)
    # Without such a name, only 1, 2, 3… ahead of at least two more columns is a row number.
    is_quantity = column.is_named and _QUANTITY_NAME.fullmatch(name)
    counts_up = count == len(values) and values[0] in (0, 1) and (values.diff() == 1).all()
    return bool(counts_up and width > 2 and count >= 20 and not is_quantity)
