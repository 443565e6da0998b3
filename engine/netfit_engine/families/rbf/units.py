"""Converts widths and centres between the table's columns and units and the network's inputs."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing
from netfit_engine.families.rbf.options import Point
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.table.columns import Categorical, Column

POINTS = "model.centers.points"


def input_columns(encoding: Encoding) -> Integers:
    """Return, for each input, the position of the feature that it comes from."""
    return np.repeat(np.arange(len(encoding.features)), [f.width for f in encoding.features])


def input_widths(width: float | dict[str, float], encoding: Encoding) -> Floats:
    if not isinstance(width, dict):
        return np.full(encoding.width, float(width))
    scaled = np.array([width[feature.name] / _unit(feature) for feature in encoding.features])
    return np.asarray(scaled[input_columns(encoding)])


def column_widths(widths: Floats, encoding: Encoding) -> dict[str, float]:
    return {
        feature.name: float(widths[span.start]) * _unit(feature)
        for feature, span in zip(encoding.features, encoding.spans, strict=True)
    }


def encoded_points(points: Sequence[Point], encoding: Encoding) -> Floats:
    values = _by_column(points, [feature.name for feature in encoding.features])
    return encoding.encode({f.name: _column(f, values[f.name]) for f in encoding.features})


def check_amounts(points: Sequence[Point], types: Mapping[str, str]) -> None:
    """Raise SpecError if a point has an invalid number or date.

    `types` maps each feature to its type, in order. Labels are not checked here, because only the
    training rows can tell whether one is known.
    """
    for name, values in _by_column(points, list(types)).items():
        for value in values if types[name] != "categorical" and types[name] != "text" else ():
            _number(name, types[name], value)


def _by_column(points: Sequence[Point], names: Sequence[str]) -> dict[str, list[float | str]]:
    maps = [p if isinstance(p, dict) else dict(zip(names, p, strict=True)) for p in points]
    return {name: [point[name] for point in maps] for name in names}


def _unit(feature: Feature) -> float:
    return feature.scale if isinstance(feature, NumericFeature) else 1.0


def _column(feature: Feature, values: list[float | str]) -> Column:
    if isinstance(feature, CategoricalFeature):
        labels = Categorical.of(values)
        if (is_unseen := feature.cells(labels) < 0).any():
            raise SpecError(
                POINTS,
                f"No training row has {listing([values[is_unseen.argmax()]])} in "
                f"{listing([feature.name])}. Use one of {listing(feature.categories)}.",
            )
        return labels
    if feature.type == "text":
        return Categorical.of(values)
    return np.array(
        [_number(feature.name, feature.type, value) for value in values], dtype=np.float64
    )


def _number(name: str, kind: str, value: float | str) -> float:
    if not isinstance(value, str):
        return value
    if kind != "datetime":
        raise SpecError(POINTS, f"{listing([name])} needs a number, not {listing([value])}.")
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise SpecError(POINTS, f"Write the date {listing([value])} in ISO 8601.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
