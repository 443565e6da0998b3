"""What each column holds, decided from all of its rows."""

from collections.abc import Sequence

import polars as pl

from netfit_service.errors import ProblemError
from netfit_service.ingest.grid import Column, Reading, side_by_side, where
from netfit_service.ingest.names import INVISIBLE, NO_BREAK_SPACES, tidy
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.options import Decimal
from netfit_service.ingest.problems import quoted, refusal
from netfit_service.ingest.types.date_columns import date_readings, settle_century
from netfit_service.ingest.types.date_formats import is_all_digits
from netfit_service.ingest.types.dates import TIME, Dates, as_dates, iso_text
from netfit_service.ingest.types.identifiers import is_code
from netfit_service.ingest.types.labels import (
    as_booleans,
    label_type,
    merge_spellings,
    without_markers,
)
from netfit_service.ingest.types.numbers import (
    OTHER_MARK,
    Numbers,
    as_numbers,
    as_plain_numbers,
    to_floats,
)
from netfit_service.ingest.types.strays import (
    StrayError,
    are_mixed,
    are_strays,
    is_measurement,
    joined,
    stray_refusal,
)
from netfit_service.ingest.types.times import TIME_OF_DAY, are_times
from netfit_service.ingest.types.units import are_codes, units_among, without_units
from netfit_service.ingest.types.values import MISSING_NUMBERS
from netfit_service.ingest.types.zones import offsets_of


