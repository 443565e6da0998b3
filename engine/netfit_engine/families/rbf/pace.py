"""How fast this process computes, so that a fit can be sized to a time limit."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from netfit_engine.families.rbf.kernels import KERNELS, Distances

# Factorisations reach about this fraction of the speed of a plain matrix product.
FACTORISING = 0.85
# In seconds. Over a shorter time, one wait for a core says little about the waits to come.
LEAST_WATCHED = 0.2


@dataclass(frozen=True)
class Work:
    """An amount of work: floating-point operations in matrix products, and kernel evaluations.

    They are counted separately because their relative cost differs between processors.
    """

    operations: float
    values: float = 0.0


@dataclass(frozen=True)
class Pace:
    """Measures what share of a core its thread has received since this object was created."""

    _began: float = field(default_factory=time.perf_counter)
    _used_before: float = field(default_factory=time.thread_time)

    def timer(self) -> Callable[[Work], float]:
        """Return a function that estimates the seconds that work would take at the pace so far."""
        per_operation, per_value = _unit_seconds()
        passed, used = time.perf_counter() - self._began, time.thread_time() - self._used_before
        slowing = max(1.0, passed / max(used, LEAST_WATCHED))
        return lambda work: slowing * (per_operation * work.operations + per_value * work.values)


@cache
def _unit_seconds() -> tuple[float, float]:
    matrix, points = np.ones((500, 1000)), np.random.default_rng(0).normal(size=(1000, 4))
    distances, kernel = Distances(points, np.ones(4)), KERNELS["exponential"]
    product = _least_seconds(lambda: matrix @ matrix.T)
    values = _least_seconds(lambda: kernel.apply(distances.squares(points[:64])))
    return product / (FACTORISING * matrix.size * len(matrix)), values / (64 * len(points))


def _least_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        began, used = time.perf_counter(), time.thread_time()
        work()
        # Thread CPU time leaves out waits for a core, but on some systems it is too coarse.
        seconds.append(time.thread_time() - used or time.perf_counter() - began)
    return min(seconds)
