"""Lets the evidence choose which inputs and targets go on a log scale."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.families.base import LogChoice
from netfit_engine.families.gaussian_process.evidence import STARTS, Interrupt, maximize, start_at
from netfit_engine.families.gaussian_process.likelihood import Likelihood, Sample
from netfit_engine.families.rbf.kernels import KernelName
from netfit_engine.families.rbf.units import input_columns
from netfit_engine.preprocess.rows import Rows

KERNEL: KernelName = "gaussian"
# In nats: how closely each scale is fitted, and what a log must gain over the user's own scale.
TOLERANCE, TARGET_MARGIN, INPUT_MARGIN = 0.2, 3.0, 1.0


def choose_logs(choice: LogChoice, is_over: Interrupt) -> tuple[Mask, Mask]:
    """All inputs that can take a log are tried together, as a power law needs, and then each."""
    offered = choice.inputs
    trials = [
        (inputs, *_with_best_targets(choice, inputs, is_over))
        for inputs in ([offered & False, offered] if offered.any() else [offered])
    ]
    inputs, targets, fits, _ = min(
        trials, key=lambda trial: trial[-1] + INPUT_MARGIN * trial[0].any()
    )
    for column in np.flatnonzero(offered):
        if is_over():
            break
        other = inputs ^ (np.arange(len(inputs)) == column)
        samples = _samples(choice, other, targets)
        tried = [Likelihood(one, KERNEL, fit.logs) for one, fit in zip(samples, fits, strict=True)]
        if sum(fit.cost for fit in tried) + INPUT_MARGIN < sum(fit.cost for fit in fits):
            inputs, fits = other, tried
    return inputs, targets


def _with_best_targets(
    choice: LogChoice, inputs: Mask, is_over: Interrupt
) -> tuple[Mask, list[Likelihood], float]:
    """Which targets take a log beside these inputs, their fits, and the cost of all."""
    targets, fits, total = choice.targets.copy(), [], 0.0
    both = zip(
        _samples(choice, inputs, targets & False), _samples(choice, inputs, targets), strict=True
    )
    for k, (plain, logged) in enumerate(both):
        fit = _fit(plain, start_at(plain, *STARTS[0]), is_over)
        cost = fit.cost
        if targets[k]:
            of_log = _fit(logged, start_at(logged, *STARTS[0]), is_over)
            log_cost = of_log.cost + _price_of_log(choice, k, fit, of_log)
            targets[k] = log_cost < cost
            fit, cost = (of_log, log_cost) if targets[k] else (fit, cost)
        fits.append(fit)
        total += cost
    return targets, fits, total


def _price_of_log(choice: LogChoice, k: int, plain: Likelihood, logged: Likelihood) -> float:
    """What makes the cost of a target's log comparable with its plain one: above all the Jacobian.

    The evidence rewards a log for the small values, while a user's errors lie in the large ones. So
    the log also pays if its leave-one-out errors are the greater in the target's own units.
    """
    scale, center = choice.logged_targets.scales[k], choice.logged_targets.centers[k]
    # The logs of the values, in the unit of the plain fit.
    logs = logged.sample.y * scale + center - np.log(choice.plain_targets.scales[k])
    jacobian = logged.sample.freedom * (logs.mean() + np.log(scale))
    plain_errors, log_errors = (fit.weights / fit.precision.diagonal() for fit in (plain, logged))
    with np.errstate(all="ignore"):
        errors = np.exp(logs) * np.expm1(-scale * log_errors)
        loss = np.log((errors @ errors) / (plain_errors @ plain_errors))
    return float(jacobian + TARGET_MARGIN + len(logs) / 2 * np.fmax(loss, 0))


def _fit(sample: Sample, start: Floats, is_over: Interrupt) -> Likelihood:
    return maximize(sample, KERNEL, start, is_over, TOLERANCE)


def _samples(choice: LogChoice, inputs: Mask, targets: Mask) -> list[Sample]:
    plain, logged, columns = choice.plain, choice.logged, input_columns(choice.encoding)
    rows: Rows = replace(
        plain,
        inputs=np.where(inputs[columns], logged.x, plain.x),
        y=np.where(targets, logged.y, plain.y),
    )
    return [Sample.of(rows, k, columns) for k in range(len(targets))]
