"""Finds the informative inputs when there are many numeric inputs and few rows.

A network cannot find them by itself, because it first fits the noise in the others.
"""

import math

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.preprocess.effects import binned, spread_of_means

# Screening is skipped if there are at most this many numeric inputs, or this many rows for each.
MOST_UNSCREENED, ROWS_PER_NUMBER = 50, 400
# An input is informative if the variance of the target's means between its bins is this many times
# that of sampling error. About 1 in 500 uninformative inputs pass by chance.
TELLING = 3.2
MOST_CURVED = 48
# An input with this fraction of the best input's signal is not scaled down.
FULL_SIGNAL = 0.1


def screen(x: Floats, numbers: list[int], y: Floats) -> tuple[Mask, Floats]:
    """Return a mask of the inputs that are worth curves, and scales up to 1 for the others."""
    rows, count = len(x), len(numbers)
    if count <= MOST_UNSCREENED or rows >= ROWS_PER_NUMBER * count:
        return np.ones(count, bool), np.ones(count)
    spreads = np.array([spread_of_means(binned(x[:, at]) // 4, y) for at in numbers])
    is_telling = spreads > TELLING
    # The other inputs may each carry a weak signal, which shows only in their mean.
    pooled = spreads[~is_telling].mean() if not is_telling.all() else 1.0
    signals = np.maximum(np.where(is_telling, spreads, pooled) - 1, 1e-9)
    least = math.sqrt(rows / count / ROWS_PER_NUMBER)
    sizes = np.sqrt(signals / (FULL_SIGNAL * signals.max())).clip(least, 1)
    return is_telling & (spreads.argsort().argsort() >= count - MOST_CURVED), sizes
