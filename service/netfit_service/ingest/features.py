"""Reading a file to predict from. The model's inputs decide the types, not the file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from io import BytesIO
from operator import or_

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netfit_engine import Categorical, Table
from netfit_engine.host import Column as EngineColumn
from netfit_engine.host import Feature, Label, NumericFeature
from netfit_service.errors import Notice, invalid_field
from netfit_service.ingest.arrays import engine_column
from netfit_service.ingest.formats.detection import read_grid
from netfit_service.ingest.grid import Column, Grid, Reading, where
from netfit_service.ingest.inputs import listed_positions, named_positions, unit_source
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.names import tidy
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import quoted
from netfit_service.ingest.reader import apply_types, naming_sheet
from netfit_service.ingest.style import CsvStyle
from netfit_service.ingest.types.columns import ColumnReader, as_text
from netfit_service.ingest.types.numbers import as_numbers, to_floats
from netfit_service.ingest.types.units import unit_labels, without_units
from netfit_service.ingest.types.values import MISSING_NUMBERS, TRUTHS, read_category
from netfit_service.ingest.types.zones import on_clocks


@dataclass(frozen=True)
class FeatureRows:
    """`given` are all columns as the file has them, and `gaps` the lines of rows with no data."""

    table: Table
    lines: NDArray[np.int64]
    warnings: list[Notice]
    given: list[Column]
    gaps: list[int]
    format: str
    style: CsvStyle


def is_flag(feature: Feature) -> bool:
    """Whether it is a number from 0 to 1, for which true and false can stand."""
    if not isinstance(feature, NumericFeature):
        return False
    return feature.type == "numeric" and {feature.min, feature.max} <= {0, 1}


def read_features(
    content: bytes,
    features: Sequence[Feature],
    options: ReadOptions,
    limits: TableLimits,
    *,
    skips_nulls: bool = False,
) -> FeatureRows:
    """The columns that the features name, in any order and letter case, among any others.

    With `skips_nulls`, records of nothing but nulls are gaps, as the blank rows of other files are.
    """
    reading = Reading.start(options, limits)
    reading.expected_names = [feature.name for feature in features if not unit_source(feature)]
    with naming_sheet(reading):
        grid = read_grid(BytesIO(content), reading)
        if skips_nulls:
            is_row = reduce(or_, (column.cells.is_not_null().alias("") for column in grid.columns))
            if is_row.any():
                grid.skipped_lines += grid.lines.filter(~is_row).to_list()
                grid.keep(is_row)
        return _typed_rows(grid, features, reading)


def read_formatted(values: Sequence[object], feature: Feature) -> dict[str, float | None]:
    """Read the texts with digits among JSON values as a file's cells of this feature are read.

    A text that is no number gives None. The answer is empty if the feature's numbers were plain.
    """
    remembered = NumberFormat.parse(feature.format)
    if remembered is None or remembered.is_plain:
        return {}
    texts = list({one for one in values if isinstance(one, str) and any(map(str.isdigit, one))})
    if not texts:
        return {}
    reading = Reading.start(ReadOptions(), TableLimits())
    readings = as_numbers(pl.Series(map(tidy, texts)), reading, remembered=remembered).readings
    # Where training does not say, a point is a decimal mark, as it is in JSON's own numbers.
    rows = zip(texts, *readings.values(), strict=True)
    return {
        text: found[0] if len(set(found)) == 1 or "," not in text else None for text, *found in rows
    }


def read_columns(
    pairs: Sequence[tuple[Feature, Column]], lines: pl.Series, reading: Reading
) -> Table:
    """Read each column as its feature describes it. `lines` are the rows' lines in the file."""
    reader = ColumnReader(lines, reading)
    columns = [(feature, _prepared(column, feature, reader)) for feature, column in pairs]
    reader.read([column for feature, column in columns if isinstance(feature, NumericFeature)])
    table = {}
    for feature, column in columns:
        if isinstance(feature, NumericFeature):
            cells = on_clocks(column.cells, column.offsets, feature.utc_offset)
            table[feature.name] = engine_column(cells, feature.type)
        else:
            table[feature.name] = _labels(column, getattr(feature, "categories", ()), reader)
    return table


