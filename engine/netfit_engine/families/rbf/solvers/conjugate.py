"""Preconditioned conjugate gradients for least squares, on all targets at once."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.kernels import TINY

# The iteration ends once a step lowers the cost by less than this fraction, since further steps
# would gain even less.
FAINT_GAIN, MOST_STEPS = 0.005, 8

# Given vectors V over the columns of A = [X d], a product returns XᵀAV and each vector's ‖Av‖², or
# None if time ran out.
Product = Callable[[Floats], tuple[Floats, Floats] | None]


def descend(product: Product, triangle: Floats) -> tuple[Floats, float] | None:
    """Return the least-squares coefficients and their sum of squared errors.

    `triangle` holds the rows [R r] of a sample's triangular factor, which gives the starting point
    and the preconditioner. Return None if there was no time for one pass.
    """
    factor, targets = triangle[:, : len(triangle)].copy("F"), triangle[:, len(triangle) :]
    found, each = linalg.solve_triangular(factor, targets), np.eye(targets.shape[1])
    if not (first := product(np.vstack([found, -each]))):
        return None
    (slopes, squares), direction, before = first, 0 * found, np.ones(len(each))
    for _ in range(MOST_STEPS):
        descent = -linalg.cho_solve((factor, False), slopes, check_finite=False)
        steepness = -(slopes * descent).sum(axis=0).clip(max=-TINY)
        direction, before = descent + steepness / before * direction, steepness
        if not (along := product(np.vstack([direction, 0 * each]))):
            break
        steps = steepness / along[1].clip(min=TINY)
        found, slopes = found + steps * direction, slopes + steps * along[0]
        squares = (squares - steps * steepness).clip(min=0)
        if (steps * steepness <= FAINT_GAIN * squares + TINY).all():
            break
    return found, float(squares.sum())
