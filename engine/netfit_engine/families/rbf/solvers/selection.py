"""Forward selection of centres by orthogonal least squares (Chen, Cowan and Grant)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import blas

from netfit_engine.common.arrays import Floats
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.options import Direct, OlsCenters, Rbf
from netfit_engine.families.rbf.solvers.least_squares import LeastSquares
from netfit_engine.optimize.run import Run
from netfit_engine.optimize.stopping import StopReason

# A candidate is linearly dependent on the chosen ones if only this fraction of its squared length
# is left after orthogonalization.
REPEATED = 1e-16
# If neither a count nor a cost ends the selection, generalised cross-validation does. A centre that
# was picked for its fit uses more degrees of freedom than a fixed one. The search goes PATIENCE
# centres past the best score, to confirm it.
FREEDOM_PER_CENTER = 2.0
PATIENCE = 20


def select_centers(
    problem: LeastSquares, most: int, spec: NetworkSpec[Rbf], run: Run
) -> tuple[Basis, StopReason]:
    """Select up to `most` of the problem's centres, and return their basis and the stop reason.

    If a direct solve follows, each selected centre is reported as an iteration.
    """
    is_direct, basis, points = isinstance(spec.optimizer, Direct), problem.basis, problem.points
    triangle, candidates, rows = problem.penalized(), len(basis.centers), points.counts.sum()
    by_gcv = spec.model.centers == OlsCenters() and spec.stopping.cost is None
    if is_direct:
        run.report(points.cost_of((triangle[:, candidates:] ** 2).sum()))
    chosen, scores, reason = [], [], None
    for column, squares in forward_selection(triangle, candidates):
        chosen.append(column)
        cost = points.cost_of(squares)
        scores.append(cost / max(rows - FREEDOM_PER_CENTER * len(chosen), 1e-9) ** 2)
        if is_direct:
            run.report(cost)
        is_past_best = by_gcv and len(scores) - np.argmin(scores) > PATIENCE
        ends: dict[StopReason, bool] = {
            "cost": spec.stopping.cost is not None and cost <= spec.stopping.cost,
            "solved": len(chosen) == most or bool(is_past_best),
            "max_iterations": is_direct and len(chosen) == spec.stopping.max_iterations,
            "max_seconds": run.should_stop() or run.seconds_left <= 0,
        }
        if reason := next((name for name, is_met in ends.items() if is_met), None):
            break
    if by_gcv and chosen:
        chosen = chosen[: np.argmin(scores) + 1]
    exhausted: StopReason = "solved" if spec.stopping.cost is None else "no_progress"
    return replace(basis, centers=basis.centers[chosen or [0]]), reason or exhausted


def forward_selection(triangle: Floats, candidates: int) -> Iterator[tuple[int, float]]:
    """Yield in turn the column that lowers the squared error most, and the remaining error.

    `triangle` holds the candidates' columns and then the targets', and is overwritten.
    """
    columns, errors = np.asfortranarray(triangle[:, :candidates]), triangle[:, candidates:]
    lengths = np.einsum("rc,rc->c", columns, columns)
    least = REPEATED * lengths
    while (is_open := lengths > least).any():
        explained = ((columns.T @ errors) ** 2).sum(axis=1)
        best = int(np.where(is_open, explained / np.where(is_open, lengths, 1), -1).argmax())
        direction = columns[:, best] / np.sqrt(lengths[best])
        errors -= np.outer(direction, direction @ errors)
        blas.dger(-1.0, direction, direction @ columns, a=columns, overwrite_a=True)
        lengths, least[best] = np.einsum("rc,rc->c", columns, columns), np.inf
        yield best, float((errors**2).sum())