def _prepared(given: Column, feature: Feature, reader: ColumnReader) -> Column:
    """Return a copy of the column that has the feature's description, and none of its units."""
    column = replace(given, feature=feature, markers=feature.missing)
    if unit_source(feature):
        column.cells = unit_labels(reader.tidied(as_text(column.cells)), feature.units)
        return column
    asked = reader.reading.types.get(column.name, feature.type)
    if asked != feature.type and {asked, feature.type} != {"categorical", "text"}:
        raise invalid_field("type", f"The model takes {quoted(feature.name)} as {feature.type}.")
    if isinstance(feature, NumericFeature):
        column.type, column.date_format = feature.type, feature.format
    if feature.type != "datetime":
        column.offsets = None
    column.number_format = NumberFormat.parse(feature.format)
    if feature.units and column.cells.dtype == pl.String:
        column.cells = without_units(reader.tidied(column.cells), feature.units)
    if is_flag(feature) and column.cells.dtype == pl.String:
        column.cells = _with_truths_as_digits(column.cells)
    return column


def _typed_rows(grid: Grid, features: Sequence[Feature], reading: Reading) -> FeatureRows:
    given = [replace(column, cells=column.cells.alias("")) for column in grid.columns]
    apply_types(grid, reading)
    table = read_columns(_matching_columns(features, grid, reading), grid.lines, reading)
    lines = grid.lines.cast(pl.Int64).to_numpy()
    empty = sorted(line for line in grid.empty_lines if lines[0] < line < lines[-1])
    if not reading.options.skip_after_header:
        empty = [*(line for line in grid.skipped_lines if line < lines[0]), *empty]
    if empty:
        message = "Empty rows got no prediction. To line the answer up, set blank_rows=keep."
        reading.warn("empty_rows", message, rows=pl.Series(empty))
    gaps = sorted({*empty, *grid.skipped_lines})
    style = replace(
        CsvStyle.of(reading.read_as, [column.cells for column in given]),
        line_end="\r\n" if reading.first_line.endswith("\r\n") else "\n",
        has_byte_order_mark=reading.first_line.startswith("\ufeff"),
    )
    return FeatureRows(table, lines, reading.warnings, given, gaps, reading.read_as.format, style)


def _matching_columns(
    features: Sequence[Feature], grid: Grid, reading: Reading
) -> list[tuple[Feature, Column]]:
    is_unnamed = reading.read_as.header is False
    positions = listed_positions(features, len(grid.columns)) if is_unnamed else None
    positions = positions or named_positions(features, [column.name for column in grid.columns])
    return [(feature, grid.columns[at]) for feature, at in zip(features, positions, strict=True)]


def _with_truths_as_digits(cells: pl.Series) -> pl.Series:
    words = cells.filter(~cells.str.contains("[0-9]")).unique()
    digits = {word: str(TRUTHS[key]) for word in words if (key := word.strip().lower()) in TRUTHS}
    return cells.replace(digits) if digits else cells


def _labels(column: Column, categories: Sequence[Label], reader: ColumnReader) -> EngineColumn:
    cells = reader.tidied(
        as_text(column.cells.fill_nan(None) if column.cells.dtype.is_float() else column.cells),
        column.markers,
    )
    found = engine_column(cells, "categorical")
    assert isinstance(found, Categorical)
    known = frozenset(categories)
    labels = [read_category(level, known) for level in found.levels]
    known_numbers = to_floats(pl.Series(list(map(str, known)), dtype=pl.String))
    if known_numbers.count():
        # Categories that are numbers may be written 1,5 or 1 000, as any number may.
        if not known_numbers.has_nulls():
            labels = [None if str(label).lower() in MISSING_NUMBERS else label for label in labels]
        unknown = [None if label is None or label in known else str(label) for label in labels]
        numbers = as_numbers(
            pl.Series(unknown, dtype=pl.String), reader.reading, remembered=column.number_format
        )
        if len(numbers.readings) == 1:
            is_known = numbers.values.is_in(known_numbers.drop_nulls().to_list())
            matches = where(~is_known, None, numbers.values)
            pairs = zip(labels, matches, strict=True)
            # Beyond 2⁵³, different codes would round to one number.
            labels = [x if x is not None and abs(x) < 2**53 else label for label, x in pairs]
    merged = Categorical.of(labels)
    return Categorical(np.append(merged.codes, np.int32(-1))[found.codes], merged.levels)
