"""A summary of the training table: a histogram of each input, and synthetic background rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.table.document import Document, Section

MOST_MARKS = 32


@dataclass(frozen=True)
class Bins:
    """The histogram bins of one feature's cells. The last bin is for missing values.

    For numbers, `marks` are edges: there is a bin below the first, one from each edge up to the
    next, and one above the last. For categories, they are the indices of the labels that have a bin
    of their own, and the first bin takes all other labels.
    """

    marks: Floats
    is_categorical: bool

    def __len__(self) -> int:
        return len(self.marks) + 2

    def count(self, cells: Floats) -> Integers:
        if self.is_categorical:
            bins = np.equal.outer(cells, self.marks) @ np.arange(1, len(self.marks) + 1)
        else:
            bins = np.searchsorted(self.marks[:-1], cells, "right") + (cells > self.marks[-1])
        return np.bincount(np.where(np.isnan(cells), len(self) - 1, bins), minlength=len(self))

    @cached_property
    def typical_cells(self) -> Floats:
        """A representative cell for each bin."""
        if self.is_categorical:
            return np.hstack([-1.0, self.marks, np.nan])
        low, high = self.marks[[0, -1]]
        beyond = high / 4 - low / 4
        middles = self.marks[:-1] / 2 + self.marks[1:] / 2
        return np.hstack([low - beyond, middles, high + beyond, np.nan])


@dataclass(frozen=True)
class ColumnProfile:
    """One feature's histogram and background. `counts` has the number of rows in each bin.

    `background` holds the feature's first cell in each of the B background rows. A text has its
    other cells in `further` (B, cells − 1).
    """

    bins: Bins
    counts: Floats
    background: Floats
    further: Floats | None = None

    @property
    def typical_cell(self) -> float | None:
        """The commonest category, or an approximate median."""
        if self.bins.is_categorical:
            counts = self.counts[1:-1]
            return float(self.bins.marks[counts.argmax()]) if counts.any() else None
        present = np.sort(self.background[~np.isnan(self.background)])
        return float(present[len(present) // 2]) if len(present) else None

    def to_document(self) -> Document:
        return {
            "marks": self.bins.marks.tolist(),
            "counts": self.counts.astype(int).tolist(),
            "background": [None if np.isnan(cell) else cell for cell in self.background.tolist()],
            **({} if self.further is None else {"further": self.further.tolist()}),
        }

    @classmethod
    def from_document(cls, section: Section, feature: Feature) -> "ColumnProfile":
        section.allow_only("marks", "counts", "background", *["further"] * (feature.type == "text"))
        marks, background = section.array("marks", (None,)), section.cells("background")
        if len(marks) > MOST_MARKS or (marks[1:] < marks[:-1]).any():
            raise section.error("marks", f"must be at most {MOST_MARKS} numbers in rising order.")
        if isinstance(feature, CategoricalFeature):
            positions = np.r_[marks, background[~np.isnan(background) & (background != -1)]]
            if not np.isin(positions, np.arange(max(1, len(feature.categories)))).all():
                raise section.error("background", "and marks must be positions of categories.")
        bins = Bins(marks, feature.type == "categorical")
        counts = section.array("counts", (len(bins),))
        if counts.min() < 0 or not 1 <= counts.max() < 2**53:
            raise section.error("counts", "must be numbers of rows, and not all 0.")
        if isinstance(feature, TextFeature):
            further = section.array("further", (len(background), feature.cell_count - 1))
            return cls(bins, counts, background, further)
        return cls(bins, counts, background)


Profile = Mapping[str, ColumnProfile]


def read_profile(section: Section, encoding: Encoding) -> Profile:
    section.allow_only(*encoding.names)
    profile = {
        feature.name: ColumnProfile.from_document(section.section(feature.name), feature)
        for feature in encoding.features
    }
    sizes = {len(column.background) for column in profile.values()}
    if len(sizes) > 1 or max(sizes) > background_size(len(profile)):
        message = f"must have backgrounds of one length, up to {background_size(len(profile))}."
        raise section.error(encoding.names[0], f"and the other inputs {message}")
    return profile


def background_size(features: int) -> int:
    """Return the number of background rows, which is smaller if there are many features.

    An explanation makes two predictions for each background row and feature.
    """
    return int(np.clip(4096 // features, 4, 32))


def background_cells(encoding: Encoding, profile: Profile | None) -> Floats:
    """Return the cells of the background rows or, with no profile, one row of fill values."""
    if profile is None:
        fills = [f.fill if isinstance(f, NumericFeature) else np.nan for f in encoding.features]
        return np.array([fills], np.float64)[:, encoding.owners]
    columns = [profile[name] for name in encoding.names]
    further = (one.further for one in columns if one.further is not None)
    return np.column_stack([*(one.background for one in columns), *further])
