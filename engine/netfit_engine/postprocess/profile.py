"""Learns a model's `Profile` from its table."""

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.model.model import Model
from netfit_engine.model.profile import Bins, ColumnProfile, Profile, background_size
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.text import EmbeddedTexts

MOST_CELLS, MOST_ROWS, PREDICTED_ROWS = 2_000_000, 20_000, 1000
NUMERIC_BINS, MOST_LABELS = 10, 20
# Among many labels, one with fewer rows than this ranks among the commonest only by chance.
FEWEST_OF_A_LABEL = 10
DRAWS = 16


def learn_profile(model: Model, examples: Examples) -> Profile:
    """Return each feature's histogram and background values, from a sample of the examples."""
    random = np.random.default_rng(0)
    count = min(len(examples), MOST_ROWS, MOST_CELLS // len(model.encoding.owners))
    rows = random.choice(len(examples), count, replace=False)
    columns = ((name, examples.table[name][rows]) for name in model.feature_names)
    cells = model.encoding.cells(
        {name: one.as_if_new() if isinstance(one, EmbeddedTexts) else one for name, one in columns}
    )
    background, profile = _background(model, cells, random), {}
    for at, feature in enumerate(model.features):
        is_categorical = feature.type == "categorical"
        present = cells[~np.isnan(cells[:, at]), at]
        bins = Bins((_commonest if is_categorical else _edges)(present), is_categorical)
        further = None
        if feature.type == "text":
            further = np.nan_to_num(background[:, model.encoding.text_cells[at][1:]])
        profile[feature.name] = ColumnProfile(
            bins, bins.count(cells[:, at]) * 1.0, background[:, at], further
        )
    return profile


def _commonest(positions: Floats) -> Floats:
    levels, counts = np.unique(positions[positions >= 0], return_counts=True)
    if len(levels) > MOST_LABELS:
        common = np.argsort(-counts, kind="stable")[:MOST_LABELS]
        levels = np.sort(levels[common[counts[common] >= FEWEST_OF_A_LABEL]])
    return levels if len(levels) else np.zeros(1)


def _edges(values: Floats) -> Floats:
    """Return the edges of bins of about equal counts. A value that fills a bin gets its own."""
    levels, counts = np.unique(values if len(values) else np.zeros(1), return_counts=True)
    tenths = (np.cumsum(counts) - counts) * NUMERIC_BINS // counts.sum()
    is_full = counts * NUMERIC_BINS >= counts.sum()
    is_edge = (np.diff(tenths, prepend=-1) > 0) | is_full | (len(levels) <= NUMERIC_BINS)
    return np.append(levels[is_edge], levels[-1])


def _background(model: Model, cells: Floats, random: np.random.Generator) -> Floats:
    """Return synthetic rows that resemble the table's without copying them.

    Each column holds evenly spaced quantiles, ranked as in a sample of real rows, which preserves
    the correlations. Of several draws, the one whose mean prediction is closest to the table's is
    kept.
    """
    size = max(1, min(background_size(len(model.features)), len(cells) // 4))
    quantiles = np.sort(cells, axis=0)[(2 * np.arange(size) + 1) * len(cells) // (2 * size)]
    samples = np.array([random.choice(cells, size, replace=False) for _ in range(DRAWS)])
    ranks = samples.argsort(axis=1, kind="stable").argsort(axis=1)
    draws = np.take_along_axis(quantiles[None], ranks, axis=1)
    means = model.values_of_cells(np.concatenate(draws)).reshape(DRAWS, size, -1).mean(axis=1)
    values = model.values_of_cells(cells[:PREDICTED_ROWS])
    with np.errstate(all="ignore"):
        errors = np.abs(means - values.mean(axis=0)) / np.ptp(values, axis=0)
    return np.asarray(draws[np.nansum(errors, axis=1).argmin()])
