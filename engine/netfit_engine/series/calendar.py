"""The inputs that the calendar gives for any step."""

from collections.abc import Mapping

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.preprocess.calendar import DAY, WEEK, YEAR
from netfit_engine.series.grid import HOUR, Grid, month_and_day, weekday_of
from netfit_engine.table.columns import Categorical, Column

# A holiday is felt for up to this many days before and after it.
HOLIDAY_REACH = 4


def calendar_inputs(grid: Grid, steps: Integers, holidays: Mapping[str, str]) -> dict[str, Column]:
    """Return the inputs for these steps of the grid. `holidays` has a name for each ISO date."""
    if grid.seconds > 0.9 * YEAR:
        return {}
    steps, places = np.unique(steps, return_inverse=True)
    times = grid.times(steps)
    months, days = month_and_day(times)
    inputs: dict[str, Column] = {"cycles": times.astype(np.int64).astype("M8[s]")}
    day_of_year = times // DAY - (months - months % 12).astype("M8[M]").astype("M8[D]").astype(int)
    if grid.unit == "month":
        inputs["month"] = _labels(months % 12)
    else:
        inputs |= {"day of the year": day_of_year, "day of the month": days * 1.0}
    if grid.seconds == WEEK:
        inputs["week"] = _labels(day_of_year.astype(np.intp) // 7)
    if grid.seconds < WEEK:
        inputs["weekday"] = _labels(weekday_of(times))
    if grid.seconds < DAY:
        inputs |= {"hour": _labels((times % DAY // HOUR).astype(np.intp)), "time": times % DAY}
    if holidays:
        ends = np.maximum(grid.times(steps + 1) // DAY, times // DAY + 1)
        is_long = grid.seconds > DAY
        inputs |= _holiday_inputs(times // DAY, ends if is_long else times // DAY + 1, holidays)
    return {name: column[places] for name, column in inputs.items()}


def _holiday_inputs(firsts: Floats, ends: Floats, holidays: Mapping[str, str]) -> dict[str, Column]:
    """Each step covers the days from one of the `firsts` up to its end."""
    dates = sorted(holidays)
    days = np.array([-np.inf, *np.array(dates, "M8[D]").astype(np.int64), np.inf])
    names = Categorical.of([None, *(holidays[date] for date in dates), None])
    within, after = np.searchsorted(days, firsts), np.searchsorted(days, ends)
    return {
        "holidays": (after - within) * 1.0,
        "holiday": names[np.where(after > within, within, 0)],
        "days to a holiday": np.minimum(days[after] - ends, HOLIDAY_REACH),
        "days since a holiday": np.minimum(firsts - days[within - 1], HOLIDAY_REACH + 1),
    }


def _labels(numbers: Integers) -> Categorical:
    return Categorical(numbers, tuple(range(int(numbers.max(initial=0)) + 1)))
