"""The regular steps on which series lie. Times are seconds since 1970, or plain numbers."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.preprocess.calendar import DAY, WEEK, YEAR
from netfit_engine.series.options import Step
from netfit_engine.table.document import Document, Section

Unit = Literal["second", "workday", "month", "number"]
HOUR, ALL_WEEKDAYS = 3600.0, "1111111"
# A time may miss its step by this share of a step, as the readings of a logger do.
TOLERANCE = 0.1
# A weekday that never occurs in this many days is no working day.
DAYS_FOR_WEEKDAYS = 21
_ROUND_SECONDS = [*np.outer((1, 60), (1, 2, 5, 10, 15, 20, 30)).ravel(), *HOUR * np.r_[1:13], DAY]
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60.0, "second": 1.0}


@dataclass(frozen=True)
class Grid:
    """Step n lies `start` + n·`size` units after 1970, or after 0.

    Workdays are those of the `weekdays`, from Monday on. A step of months is dated on the `day` of
    its first month, or on the last day of a shorter one.
    """

    unit: Unit
    size: float
    start: float = 0.0
    weekdays: str = ALL_WEEKDAYS
    day: int = 1

    @classmethod
    def named(cls, step: Step) -> "Grid":
        if step in ("month", "quarter", "year"):
            return cls("month", {"month": 1, "quarter": 3, "year": 12}[step])
        if step == "business_day":
            return cls("workday", 1, weekdays="1111100")
        # Weeks begin on Monday, and 1970 began on a Thursday.
        return cls("second", _UNITS[step], 4 * DAY * (step == "week"))

    @classmethod
    def found(cls, times: Floats, gaps: Floats, *, are_dates: bool) -> "Grid":
        """Return the grid of these distinct ascending `times`, given the `gaps` within series."""
        usual = float(np.quantile(gaps, 0.25, method="lower"))
        if not are_dates:
            return cls._fitting("number", times, [usual, float(gaps.min()), 1.0])
        if usual >= 27 * DAY and (monthly := cls._of_months(times, usual)):
            return monthly
        nearest = min(_ROUND_SECONDS, key=lambda size: abs(math.log(size / usual)))
        size = round(usual / DAY) * DAY if usual > DAY else float(nearest)
        size = size if abs(size / usual - 1) <= TOLERANCE else usual
        finer = (one for one in (WEEK, DAY, HOUR) if size / 7 < one < size)
        grid = cls._fitting("second", times, [size, *finer])
        has_day = np.bincount(weekday_of(times + HOUR), minlength=7) > 0
        if grid.size == DAY and np.ptp(times) >= DAYS_FOR_WEEKDAYS * DAY and not has_day.all():
            return cls("workday", 1, weekdays="".join(str(int(one)) for one in has_day))
        return grid

    @classmethod
    def _fitting(cls, unit: Unit, times: Floats, sizes: list[float]) -> "Grid":
        """Return the first grid with one of these sizes that holds all times, or else the first."""
        grids = []
        for size in sizes:
            # The start is a round time, near the typical place of a time within its step.
            rounding = min(size, HOUR if size >= DAY else 60.0)
            near = times[-1] + np.median((times - times[-1] + size / 2) % size) - size / 2
            start = round(near / rounding) * rounding if unit == "second" else round(near % size, 9)
            grids.append(cls(unit, size, float(start % size)))
        return next((one for one in grids if one.holds(times).all()), grids[0])

    @classmethod
    def _of_months(cls, times: Floats, usual: float) -> "Grid | None":
        # Steps of exactly four weeks drift through the months.
        if len(times) > 3 and usual < 360 * DAY and not (np.diff(times) % usual).any():
            return None
        months, days = month_and_day(times + HOUR)
        size = int(np.gcd.reduce(np.diff(months))) or 1
        is_last = month_and_day(times + HOUR + DAY)[1] == 1
        day = 31 if is_last.mean() > 0.5 else int(np.bincount(days).argmax())
        return cls("month", size, float(months[0] % size), day=day)

    def steps(self, times: Floats, *, floors: bool = False) -> Integers:
        """Return the step nearest to each time or, if it `floors`, the one in which it lies."""
        positions = self._positions(times, 0.0 if floors else HOUR)
        return np.asarray(np.floor(positions + (0 if floors else TOLERANCE) + 1e-9), np.int64)

    def holds(self, times: Floats) -> Mask:
        """Return whether each time is that of a step."""
        if self.unit == "workday":
            return np.asarray(np.is_busday(_days(times + HOUR), self.weekdays))
        return np.asarray(np.abs(self._positions(times, HOUR) - self.steps(times)) <= TOLERANCE)

    def times(self, steps: Integers) -> Floats:
        if self.unit == "workday":
            days = np.busday_offset("1970-01-01", steps, "forward", self.weekdays)
        elif self.unit == "month":
            months = (int(self.start) + int(self.size) * steps).astype("M8[M]")
            first, following = (
                one.astype("M8[D]") for one in (months, months + np.timedelta64(1, "M"))
            )
            days = np.minimum(first.astype(np.int64) + self.day, following.astype(np.int64)) - 1
        else:
            return np.asarray(self.start + self.size * steps, np.float64)
        return np.asarray(days.astype(np.int64) * DAY)

    def text(self, time: float) -> str:
        """Return a time as a user would write it."""
        if self.unit == "number":
            return f"{time:.15g}"
        return str(np.datetime_as_string(np.datetime64(round(time), "s"), unit="auto"))

    @property
    def seconds(self) -> float:
        """The usual length of a step, which is infinite if the times are plain numbers."""
        lengths = {"second": 1.0, "workday": DAY, "month": YEAR / 12, "number": math.inf}
        return self.size * lengths[self.unit]

    @property
    def seasons(self) -> tuple[int, ...]:
        """The numbers of steps in which the calendar repeats, the shortest first."""
        if self.unit == "workday":
            days = self.weekdays.count("1")
            return tuple(n for n in (days, 52 * days) if n > 1)
        cycles = (DAY, WEEK) if self.seconds < DAY else (WEEK, 52 * WEEK)
        counts = (one / self.seconds for one in ((YEAR,) if self.unit == "month" else cycles))
        return tuple(round(n) for n in counts if n > 1.5 and abs(n - round(n)) < 1e-6)

    @property
    def description(self) -> str:
        """Its step in words, such as `15 minutes`."""
        if self.unit == "number":
            return f"{self.size:g}"
        if self.unit == "workday":
            return "business day"
        units = {"year": 12, "quarter": 3, "month": 1} if self.unit == "month" else _UNITS
        name = next((name for name in units if self.size % units[name] == 0), "second")
        return name if self.size == units[name] else f"{self.size / units[name]:g} {name}s"

    def to_document(self) -> Document:
        return dict(vars(self))

    @classmethod
    def from_document(cls, section: Section) -> "Grid":
        section.allow_only(*cls.__dataclass_fields__)
        unit: Unit = section.one_of("unit", get_args(Unit))
        grid = cls(unit, section.number("size", positive=True), section.number("start", 0.0))
        weekdays = section.optional_text("weekdays") or ALL_WEEKDAYS
        if len(weekdays) != 7 or not {"1"} <= set(weekdays) <= {"0", "1"}:
            raise section.error("weekdays", "must be seven digits of 0 or 1, and not all 0.")
        if unit == "month" and grid.size % 1:
            raise section.error("size", "must be a whole number of months.")
        day = section.position("day", 32) if section.has("day") else 1
        return replace(grid, weekdays=weekdays, day=max(day, 1))

    def _positions(self, times: Floats, slack: float) -> Any:
        """The `slack` allows for a local midnight that summer time moves to the day before."""
        if self.unit == "workday":
            return np.busday_count("1970-01-01", _days(times + slack + DAY), self.weekdays) - 1.0
        units = month_and_day(times + slack)[0] if self.unit == "month" else times
        return (units - self.start) / self.size


def weekday_of(times: Floats) -> Integers:
    """Return 0 for a Monday, and 6 for a Sunday."""
    return np.asarray((times // DAY + 3) % 7, np.intp)


def month_and_day(times: Floats) -> tuple[Integers, Integers]:
    """Return the months since 1970, and the day within each, from 1."""
    months = _days(times).astype("M8[M]")
    return months.astype(np.int64), (_days(times) - months).astype(np.int64) + 1


def _days(times: Floats) -> Any:
    return (times // DAY).astype(np.int64).astype("M8[D]")
