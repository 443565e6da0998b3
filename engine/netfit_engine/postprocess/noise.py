"""Learns how the size of a target's errors varies from row to row."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.registry import SMALL_MODEL
from netfit_engine.model.row_width import Noise
from netfit_engine.preparation.quick import quick_member
from netfit_engine.preprocess.effects import binned, spread_of_means
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.rows import Rows

FEWEST_ROWS, MOST_INPUTS, NETWORKS = 60, 12, 3
# The errors' asymmetry is measured at these quantiles, in bins of this many rows by prediction.
TAILS, ROWS_PER_KNOT, MOST_KNOTS = (0.05, 0.95), 250, 8
# Errors are uneven if their mean size over the bins of an input varies this many times as much as
# sampling error explains.
UNEVEN = 3.5


def learn_sizes(
    encoding: Encoding, x: Floats, predicted: Floats, errors: Floats
) -> tuple[Noise, Floats]:
    """Return a model of the size of the `errors` (N,), and its out-of-fold size for each row.

    It reads the inputs `x` and the scaled predictions (N, 1).
    """
    is_finite = np.isfinite(errors)
    size = float(np.abs(errors[is_finite]).mean()) if is_finite.any() else 1.0
    noise, sizes = constant_noise(max(size, 1e-12)), np.full(len(errors), max(size, 1e-12))
    if len(errors) < FEWEST_ROWS or not is_finite.all() or size < 1e-12:
        return noise, sizes
    # The offset keeps errors that happen to be near 0 from dominating on a log scale.
    y, x = np.abs(errors)[:, None] / size + 0.02, x[:, : encoding.width]
    noise = replace(noise, inputs=_informative_inputs(x, y))
    own, members = noise.own_inputs(x, predicted), []
    for index in range(NETWORKS):
        is_held = np.arange(len(y)) % NETWORKS == index
        train, validation = (
            Rows(np.asfortranarray(own[rows]), y[rows]) for rows in (~is_held, is_held)
        )
        member = quick_member(
            SMALL_MODEL, "regression", encoding, train, validation, "gamma", index
        )
        members.append(member)
        sizes[is_held] *= member.predict(own[is_held])[:, 0]
    return replace(noise, members=tuple(members)), sizes


def constant_noise(size: float) -> Noise:
    return Noise(size, np.zeros(1), np.full((2, 1), 2.0), np.empty(0, np.intp))


def are_uneven(x: Floats, errors: Floats) -> bool:
    """Return whether the size of the errors (N,) clearly depends on some column of x."""
    return len(errors) >= FEWEST_ROWS and bool(_gains(x, np.abs(errors)[:, None]).max() > UNEVEN)


def _gains(x: Floats, y: Floats) -> Floats:
    return np.array([spread_of_means(binned(column) // 4, y) for column in x.T])


def _informative_inputs(x: Floats, y: Floats) -> Integers:
    """Return the positions of the inputs along which the size of the errors, y, varies most."""
    best = np.argsort(-_gains(x, y), kind="stable")[: min(MOST_INPUTS, len(y) // FEWEST_ROWS)]
    return np.sort(best[np.ptp(x[:, best], axis=0) > 0])


def asymmetry(predicted: Floats, ratios: Floats) -> tuple[Floats, Floats]:
    """Return n knots along the predictions, and the lower and upper tails (2, n) at each.

    `ratios` are the errors divided by their expected sizes.
    """
    overall = np.abs(np.quantile(ratios, TAILS))
    even = max(float(overall.mean()), 1e-6)
    count = int(np.clip(len(ratios) // ROWS_PER_KNOT, 1, MOST_KNOTS))
    stretches = np.array_split(np.argsort(predicted, kind="stable"), count)
    knots, firsts = np.unique([np.median(predicted[rows]) for rows in stretches], return_index=True)
    tails = np.array([np.quantile(ratios[stretches[at]], TAILS) * (-1, 1) for at in firsts]).T
    # A tail's quantile rests on few rows, so it is shrunk towards the overall symmetric value.
    weight = len(stretches[0]) / (len(stretches[0]) + ROWS_PER_KNOT / 2)
    return knots, np.maximum(weight * tails + (1 - weight) * even, 0.1 * even)
