"""Learns a text feature. Its vectors hold the weights of linear models, and latent components.

The linear models predict the targets, and what the other columns leave unexplained of them. The
components are the leading ones of the TF-IDF matrix, as in latent semantic analysis, and let the
networks find what a text means together with other columns.
"""

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import FAMILIAR, MOST_SCORES, TEXT_COMPONENTS
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.additive import levels_of
from netfit_engine.preparation.texts.ridge import fit_ridge, folds_of
from netfit_engine.preparation.texts.terms import TermMatrix
from netfit_engine.preprocess.effects import backfit
from netfit_engine.preprocess.text import EmbeddedTexts, TextFeature, distinct_texts
from netfit_engine.table.columns import as_categorical

# The vectors are learned from at most this many rows.
MOST_ROWS = 200_000
DECIMALS = 4
# A score is not scaled up from less than this, so that it stays small if it is mostly noise.
LEAST_SIZE = 0.3
# At most this share of ordinary texts should count as unfamiliar. The margin allows for the words
# that are known only because training counted their own row.
FALSE_ALARMS, MARGIN = 0.002, 0.1


def learn_text(
    examples: Examples, rows: Integers, name: str, y: Floats
) -> tuple[TextFeature, EmbeddedTexts]:
    """Return the feature that these `rows` with the targets `y` give, and all examples' cells.

    Texts that are already embedded stay so.
    """
    if isinstance(column := as_categorical(examples.table[name]), EmbeddedTexts):
        return column.feature, column
    sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])
    part, rows = examples.part(rows[sample]), rows[sample]
    weights = np.ones(len(rows)) if part.weights is None else part.weights / part.weights.mean()
    texts, of_rows = distinct_texts(part.table[name])
    counts = np.bincount(of_rows)
    matrix = TermMatrix.of(texts, counts)
    folds = folds_of(rows if examples.groups is None else examples.groups[rows])
    ridge = fit_ridge(matrix, of_rows, _outputs(part, name, y[sample], weights), weights, folds)
    sizes = np.maximum(ridge.held_out.std(axis=0), LEAST_SIZE)
    vectors = np.hstack([ridge.vectors / sizes, _components(matrix, counts)])
    vocabulary = matrix.vocabulary(vectors.astype("f4"), DECIMALS)

    width = vectors.shape[1] + 1
    cells = TextFeature(name, vocabulary, np.zeros(width), np.zeros((2, width)), 0.0).cells(column)
    has_words = ~np.isnan(cells[rows, 0])
    scores = (ridge.held_out - ridge.biases) / sizes
    cells[rows[has_words], : len(sizes)] = scores[has_words]
    seen = cells[rows[has_words]] if has_words.any() else np.zeros((1, width + 1))
    feature = TextFeature(
        name,
        vocabulary,
        center=seen[:, :-1].mean(axis=0).round(DECIMALS),
        limits=np.quantile(seen[:, :-1], [0, 1], axis=0).round(DECIMALS),
        least_familiarity=min(
            round(float(np.quantile(seen[:, -1], FALSE_ALARMS)) - MARGIN, 2), FAMILIAR
        ),
        flag_missing=not has_words.all(),
    )
    return feature, EmbeddedTexts(column.codes, column.levels, feature, cells)


def _outputs(part: Examples, name: str, y: Floats, weights: Floats) -> Floats:
    """Return the principal components of the targets and, if they are few, their residuals."""
    y = y - np.average(y, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(y.T @ y / len(y))
    kept = np.flatnonzero(variances >= 1e-9 * variances[-1])[::-1][:MOST_SCORES]
    y = y @ axes[:, kept] / np.sqrt(variances[-1] or 1.0)
    others = [levels_of(part.table[one]) for one in part.spec.features or () if one != name]
    if not others or len(kept) > 2:
        return np.asarray(y)
    residuals = backfit(others, y, weights)[1]
    return np.hstack([y, residuals / residuals.std(axis=0).clip(min=1e-6)])


def _components(matrix: TermMatrix, counts: Integers) -> Floats:
    """Return the leading principal axes, by subspace iteration (Halko and others, 2011)."""
    shares = (counts / counts.sum()).astype("f4")
    values = np.random.default_rng(0).normal(size=(len(counts), TEXT_COMPONENTS + 4)).astype("f4")
    for _ in range(3):
        axes = matrix.transposed_times(shares[:, None] * (values - shares @ values))
        axes = np.linalg.qr(axes)[0]
        values = matrix.times(axes)
    values -= shares @ values
    variances, turns = np.linalg.eigh(values.T @ (shares[:, None] * values))
    kept = np.flatnonzero(variances > 1e-6)[::-1][:TEXT_COMPONENTS]
    return np.asarray(axes @ turns[:, kept] / np.sqrt(variances.max(initial=1e-6)))