class ColumnReader:
    """Infers the types of columns and parses their cells. A declared type must fit the cells."""

    def __init__(self, lines: pl.Series, reading: Reading) -> None:
        self.lines, self.reading = lines, reading
        self.markers = [tidy(marker) for marker in reading.options.missing]
        self.decimals: dict[Decimal, str] = {}
        self.undecided: list[tuple[Column, Numbers]] = []

    def read(self, columns: Sequence[Column]) -> None:
        """Read all columns, continuing past stray cells so that one error can name them all."""
        strays: list[StrayError] = []
        plain = side_by_side(self._plain_numbers, columns)
        for column, numbers in zip(columns, plain, strict=True):
            try:
                self._read_column(column, numbers)
            except StrayError as error:
                strays.append(error)
            except ProblemError:
                if not strays:
                    raise
        if strays:
            raise joined(strays)
        self._settle_decimal()

    def _read_column(self, column: Column, numbers: Numbers | None) -> None:
        if column.type is None and self._reads_as_digit_dates(column):
            return
        if numbers:
            self._take_numbers(column, numbers)
        elif column.cells.dtype == pl.String:
            self._read_text(column)
        else:
            self._read_typed(column)

    def tidied(self, cells: pl.Series, markers: Sequence[str] = ()) -> pl.Series:
        """Trim and normalize the cells. Blanks, the caller's markers and `markers` become null."""
        cells = cells.str.strip_chars_end("\0").str.strip_chars()
        if (cells.str.len_bytes() != cells.str.len_chars()).any():
            cells = cells.str.strip_chars(INVISIBLE).str.strip_chars().str.normalize("NFC")
            cells = cells.str.replace_many(NO_BREAK_SPACES)
        return where(cells.is_in(["", *self.markers, *markers]), None, cells)

    def _plain_numbers(self, column: Column) -> Numbers | None:
        if (markers := column.decimal_markers) is not None:
            return Numbers({".": column.cells}, column.cells.is_not_nan(), ".", markers=markers)
        if column.cells.dtype != pl.String or column.type not in (None, "numeric"):
            return None
        if column.type is None and is_code(column.cells):
            return None
        return as_plain_numbers(
            column.cells, self.reading, column.has_stored_fractions, column.number_format
        )

    def _read_typed(self, column: Column) -> None:
        cells = column.cells
        if cells.dtype == pl.Float64 and column.type not in ("datetime", "time"):
            self._keep_numbers(column, cells)
        elif cells.dtype == TIME and column.type in (None, "datetime"):
            column.type = "datetime"
        elif cells.dtype == pl.Boolean and column.type in (None, "categorical"):
            column.type = "categorical"
        elif cells.dtype == pl.Boolean and column.type == "numeric":
            column.cells = to_floats(cells)
        else:
            column.cells = as_text(cells)
            self._read_text(column)

    def _read_text(self, column: Column) -> None:
        asked = column.type
        column.cells = self.tidied(column.cells, column.markers)
        if asked == "text":
            return
        values = self._without_number_markers(column.cells)
        if asked in (None, "categorical") and is_code(values):
            self._take_codes(column, values)
        elif asked == "datetime":
            readings = date_readings(column, values, self.reading.options.date_format)
            self._take_dates(column, values, readings)
        elif asked == "time" or (asked is None and self._reads_as_times(values)):
            self._take_times(column, values)
        else:
            self._read_values(column, values)

    def _read_values(self, column: Column, values: pl.Series) -> None:
        """Read numbers, dates or labels. `values` are the cells that are not marked missing."""
        asked = column.type
        numbers = as_numbers(
            values, self.reading, column.has_stored_fractions, column.number_format
        )
        if numbers.values.count() < values.count() and asked != "categorical":
            values, numbers = self._without_units(column, values, numbers)
        is_stray = values.is_not_null() & numbers.values.is_null()
        if not is_stray.any() and (asked != "categorical" or _fit_as_numbers(values, numbers)):
            self._note_markers(column.cells, values)
            column.cells = values
            self._take_numbers(column, numbers)
        elif asked == "numeric" or (asked is None and are_strays(values, numbers)):
            raise stray_refusal(column, is_stray, self.lines, self.reading, "number")
        elif asked is None and (dates := as_dates(values, self.reading.options.date_format)):
            self._take_dates(column, values, dates)
        else:
            if asked is None and are_mixed(values, numbers):
                self.reading.warn(
                    "mixed_values",
                    f"Numbers are mixed with words such as {quoted(values.filter(is_stray)[0])}, "
                    "so all were read as labels. If a word marks missing values, set `missing`.",
                    column.name,
                    self.lines.filter(is_stray),
                )
            self._take_labels(column)

    def _without_number_markers(self, cells: pl.Series) -> pl.Series:
        short = cells.filter(cells.str.contains(r"^([^0-9]{1,7}|#.{1,12})$")).unique()
        markers = short.filter(short.str.to_lowercase().is_in(MISSING_NUMBERS))
        return where(cells.is_in(markers.to_list()), None, cells) if len(markers) else cells

    def _note_markers(self, cells: pl.Series, values: pl.Series) -> None:
        self.reading.found_markers(cells.filter(values.is_null()).drop_nulls().unique())

    def _without_units(
        self, column: Column, values: pl.Series, numbers: Numbers
    ) -> tuple[pl.Series, Numbers]:
        """Return the values and their numbers without units, if they are quantities."""
        is_asked = self.reading.types.get(column.name) == "numeric"
        if column.feature and (column.feature.units or not is_asked):
            return values, numbers  # Any units that the model knows have already been removed.
        if not (units := units_among(values)) or (column.feature and len(units) > 1):
            return values, numbers
        amounts = without_units(values, units)
        bare = as_numbers(amounts, self.reading, remembered=column.number_format)
        varies, words = is_measurement(bare.values), amounts.count() - bare.is_number.sum()
        # A few words among measurements still fit here. They are refused later, as strays.
        fits = not words or (varies and words <= amounts.count() / 20)
        if not is_asked and (not fits or are_codes(values, units, varies)):
            return values, numbers
        column.units, column.original = units, values
        column.cells = where(amounts.is_null() & values.is_not_null(), None, column.cells)
        return amounts, bare

    def _take_numbers(self, column: Column, numbers: Numbers) -> None:
        self.reading.found_markers(numbers.markers)
        if numbers.is_percent and not (column.number_format and column.number_format.symbol):
            message = "Percentages were read as fractions: 50% is 0.5."
            self.reading.warn("percent", message, column.name)
        if len(numbers.readings) > 1:
            self.undecided.append((column, numbers))
            return
        if numbers.decimal:
            self.decimals.setdefault(numbers.decimal, column.name)
        read_as = self.reading.read_as
        read_as.thousands = read_as.thousands or numbers.thousands
        self._keep_numbers(column, numbers.values, numbers.decimal)
        column.number_format = NumberFormat(numbers.decimal, numbers.thousands, numbers.symbol)

    def _keep_numbers(self, column: Column, values: pl.Series, mark: Decimal | None = None) -> None:
        if markers := [*self.markers, *column.markers]:
            # -200 also marks -200.0, and -200,0 where the comma is the decimal mark.
            texts = [text.replace(",", ".") if mark == "," else text for text in markers]
            marked = to_floats(pl.Series(texts)).drop_nulls()
            values = where(values.is_in(marked.to_list()), None, values)
        if not values.is_finite().all():
            values = values.fill_nan(None)
            for row in values.is_infinite().arg_true().head(1):
                cell = column.cells[row]
                raise refusal(
                    "infinite_number",
                    f"{quoted(cell)} is not finite, so nothing can be trained on it or predicted "
                    f"from it. Mend it, or set missing={str(cell)[:60]} to count it as missing.",
                    self.lines[row],
                    column.name,
                )
        column.cells, column.type = values, column.type or "numeric"

    def _settle_decimal(self) -> None:
        """Give each column of ambiguous numbers, like 1,234, the decimal mark of the others."""
        read_as, proven = self.reading.read_as, list(self.decimals)
        if len(proven) > 1:
            self.reading.warn(
                "mixed_decimal_marks",
                f"This column has decimal commas, and {quoted(self.decimals['.'])} has points.",
                self.decimals[","],
            )
        read_as.decimal = read_as.decimal or (proven[0] if len(proven) == 1 else None)
        for column, numbers in self.undecided:
            row = (numbers.readings["."] != numbers.readings[","]).arg_true()[0]
            cell = column.cells[row]
            mark = self._likely_mark(cell)
            if mark is None:
                point, comma = (f"{values[row]:.15g}" for values in numbers.readings.values())
                message = (
                    f"{quoted(cell)} could be {point} or {comma}, and the column does not say. "
                    "Set decimal=. for the first or decimal=, for the second."
                )
                raise refusal("ambiguous_number", message, self.lines[row], column.name)
            read_as.decimal = read_as.decimal or mark
            thousands = OTHER_MARK[mark] if OTHER_MARK[mark] in cell else None
            column.number_format = NumberFormat(mark, thousands, numbers.symbol)
            if not proven:
                read_as.decimal_assumed = [*(read_as.decimal_assumed or ()), column.name]
            if thousands:
                read_as.thousands = read_as.thousands or thousands
                self.reading.warn(
                    "thousands_assumed",
                    f"{quoted(cell)} was read as {numbers.readings[mark][row]:.15g}, since the "
                    f"decimal mark of {quoted(self.decimals[mark])} is {mark!r}. To be sure, "
                    "set `decimal`.",
                    column.name,
                    self.lines.filter(numbers.readings["."] != numbers.readings[","]),
                )
            self._keep_numbers(column, numbers.readings[mark], mark)

    def _likely_mark(self, cell: str) -> Decimal | None:
        if len(self.decimals) == 1:
            return next(iter(self.decimals))
        # 1.234 has a decimal point, unless the file shows signs of another locale.
        is_other_locale = self.decimals or self.reading.read_as.delimiter == ";"
        return "." if "." in cell and not (is_other_locale and self.reading.is_delimited) else None

    def _reads_as_digit_dates(self, column: Column) -> bool:
        """Read the column as dates such as 03042020, if `date_format` has that form."""
        date_format = self.reading.options.date_format
        if not date_format or len(date_format) < 6 or not is_all_digits(date_format):
            return False
        values = self._without_number_markers(self.tidied(as_text(column.cells)))
        dates = as_dates(values, date_format)
        fits = bool(dates) and dates[0].values.count() == values.count()
        if fits := fits and values.str.len_bytes().drop_nulls().n_unique() == 1:
            self._take_dates(column, values, dates)
        return fits

    def _reads_as_times(self, values: pl.Series) -> bool:
        date_format = self.reading.options.date_format
        return are_times(values) and not (date_format and as_dates(values, date_format))

    def _take_times(self, column: Column, values: pl.Series) -> None:
        if (is_stray := ~values.str.contains(TIME_OF_DAY).fill_null(True)).any():
            raise stray_refusal(column, is_stray, self.lines, self.reading, "time")
        self._note_markers(column.cells, values)
        column.cells, column.type = values, "time"

    def _take_dates(self, column: Column, values: pl.Series, readings: list[Dates]) -> None:
        times = readings[0].values if readings else pl.Series([], dtype=TIME).clear(len(values))
        if (is_stray := values.is_not_null() & times.is_null()).any():
            raise stray_refusal(column, is_stray, self.lines, self.reading, "date")
        if len(readings) > 1:
            row = times.ne_missing(readings[1].values).arg_true()[0]
            ways = (f"date_format={way.format} for {way.values[row]:%d %B %Y}" for way in readings)
            message = (
                f"{quoted(values[row])} can be read in several orders, and the column does not "
                f"say which. Set {', or '.join(ways)}."
            )
            raise refusal("ambiguous_date", message, self.lines[row], column.name)
        self._note_markers(column.cells, values)
        column.cells, column.type, column.offsets = times, "datetime", offsets_of(values)
        for dates in readings:
            read_as, column.date_format = self.reading.read_as, dates.format
            read_as.date_format = read_as.date_format or dates.format
        settle_century(column, values, self.lines, self.reading)

    def _take_codes(self, column: Column, values: pl.Series) -> None:
        if column.type is None:
            self.reading.warn(
                "digits_as_labels",
                f"Values such as {quoted(values.drop_nulls()[0])} were kept as labels, for their "
                f"leading zeros or their length. For a quantity, set type={column.name}:numeric.",
                column.name,
            )
        self._note_markers(column.cells, values)
        column.cells, column.type = values, column.type or label_type(values)

    def _take_labels(self, column: Column) -> None:
        # A caller who asks for labels gets every one, as written.
        if column.name not in self.reading.types:
            column.cells = without_markers(column.cells, column.name, self.reading)
        if (booleans := as_booleans(column.cells)) is not None:
            column.cells, column.type = booleans, "categorical"
            return
        column.type = column.type or label_type(column.cells)
        if column.type == "categorical":
            merge_spellings(column, self.reading)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == TIME:
        return iso_text(cells)
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype == pl.Float64 else text


def _fit_as_numbers(labels: pl.Series, numbers: Numbers) -> bool:
    """Return whether labels stay distinct as numbers. The section numbers 1.1 and 1.10 do not."""
    is_finite = numbers.values.is_finite().all() and len(numbers.readings) == 1
    return is_finite and not numbers.is_percent and labels.n_unique() == numbers.values.n_unique()
