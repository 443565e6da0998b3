"""Feature maps, each of which turns the inputs x (N, D) into values (N, m)."""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from netfit_engine.analysis.separability.question import Linear, Polynomial, Quadric, Spherical
from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.network import RbfNetwork

FixedMap = Linear | Spherical | Quadric | Polynomial


def dimension(fixed: FixedMap, inputs: int) -> int:
    return math.comb(inputs + _degree(fixed), inputs) + isinstance(fixed, Spherical)


def fixed_values(fixed: FixedMap, x: Floats) -> Floats:
    low, high = x.min(axis=0) / 2, x.max(axis=0) / 2
    offsets, radii = x - (low + high), high - low
    values = _products(offsets / np.where(radii > 0, radii, 1), _degree(fixed))
    if isinstance(fixed, Spherical):
        return np.column_stack([values, ((offsets / (radii.max() or 1)) ** 2).sum(axis=1)])
    return values


def radial_values(network: RbfNetwork, x: Floats) -> Floats:
    """Return the values of the network's radial functions and of its polynomial terms."""
    basis = Basis(network.kernel, network.centers, network.widths, network.degree)
    return np.hstack([basis.values(x), *[np.ones((len(x), 1)), x][: network.degree + 1]])


def _degree(fixed: FixedMap) -> int:
    return fixed.degree if isinstance(fixed, Polynomial) else 1 + isinstance(fixed, Quadric)


def _products(x: Floats, degree: int) -> Floats:
    """Return all products of Chebyshev polynomials on [−1, 1], up to a total of `degree`.

    They span the same space as the monomials, but are far better conditioned.
    """
    factors, inputs = chebvander(x.T, degree), x.shape[1]
    values = np.ones((math.comb(inputs + degree, degree), len(x)))
    # Each product has `degree` factors. The last index stands for the constant 1.
    draws = combinations_with_replacement(range(inputs + 1), degree)
    for product, drawn in zip(values, draws, strict=True):
        for index, power in Counter(drawn).items():
            if index < inputs:
                product *= factors[index, :, power]
    return values.T
