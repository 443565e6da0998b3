"""How one column becomes network inputs, learned from the training rows alone."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.data.document import Document, Section
from netfit_engine.data.labels import LabelIndex
from netfit_engine.data.scaling import Scaling, learn_scaling, weighted_mean
from netfit_engine.data.table import (
    Column,
    as_categorical,
    as_numbers,
    is_datetime,
    label_text,
)
from netfit_engine.data.transforms import Transform, read_transform, transform_field

MOST_CATEGORIES = 100
DAY = 86_400.0
CALENDAR_PERIODS = (DAY, 7 * DAY, 365.2425 * DAY)


@dataclass(frozen=True)
class NumericFeature:
    """A number, or a date as seconds since 1970. A missing value becomes `fill`.

    Its inputs are (transform(value) − center) / scale; then the sine and cosine of
    2π·value / period for each of `periods`; then, under `flag_missing`, 1 for a missing value.
    """

    name: str
    type: Literal["numeric", "datetime"] = "numeric"
    center: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    min: float | None = None
    max: float | None = None
    periods: tuple[float, ...] = ()
    flag_missing: bool = False
    transform: Transform = Transform()

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.periods) + self.flag_missing

    @classmethod
    def learn(
        cls, name: str, column: Column, weights: Floats | None, scaling: Scaling
    ) -> "NumericFeature":
        kind: Literal["numeric", "datetime"] = "datetime" if is_datetime(column) else "numeric"
        numbers = as_numbers(column)
        present = ~np.isnan(numbers)
        if not present.any():
            return cls(name, kind)
        values, weights = numbers[present], None if weights is None else weights[present]
        # Raw seconds since 1970 would swamp any network.
        scaling = "standard" if kind == "datetime" and scaling == "none" else scaling
        return cls(
            name,
            kind,
            *learn_scaling(values, weights, scaling),
            fill=weighted_mean(values, weights),
            min=float(values.min()),
            max=float(values.max()),
            periods=_periods_seen(values) if kind == "datetime" else (),
            flag_missing=not present.all(),
        )

    def cells(self, column: Column) -> Floats:
        return as_numbers(column)

    def to_document(self) -> Document:
        document = vars(self) | {"periods": list(self.periods)}
        del document["transform"]
        return document | transform_field(self.transform)

    @classmethod
    def from_document(cls, section: Section) -> "NumericFeature":
        section.allow_only(*cls.__dataclass_fields__)
        kind: Literal["numeric", "datetime"]
        kind = section.one_of("type", ("numeric", "datetime"), "numeric")
        periods = section.labels("periods") if section.has("periods") else ()
        if periods and (kind == "numeric" or section.array("periods", (None,)).min() <= 0):
            raise section.error("periods", "must be above 0, and are for datetime features only.")
        low, high = section.optional_number("min"), section.optional_number("max")
        if low is not None and high is not None and low > high:
            raise section.error("min", "must not be above max.")
        return cls(
            section.text("name"),
            kind,
            center=section.number("center", 0.0),
            scale=section.number("scale", 1.0, positive=True),
            fill=section.number("fill", section.number("center", 0.0)),
            min=low,
            max=high,
            periods=tuple(map(float, periods)),
            flag_missing=section.flag("flag_missing"),
            transform=read_transform(section),
        )


@dataclass(frozen=True)
class CategoricalFeature:
    """A label. Its inputs are one for each of `categories`, all 0 for any other label.

    A missing label has a last input of its own under `flag_missing`, and else becomes `fill`.
    """

    name: str
    categories: tuple[str, ...]
    fill: str | None = None
    flag_missing: bool = False
    type: ClassVar[Literal["categorical"]] = "categorical"

    @property
    def width(self) -> int:
        return len(self.categories) + self.flag_missing

    @classmethod
    def learn(cls, name: str, column: Column, weights: Floats | None) -> "CategoricalFeature":
        labels = as_categorical(column)
        counts = np.bincount(labels.codes + 1, weights)
        flag_missing, counts = bool(counts[0]), counts[1:]
        texts = {level: label_text(labels.levels[level]) for level in np.flatnonzero(counts)}
        commonest = sorted(texts, key=lambda level: (-counts[level], texts[level]))
        kept = [texts[level] for level in commonest[:MOST_CATEGORIES]]
        return cls(name, tuple(sorted(kept)), None if flag_missing else kept[0], flag_missing)

    def cells(self, column: Column) -> Floats:
        """Each row's position in `categories`: NaN for a missing label, and -1 for any other."""
        return np.asarray(self._index.positions(column, missing=math.nan, unseen=-1.0))

    @property
    def spellings(self) -> dict[str, int]:
        """The position of each text that stands for a category."""
        return self._index.spellings

    @property
    def position_of_missing(self) -> int:
        if self.flag_missing:
            return len(self.categories)
        return -1 if self.fill is None else self.categories.index(self.fill)

    def to_document(self) -> Document:
        return {
            "name": self.name,
            "type": self.type,
            "categories": list(self.categories),
            "fill": self.fill,
            "flag_missing": self.flag_missing,
        }

    @classmethod
    def from_document(cls, section: Section) -> "CategoricalFeature":
        section.allow_only("name", "type", "categories", "fill", "flag_missing")
        categories = tuple(map(label_text, section.labels("categories")))
        fill = section.one_of("fill", categories) if section.has("fill") else None
        feature = cls(section.text("name"), categories, fill, section.flag("flag_missing"))
        if feature.width == 0:
            raise section.error("categories", "must not be empty.")
        return feature

    @cached_property
    def _index(self) -> "LabelIndex":
        return LabelIndex(self.categories)


Feature = NumericFeature | CategoricalFeature


def feature_from_document(section: Section) -> Feature:
    kind = section.one_of("type", ("numeric", "categorical", "datetime"), "numeric")
    return (CategoricalFeature if kind == "categorical" else NumericFeature).from_document(section)


def _periods_seen(seconds: Floats) -> tuple[float, ...]:
    """The calendar's cycles that the dates run through, at more than one phase."""
    span = np.ptp(seconds)
    return tuple(
        period
        for period in CALENDAR_PERIODS
        if span >= 0.9 * period and np.ptp(seconds % period) > 0.01 * period
    )
