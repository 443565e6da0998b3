"""Lets the evidence warp the inputs (Snoek and others, 2014) and choose the targets' scales.

Many laws are simpler in the logarithms of their inputs, but a logarithm depends on where zero is.
A warp is a logarithm whose origin is learned, so a model does not depend on how inputs are coded.
Its curvature c is the log of the ratio of its slopes at the two ends of the input's range.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.defaults import LOG_MARGIN, WARP_MARGIN, WARP_PRIOR
from netfit_engine.families.gaussian_process import evidence
from netfit_engine.families.gaussian_process.likelihood import Likelihood, Sample
from netfit_engine.families.gaussian_process.likelihood import spread_points as spread_points
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.units import input_columns
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.rows import Rows

KERNEL: KernelName = "gaussian"
# How closely each fit is made, in nats.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Warped:
    """The `curvatures` (F,) that suit some targets, with their `fits` and the `cost` of all."""

    curvatures: Floats
    fits: list[Likelihood]
    cost: float


def learn_warps(rows: Rows, encoding: Encoding, is_offered: Mask, targets: Sequence[int]) -> Warped:
    """Return the likeliest warps of the offered features, or none if they gain too little."""
    samples = [Sample.of(rows, target, input_columns(encoding)) for target in targets]
    straight = [
        evidence.maximize(
            one, KERNEL, evidence.start_at(one, *evidence.STARTS[0]), _never, TOLERANCE
        )
        for one in samples
    ]
    plain = Warped(np.zeros(len(is_offered)), straight, sum(fit.cost for fit in straight))
    if not is_offered.any():
        return plain
    inputs = np.array([span.start for span in encoding.spans])[is_offered]
    fit_at = partial(_Joint, _Warps(samples[0].x, inputs), samples, is_offered)
    first = fit_at(np.concatenate([np.zeros(len(inputs)), *(fit.logs for fit in straight)]))
    if np.isinf(first.cost):
        return plain
    best = evidence.descend(first, fit_at, _never, TOLERANCE)
    if not best.cost + WARP_MARGIN < first.cost:
        return plain
    curvatures = np.zeros(len(is_offered))
    curvatures[is_offered] = best.logs[: len(inputs)]
    return Warped(curvatures, best.fits, plain.cost + best.cost - first.cost + WARP_MARGIN)


def price_of_log(plain: Likelihood, logged: Likelihood, scale: float, center: float) -> float:
    """Return what makes the cost of a target's logarithm comparable with that of the target.

    The logs, in the unit of the `plain` fit, are the `logged` values times `scale` plus `center`.
    The price is mostly the Jacobian. The evidence rewards a log for the small values, while a
    user's errors lie in the large ones, so the log also pays if its leave-one-out errors are the
    greater in the target's own units.
    """
    logs = logged.sample.y * scale + center
    jacobian = logged.sample.freedom * (logs.mean() + np.log(scale))
    plain_errors, log_errors = (fit.weights / fit.precision.diagonal() for fit in (plain, logged))
    with np.errstate(all="ignore"):
        errors = np.exp(logs) * np.expm1(-scale * log_errors)
        loss = np.log((errors @ errors) / (plain_errors @ plain_errors))
    return float(jacobian + LOG_MARGIN + len(logs) / 2 * np.fmax(loss, 0))


def _never() -> bool:
    """A stop or a time limit must not change the encoding, on which a checkpoint rests."""
    return False


class _Warps:
    """Warps the `inputs` at these positions of x, and keeps their means and deviations."""

    def __init__(self, x: Floats, inputs: Integers) -> None:
        self.x, self.inputs, own = x, inputs, x[:, inputs]
        self._shares = (own - own.min(axis=0)) / np.ptp(own, axis=0)
        # New rows fall a little beyond the range, so an origin keeps a distance from it that goes
        # by how densely the rows lie at that end.
        low, high = np.quantile(self._shares, [0.1, 0.9], axis=0)
        self.bounds = -np.log1p(3 / (1 - high).clip(min=1e-3)), np.log1p(3 / low.clip(min=1e-3))

    def __call__(self, curvatures: Floats) -> Floats:
        growths = np.expm1(np.where(np.abs(curvatures) < 1e-9, 1e-9, curvatures))
        warped, x = np.log1p(growths * self._shares) / growths, self.x.copy()
        warped = (warped - warped.mean(axis=0)) / warped.std(axis=0)
        x[:, self.inputs] = x[:, self.inputs].mean(axis=0) + x[:, self.inputs].std(axis=0) * warped
        return x


class _Joint:
    """The posterior of the curvatures, and then of each target's own hyperparameters."""

    def __init__(
        self, warps: _Warps, samples: list[Sample], is_offered: Mask, logs: Floats
    ) -> None:
        self._warps, self._is_offered, count = warps, is_offered, len(warps.inputs)
        self._curvatures = np.clip(logs[:count], *warps.bounds)
        self.logs, x = (
            np.append(self._curvatures, logs[count:].clip(-40, 40)),
            warps(self._curvatures),
        )
        self.fits = [
            Likelihood(replace(sample, x=x), KERNEL, own)
            for sample, own in zip(samples, np.split(self.logs[count:], len(samples)), strict=True)
        ]
        self._pulls = (self._curvatures - WARP_PRIOR[0]) / WARP_PRIOR[1]
        self.cost = sum(fit.cost for fit in self.fits) + float(self._pulls @ self._pulls) / 2

    def derivatives(self) -> tuple[Floats, Floats]:
        count, size, step = len(self._curvatures), len(self.fits[0].logs), 1e-4
        motions = self._warps(self._curvatures + step) - self._warps(self._curvatures - step)
        gradient, information = np.zeros(len(self.logs)), np.zeros((len(self.logs),) * 2)
        gradient[:count] = self._pulls / WARP_PRIOR[1]
        information[:count, :count] = np.eye(count) / WARP_PRIOR[1] ** 2
        is_used = np.append(self._is_offered, np.ones(size, bool))
        for target, fit in enumerate(self.fits):
            own_gradient, own_information = fit.derivatives(motions / (2 * step))
            places = np.append(np.arange(count), count + target * size + np.arange(size))
            gradient[places] += own_gradient[is_used]
            information[np.ix_(places, places)] += own_information[np.ix_(is_used, is_used)]
        # A curvature that presses against its bound stays there, and must not bend the step.
        low, high = self._warps.bounds
        is_rising = gradient[:count] < 0
        held = np.flatnonzero(self._curvatures == np.where(is_rising, high, low))
        information[held, held] = 1e12
        return gradient, information
