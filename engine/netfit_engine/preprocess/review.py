"""Warns about cells that were imputed, or that lie outside what training covered."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.notices import Notice, listing
from netfit_engine.preprocess.features import CategoricalFeature, Feature
from netfit_engine.table.columns import Column, Table, as_categorical, label_text

# A value counts as extrapolation if it is beyond the training range by this share of the range.
FAR = 0.25
_IMPUTED = "imputed", "Missing values of {} were filled in."
_EXTRAPOLATED = "extrapolation", "Values of {} lie far outside the range seen in training."
_UNSEEN = "unseen_category", "Some categories of {} were absent from training, or too rare there."


class Review:
    """Checks cells against the training range of the `features`, each on its own scale."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._low, self._high = np.array([_trusted_range(f) for f in features]).T

    def warnings(self, cells: Floats) -> list[Notice]:
        """Return notices of the imputed, extrapolated and unseen values among the cells (N, F)."""
        cells = cells[:, : len(self._features)]
        is_trusted = (cells >= self._low) & (cells <= self._high)
        if np.count_nonzero(is_trusted) == is_trusted.size:
            return []
        notices = []
        flagged = np.flatnonzero(~is_trusted.all(axis=0)).tolist()
        for at in sorted(flagged, key=lambda at: self._features[at].type == "categorical"):
            feature, is_missing = self._features[at], np.isnan(cells[:, at])
            beyond = _UNSEEN if feature.type == "categorical" else _EXTRAPOLATED
            notices += _notices(_IMPUTED, feature, is_missing)
            notices += _notices(beyond, feature, ~is_trusted[:, at] & ~is_missing)
        return notices


def _trusted_range(feature: Feature) -> tuple[float, float]:
    if isinstance(feature, CategoricalFeature):
        return 0.0, math.inf
    if feature.type == "text":
        return -math.inf, math.inf
    if feature.type != "numeric" and feature.transform.is_constant:
        return -math.inf, math.inf  # Only its cycles are inputs, and those repeat.
    low = -math.inf if feature.min is None else feature.min
    high = math.inf if feature.max is None else feature.max
    margin = FAR * high - FAR * low if math.isfinite(low) and math.isfinite(high) else 0.0
    if not margin or feature.type != "numeric":
        return low - margin, high + margin
    # A column that was never negative may be non-negative by nature, so its margin stops at 0.
    least, most = max(low - margin, 0.0) if low >= 0 else low - margin, high + margin
    if feature.transform.name != "none":
        own = feature.transform.including(-math.inf, math.inf).around(low, high, FAR)
        return max(least, own[0]), min(most, own[1])
    return least, most


def unseen_labels(features: Sequence[Feature], table: Table, cells: Floats) -> dict[str, list[str]]:
    """Return the labels of `table` that no category matched in its `cells` (N, F), by feature."""
    return {
        feature.name: _distinct(table[feature.name][is_unseen])
        for at, feature in enumerate(features)
        if feature.type == "categorical" and (is_unseen := cells[:, at] == -1).any()
    }


def naming_unseen(notices: list[Notice], unseen: Mapping[str, Sequence[str]]) -> list[Notice]:
    """Return the notices, with the `unseen` labels of each column named in the one about them."""
    return [
        replace(one, message=f"{one.message} They are {listing(unseen[one.column])}.")
        if one.code == _UNSEEN[0] and one.column is not None and one.column in unseen
        else one
        for one in notices
    ]


def _distinct(column: Column) -> list[str]:
    labels = as_categorical(column)
    return [label_text(labels.levels[code]) for code in np.unique(labels.codes)]


def unfamiliar_warnings(novelty: Floats) -> list[Notice]:
    """Return a notice of the rows whose `novelty` (N, 1) is 1 or more, if there are any."""
    is_unfamiliar = novelty[:, 0] >= 1
    if not np.count_nonzero(is_unfamiliar):
        return []
    message = (
        "These rows are unlike any in training, so their predictions may be far off. "
        "Check their units, and whether such values can occur together."
    )
    return [Notice.about_rows("unfamiliar", message, None, is_unfamiliar)]


def _notices(kind: tuple[str, str], feature: Feature, concerned: Mask) -> list[Notice]:
    if not concerned.any():
        return []
    code, message = kind
    return [
        Notice.about_rows(code, message.format(listing([feature.name])), feature.name, concerned)
    ]
