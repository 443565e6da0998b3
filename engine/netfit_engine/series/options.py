"""What a job says to ask for a forecast."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing
from netfit_engine.common.options import Auto, Options, option

MOST_HORIZON = 2000
Step = Literal["minute", "hour", "day", "business_day", "week", "month", "quarter", "year"]
Combine = Literal["sum", "mean", "last"]


@dataclass(frozen=True, kw_only=True)
class Forecast(Options):
    """Predict the next steps of one series or of many, from their own past."""

    time: str = field(metadata={"description": "The column of dates, or of whole numbers."})
    horizon: int = field(
        metadata={
            "description": "How many steps ahead to forecast.",
            "bounds": {"ge": 1, "le": MOST_HORIZON},
        }
    )
    series: tuple[str, ...] = option(
        (), "The columns that tell the series apart, if there are any."
    )
    known: tuple[str, ...] = option(
        (), "Columns that are known ahead. Any other is used only as it was at the origin."
    )
    holidays: str | dict[str, str] | None = option(
        None, "A country such as `DE` or a region such as `DE-BY`, or the name of each ISO date."
    )
    step: Step | Auto = option("auto", "The time between two values. By default the times show it.")
    combine: Combine | None = option(
        None, "How to make one value of several rows in the same step and series."
    )
    gaps: Literal["unknown", "zero"] = option(
        "unknown", "What a step without a row means, once its series has begun."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for day in self.holidays if isinstance(self.holidays, dict) else ():
            try:
                is_plain = date.fromisoformat(day).isoformat() == day
            except ValueError:
                is_plain = False
            if not is_plain:
                raise SpecError("holidays", f"Write {listing([day])} as in 2027-12-25.")
