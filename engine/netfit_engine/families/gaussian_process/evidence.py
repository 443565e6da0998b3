"""Chooses one target's kernels and hyperparameters by their evidence (marginal likelihood)."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import TrainingError
from netfit_engine.families.gaussian_process.likelihood import Likelihood, Sample
from netfit_engine.families.rbf.kernels import KernelName

# The kernels are ordered from smooth to rough.
DEFAULT_KERNELS: tuple[KernelName, ...] = ("gaussian", "matern52", "matern32", "exponential")
# Each starting point gives the log widths, relative to their prior mean, and the log noise.
STARTS = ((0.0, -5.0), (-1.2, -9.0))
MOST_STEPS, LONGEST_STEP = 80, 2.0
# Fits whose costs differ by fewer nats than this predict alike.
TOLERANCE = 0.03
# No log hyperparameter may move further than this from its prior mean.
REACH = 18.0
# If a kernel is this many nats behind the best, rougher kernels are not tried.
PRUNING_GAP = 4.0
# No kernel is the true one, so the evidence is tempered, which evens out the weights of Bayes'
# rule. A kernel whose weight is below LEAST_SHARE is dropped.
TEMPERATURE, LEAST_SHARE = 2.0, 0.1

Interrupt = Callable[[], bool]


class Posterior(Protocol):
    """A fit at the log hyperparameters `logs`. Its `cost` is the negative log posterior."""

    logs: Floats
    cost: float

    def derivatives(self) -> tuple[Floats, Floats]: ...


P = TypeVar("P", bound=Posterior)


def maximize(
    sample: Sample,
    kernel: KernelName,
    logs: Floats,
    is_over: Interrupt,
    tolerance: float = TOLERANCE,
) -> Likelihood:
    """Return the most probable fit that is reached from the log hyperparameters `logs`.

    The search ends once `is_over` returns true, or a step would gain less than about `tolerance`.
    """
    first, means = Likelihood(sample, kernel, logs), sample.prior[0]
    if np.isinf(first.cost):
        first = Likelihood(sample, kernel, np.append(means[:-1], 0.0))
    if np.isinf(first.cost):
        raise TrainingError(
            "ill_conditioned",
            "These values are too extreme to compute with. Keep the default scaling.",
        )

    def fit_at(logs: Floats) -> Likelihood:
        return Likelihood(sample, kernel, np.clip(logs, means - REACH, means + REACH))

    return descend(first, fit_at, is_over, tolerance)


def on_sample(fit: Likelihood, sample: Sample) -> Likelihood:
    """Return a fit to `sample` with the same hyperparameters, or safe ones if those fail."""
    return maximize(sample, fit.kernel, fit.logs, is_over=lambda: True)


def descend(best: P, fit_at: Callable[[Floats], P], is_over: Interrupt, tolerance: float) -> P:
    """Lower the cost by damped Newton steps on the average information (Gilmour and others, 1995).

    The descent starts at `best`, evaluates each step with `fit_at`, and returns the best fit. The
    last of the `logs` is the log noise, which may take longer steps than the others.
    """
    derivatives, damping = None, 0.1
    for _ in range(MOST_STEPS):
        if is_over():
            break
        gradient, information = derivatives = derivatives or best.derivatives()
        step = -np.linalg.solve(information + damping * np.eye(len(gradient)), gradient)
        if not abs(gradient @ step) > tolerance:
            break
        step *= min(
            1, LONGEST_STEP / np.abs(step[:-1]).max(initial=1e-9), 4 / max(abs(step[-1]), 1)
        )
        tried = fit_at(best.logs + step)
        gain, expected = best.cost - tried.cost, -step @ (gradient + information @ step / 2)
        damping = damping / 4 if gain > expected / 2 else damping if gain > 0 else 4 * damping + 0.5
        if gain > 0:
            best, derivatives = tried, None
    return best


def start_at(sample: Sample, widths: float, noise: float) -> Floats:
    """Return starting `logs`, with the log widths `widths` above their prior mean."""
    means = sample.prior[0]
    return np.array([*(means[:-2] + widths), means[-2], noise])


def best_fits(
    sample: Sample, kernels: Sequence[KernelName], is_over: Interrupt
) -> list[Likelihood]:
    """Return a fit for each kernel with a weight of LEAST_SHARE or more, most probable first."""
    starts = [start_at(sample, *start) for start in STARTS]
    fits: list[Likelihood] = []
    for kernel in kernels:
        tried = (maximize(sample, kernel, start, is_over) for start in starts)
        fits.append(min(tried, key=lambda fit: fit.cost))
        if is_over() or fits[-1].cost > min(fit.cost for fit in fits) + PRUNING_GAP:
            break
        # The smoothest kernel has the most local optima, and a rougher one may escape them.
        starts = [fits[-1].logs, *starts[:1]] if len(fits) == 1 else [fits[-1].logs]
    leader = min(fits, key=lambda fit: fit.cost)
    if leader is not fits[0]:
        again = maximize(sample, kernels[0], leader.logs, is_over)
        fits[0] = min(fits[0], again, key=lambda fit: fit.cost)
    fits.sort(key=lambda fit: fit.cost)
    return [fit for fit, share in zip(fits, shares(fits), strict=True) if share >= LEAST_SHARE]


def shares(fits: Sequence[Likelihood]) -> Floats:
    """Return the fits' weights for model averaging: their tempered posterior probabilities."""
    costs = np.array([fit.cost for fit in fits])
    odds = np.exp((costs.min() - costs) / TEMPERATURE)
    return np.asarray(odds / odds.sum())
