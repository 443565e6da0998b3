"""What a model predicts: scaled numbers, or one of some classes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import Auto
from netfit_engine.preprocess.scaling import Scaling, learn_scaling
from netfit_engine.preprocess.transforms import (
    Angle,
    ColumnTransforms,
    Transform,
    read_transform,
    transform_field,
)
from netfit_engine.table.columns import Column, Label, Table, as_categorical, as_numbers
from netfit_engine.table.document import Document, Section
from netfit_engine.table.labels import LabelIndex

# A bounded output never reaches its limits, so the targets fill only this share of its range.
BOUNDED_SHARE = 0.8


@dataclass(frozen=True)
class NumericTargets:
    """K numeric targets, for which networks output (transform(value) − center) / scale.

    `as_list` is false if the spec named a single target, and not a list of them.
    """

    names: tuple[str, ...]
    centers: Floats
    scales: Floats
    as_list: bool
    transforms: tuple[Transform, ...]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def logged(self) -> tuple[str, ...]:
        pairs = zip(self.names, self.transforms, strict=True)
        return tuple(name for name, transform in pairs if transform.name == "log")

    def actual(self, table: Table) -> Floats:
        """Return the true values (N, K), in the user's units."""
        return np.array([as_numbers(table[name]) for name in self.names]).T

    def encode(self, table: Table) -> Floats:
        return self.scaled(self.actual(table))

    def scaled(self, values: Floats) -> Floats:
        outputs: Floats = self._transforms.map(Transform.apply, values) - self.centers
        return outputs / self.scales

    def decode(self, outputs: Floats) -> Floats:
        """Return network outputs (N, K) in the user's units."""
        return self._transforms.map(Transform.invert, outputs * self.scales + self.centers)

    def bounded(self, values: Floats) -> Floats:
        return self._transforms.map(Transform.bounded, values)

    def unwrapped(self, actual: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Return both with each angle moved by whole turns, so that differences are shortest."""
        for at, angle in enumerate(self.transforms):
            if isinstance(angle, Angle):
                actual, values = actual.copy(), values.copy()
                mean = angle.of_components(angle.components(actual[:, at]).sum(axis=0)[None])
                actual[:, at] = angle.nearest(actual[:, at], mean[0])
                values[:, at] = angle.nearest(values[:, at], actual[:, at])
        return actual, values

    def unbounded(self) -> "NumericTargets":
        """Return a copy whose transforms clip nowhere within their domains."""
        free = (transform.including(-math.inf, math.inf) for transform in self.transforms)
        return replace(self, transforms=tuple(free))

    def slopes(self, outputs: Floats) -> Floats:
        """Return the derivatives (N, K) of `decode` at these outputs."""
        reshaped = outputs * self.scales + self.centers
        return self._transforms.map(Transform.inverse_derivative, reshaped) * self.scales

    @cached_property
    def units(self) -> Floats:
        """A typical size (K,) of each target's deviations, in the user's units."""
        return (self._transforms.map(Transform.size, self.centers[None]) * self.scales).ravel()

    def to_document(self) -> Document:
        lines = zip(
            self.names, self.centers.tolist(), self.scales.tolist(), self.transforms, strict=True
        )
        targets = [
            {"name": name, "center": center, "scale": scale, **transform_field(transform)}
            for name, center, scale, transform in lines
        ]
        return {"targets": targets, "as_list": self.as_list}

    @cached_property
    def _transforms(self) -> ColumnTransforms:
        return ColumnTransforms(self.transforms)


@dataclass(frozen=True)
class ClassTarget:
    """A classifier's target. The network has one output for each of `classes`, in their order."""

    name: str
    classes: tuple[Label, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def width(self) -> int:
        return len(self.classes)

    @classmethod
    def learn(cls, name: str, column: Column) -> "ClassTarget":
        labels = as_categorical(column)
        present = [labels.levels[code] for code in np.unique(labels.codes)]
        return cls(name, tuple(sorted(present, key=lambda label: (isinstance(label, str), label))))

    def actual(self, table: Table) -> Integers:
        """Return each row's position in `classes` (N,), which is negative if missing or unknown."""
        return np.asarray(self.index.positions(table[self.name]))

    def encode(self, table: Table) -> Floats:
        """Return the rows' classes in one-hot form (N, C)."""
        return np.equal.outer(np.arange(self.width), self.actual(table)).T.astype(np.float64)

    def decode(self, outputs: Floats) -> Floats:
        return outputs

    def slopes(self, outputs: Floats) -> Floats:
        return np.ones_like(outputs)

    def to_document(self) -> Document:
        return {"targets": [{"name": self.name}], "classes": list(self.classes)}

    @cached_property
    def index(self) -> LabelIndex:
        return LabelIndex(self.classes)


Targets = NumericTargets | ClassTarget


def targets_from_document(model: Section) -> Targets:
    sections = model.sections("targets")
    names = tuple(section.text("name") for section in sections)
    if model.has("classes"):
        sections[0].allow_only("name")
        classes = model.labels("classes")
        if len(names) > 1 or len(classes) < 2 or model.flag("as_list"):
            raise model.error("classes", "needs one target, two labels or more, and no as_list.")
        return ClassTarget(names[0], classes)
    for section in sections:
        section.allow_only("name", "center", "scale", "transform")
    centers = np.array([section.number("center", 0.0) for section in sections])
    scales = np.array([section.number("scale", 1.0, positive=True) for section in sections])
    as_list, transforms = model.flag("as_list") or len(names) > 1, map(read_transform, sections)
    return NumericTargets(names, centers, scales, as_list, tuple(transforms))


def learn_line(
    values: Floats,
    scaling: Scaling | Auto,
    limits: tuple[float, float] | None,
    weights: Floats | None,
) -> tuple[float, float]:
    """Return the center and scale of a target. `limits` are the range of a bounded output."""
    if limits is None or scaling == "none":
        return learn_scaling(values, weights, scaling)
    middle, half_range = learn_scaling(values, weights, "minmax")
    low, high = limits
    scale = half_range / (BOUNDED_SHARE * (high - low) / 2)
    return middle - scale * (low + high) / 2, scale
