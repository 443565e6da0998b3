"""Array types and helpers.

Shapes in docstrings use these letters: N rows, D encoded inputs, K network outputs, C classes, P
trainable parameters, and n rows of a block.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Precision = type[np.floating[Any]]
Mask = NDArray[np.bool_]


def rounded(array: Floats, digits: int = 6) -> Floats:
    """Round to `digits` significant digits of the largest entry, to keep a model's JSON short."""
    largest = float(np.abs(array).max(initial=0.0))
    places = digits - math.ceil(math.log10(largest)) if 1e-9 < largest < 1e6 else 15
    return np.round(array.astype(np.float64), places)


def are_among(points: Floats, others: Floats) -> Mask:
    """Return whether each row of `points` equals some row of `others`, to seven decimals."""
    factors = 2 * np.random.default_rng(0).integers(2**63, size=(points.shape[1],), dtype="u8") + 1

    def hashed(rows: Floats) -> NDArray[np.uint64]:
        hashes = np.zeros(len(rows), np.uint64)
        for column, factor in zip(rows.T, factors, strict=True):
            bits = (column.round(7) + 0.0).view(np.uint64)
            hashes += (bits ^ bits >> 32) * factor
        return hashes

    return np.isin(hashed(points), hashed(others))
