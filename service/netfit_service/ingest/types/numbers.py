"""Numbers as people write them: with either decimal mark, grouped digits, signs and symbols."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from netfit_service.ingest.grid import Reading, where
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import Decimal
from netfit_service.ingest.types.values import MISSING_NUMBERS

OTHER_MARK: dict[Decimal, Decimal] = {".": ",", ",": "."}

_CURRENCY = "[$€£¥₹]"
_SPACES = " \u00a0\u202f\u2009"
_APOSTROPHES = "'’"
_MAY_BE_NUMBER = r"^[^a-zA-Z:/]*\d(?:[^a-zA-Z:/]|[eEdD][-+0-9])*$|^[+-]?[iI][nN][fF]"


@dataclass(frozen=True)
class Numbers:
    """A column of text read as numbers, with null for each cell that is not a number."""

    # The values under each decimal mark. There are two entries if the column is ambiguous.
    readings: dict[Decimal, pl.Series]
    # Whether each cell is a number under either mark.
    is_number: pl.Series
    # The decimal mark, if the column leaves no doubt about it.
    decimal: Decimal | None = None
    thousands: str | None = None
    # The currency's symbol or the percent sign that the cells carried.
    symbol: str | None = None
    markers: Sequence[str] = ()

    @property
    def values(self) -> pl.Series:
        return next(iter(self.readings.values()))

    @property
    def is_percent(self) -> bool:
        return self.symbol == "%"


def to_floats(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)


def as_plain_numbers(
    cells: pl.Series,
    reading: Reading,
    is_stored: bool = False,
    remembered: NumberFormat | None = None,
) -> Numbers | None:
    """Try the fast path: every cell is missing or an unambiguous plain number. Else return None."""
    for part in (cells.head(100), cells) if len(cells) > 1000 else (cells,):
        values = to_floats(part)
        is_number = values.is_not_null()
        markers = _markers(part, is_number) if values.null_count() > part.null_count() else []
        if markers is None:
            return None
        plain = partial(Numbers, {".": values}, is_number, markers=markers)
    # Other formats store numbers as such, which reach here with points whatever the locale.
    if reading.options.decimal_mark == "," and reading.is_delimited:
        return None
    if is_stored:
        return plain(".")
    if remembered and remembered.thousands == ".":
        return None
    for part in (cells.head(100), cells):
        pointed = part.filter(part.str.contains(r"[0-9]\.|\.[0-9]"))
        if not pointed.str.contains(_grouped(".", ",")).all():
            return plain(".")
    return plain() if pointed.is_empty() else None


def may_group_by_points(cells: pl.Series) -> bool:
    """Return whether the numbers contain points, all of which could be thousands separators."""
    pointed = cells.filter(cells.str.contains(r"^[-+]?[0-9]*\.[0-9]"))
    return not pointed.is_empty() and pointed.str.contains(_grouped(".", ",")).all()


def _markers(cells: pl.Series, is_number: pl.Series) -> list[str] | None:
    """Return the words among the numbers, or None unless there is a number and all are markers."""
    return markers_among(cells.filter(~is_number)) if is_number.any() else None


def markers_among(words: pl.Series) -> list[str] | None:
    """Return the distinct words, or None unless all of them are missing-value markers."""
    words = words.drop_nulls().unique()
    if words.str.to_lowercase().is_in([*MISSING_NUMBERS, ""]).all():
        return list(filter(None, words))
    return None


def as_numbers(
    cells: pl.Series,
    reading: Reading,
    is_stored: bool = False,
    remembered: NumberFormat | None = None,
) -> Numbers:
    """Parse tidied cells with whichever decimal mark fits more of them.

    `is_stored` means that the file stored some cells as numbers, so the mark is a point. If a cell
    fits both marks, the format that a model `remembered` decides, whatever the other cells are.
    """
    if plain := as_plain_numbers(cells, reading, is_stored, remembered):
        return plain
    if not cells.str.contains(_MAY_BE_NUMBER).any():
        nothing = to_floats(cells.clear(len(cells)))
        return Numbers({".": nothing}, nothing.is_not_null())
    bare, symbol = _without_symbols(cells, remembered.symbol if remembered else None)
    results = {mark: _read(bare, mark, reading.options.thousands) for mark in OTHER_MARK}
    (point, _), (comma, _) = results.values()
    is_number = point.is_not_null() | comma.is_not_null()
    mark = "." if is_stored else reading.options.decimal_mark
    if mark is None and remembered:
        mark = _remembered_mark(bare.filter(point != comma), remembered)
    if mark is None and point.equals(comma):
        return Numbers({".": point}, is_number, None, results["."][1], symbol)
    if mark is None and point.is_null().equals(comma.is_null()):
        return Numbers({".": point, ",": comma}, is_number, symbol=symbol)
    mark = mark or ("," if comma.null_count() < point.null_count() else ".")
    values, thousands = results[mark]
    return Numbers({mark: values}, is_number, mark, thousands, symbol)


def _remembered_mark(ambiguous: pl.Series, remembered: NumberFormat) -> Decimal | None:
    used = (mark for mark in OTHER_MARK if ambiguous.str.contains(mark, literal=True).any())
    marks = {remembered.decimal_beside(mark) for mark in used} - {None}
    return marks.pop() if len(marks) == 1 else None


def _grouped(marks: str, decimal: Decimal) -> str:
    # Indian notation has groups of two digits before the last group: 12,34,567.
    groups = rf"(?:(?:[{marks}][0-9]{{3}})+|(?:,[0-9]{{2}})+,[0-9]{{3}})"
    groups = groups if "," in marks else rf"(?:[{marks}][0-9]{{3}})+"
    return rf"^[+-]?[1-9][0-9]{{0,2}}{groups}(?:[{decimal}][0-9]*)?(?:e-2)?$"


def _read(cells: pl.Series, decimal: Decimal, asked: str | None) -> tuple[pl.Series, str | None]:
    """Return the numbers under one decimal mark, and the thousands separator that they use."""
    used = None
    for marks in (OTHER_MARK[decimal], _SPACES, _APOSTROPHES):
        if asked in (None, marks[0]) and cells.str.contains(f"[{marks}]").any():
            is_grouped = cells.str.contains(_grouped(marks, decimal))
            if is_grouped.any():
                used = used or marks[0]
                cells = where(is_grouped, cells.str.replace_many(dict.fromkeys(marks, "")), cells)
    if decimal == ",":
        cells = where(cells.str.contains(".", literal=True), None, cells)
        cells = cells.str.replace(",", ".", literal=True)
    return to_floats(cells), used


def _without_symbols(cells: pl.Series, expected: str | None) -> tuple[pl.Series, str | None]:
    """Return the cells with plain signs and no currency or percent sign, and the symbol removed.

    If a symbol is `expected`, any cell may carry it or not, and no other symbol is removed.
    """
    if not cells.str.contains(rf"[−–(%dD０-９]|{_CURRENCY}|.-$").any():
        return cells, None
    cells = where(cells.str.contains("[０-９]"), cells.str.normalize("NFKC"), cells)
    symbol = expected or _symbol_of(cells)
    if symbol == "%":
        cells = cells.str.replace(r"\s*%$", "e-2")
    elif symbol:
        # Excel's accounting format shows zero as a dash beside the symbol.
        cells = cells.str.replace(rf"^(?:[{symbol}]\s*-|-\s*[{symbol}])$", "0")
        cells = cells.str.replace(rf"^([-−(]?)[{symbol}]\s*", "${1}")
        cells = cells.str.replace(rf"\s*[{symbol}](\)?)$", "${1}")
    cells = cells.str.replace_all("−", "-", literal=True).str.replace(r"^–([0-9.,])", "-${1}")
    # Accountants write a loss as (12.50) or 12.50-, and Fortran an exponent as 1.5D+03.
    cells = cells.str.replace(r"^(?:\(([0-9][0-9.,]*)\)|([0-9][0-9.,]*)-)$", "-${1}${2}")
    return cells.str.replace(r"^([+-]?[0-9]*\.[0-9]+)[dD]([+-][0-9]+)$", "${1}e${2}"), symbol


def _symbol_of(cells: pl.Series) -> str | None:
    if cells.str.ends_with("%").all():
        return "%"
    # Amounts in several currencies are not one quantity.
    currencies = cells.str.extract(_CURRENCY, 0).drop_nulls().unique()
    return currencies[0] if len(currencies) == 1 else None
