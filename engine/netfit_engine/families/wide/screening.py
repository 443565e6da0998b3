"""Among many numbers on few rows, finds those that tell of the target.

A network cannot sort them out itself: it fits the noise of the others first.
"""

import math

import numpy as np

from netfit_engine.common.arrays import Floats, Mask
from netfit_engine.preprocess.effects import binned, spread_of_means

# All numbers are treated alike if they are this few, or if each has so many rows.
MOST_UNSCREENED, ROWS_PER_NUMBER = 50, 400
# The spread of the target's means along a number, over that of luck. About 1 in 500 pass by luck.
TELLING = 3.2
MOST_CURVED = 48
# A number with this share of the best one's signal enters at full size.
FULL_SIGNAL = 0.1


def screen(x: Floats, numbers: list[int], y: Floats) -> tuple[Mask, Floats]:
    """Which of these inputs are worth curves, and the size up to 1 at which the others enter."""
    rows, count = len(x), len(numbers)
    if count <= MOST_UNSCREENED or rows >= ROWS_PER_NUMBER * count:
        return np.ones(count, bool), np.ones(count)
    spreads = np.array([spread_of_means(binned(x[:, at]) // 4, y) for at in numbers])
    is_telling = spreads > TELLING
    # The others may each hold a little, which shows only in their mean.
    pooled = spreads[~is_telling].mean() if not is_telling.all() else 1.0
    signals = np.maximum(np.where(is_telling, spreads, pooled) - 1, 1e-9)
    least = math.sqrt(rows / count / ROWS_PER_NUMBER)
    sizes = np.sqrt(signals / (FULL_SIGNAL * signals.max())).clip(least, 1)
    return is_telling & (spreads.argsort().argsort() >= count - MOST_CURVED), sizes
