"""How one column becomes network inputs, learned from the training rows alone."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, cast, get_args

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.notices import listing
from netfit_engine.common.options import Auto
from netfit_engine.preprocess.calendar import DAY, periods_seen, with_overtones
from netfit_engine.preprocess.scaling import Scaling, learn_scaling, weighted_mean
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.preprocess.transforms import Asinh, Transform, read_transform, transform_field
from netfit_engine.preprocess.treatments import Treatment, fit_transform, inliers
from netfit_engine.table.columns import (
    Categorical,
    Column,
    as_categorical,
    as_numbers,
    label_text,
    type_of,
)
from netfit_engine.table.document import Document, Section
from netfit_engine.table.labels import LabelIndex

NumberType = Literal["numeric", "datetime", "time"]
# A target-encoded feature keeps at most this many levels, which bounds the size of a model.
MOST_LEVELS = 20_000


@dataclass(frozen=True)
class NumericFeature:
    """A number, a date as seconds since 1970, or a time as seconds since midnight.

    Its first input is (transform(value) − center) / scale. The sine and cosine of 2π·value / period
    follow for each of `periods`. With `flag_missing`, a last input is 1 for a missing value.

    A missing value is replaced by `fill`. With `fade_missing` its sines and cosines are 0, which is
    their mean over a period. `format` is how the training table spelt the values, and `missing`
    lists its markers of a missing value. A number that equals a marker is missing too. `units` are
    those that its numbers were written with. A date with a `utc_offset` is on the local clock, and
    `last_year` is the latest year that two digits stand for. A number is `whole` if it was so in
    every training row.
    """

    name: str
    type: NumberType = "numeric"
    center: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    min: float | None = None
    max: float | None = None
    periods: tuple[float, ...] = ()
    flag_missing: bool = False
    transform: Transform = Transform()
    fade_missing: bool = False
    format: str | None = None
    missing: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    utc_offset: float | None = None
    last_year: int | None = None
    whole: bool = False

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.periods) + self.flag_missing

    @classmethod
    def learn(
        cls,
        name: str,
        column: Column,
        weights: Floats | None,
        scaling: Scaling | Auto,
        treatment: Treatment,
        curvature: float = 0.0,
    ) -> "NumericFeature":
        """Return the feature fitted to the training rows of `column`, with these row `weights`.

        `treatment` names its transform, unless a nonzero `curvature` selects `Asinh.warp` instead.
        """
        kind, numbers = cast(NumberType, type_of(column)), as_numbers(column)
        present = ~np.isnan(numbers)
        if not present.any():
            return cls(name, kind)
        values, weights = numbers[present], None if weights is None else weights[present]
        is_warped = curvature and values.min() < values.max()
        transform = Asinh.warp(values, curvature) if is_warped else fit_transform(treatment, values)
        reshaped = transform.apply(values)
        ranged = values if transform.is_constant else transform.bounded(values)
        periods = periods_seen(values) if kind == "datetime" else (DAY,) * (kind == "time")
        # Raw seconds would swamp any network.
        is_raw = kind != "numeric" and scaling == "none"
        return cls(
            name,
            kind,
            *learn_scaling(reshaped, weights, "standard" if is_raw else scaling),
            fill=float(transform.invert(np.array(weighted_mean(reshaped, weights)))),
            min=float(ranged.min()),
            max=float(ranged.max()),
            periods=with_overtones(periods, values) if periods and scaling == "auto" else periods,
            flag_missing=not present.all(),
            transform=transform,
            fade_missing=bool(periods),
            whole=kind == "numeric" and _are_whole(values),
        )

    @property
    def missing_numbers(self) -> list[float]:
        """The markers that are numbers, such as -999."""
        numbers = []
        for marker in self.missing if self.type == "numeric" else ():
            with suppress(ValueError):
                numbers.append(float(marker.replace(",", ".")))
        return numbers

    def levelled(self) -> "NumericFeature":
        """Return a copy whose first input is clipped just beyond the training range."""
        if self.min is None or self.max is None:
            return self
        return replace(
            self, transform=self.transform.within(*self.transform.around(self.min, self.max))
        )

    def widened(self, column: Column) -> "NumericFeature":
        """Return a copy for further training, whose range and clipping include these values."""
        values = as_numbers(column)
        # The comparison drops missing values, and those at which the transform is undefined.
        values = inliers(values[values > type(self.transform).low])
        if self.min is None or self.max is None or self.transform.is_constant or not len(values):
            return self
        low, high = min(self.min, float(values.min())), max(self.max, float(values.max()))
        return replace(
            self,
            min=low,
            max=high,
            transform=self.transform.including(low, high),
            whole=self.whole and _are_whole(values),
        )

    def cells(self, column: Column) -> Floats:
        """Return the column as numbers (N,), with NaN for a missing value."""
        if not isinstance(column, Categorical):
            return as_numbers(column)
        # A column of booleans was learned as 0 and 1.
        truths = LabelIndex((False, True)).positions(column, missing=math.nan, unseen=-1.0)
        if (self.min, self.max) != (0, 1) or (truths < 0).any():
            raise TypeError(f"The column {listing([self.name])} must be {self.type}, not labels.")
        return np.asarray(truths, np.float64)

    def cell(self, column: Column) -> float:
        """Return the cell of a one-row column, avoiding the overhead of NumPy calls."""
        if isinstance(column, Categorical) or column.dtype.kind not in "iuf":
            return float(self.cells(column)[0])
        return float(column.item())

    def to_document(self) -> Document:
        lists = {name: list(getattr(self, name)) for name in ("periods", "missing", "units")}
        document = vars(self) | lists
        document["transform"] = transform_field(self.transform).get("transform")
        optional = ("transform", "fade_missing", "format", "missing", "units", "last_year", "whole")
        if self.utc_offset is None:
            del document["utc_offset"]
        return {name: value for name, value in document.items() if value or name not in optional}

    @classmethod
    def from_document(cls, section: Section) -> "NumericFeature":
        section.allow_only(*cls.__dataclass_fields__)
        kind: NumberType = section.one_of("type", get_args(NumberType), "numeric")
        periods = section.labels("periods") if section.has("periods") else ()
        if periods and (kind == "numeric" or section.array("periods", (None,)).min() <= 0):
            raise section.error("periods", "must be above 0, and are for dates and times only.")
        low, high = section.optional_number("min"), section.optional_number("max")
        if low is not None and high is not None and low > high:
            raise section.error("min", "must not be above max.")
        utc_offset = section.optional_number("utc_offset")
        if utc_offset is not None and (kind != "datetime" or abs(utc_offset) >= DAY):
            raise section.error("utc_offset", "must be less than a day, and is for dates only.")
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
            fade_missing=section.flag("fade_missing"),
            format=section.optional_text("format"),
            missing=section.texts("missing"),
            units=section.texts("units"),
            utc_offset=utc_offset,
            last_year=section.position("last_year", 10_000) if section.has("last_year") else None,
            whole=section.flag("whole"),
        )


def _are_whole(values: Floats) -> bool:
    return all((part == np.rint(part)).all() for part in (values[:100], values))


@dataclass(frozen=True)
class CategoricalFeature:
    """A label, one-hot encoded over `categories`. Any other label gives all zeros.

    With `flag_missing`, a missing label has a last input of its own, and otherwise it is replaced
    by `fill`. If `effects` is given, it has a row for each of those levels, and that row replaces
    the one-hot inputs. `format` and `units` are how the training table spelt labels that are
    numbers, and `missing` lists its markers of a missing label. If the labels are the units of
    another column's numbers, `unit_of` names that column.
    """

    name: str
    categories: tuple[str, ...]
    fill: str | None = None
    flag_missing: bool = False
    effects: Floats | None = field(default=None, repr=False)
    format: str | None = None
    missing: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    unit_of: str | None = None
    type: ClassVar[Literal["categorical"]] = "categorical"

    @property
    def levels(self) -> int:
        return len(self.categories) + self.flag_missing

    @property
    def width(self) -> int:
        return self.levels if self.effects is None else int(self.effects.shape[1])

    @classmethod
    def learn(
        cls, name: str, column: Column, weights: Floats | None, most: int
    ) -> "CategoricalFeature":
        """Return a feature with up to `most` of the column's labels, the commonest by weight."""
        labels = as_categorical(column)
        counts = np.bincount(labels.codes + 1, weights)
        flag_missing, counts = bool(counts[0]), counts[1:]
        texts = {level: label_text(labels.levels[level]) for level in np.flatnonzero(counts)}
        commonest = sorted(texts, key=lambda level: (-counts[level], texts[level]))
        kept = [texts[level] for level in commonest[:most]]
        return cls(name, tuple(sorted(kept)), None if flag_missing else kept[0], flag_missing)

    def cells(self, column: Column) -> Floats:
        """Return each row's position in `categories`: NaN if it is missing, and -1 if unseen."""
        return np.asarray(self._index.positions(column, missing=math.nan, unseen=-1.0))

    def cell(self, column: Column) -> float:
        """Return the cell of a one-row column, with a fast path for a known label or number."""
        if isinstance(column, Categorical):
            label = column.levels[code] if (code := column.codes.item()) >= 0 else None
        else:
            label = column.item() if column.dtype.kind in "iuf" else None
        position = None if label is None or label != label else self._index.position(label)
        return float(self.cells(column)[0] if position is None or position < 0 else position)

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
            **({} if self.effects is None else {"effects": self.effects.tolist()}),
            **({"format": self.format} if self.format else {}),
            **({"missing": list(self.missing)} if self.missing else {}),
            **({"units": list(self.units)} if self.units else {}),
            **({"unit_of": self.unit_of} if self.unit_of else {}),
        }

    @classmethod
    def from_document(cls, section: Section) -> "CategoricalFeature":
        section.allow_only(*cls.__dataclass_fields__)
        categories = tuple(map(label_text, section.labels("categories")))
        fill = section.one_of("fill", categories) if section.has("fill") else None
        feature = cls(
            section.text("name"),
            categories,
            fill,
            section.flag("flag_missing"),
            format=section.optional_text("format"),
            missing=section.texts("missing"),
            units=section.texts("units"),
            unit_of=section.optional_text("unit_of"),
        )
        if feature.width == 0:
            raise section.error("categories", "must not be empty.")
        if section.has("effects"):
            return replace(feature, effects=section.array("effects", (feature.levels, None)))
        return feature

    @cached_property
    def _index(self) -> "LabelIndex":
        return LabelIndex(self.categories, self.missing)


# These have a single cell.
ScalarFeature = NumericFeature | CategoricalFeature
Feature = ScalarFeature | TextFeature


def clocks_of(features: Iterable[Feature]) -> dict[str, float]:
    """Return the `utc_offset` of each feature that is on the local clock."""
    dates = (one for one in features if isinstance(one, NumericFeature))
    return {one.name: one.utc_offset for one in dates if one.utc_offset is not None}


def with_clocks(features: Iterable[Feature], clocks: Mapping[str, float]) -> tuple[Feature, ...]:
    """Return the features, with the `utc_offset` from `clocks` in each date that it names."""
    return tuple(
        replace(one, utc_offset=clocks[one.name])
        if isinstance(one, NumericFeature) and one.type == "datetime" and one.name in clocks
        else one
        for one in features
    )


def feature_from_document(section: Section) -> Feature:
    kind = section.one_of("type", ("categorical", "text", *get_args(NumberType)), "numeric")
    if kind == "text":
        return TextFeature.from_document(section)
    return (CategoricalFeature if kind == "categorical" else NumericFeature).from_document(section)
