"""Linear models, against scikit-learn's solutions of the same problems."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, Ridge

from tests.engine.tables import NO_SPLIT, fit

STRENGTH = 0.05


def problem(rows, columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    return x, x[:, 0] - 2 * x[:, 1] + random.normal(0, 0.5, rows)


def predictions(x, y, penalty):
    table = {f"x{at}": column for at, column in enumerate(x.T)} | {"y": y}
    model = {"type": "linear", "penalty": penalty, "strength": STRENGTH}
    return fit(table, model=model, scaling="none", split=NO_SPLIT).model.values(table)


@pytest.mark.parametrize("shape", [(200, 5), (30, 80)])
def test_a_ridge_fit_is_exact(shape):
    x, y = problem(*shape)
    expected = Ridge(alpha=STRENGTH * len(x)).fit(x, y).predict(x)
    np.testing.assert_allclose(predictions(x, y, "ridge")[:, 0], expected, atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 5), (60, 80)])
def test_a_sparse_fit_is_the_lasso(shape):
    x, y = problem(*shape)
    expected = Lasso(alpha=STRENGTH, tol=1e-10, max_iter=10**5).fit(x, y).predict(x)
    np.testing.assert_allclose(predictions(x, y, "sparse")[:, 0], expected, atol=0.1)


def test_a_classifier_is_a_logistic_regression():
    x, y = problem(300, 5)
    classes = np.array(["low", "middle", "top"])[np.digitize(y, [-1, 1])]
    expected = LogisticRegression(C=1 / (STRENGTH * len(x)), tol=1e-10).fit(x, classes)
    found = predictions(x, classes.tolist(), "ridge")
    np.testing.assert_allclose(found, expected.predict_proba(x), atol=0.01)


def test_the_strength_is_chosen_and_shown():
    x, y = problem(60, 80)
    table = {f"x{at}": column for at, column in enumerate(x.T)} | {"y": y}
    result = fit(table, model={"type": "linear", "penalty": "sparse"})
    weights = result.model.members[0].network.layers[0].weights[0]
    assert result.spec.model.strength > 0
    assert set(np.argsort(-np.abs(weights))[:2]) == {0, 1}
    assert np.count_nonzero(weights) < 40


def test_a_few_kinds_of_rows_that_repeat_are_fitted_and_not_shrunk():
    table = {"kind": ["a", "b", "c"] * 80, "y": np.tile([1.0, 5.0, 9.0], 80)}
    model = fit(table, model={"type": "linear"}).model
    assert model.predict({"kind": ["a", "c"]}).values[:, 0] == pytest.approx([1, 9], abs=0.01)
