"""Lets a Gaussian process's evidence choose the scales of a short table's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.families.registry import warping
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import as_numbers, type_of

# Over a narrower range than this ratio, a logarithm is all but a straight line.
LEAST_RATIO = 1.1
FEWEST_ROWS = 8


def choose_scales(examples: Examples, rows: Integers, by_spread: dict[str, Treatment]) -> Spec:
    """Return the spec with its `transforms` and `warps` filled in. What it names stays as it is.

    `by_spread` has the treatment that each column's spread suggests. That misleads where runs
    cluster, so the evidence compares those treatments with none, and warps what is left straight.
    """
    spec, named = examples.spec, {*(examples.spec.transforms or ()), *(examples.spec.warps or ())}
    if len(rows) < FEWEST_ROWS:
        return replace(spec, transforms=by_spread)
    numbers = [
        name
        for name in spec.features or ()
        if name not in named
        and by_spread[name] not in ("constant", "trend")
        and _varies(examples, name, rows)
    ]
    plain: dict[str, Treatment] = dict.fromkeys(numbers, "none")
    straight = by_spread | plain
    x = _Scales(examples, rows, straight, numbers).encoder.rows(rows).x
    # Replicates stay with their point, since they show the noise.
    points, of_rows = np.unique(x, axis=0, return_inverse=True)
    rows = rows[np.isin(of_rows, warping.spread_points(points))]
    numbers = [name for name in numbers if _varies(examples, name, rows)]
    logged = [n for n in spec.targets if n not in named and _can_take_log(examples, n, rows)]
    choices = (straight,) if straight == by_spread else (straight, by_spread)
    scales = [_Scales(examples, rows, one, numbers).with_best_targets(logged) for one in choices]
    best = min(scales, key=lambda one: one[1])[0]
    curvatures = zip(spec.features or (), best.warped.curvatures.round(2).tolist(), strict=True)
    warps = {name: curvature for name, curvature in curvatures if curvature} | (spec.warps or {})
    return replace(spec, transforms=best.transforms, warps=warps or None)


@dataclass(frozen=True)
class _Scales:
    """One choice of `transforms`. Those of the `numbers` that it leaves straight may be warped."""

    examples: Examples
    rows: Integers
    transforms: dict[str, Treatment]
    numbers: list[str]

    def with_best_targets(self, offered: list[str]) -> tuple["_Scales", float]:
        """Return the scales with a log for each offered target that gains by it, and their cost."""
        logs: dict[str, Treatment] = dict.fromkeys(offered, "log")
        logged, prices = replace(self, transforms=self.transforms | logs), {}
        for name in offered:
            at = self.examples.spec.targets.index(name)
            plain, of_log = self._warped_for(at), logged._warped_for(at)
            scale, center = logged._targets.scales[at], logged._targets.centers[at]
            center -= np.log(self._targets.scales[at])
            price = warping.price_of_log(plain.fits[0], of_log.fits[0], scale, center)
            if of_log.cost + price < plain.cost:
                prices[name] = price
        kept = self.transforms | {name: logs[name] for name in prices}
        chosen = next((s for s in (self, logged) if s.transforms == kept), None)
        chosen = chosen or replace(self, transforms=kept)
        return chosen, chosen.warped.cost + sum(prices.values())

    @cached_property
    def warped(self) -> warping.Warped:
        return self._learn(list(range(self._targets.width)))

    def _warped_for(self, target: int) -> warping.Warped:
        return self.warped if self._targets.width == 1 else self._learn([target])

    def _learn(self, targets: list[int]) -> warping.Warped:
        encoding = self.encoder.template.encoding
        is_offered = [n in self.numbers and self.transforms[n] == "none" for n in encoding.names]
        rows = self.encoder.rows(self.rows)
        return warping.learn_warps(rows, encoding, np.array(is_offered), targets)

    @cached_property
    def encoder(self) -> Encoder:
        spec = replace(self.examples.spec, transforms=self.transforms)
        return Encoder.learn(replace(self.examples, spec=spec), self.rows)

    @property
    def _targets(self) -> NumericTargets:
        return cast(NumericTargets, self.encoder.template.output)


def _varies(examples: Examples, name: str, rows: Integers) -> bool:
    """Return whether a column holds numbers with more than the two values that fix a line."""
    column = examples.table[name]
    if type_of(column) != "numeric" or name in examples.spec.categorical:
        return False
    values = as_numbers(column)[rows]
    return len(np.unique(values[~np.isnan(values)])) > 2


def _can_take_log(examples: Examples, name: str, rows: Integers) -> bool:
    values = as_numbers(examples.table[name])[rows]
    return _varies(examples, name, rows) and values.max() / LEAST_RATIO > values.min() > 0
