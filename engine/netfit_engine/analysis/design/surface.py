"""A regression model as the search sees it: outputs are scaled, and not limited to any bounds."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import PredictionError, SpecError
from netfit_engine.common.notices import listing
from netfit_engine.model.composite import Composite
from netfit_engine.model.model import Model
from netfit_engine.model.uncertainty import conformal_quantiles
from netfit_engine.preprocess.targets import NumericTargets

USUAL_INTERVAL = 0.9


class Surface:
    """A model's response surface. `interval` is the coverage of `bounds`, or None without any."""

    def __init__(self, model: Model, interval: float | None) -> None:
        if not isinstance(model.output, NumericTargets):
            message = "This model predicts classes. Designs need a model that predicts numbers."
            raise PredictionError("not_regression", message)
        self.model, self.targets = model, model.output
        self._free = model.output.unbounded()
        self._unbounded = model.composite and _without_ends(model.composite)
        if interval is None and model.uncertainty is not None:
            most = math.floor(100 * model.uncertainty.most_probability) / 100
            interval = min(USUAL_INTERVAL, most)
        self.interval = interval
        if interval is not None:
            self._quantiles = conformal_quantiles(model.uncertainty, interval)

    def inputs(self, points: Floats) -> Floats:
        return self.model.encoding.inputs(points, codes=True)

    def outputs(self, points: Floats) -> Floats:
        """Return the scaled, unbounded outputs (N, K)."""
        if self._unbounded:
            return self.scaled(self._unbounded.values(points))
        ensemble, blocks = self.model.ensemble, self.model.encoding.blocks(len(points))
        parts = [ensemble(self.inputs(points[one])) for one in blocks]
        return np.concatenate([np.empty((0, self.targets.width)), *parts])

    def tangent(self, points: Floats) -> Floats:
        """Return the outputs of points close to the first, linearized by its exact gradients."""
        if self.model.composite:
            return self.outputs(points)
        x, ensemble, width = self.inputs(points), self.model.ensemble, self.model.encoding.width
        gradients = ensemble.input_gradients(x[:1], range(width))[0]
        changes: Floats = (x - x[0])[:, :width] @ gradients.T
        return ensemble(x[:1]) + changes

    def bounds(self, points: Floats) -> list[Floats]:
        """Return the lower and upper ends (N, K) of the interval, in the user's units."""
        return self.model.bounds(self.model.answers(points), self._quantiles)

    def as_given(self, outputs: Floats) -> Floats:
        """Return the outputs held within the targets' ranges, as predictions are."""
        return self.scaled(self.targets.bounded(self._free.decode(outputs)))

    def scaled(self, values: Floats) -> Floats:
        """Convert values (N, K) from the user's units to the scaled units of the outputs."""
        return self._free.scaled(values)

    def scaled_value(self, target: int, value: float) -> float:
        return float(self.scaled(np.full((1, self.targets.width), value))[0, target])

    def position(self, target: str, field: str) -> int:
        """Return the target's index, or raise a SpecError for `field` if it is unknown."""
        if target not in self.targets.names:
            known = listing(self.targets.names)
            raise SpecError(field, f"The model predicts {known}, and not {listing([target])}.")
        return self.targets.names.index(target)


def _without_ends(composite: Composite) -> Composite:
    submodels = []
    for one in composite.submodels:
        output = cast(NumericTargets, one.model.output).unbounded()
        submodels.append(replace(one, model=replace(cast(Model, one.model), output=output)))
    return replace(composite, submodels=tuple(submodels))
