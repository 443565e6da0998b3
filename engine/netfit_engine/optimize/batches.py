"""Divides an epoch into minibatches."""

from collections.abc import Iterator

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.optimize.problem import Problem


def batches(problem: Problem, size: int | None, seed: int, epoch: int) -> Iterator[Integers | None]:
    """Yield the rows of each update of an epoch. None means all rows, whose gradient is known."""
    if size is None or size >= problem.rows:
        yield None
        return
    order = np.random.default_rng([seed, epoch]).permutation(problem.rows)
    # The batches are of equal size, because a last one of a row or two would end each epoch with a
    # very noisy step.
    count = -(-problem.rows // size)
    for index in range(count):
        yield order[index * problem.rows // count : (index + 1) * problem.rows // count]
