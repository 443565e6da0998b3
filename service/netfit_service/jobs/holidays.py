"""Turns the country that a forecast names into the dates of its holidays."""

from dataclasses import replace

import numpy as np

from netfit_engine import Spec, SpecError, Table
from netfit_engine.host import listing

# A model knows the holidays of this many years beyond its table, to which `history` may move it.
_YEARS_AHEAD = 10


def check_country(spec: Spec) -> None:
    if spec.forecast and isinstance(spec.forecast.holidays, str):
        _holidays_of(spec.forecast.holidays, range(0))


def with_holiday_dates(spec: Spec, table: Table) -> Spec:
    """Return the spec with the name of each holiday in place of its country."""
    if not (spec.forecast and isinstance(code := spec.forecast.holidays, str)):
        return spec
    times = np.asarray(table[spec.forecast.time])
    years = times[~np.isnat(times)].astype("M8[Y]").astype(int) + 1970
    dates = _holidays_of(
        code, range(max(years.min() - 1, 1), min(years.max() + _YEARS_AHEAD, 9999))
    )
    return replace(spec, forecast=replace(spec.forecast, holidays=dates))


def _holidays_of(code: str, years: range) -> dict[str, str]:
    import holidays  # It is slow to import, and few jobs need it.

    country, _, region = code.partition("-")
    regions = holidays.list_supported_countries().get(country := country.upper())
    if regions is None or (region and region.upper() not in regions):
        known = f" The regions of {country} are {listing(regions)}." if regions else ""
        message = (
            f"{listing([code])} is no ISO 3166 code with holidays, such as DE or DE-BY.{known}"
        )
        raise SpecError("forecast.holidays", message)
    found = holidays.country_holidays(country, region.upper() or None, years)
    return {day.isoformat(): name for day, name in sorted(found.items())}
