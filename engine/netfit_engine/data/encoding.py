"""From a table's columns to the matrix of network inputs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TypeGuard

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.data.features import MISSING, UNSEEN, CategoricalFeature, Feature, NumericFeature
from netfit_engine.data.scaling import Scaling
from netfit_engine.data.table import Categorical, NumberTable, Table, as_numbers

# A value is far outside the training range when beyond it by this share of the range.
FAR = 0.25


@dataclass(frozen=True)
class Encoding:
    features: tuple[Feature, ...]

    @classmethod
    def learn(
        cls, inputs: Table, categorical: Collection[str], scaling: Scaling, weights: Floats | None
    ) -> "Encoding":
        return cls(
            tuple(
                CategoricalFeature.learn(name, column, weights)
                if name in categorical or isinstance(column, Categorical)
                else NumericFeature.learn(name, column, weights, scaling)
                for name, column in inputs.items()
            )
        )

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Which of the D inputs each feature fills."""
        ends = list(accumulate(feature.width for feature in self.features))
        return tuple(map(slice, [0, *ends], ends))

    @cached_property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    def row_count(self, table: Table) -> int:
        if self._is_stacked(table) and self._plain_scaling is not None:
            return int(table.stacked.shape[1])
        if absent := [feature.name for feature in self.features if feature.name not in table]:
            raise PredictionError("missing_columns", f"The table lacks {listing(absent)}.")
        return len(table[self.features[0].name])

    def encode(self, table: Table) -> Floats:
        """The inputs (N, D), with each input's rows contiguous."""
        rows = self.row_count(table)
        if self._plain_scaling is not None:
            # All columns in each call, since a small request pays for the calls, not the rows.
            centers, scales, fills = self._plain_scaling
            values = self._stacked_numbers(table)
            if np.count_nonzero(missing := np.isnan(values)):
                values = np.where(missing, fills, values)
            inputs = values - centers
            inputs /= scales
            return inputs.T
        inputs = np.empty((self.width, rows))
        for feature, span in zip(self.features, self.spans, strict=True):
            feature.encode(table[feature.name], inputs[span])
        return inputs.T

    def review(self, table: Table) -> list[Notice]:
        """Warnings of the cells that were imputed, or that training says little about."""
        notices: list[Notice] = []
        for feature, low, high in self._numeric_in_doubt(table):
            values = as_numbers(table[feature.name])
            notices += _notices(_IMPUTED, feature, np.isnan(values))
            notices += _notices(_EXTRAPOLATED, feature, (values < low) | (values > high))
        for other in self._categorical:
            positions = other.positions(table[other.name])
            notices += _notices(_IMPUTED, other, positions == MISSING)
            notices += _notices(_UNSEEN, other, positions == UNSEEN)
        return notices

    def _numeric_in_doubt(self, table: Table) -> list[tuple[NumericFeature, float, float]]:
        """One comparison for all numeric columns, since a small request pays for each call."""
        if not self._numeric:
            return []
        values, (low, high) = self._stacked_numbers(table), self._trusted_ranges
        trusted = (values >= low) & (values <= high)
        if np.count_nonzero(trusted) == trusted.size:
            return []
        in_doubt = np.flatnonzero(~trusted.all(axis=1))
        return [(self._numeric[i], low[i, 0], high[i, 0]) for i in in_doubt]

    def _stacked_numbers(self, table: Table) -> Floats:
        """A row for each numeric feature, not to be written to."""
        if self._is_stacked(table):
            return table.stacked
        return np.array([as_numbers(table[name]) for name in self._numeric_names])

    def _is_stacked(self, table: Table) -> TypeGuard[NumberTable]:
        return type(table) is NumberTable and table.names == self._numeric_names

    @cached_property
    def _numeric_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self._numeric)

    @cached_property
    def _numeric(self) -> list[NumericFeature]:
        return [feature for feature in self.features if isinstance(feature, NumericFeature)]

    @cached_property
    def _categorical(self) -> list[CategoricalFeature]:
        return [feature for feature in self.features if isinstance(feature, CategoricalFeature)]

    @cached_property
    def _plain_scaling(self) -> tuple[Floats, ...] | None:
        """Centers, scales and fills, each (D, 1), if every feature is one number and no more."""
        if not len(self._numeric) == len(self.features) == self.width:
            return None
        return tuple(np.array([[f.center, f.scale, f.fill] for f in self._numeric]).T[:, :, None])

    @cached_property
    def _trusted_ranges(self) -> tuple[Floats, Floats]:
        low = np.array([[-np.inf if f.min is None else f.min] for f in self._numeric])
        high = np.array([[np.inf if f.max is None else f.max] for f in self._numeric])
        margin = np.nan_to_num(FAR * high - FAR * low, posinf=0.0)
        return low - margin, high + margin


_IMPUTED = "imputed", "Missing values of {} were filled in as in training."
_EXTRAPOLATED = "extrapolation", "Values of {} lie far outside the range seen in training."
_UNSEEN = "unseen_category", "Some categories of {} were absent from training, or too rare there."


def _notices(kind: tuple[str, str], feature: Feature, concerned: Mask) -> list[Notice]:
    if not concerned.any():
        return []
    code, message = kind
    return [
        Notice.about_rows(code, message.format(listing([feature.name])), feature.name, concerned)
    ]
