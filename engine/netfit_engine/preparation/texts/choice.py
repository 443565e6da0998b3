"""Finds the columns whose words lower the held-out loss."""

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.defaults import LEVELS_FOR_WORDS, WORDS_GAIN
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.additive import residuals_without, sample_of, standard_targets
from netfit_engine.preparation.texts.ridge import fit_ridge, folds_of
from netfit_engine.preparation.texts.terms import TermMatrix
from netfit_engine.preprocess.text import distinct_texts
from netfit_engine.table.columns import Categorical, summarize
from netfit_engine.validation.paired import LogRatio


def worded_categories(examples: Examples) -> list[str]:
    """Return the inputs with many labels that hold words, if the job says nothing of them."""
    spec = examples.spec
    named = {*spec.categorical, *(spec.transforms or ())}
    columns = ((name, examples.table[name]) for name in spec.features or () if name not in named)
    labels = (summarize(name, one) for name, one in columns if isinstance(one, Categorical))
    return [one.name for one in labels if one.has_words and one.distinct >= LEVELS_FOR_WORDS]


def helpful_texts(examples: Examples, texts: list[str], categories: list[str]) -> list[str]:
    """Return those of the `texts` that add to the other inputs, and the `categories` to join them.

    A category already serves for the labels that training saw, so its words must predict others.
    """
    if not (texts or categories):
        return []
    part = sample_of(examples)
    residuals = residuals_without(part, [*texts, *categories])
    both = np.hstack([standard_targets(part), residuals])
    helpful = [name for name in texts if _adds_to_others(part, name, residuals)]
    return helpful + [name for name in categories if _predicts_new_labels(part, name, both)]


def _adds_to_others(part: Examples, name: str, residuals: Floats) -> bool:
    texts, of_rows = distinct_texts(part.table[name])
    units = np.arange(len(part)) if part.groups is None else part.groups
    matrix = TermMatrix.of(texts, np.bincount(of_rows))
    held_out = fit_ridge(matrix, of_rows, residuals, np.ones(len(part)), folds_of(units)).held_out
    return _gain(residuals, held_out).exceeds(1.0)


def _predicts_new_labels(part: Examples, name: str, y: Floats) -> bool:
    texts, of_rows = distinct_texts(part.table[name])
    counts, labels = np.bincount(of_rows), np.arange(len(texts))
    means = np.column_stack([np.bincount(of_rows, one) / counts for one in y.T])
    weights = np.sqrt(counts) / np.sqrt(counts).mean()
    held_out = fit_ridge(
        TermMatrix.of(texts, counts), labels, means, weights, folds_of(labels)
    ).held_out
    return _gain(means, held_out, weights).exceeds(WORDS_GAIN)


def _gain(y: Floats, held_out: Floats, weights: Floats | None = None) -> LogRatio:
    """Return the ratio of the squared error of the mean to that of the held-out predictions."""
    mean = np.average(y, axis=0, weights=weights)
    plain, fitted = (np.square(y - one).sum(axis=1) for one in (mean, held_out))
    return LogRatio.of(plain, fitted, weights)
