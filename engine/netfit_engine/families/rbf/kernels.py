"""Radial functions φ of the distance r in widths, and the distances themselves.

Each function takes the squares q = r², which is what a matrix product gives, and is differentiated
with respect to q. Where a derivative has no limit at r = 0, it is taken as 0 there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.blocks import CACHED_NUMBERS, row_blocks

KernelName = Literal[
    "gaussian",
    "inverse_multiquadric",
    "multiquadric",
    "exponential",
    "matern32",
    "matern52",
    "linear",
    "cubic",
    "thin_plate",
]
# Cancellation costs ‖x‖² − 2x·t + ‖t‖² four digits or more below this fraction of ‖x‖².
CANCELLED = 1e-4
# Below this ‖x‖², the same sum is right to about 1e-13, which is enough for a φ smooth in q.
SMALL_NORM = 200.0
TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Kernel:
    """A radial function φ (`apply`) with its first and second derivatives (`slope` and `bend`).

    Only `apply` overwrites its argument. A matrix of φ is positive definite for weights orthogonal
    to the polynomials of `least_degree`. The textbook form at a width c is cᵖ·φ, where p is the
    `power`. In a `scale_free` kernel, that form has no c.
    """

    apply: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    bend: Callable[[Floats], Floats]
    least_degree: int = -1
    power: int = 0
    scale_free: bool = False
    smooth: bool = False


def kernel_blocks(rows: int, centers: int) -> list[slice]:
    """Return blocks of rows whose kernel values, plus one temporary of that size, fit the cache."""
    return row_blocks(rows, max(8, CACHED_NUMBERS // centers))


class Distances:
    """Squared distances, in widths, from any points to fixed centres (M, D)."""

    def __init__(self, centers: Floats, widths: Floats) -> None:
        self._origin = centers.mean(axis=0)
        self._widths = widths
        self.centers = self.in_widths(centers)
        norms = np.einsum("md,md->m", self.centers, self.centers)
        # BLAS multiplies a few points by this matrix faster in C order than in the centres' order.
        self._factor = np.array([*(-2 * self.centers.T), norms, np.ones_like(norms)], order="C")

    def in_widths(self, x: Floats) -> Floats:
        """Return the points in widths from the centres' mean, which minimizes cancellation."""
        return np.ascontiguousarray((x - self._origin) / self._widths)

    def squares(self, x: Floats, *, smooth: bool = False, first: int = 0) -> Floats:
        """Return the squared distances (n, M − first), computed by one matrix product.

        Pairs that lose digits to cancellation are recomputed directly. For a `smooth` kernel, small
        errors are harmless and are left in, so a square may be just below 0.
        """
        points = self.in_widths(x)
        norms = np.einsum("nd,nd->n", points, points)
        extended = np.column_stack([points, np.ones_like(norms), norms])
        squares: Floats = extended @ self._factor[:, first:]
        if smooth and not (norms > SMALL_NORM).any():
            return squares
        close = np.flatnonzero(squares < CANCELLED * norms[:, None])
        for chunk in row_blocks(len(close), max(1, CACHED_NUMBERS // points.shape[1])):
            rows, columns = np.divmod(close[chunk], squares.shape[1])
            offsets = points[rows] - self.centers[first + columns]
            squares[rows, columns] = np.einsum("nd,nd->n", offsets, offsets)
        return squares


def _gaussian(q: Floats) -> Floats:
    q *= -0.5
    return np.exp(q, out=q)


def _multiquadric(q: Floats) -> Floats:
    q += 1
    return _linear(q)


def _inverse_multiquadric(q: Floats) -> Floats:
    q += 1
    return np.divide(1, np.sqrt(q, out=q), out=q)


def _exponential(q: Floats) -> Floats:
    return np.exp(_linear(q), out=q)


def _matern32(q: Floats) -> Floats:
    q *= 3
    decay = np.exp(_linear(q))
    return np.multiply(np.subtract(1, q, out=q), decay, out=q)


def _matern52(q: Floats) -> Floats:
    exponent = _linear(5 * q)
    q *= 5 / 3
    q += 1
    q -= exponent
    return np.multiply(q, np.exp(exponent, out=exponent), out=q)


def _linear(q: Floats) -> Floats:
    return np.negative(np.sqrt(q, out=q), out=q)


def _cubic(q: Floats) -> Floats:
    return np.multiply(q, np.sqrt(q), out=q)


def _thin_plate(q: Floats) -> Floats:
    logs = _log(q)
    q *= 0.5
    return np.multiply(q, logs, out=q)


def _log(q: Floats) -> Floats:
    """Return log q, kept finite at 0, where the result is only ever multiplied by 0."""
    logs: Floats = np.maximum(q, TINY)
    return np.log(logs, out=logs)


def _over(numerator: Floats | float, q: Floats) -> Floats:
    return np.divide(numerator, q, out=np.zeros_like(q), where=q > 0)


def _exponential_slope(q: Floats) -> Floats:
    r = np.sqrt(q)
    return _over(-0.5 * np.exp(-r), r)


def _matern52_slope(q: Floats) -> Floats:
    return -5 / 6 * _matern32(5 / 3 * q)


KERNELS: dict[KernelName, Kernel] = {
    "gaussian": Kernel(
        _gaussian,
        lambda q: -0.5 * np.exp(-0.5 * q),
        lambda q: 0.25 * np.exp(-0.5 * q),
        smooth=True,
    ),
    "inverse_multiquadric": Kernel(
        _inverse_multiquadric,
        lambda q: -0.5 / ((1 + q) * np.sqrt(1 + q)),
        lambda q: 0.75 * (1 + q) ** -2.5,
        power=-1,
        smooth=True,
    ),
    "multiquadric": Kernel(
        _multiquadric,
        lambda q: -0.5 / np.sqrt(1 + q),
        lambda q: 0.25 * (1 + q) ** -1.5,
        least_degree=0,
        power=1,
        smooth=True,
    ),
    "exponential": Kernel(
        _exponential,
        _exponential_slope,
        lambda q: _over(0.25 * (1 + np.sqrt(q)) * np.exp(-np.sqrt(q)), q * np.sqrt(q)),
    ),
    "matern32": Kernel(
        _matern32,
        lambda q: -1.5 * _exponential(3 * q),
        lambda q: -4.5 * _exponential_slope(3 * q),
    ),
    "matern52": Kernel(_matern52, _matern52_slope, lambda q: 25 / 12 * _exponential(5 * q)),
    "linear": Kernel(
        _linear,
        lambda q: _over(-0.5, np.sqrt(q)),
        lambda q: _over(0.25, q * np.sqrt(q)),
        least_degree=0,
        power=1,
        scale_free=True,
    ),
    "cubic": Kernel(
        _cubic,
        lambda q: 1.5 * np.sqrt(q),
        lambda q: _over(0.75, np.sqrt(q)),
        least_degree=1,
        power=3,
        scale_free=True,
    ),
    "thin_plate": Kernel(
        _thin_plate,
        lambda q: 0.5 * (_log(q) + 1) * (q > 0),
        lambda q: _over(0.5, q),
        least_degree=1,
        power=2,
        scale_free=True,
    ),
}
