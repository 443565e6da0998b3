"""Finds a model's features among a caller's columns.

A column with several units gives a model two features: its numbers, and their units as labels. A
caller need not send the second, which is then read from the same column as the first.
"""

from collections.abc import Sequence

from netfit_engine.host import CategoricalFeature, Feature
from netfit_service.ingest.names import find_columns, match_columns


def unit_source(feature: Feature) -> str | None:
    """Return the name of the column whose units this feature holds, if it holds any."""
    return feature.unit_of if isinstance(feature, CategoricalFeature) else None


def source_names(features: Sequence[Feature], given: Sequence[str]) -> list[str]:
    """Return the name of the column that each feature is read from, if these are `given`."""
    names = [feature.name for feature in features]
    for at, feature in enumerate(features):
        if (source := unit_source(feature)) and not find_columns([feature.name], given)[0]:
            names[at] = source
    return names


def named_positions(features: Sequence[Feature], given: Sequence[str]) -> list[int]:
    """Return the position of each feature's column among the `given` names, or refuse them."""
    names = source_names(features, given)
    found = match_columns(list(dict.fromkeys(names)), given)
    return [found[name] for name in names]


def listed_positions(features: Sequence[Feature], width: int) -> list[int] | None:
    """Return each feature's position in a row of `width` unnamed values, or None if none fits."""
    if width == len(features):
        return list(range(width))
    names = [feature.name for feature in features]
    columns = [one.name for one in features if unit_source(one) not in names]
    return named_positions(features, columns) if width == len(columns) else None
