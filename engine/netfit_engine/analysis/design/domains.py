"""Conversion between the caller's values for an input and the cells of its axis."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from numbers import Real

import numpy as np

from netfit_engine.analysis.design.axes import Axis, Levels, Span
from netfit_engine.analysis.design.problem import Domain, Range, Value
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing
from netfit_engine.preprocess.calendar import DAY
from netfit_engine.preprocess.features import (
    CategoricalFeature,
    Feature,
    NumericFeature,
    ScalarFeature,
)
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.preprocess.transforms import Log, Transform
from netfit_engine.table.columns import Categorical, as_numbers
from netfit_engine.table.frames import as_table

LARGEST = 1e100
# A uniform distribution extends this many standard deviations from its mean.
_UNIFORM_REACH = math.sqrt(3)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# For each type of input: its Python type, its name in messages, and the smallest and largest cell
# that can be converted to a value.
_KINDS: dict[str, tuple[type, str, float, float]] = {
    "numeric": (Real, "a number", -LARGEST, LARGEST),
    "datetime": (date, "a date", -62_135_596_800, 253_402_300_799),
    "time": (time, "a time of day", 0, DAY - 1),
}


def scalar_features(features: Sequence[Feature]) -> list[ScalarFeature]:
    """Return the features, or raise SpecError if one is a text."""
    if texts := [one.name for one in features if isinstance(one, TextFeature)]:
        message = (
            f"A design cannot choose the text of {listing(texts)}. Train the model with that "
            "column in `exclude` or in `categorical`."
        )
        raise SpecError(f"inputs.{texts[0]}", message)
    return [one for one in features if not isinstance(one, TextFeature)]


def axis_of(feature: ScalarFeature, domain: Domain) -> Axis:
    """Return the axis of the values that `domain` allows, or raise SpecError if it is invalid."""
    if isinstance(domain, Range):
        if isinstance(feature, NumericFeature):
            return _bounded(feature, domain)
        if replace(domain, integer=domain.integer or None) != Range():
            raise _refusal(feature, f"Give one or a list of {listing(feature.categories)}.")
        return Levels(tuple(map(float, range(len(feature.categories)))) or (math.nan,))
    values = domain if isinstance(domain, Sequence) and not isinstance(domain, str) else [domain]
    if not values or (len(values) > 1 and None in values):
        raise _refusal(feature, "List one value or more, none of them missing.")
    return Levels(tuple(dict.fromkeys(_cell(feature, value) for value in values)))


def value_of(feature: ScalarFeature, axis: Axis, cell: float) -> Value:
    if math.isnan(cell):
        return None
    if isinstance(feature, CategoricalFeature):
        return feature.categories[int(cell)]
    if feature.type != "numeric":
        moment = _EPOCH + timedelta(seconds=cell)
        moment = moment if feature.utc_offset is None else moment.replace(tzinfo=None)
        return moment if feature.type == "datetime" else moment.time()
    is_whole = axis.size < math.inf and cell.is_integer() and abs(cell) <= 2**53
    return int(cell) if is_whole else cell


def seen_range(feature: NumericFeature) -> tuple[float, float]:
    """Return the feature's range in training, estimated from its scaling if it was not recorded."""
    with np.errstate(over="ignore"):
        reach = _UNIFORM_REACH * np.array([-feature.scale, feature.scale])
        low, high = feature.transform.invert(feature.center + reach)
    ends = [
        low if feature.min is None else feature.min,
        high if feature.max is None else feature.max,
    ]
    low, high = np.clip(sorted(ends), *_KINDS[feature.type][2:]).tolist()
    return low, high


def _bounded(feature: NumericFeature, bounds: Range) -> Axis:
    seen = seen_range(feature)
    low = seen[0] if bounds.min is None else _cell(feature, bounds.min)
    high = seen[1] if bounds.max is None else _cell(feature, bounds.max)
    if low > high:
        is_one_sided = None in (bounds.min, bounds.max)
        message = "This bound is beyond all that training saw, so give both of the bounds."
        raise _refusal(feature, message if is_one_sided else "The minimum is above the maximum.")
    if step := _step(feature, bounds, low, high):
        low, high = math.ceil(low / step) * step, math.floor(high / step) * step
        if low > high:
            raise _refusal(feature, "No whole value lies between the bounds.")
    scale = _scale(feature, bounds, low)
    start, end = scale.apply(np.array([low, high]))
    return Span(low, high, step, scale) if start < end else Levels((low,))


def _step(feature: NumericFeature, bounds: Range, low: float, high: float) -> float:
    if feature.type == "numeric":
        if bounds.integer is not None:
            return float(bounds.integer)
        is_whole = feature.whole and low.is_integer() and high.is_integer()
        return float(is_whole or (bounds == Range() and _is_switch(feature)))
    if feature.type == "time":
        if bounds.integer:
            raise _refusal(feature, "A time of day cannot be `integer`. List the times instead.")
        return 1.0
    ends = (low, high, feature.min or 0, feature.max or 0)
    has_hours = any(end % DAY for end in ends) or any(one <= DAY for one in feature.periods)
    return 1.0 if has_hours and not bounds.integer else DAY


def _is_switch(feature: NumericFeature) -> bool:
    """Return whether the feature took only the values 0 and 1 in training.

    Values from 0 to 1 with mean p have the variance p(1 − p) only if all are 0 or 1.
    """
    variance = feature.center * (1 - feature.center)
    return (feature.min, feature.max) == (0, 1) and math.isclose(feature.scale**2, variance)


def _scale(feature: NumericFeature, bounds: Range, low: float) -> Transform:
    """Return the axis's scale: log if requested, else the model's transform where it is defined."""
    if bounds.log and (feature.type != "numeric" or low <= Log.low):
        raise _refusal(feature, "`log` needs numbers, and a min above 0.")
    own = Log() if bounds.log else feature.transform.including(-math.inf, math.inf)
    return own if own.low < low else Transform()


def _cell(feature: ScalarFeature, value: Value) -> float:
    if value is None:
        return math.nan
    if isinstance(feature, CategoricalFeature):
        label = str(value) if isinstance(value, date | time) else value
        if (position := float(feature.cells(Categorical.of([label]))[0])) < 0:
            known = listing(feature.categories)
            raise _refusal(feature, f"Training never saw {listing([value])}, only {known}.")
        return position
    kind, wanted, least, most = _KINDS[feature.type]
    if not isinstance(value, kind):
        raise _refusal(feature, f"{listing([value])} is not {wanted}.")
    cell = float(as_numbers(as_table({"cell": [value]})["cell"])[0])
    if not least <= cell <= most:
        raise _refusal(feature, f"{listing([value])} is out of range.")
    return cell


def _refusal(feature: ScalarFeature, message: str) -> SpecError:
    return SpecError(f"inputs.{feature.name}", message)
