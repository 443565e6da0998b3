"""Converts a table's columns to the matrix of network inputs.

The columns first become *cells*: one number for each of the F features, or NaN where it is missing.
A text has further cells, which follow those of all features.
Exported models start from the cells. Each NumPy call handles all the columns of one kind, because
the time of a small request depends on the number of calls and not on the number of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import FEWEST_ROWS, row_blocks
from netfit_engine.common.errors import PredictionError
from netfit_engine.common.notices import listing
from netfit_engine.common.program import is_symbol, lookup
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.preprocess.transforms import ColumnTransforms, Transform
from netfit_engine.table.columns import Table, row_count

# One-hot inputs are far wider than the table, so they are made this many numbers at a time.
ENCODED_AT_ONCE = 2**18


@dataclass(frozen=True)
class Encoding:
    """The F `features` of a model, which together turn a table into D network inputs."""

    features: tuple[Feature, ...]

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """The slice of the D inputs that each feature fills."""
        ends = list(accumulate(feature.width for feature in self.features))
        return tuple(map(slice, [0, *ends], ends))

    @cached_property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    @cached_property
    def code_counts(self) -> tuple[int, ...]:
        """The number of codes of each categorical feature. Code 0 stands for an unseen label."""
        return tuple(1 + feature.levels for feature in self._labels.features)

    def total_width(self, codes: bool) -> int:
        return self.width + codes * len(self.code_counts)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def texts(self) -> dict[int, TextFeature]:
        """The text features, by their positions."""
        return {at: one for at, one in enumerate(self.features) if isinstance(one, TextFeature)}

    @cached_property
    def owners(self) -> Integers:
        """For each cell, the position of its feature."""
        further = (at for at, one in self.texts.items() for _ in range(one.cell_count - 1))
        return np.array([*range(len(self.features)), *further])

    @cached_property
    def text_cells(self) -> dict[int, Integers]:
        """The positions of each text feature's cells, by its own position."""
        return {at: np.flatnonzero(self.owners == at) for at in self.texts}

    def cells(self, table: Table) -> Floats:
        """Return the table's cells, or raise PredictionError if it lacks a column."""
        if absent := [name for name in self.names if name not in table]:
            raise PredictionError("missing_columns", f"The table lacks {listing(absent)}.")
        cells, is_one = np.empty((len(self.owners), row_count(table))), row_count(table) == 1
        for at, feature in enumerate(self.features):
            if isinstance(feature, TextFeature):
                cells[self.text_cells[at]] = feature.cells(table[feature.name]).T
            else:
                cells[at] = (feature.cell if is_one else feature.cells)(table[feature.name])
        return self.without_markers(cells.T)

    def without_markers(self, cells: Floats) -> Floats:
        """Return the cells with NaN for each number that marked a missing value in training."""
        for marker, is_used in self._markers.items():
            cells = np.where((cells == marker) * is_used, np.nan, cells)
        return cells

    def blocks(self, rows: int) -> list[slice]:
        """Split this many rows into blocks whose inputs take little memory."""
        return row_blocks(rows, max(FEWEST_ROWS, ENCODED_AT_ONCE // self.width))

    def encode(self, table: Table, codes: bool = False) -> Floats:
        """Return the `inputs` of the table's rows, in column-major order."""
        cells, width = self.cells(table), self.total_width(codes)
        # If there are as many inputs as cells, the inputs overwrite the cells to save memory.
        inputs = cells if cells.shape[1] == width else np.empty((len(cells), width), order="F")
        for block in self.blocks(len(cells)):
            inputs[block] = self.inputs(cells[block], codes)
        return inputs

    def inputs(self, cells: Floats, codes: bool = False) -> Floats:
        """Return the network inputs (N, D) for the cells (N, F).

        With `codes`, the code of each categorical feature is appended, for networks that embed
        them.
        """
        texts = [one.inputs(cells[:, self.text_cells[at]]) for at, one in self.texts.items()]
        parts = [*self._numbers.inputs(cells), *texts, *self._labels.inputs(cells, codes)]
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        return joined if self._order is None else joined[:, self._order[: joined.shape[1]]]

    def slopes(self, cells: Floats) -> Floats:
        """Return the derivative (N, F) of each feature's first input by its cell; 0 for labels."""
        slopes = np.zeros(cells.shape)
        if self._numbers.features:
            slopes[:, self._numbers.columns] = self._numbers.slopes(cells)
        return slopes

    def reordered(self, names: Sequence[str]) -> tuple["Encoding", Integers]:
        """With its features in this order, and the former position of each of its inputs."""
        order = [self.names.index(name) for name in names]
        labels = self._labels.columns.tolist()
        codes = [self.width + labels.index(index) for index in order if index in labels]
        inputs = np.array([*np.r_[tuple(self.spans[index] for index in order)], *codes])
        return Encoding(tuple(self.features[index] for index in order)), inputs

    @cached_property
    def _markers(self) -> dict[float, Mask]:
        """For each number that marks missing values, the features in which it does."""
        each = [f.missing_numbers if isinstance(f, NumericFeature) else [] for f in self.features]
        markers = set[float]().union(*each)
        return {one: np.array([one in own for own in each])[self.owners] for one in markers}

    @cached_property
    def _numbers(self) -> "_Numbers":
        return _Numbers(self.features, self.spans)

    @cached_property
    def _labels(self) -> "_Labels":
        return _Labels(self.features, self.spans)

    @cached_property
    def _order(self) -> Integers | None:
        codes = range(self.width, self.total_width(True))
        texts = (place for at in self.texts for place in np.r_[self.spans[at]])
        places = np.array([*self._numbers.places, *texts, *self._labels.places, *codes])
        return None if (np.diff(places) > 0).all() else np.argsort(places)


class _Numbers:
    """Encodes the numeric features, from `columns` of the cells to `places` among the inputs."""

    def __init__(self, features: Sequence[Feature], spans: Sequence[slice]) -> None:
        found = {at: one for at, one in enumerate(features) if isinstance(one, NumericFeature)}
        self.features, self.columns = list(found.values()), np.array(list(found), np.intp)
        self._are_all = len(found) == len(features)
        self._fills, self._centers, self._scales = (
            np.array([getattr(one, name) for one in self.features])
            for name in ("fill", "center", "scale")
        )
        self._transforms = ColumnTransforms([one.transform for one in self.features])
        self._flagged = np.flatnonzero([one.flag_missing for one in self.features])
        # A cosine is a sine that is a quarter of a turn ahead.
        waves = [
            (index, period, turns)
            for index, one in enumerate(self.features)
            for period in one.periods
            for turns in (0.0, 0.25)
        ]
        waving, self._periods, self._phases = np.array(waves).reshape(-1, 3).T
        self._waving = waving.astype(np.intp)
        self._fades = np.array([self.features[i].fade_missing for i in self._waving], np.float64)
        own = [(spans[at].start, one) for at, one in found.items()]
        self.places = [
            *(start for start, _ in own),
            *(start + 1 + wave for start, one in own for wave in range(2 * len(one.periods))),
            *(start + one.width - 1 for start, one in own if one.flag_missing),
        ]

    def inputs(self, cells: Floats) -> list[Floats]:
        if not self.features:
            return []
        values, missing = self._filled(cells)
        scaled = self._transforms.map(Transform.apply, values) - self._centers
        scaled /= self._scales
        parts: list[Any] = [scaled]
        if len(self._waving):
            turns = values[:, self._waving] / self._periods
            waves = np.sin(2 * np.pi * (turns - np.floor(turns) + self._phases))
            parts.append(waves * (1 - missing[:, self._waving] * self._fades))
        if len(self._flagged):
            parts.append(missing[:, self._flagged])
        return parts

    def slopes(self, cells: Floats) -> Floats:
        slopes = self._transforms.map(Transform.derivative, self._filled(cells)[0])
        return np.asarray(slopes / self._scales)

    def _filled(self, cells: Floats) -> tuple[Floats, Mask]:
        values = cells if self._are_all else cells[:, self.columns]
        missing = np.isnan(values)
        if is_symbol(values) or np.count_nonzero(missing):
            values = np.where(missing, self._fills, values)
        return values, missing


class _Labels:
    """Encodes the categorical features, from `columns` of the cells to `places` in the inputs."""

    def __init__(self, features: Sequence[Feature], spans: Sequence[slice]) -> None:
        found = {at: one for at, one in enumerate(features) if isinstance(one, CategoricalFeature)}
        self.features, self.columns = list(found.values()), np.array(list(found), np.intp)
        self._fills = np.array([one.position_of_missing for one in self.features], np.float64)
        one_hot = [one.levels if one.effects is None else 0 for one in self.features]
        self._owners = np.repeat(np.arange(len(found)), one_hot)
        self._codes = np.array([1.0 + level for levels in one_hot for level in range(levels)])
        self._tables = {
            index: np.vstack([np.zeros(one.width), one.effects])
            for index, one in enumerate(self.features)
            if one.effects is not None
        }
        in_order = sorted(found, key=lambda at: found[at].effects is not None)
        self.places = [place for at in in_order for place in range(spans[at].start, spans[at].stop)]

    def inputs(self, cells: Floats, with_codes: bool) -> list[Floats]:
        if not self.features:
            return []
        positions = cells[:, self.columns]
        codes = np.where(np.isnan(positions), self._fills, positions) + 1
        parts = [np.equal(codes[:, self._owners], self._codes) * 1.0] if len(self._codes) else []
        parts += [lookup(table, codes[:, [index]]) for index, table in self._tables.items()]
        return [*parts, codes] if with_codes else parts
