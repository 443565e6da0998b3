import itertools

import numpy as np
import pytest

from netfit_engine import Categorical, Mlp, Model, Rbf, Spec, Stopping, Wide, train
from netfit_engine.model.shapley import Explainer

QUICK = Stopping(max_iterations=15)


def explained(function, background, rows):
    baseline, found = Explainer(background, np.arange(rows.shape[1])).explain(
        lambda x: function(x)[:, None], rows
    )
    return baseline[0], found[:, 0]


def by_every_order(function, background, row):
    total, orders = np.zeros(len(row)), list(itertools.permutations(range(len(row))))
    for order in orders:
        mixed = background.copy()
        for feature in order:
            before = function(mixed).mean()
            mixed[:, feature] = row[feature]
            total[feature] += function(mixed).mean() - before
    return total / len(orders)


@pytest.mark.parametrize("features", [1, 3, 6, 40])
def test_the_values_of_an_additive_function_are_its_terms(features):
    background, rows = np.random.default_rng(0).normal(size=(2, 32, features))

    def terms(x):
        return np.sin(x) * np.arange(1, features + 1)

    baseline, found = explained(lambda x: terms(x).sum(axis=1), background, rows)
    np.testing.assert_allclose(found, terms(rows) - terms(background).mean(axis=0), atol=1e-12)
    assert baseline == pytest.approx(terms(background).sum(axis=1).mean())


@pytest.mark.parametrize(("features", "tolerance"), [(4, 1e-12), (7, 0.06)])
def test_inputs_that_act_together_share_as_shapley_defined(features, tolerance):
    background, rows = np.random.default_rng(1).normal(size=(2, 32, features))

    def function(x):
        return np.tanh(x[:, :-1].sum(axis=1) / 2) + x[:, 0] * x[:, 1]

    found = explained(function, background, rows[:2])[1]
    for row, values in zip(rows, found, strict=False):
        exact = by_every_order(function, background, row)
        assert np.abs(values - exact).max() <= tolerance * np.abs(exact).max()
        assert values[-1] == pytest.approx(0, abs=1e-14)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 200))
    kind = random.choice(["x", "y", "z"], 200)
    when = np.datetime64("2024-01-01") + random.integers(300, size=200).astype("m8[D]")
    y = 100 + 10 * a + 5 * b * (kind == "x")
    label = Categorical.of(np.select([a > 0.5, b > 0], ["high", "mid"], "low").tolist())
    b[::9] = np.nan
    kind = Categorical.of(kind.tolist())
    return {"a": a, "b": b, "kind": kind, "when": when, "y": y, "label": label}


@pytest.mark.parametrize("target", ["y", "label"])
@pytest.mark.parametrize("family", [Mlp(), Rbf(), Wide()], ids=lambda one: one.type)
def test_contributions_sum_to_the_prediction_in_any_request(table, family, target):
    stopping = Stopping() if family.type == "rbf" else QUICK
    spec = Spec(target=target, features=("a", "b", "kind", "when"), model=family, stopping=stopping)
    model = train(table, spec).model
    rows = {name: column[:12] for name, column in table.items()}
    found = model.predict(rows, explain=True)
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=2), found.values)
    spread = model.predict(table).values.std(axis=0)
    assert (np.abs(found.baseline - model.predict(table).values.mean(axis=0)) < 0.2 * spread).all()
    stored = Model.from_document(model.to_document())
    alone = stored.predict({name: column[9:10] for name, column in rows.items()}, explain=True)
    np.testing.assert_allclose(alone.contributions[0], found.contributions[9], atol=1e-9)


def test_a_model_with_no_profile_is_explained_against_its_fill_values():
    layer = {"weights": [[2, -3]], "biases": [1], "activation": "linear"}
    model = Model.from_document(
        {
            "format_version": 1,
            "features": [{"name": "a", "fill": 5}, {"name": "b", "fill": 1}],
            "targets": [{"name": "y"}],
            "members": [{"network": {"type": "mlp", "layers": [layer]}}],
        }
    )
    found = model.predict({"a": np.array([6.0]), "b": np.array([3.0])}, explain=True)
    assert (found.baseline.tolist(), found.contributions.tolist()) == ([8], [[[2, -6]]])


def test_the_background_keeps_correlations_and_no_row():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 1)) + 0.3 * random.normal(size=(400, 4))
    table = dict(zip("abcd", x.T, strict=True)) | {"y": x.sum(axis=1)}
    background = train(table, Spec(target="y", model=Mlp(hidden=()))).model.explainer.background
    assert np.corrcoef(background.T).min() > 0.8
    assert not (background[:, None] == x).all(axis=2).any()
