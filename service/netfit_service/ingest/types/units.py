"""Numbers that are written with a unit, such as `22.74 kmpl`."""

import re
from collections.abc import Sequence

import polars as pl

from netfit_service.ingest.grid import Column, Grid, Reading, where
from netfit_service.ingest.problems import listed

_NUMBER = r"[-+−]?(?:[0-9][0-9.,' ]*|[.,])?[0-9](?:[eE][-+]?[0-9]+)?"
_LETTER = r"(?:[mstn][23]|[^\W\d_]|[°℃℉])"
_FIRST_WORD = r"(?i:(?:sq|cu|fl|square|cubic|deg|degrees|°)\.? )"
# A number, a unit, or both. Python and Polars read this pattern alike.
WITH_UNIT = rf"^({_NUMBER})? ?({_FIRST_WORD}?{_LETTER}(?:{_LETTER}|/100|\^[23]|[/·.²³]){{0,13}})$"
_WITH_UNIT = re.compile(WITH_UNIT)
# Letter case tells mW from MW, and Mb from MB.
CASED_UNIT = "[mM](?:[WVAJNΩ]|Hz|Pa|Wh)|[MGT][bB](?:ps|/s)?"
_CASED_UNIT = re.compile(CASED_UNIT)
_ORDINALS = {"st", "nd", "rd", "th"}
# More kinds of word after a number are streets or products, and not units.
_MOST_UNITS = 8


def unit_key(unit: str) -> str:
    """Return what the spellings of one unit share, such as `Years` and `year`."""
    if _CASED_UNIT.fullmatch(unit):
        return unit
    key = unit.lower().replace(" ", "").replace(".", "")
    return key.removesuffix("s") if len(key) > 2 else key


def known_unit(unit: str, units: Sequence[str]) -> str | None:
    """Return the one of `units` of which `unit` is a spelling, if any."""
    if unit in units:
        return unit
    return next((known for known in units if unit_key(known) == unit_key(unit)), None)


def split_text(text: str) -> tuple[str, str | None]:
    """Return the number, which may be blank, and the unit. Other text comes back with no unit."""
    match = _WITH_UNIT.match(text)
    return (match[1] or "", match[2]) if match else (text, None)


def without_units(cells: pl.Series, units: Sequence[str]) -> pl.Series:
    """Return the cells without any of these `units`. One that held only a unit becomes null."""
    amounts, written = _split(cells)
    known = [unit for unit in written.drop_nulls().unique() if known_unit(unit, units)]
    return where(written.is_in(known), amounts, cells)


def unit_labels(cells: pl.Series, units: Sequence[str]) -> pl.Series:
    """Return each cell's unit, spelt as in `units` if it is among them."""
    written = _split(cells)[1]
    spelt = {unit: known_unit(unit, units) or unit for unit in written.drop_nulls().unique()}
    return written.replace(spelt) if spelt else written


def units_among(cells: pl.Series) -> list[str]:
    """Return the units of a column in which most cells carry one, the commonest first."""
    present = cells.drop_nulls()
    for part in present.gather_every(len(present) // 100 + 1), present:
        amounts, written = _split(part)
        if 2 * amounts.count() < max(len(part), 1):
            return []
    counts = written.filter(amounts.is_not_null()).rename("unit").value_counts()
    units: dict[str, str] = {}
    for unit in counts.sort("count", "unit", descending=[True, False])["unit"]:
        units.setdefault(unit_key(unit), unit)
    return list(units.values()) if len(units) <= _MOST_UNITS else []


def are_codes(cells: pl.Series, units: Sequence[str], varies: bool) -> bool:
    """Return whether cells such as `2nd`, `12A` or `1 Low` are labels rather than quantities.

    `varies` says that their numbers take many values, or have fractions.
    """
    is_serial = cells.str.contains(r"^(0[0-9]|[0-9]{6,}\pL)").any()
    has_letters = cells.str.contains(r"^[0-9]+[A-Z]$").all()
    if is_serial or _ORDINALS.intersection(map(unit_key, units)):
        return True
    return (has_letters or not varies) if len(units) > 1 else (has_letters and not varies)


def add_unit_columns(grid: Grid, reading: Reading) -> None:
    """Put a column of labels beside each one that has several units, and say what was read."""
    taken = {column.name for column in grid.columns}
    for column in [one for one in grid.columns if one.units]:
        message = f"These were read as numbers in {listed(column.units)}."
        if len(column.units) > 1 and column.original is not None:
            name = f"{column.name} unit"
            while name in taken:
                name += "_"
            taken.add(name)
            labels = unit_labels(column.original, column.units)
            # The last column stays last, since it is often the target.
            after = 1 + [one.name for one in grid.columns].index(column.name)
            added = Column(name, labels, "categorical", unit_of=column.name)
            grid.columns.insert(min(after, len(grid.columns) - 1), added)
            message += f" The new column {listed([name])} has each row's unit."
        reading.warn("units", message, column.name)


def _split(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    amounts, units = cells.str.extract_groups(WITH_UNIT).struct.unnest()
    return amounts, units
