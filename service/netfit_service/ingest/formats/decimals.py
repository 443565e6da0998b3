"""Converts columns of plain decimals to numbers while a long file is still being read.

As text they would take two to four times the memory. The result is the same either way. A column
qualifies only if its first rows decide everything that depends on how its cells are written. If a
later cell casts doubt on that, the file is read again as text.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import polars as pl

from netfit_service.ingest.grid import Reading
from netfit_service.ingest.names import find_columns
from netfit_service.ingest.types.identifiers import has_fragile_digits
from netfit_service.ingest.types.numbers import as_plain_numbers, markers_among, to_floats
from netfit_service.ingest.types.values import MISSING_NUMBERS

# No rule that looks only at a column's first rows reads more than this many.
FIRST_ROWS = 1000


class NotDecimalError(Exception):
    pass


class Decimals:
    """Converts the decimal columns of each block of rows.

    `markers` maps the key of each such column to the missing-value markers found in it.
    """

    def __init__(self, head: pl.DataFrame, names: Sequence[str], reading: Reading) -> None:
        typed = {at for found in find_columns(list(reading.options.types), names) for at in found}
        self._longest = reading.limits.max_cell_length
        self._thread = ThreadPoolExecutor(1)
        self._frames: list[Future[pl.DataFrame]] = []
        # The first column stays text, since notes and totals are recognized by their words in it.
        self.markers: dict[str, set[str]] = {
            str(at): set()
            for at, name in enumerate(names)
            if at and at not in typed and _is_decimal(name, head[str(at)], reading)
        }

    def add(self, frame: pl.DataFrame) -> None:
        """Start converting a block in another thread, while the caller reads the next block."""
        for previous in self._frames[-1:]:
            previous.result()
        self._frames.append(self._thread.submit(self._converted, frame))

    def frames(self) -> list[pl.DataFrame]:
        return [frame.result() for frame in self._frames]

    def _converted(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Convert a block. A missing-value marker becomes NaN, to keep it apart from a blank."""
        return pl.DataFrame(
            [self._numbers(cells) if cells.name in self.markers else cells for cells in frame]
        )

    def _numbers(self, cells: pl.Series) -> pl.Series:
        values, lengths = to_floats(cells), cells.str.len_bytes().to_numpy()
        if (lengths > self._longest).any() or np.isinf(values.to_numpy()).any():
            raise NotDecimalError
        if values.null_count() == cells.null_count():
            return values
        rows = values.is_null().arg_true()
        words = cells.gather(rows)
        if not set(words.unique()) <= {None, *self.markers[cells.name]}:
            if (markers := markers_among(words)) is None:
                raise NotDecimalError
            self.markers[cells.name].update(markers)
        return values.scatter(rows.filter(words != ""), math.nan)


def suits(reading: Reading) -> bool:
    """Return whether decimals may be converted while the file is read.

    They may not for a prediction, which passes cells through as written, or under options that can
    give the cells another meaning.
    """
    options = reading.options
    return not (reading.expected_names or options.date_format or options.skip_footer)


def _is_decimal(name: str, cells: pl.Series, reading: Reading) -> bool:
    # If the name could be one of the column's cells, a repeated header would go unnoticed.
    if name.lower() in MISSING_NUMBERS or to_floats(pl.Series([name])).count():
        return False
    if not name and reading.options.types:
        return False
    numbers = as_plain_numbers(cells.head(100), reading)
    return bool(numbers and numbers.decimal) and not has_fragile_digits(cells)
