"""Builds an untrained wide network to suit the training rows."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import settled
from netfit_engine.families.wide.embeddings import (
    LARGEST_Z,
    LEAST_GAP,
    Category,
    Embeddings,
    Number,
)
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.families.wide.screening import screen
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature
from netfit_engine.preprocess.rows import Rows
from netfit_engine.preprocess.scaling import learn_scaling

# A curve has at most this many knots.
SLOTS = 128
# A category with more levels gets an embedding of this width in place of its one-hot inputs.
MOST_PLAIN_LEVELS, CATEGORY_WIDTH = 12, 6
# An input's mean and standard deviation are computed with this fraction clipped at each end.
TRIMMED = 0.01
# Inputs are smoothly clipped at this many standard deviations. That keeps an outlier from
# dominating the output, and barely changes other values.
LIMIT = 10.0
SAMPLED_ROWS = 100_000


def first_network(
    model: Wide, encoding: Encoding, rows: Rows, outputs: int, random: np.random.Generator
) -> WideNetwork:
    """Return an untrained network. Its embeddings are zero, and training adds random values."""
    sample = slice(None, None, 1 + len(rows) // SAMPLED_ROWS)
    x = rows.inputs[sample]
    varying = [
        span.start
        for feature, span in zip(encoding.features, encoding.spans, strict=True)
        if not isinstance(feature, CategoricalFeature) and np.ptp(x[:, span.start]) > 0
    ]
    screened = dict(
        zip(varying, zip(*screen(x, varying, rows.y[sample]), strict=True), strict=True)
    )
    numbers, categories, code = [], [], encoding.width
    for feature, span in zip(encoding.features, encoding.spans, strict=True):
        inputs = range(span.start, span.stop)
        if isinstance(feature, CategoricalFeature):
            if feature.levels > MOST_PLAIN_LEVELS:
                categories.append(Category(code, np.zeros((1 + feature.levels, CATEGORY_WIDTH))))
                inputs = range(0) if feature.effects is None else inputs
            code += 1
        elif span.start in screened:
            is_curved, size = screened[span.start]
            number = _number(span.start, x[:, span.start], model.embedding if is_curved else 0)
            shrunk = replace(number, scale=number.scale / float(size))
            numbers.append(number if is_curved else shrunk)
            inputs = inputs[1:]
        numbers += [Number(at) for at in inputs if np.ptp(x[:, at]) > 0]
    numbers = [replace(number, limit=LIMIT) for number in numbers or [Number(0)]]
    sizes = [Embeddings(numbers, categories).width, *settled(model.hidden), outputs]
    layers = [
        (random.normal(0, before**-0.5, (units, before)), np.zeros(units))
        for before, units in pairwise(sizes)
    ]
    layers[-1] = 0.1 * layers[-1][0], layers[-1][1]
    return WideNetwork(code, tuple(numbers), tuple(categories), tuple(layers))


def _number(at: int, values: Floats, curves: int) -> Number:
    low, high = np.quantile(values, [TRIMMED, 1 - TRIMMED])
    center, scale = learn_scaling(
        values.clip(low, high) if high > low else values, None, "standard"
    )
    z = np.round(((values - center) / scale).clip(-LARGEST_Z, LARGEST_Z) / LEAST_GAP) * LEAST_GAP
    distinct, counts = np.unique(z.round(9), return_counts=True)
    if len(distinct) <= 2:
        return Number(at, center, float(np.ptp(values)) / 1.5)
    if not curves:
        return Number(at, center, scale)
    # Among values that share a slot, the commonest becomes the knot, as it may act as a category.
    slots = slots_of(counts)
    order = np.lexsort((-counts, slots))
    kept = order[np.diff(slots[order], prepend=-1) > 0]
    return Number(at, center, scale, distinct[kept], np.zeros((len(kept), curves)))


def slots_of(counts: Floats | Integers) -> Integers:
    """Return each sorted value's slot, giving it room in proportion to the root of its count."""
    room = np.sqrt(counts)
    places = np.cumsum(room) - room / 2 - room[0] / 2
    return np.asarray(np.rint(places / places[-1] * (SLOTS - 1)).astype(np.intp))
