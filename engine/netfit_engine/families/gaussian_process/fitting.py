"""Trains an RBF network as a Gaussian process, with a separate process for each target."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from netfit_engine.families.base import CrossValidated, Fit, Task
from netfit_engine.families.gaussian_process.evidence import (
    DEFAULT_KERNELS,
    best_fits,
    on_sample,
    shares,
)
from netfit_engine.families.gaussian_process.held_out import held_out
from netfit_engine.families.gaussian_process.likelihood import Likelihood, Sample
from netfit_engine.families.gaussian_process.network import Output, ProcessNetwork
from netfit_engine.families.gaussian_process.terms import prior_of, term_of
from netfit_engine.families.rbf.options import Rbf
from netfit_engine.families.rbf.units import column_widths, input_columns
from netfit_engine.optimize.run import Run
from netfit_engine.optimize.stopping import StopReason


def fit(task: Task[Rbf], run: Run) -> Fit[Rbf]:
    rows, columns, kernel = task.train, input_columns(task.encoding), task.spec.model.kernel
    kernels = DEFAULT_KERNELS if kernel == "auto" else (kernel,)
    _report(task, run, None)
    samples = [Sample.of(rows, k, columns) for k in range(rows.y.shape[1])]
    fits = [best_fits(sample.thinned, kernels, run.is_over) for sample in samples]
    network = ProcessNetwork(tuple(map(_output, fits, samples)), samples[0].weights)
    _report(task, run, network)
    cross_validated = None
    if task.folds is not None:
        found = [
            held_out(rows, k, samples[k], own, task.folds, run.is_over)
            for k, own in enumerate(fits)
        ]
        cross_validated = CrossValidated(*np.transpose(found, (1, 2, 0)))
    reason: StopReason = "stopped" if run.stopped else "max_seconds" if run.is_over() else "solved"
    details = {"centers": len(network.centers), "processes": [_summary(task, own) for own in fits]}
    return Fit(network, task.spec, reason, details=details, cross_validated=cross_validated)


def _output(fits: list[Likelihood], sample: Sample) -> Output:
    on_all = [on_sample(fit, sample) for fit in fits]
    prior = replace(prior_of(on_all[0]), amplitude=fits[0].amplitude)
    return Output(tuple(map(term_of, on_all, shares(fits))), prior)


def _summary(task: Task[Rbf], fits: list[Likelihood]) -> dict[str, Any]:
    best = fits[0]
    return {
        "kernels": {fit.kernel: float(s) for fit, s in zip(fits, shares(fits), strict=True)},
        "width": column_widths(best.widths, task.encoding),
        "noise": math.sqrt(best.amplitude * best.noise),
    }


def _report(task: Task[Rbf], run: Run, network: ProcessNetwork | None) -> None:
    """Report the costs of the network or, given None, of zero weights.

    As with any direct solve, the history is a single step from zero weights.
    """
    costs = []
    for rows in filter(None, (task.train, task.validation)):
        errors = rows.y - (0 if network is None else network.predict(rows.x))
        costs.append(float(np.average((errors**2).sum(axis=1), weights=rows.weights)) / 2)
    run.report(*costs)
