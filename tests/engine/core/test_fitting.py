"""What perceptrons learn, on problems with known answers and on awkward tables."""

import json

import numpy as np
import pytest

from netfit_engine import Categorical, Resources, train
from tests.engine.tables import NO_SPLIT, blobs, fit, spec_of, wave, weights_of

NONE = {"type": "none"}
XOR = {"a": np.array([0.0, 0, 1, 1]), "b": np.array([0.0, 1, 0, 1]), "y": np.array([0.0, 1, 1, 0])}


def mlp(*hidden, **options):
    return {"type": "mlp", "hidden": hidden, **options}


def rmse(model, table):
    return np.sqrt(np.mean((model.values(table)[:, 0] - table["y"]) ** 2))


def test_an_exact_sine_is_fitted_beyond_float32():
    x = np.linspace(-3, 3, 200)
    options = {"regularizer": NONE, "stopping": {"epsilon": None, "max_iterations": 1000}}
    table = {"x": x, "y": np.sin(x)}
    results = [fit(table, model=mlp(10), split=NO_SPLIT, seed=s, **options) for s in range(10)]
    assert np.median([result.metrics["train"]["rmse"] for result in results]) < 2e-6


@pytest.mark.parametrize(("offset", "unit"), [(1e6, 1), (0, 1e200), (0, 1e-200), (1e15, 1e3)])
def test_a_line_is_fitted_at_any_magnitude(offset, unit):
    x = offset + unit * np.arange(100.0)
    assert fit({"x": x, "y": 2 * x}).metrics["test"]["r2"] > 0.9999


def test_no_hidden_layer_gives_least_squares():
    table = wave()
    result = fit(table, model=mlp(), regularizer=NONE, split=NO_SPLIT, stopping={"epsilon": 1e-9})
    design = np.column_stack([table["a"], table["b"], np.ones(200)])
    expected = design @ np.linalg.lstsq(design, table["y"])[0]
    np.testing.assert_allclose(result.model.values(table)[:, 0], expected, atol=1e-6)


def test_xor_needs_a_hidden_layer():
    assert fit(XOR).model.predict(XOR).labels == [0, 1, 1, 0]
    assert fit(XOR, model=mlp()).metrics["train"]["accuracy"] < 1


@pytest.mark.parametrize(
    "fields", [{}, {"model": {"type": "mlp", "hidden": [50, 50]}, "optimizer": {"type": "lbfgs"}}]
)
def test_the_same_seed_gives_the_same_weights_on_any_number_of_threads(fields):
    table, spec = wave(6000), spec_of(target="y", stopping={"max_iterations": 8}, **fields)
    one, three = (train(table, spec, resources=Resources(threads=n)) for n in (1, 3))
    other = fit(table, stopping={"max_iterations": 8}, seed=1, **fields)
    assert np.array_equal(weights_of(one), weights_of(three))
    assert not np.array_equal(weights_of(one), weights_of(other))


def test_several_targets_keep_their_order_and_units():
    table = wave(400)
    table["z"] = 1000 * table["a"] * table["b"]
    result = fit(table, ["z", "y"])
    scores = result.metrics["test"]
    assert scores.keys() == {"r2", "per_target", "baseline"}
    assert scores["per_target"]["z"]["r2"] > 0.99
    assert scores["per_target"]["y"]["rmse"] < 0.1
    assert np.abs(result.model.values(table)[:, 0] - table["z"]).mean() < 50


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "tanh_half", "relu"])
def test_every_activation_learns_under_every_scaling(activation, scaling):
    result = fit(wave(), model=mlp(12, activation=activation), scaling=scaling)
    assert result.metrics["test"]["r2"] > 0.95


@pytest.mark.parametrize("output", ["logistic", "tanh_half"])
def test_numeric_targets_are_scaled_into_a_bounded_output(output):
    table = wave()
    table["y"] = 500 + 100 * table["y"]
    assert fit(table, model=mlp(10, output_activation=output)).metrics["test"]["r2"] > 0.98


@pytest.mark.parametrize(
    ("output", "encoding", "loss", "outputs"),
    [
        ("softmax", "one_hot", "cross_entropy", 5),
        ("linear", "one_hot", "squared_error", 5),
        ("logistic", "one_hot", "squared_error", 5),
        ("tanh_half", "one_hot", "cross_entropy", 5),
        ("logistic", "binary", "cross_entropy", 3),
        ("tanh_half", "binary", "squared_error", 3),
        ("linear", "binary", "huber", 3),
    ],
)
def test_classes_are_learned_under_every_code(output, encoding, loss, outputs):
    model = mlp(8, output_activation=output, target_encoding=encoding)
    result = fit(blobs(classes=5), model=model, loss=loss, stopping={"max_iterations": 40})
    assert result.model.members[0].network.outputs == outputs
    assert result.metrics["test"]["accuracy"] == 1
    assert result.metrics["test"]["log_loss"] < 0.1


def test_the_seventh_of_ten_classes_has_the_code_0110():
    model = mlp(4, target_encoding="binary")
    result = fit(blobs(classes=10), model=model, stopping={"max_iterations": 1})
    assert result.model.members[0].decoder.codes[6].tolist() == [0, 1, 1, 0]


def test_uniform_first_weights_fill_their_range():
    model = mlp(50, init={"type": "uniform", "alpha": 0.2})
    sizes = np.abs(weights_of(fit(wave(), model=model, stopping={"max_iterations": 0})))
    assert 0.19 < sizes.max() <= 0.2


def test_huber_shrugs_off_outliers():
    clean, spoilt = wave(300), wave(300)
    spoilt["y"][::15] += 10
    options = {"model": mlp(10), "split": NO_SPLIT, "stopping": {"max_iterations": 100}}
    squared, huber = (fit(spoilt, loss=loss, **options) for loss in ("squared_error", "huber"))
    assert rmse(huber.model, clean) < rmse(squared.model, clean) / 3


def test_weight_decay_acts_on_each_layer_by_its_own_strength():
    def sizes(strength):
        decay = {"type": "weight_decay", "strength": strength}
        result = fit(wave(), model=mlp(8), regularizer=decay, split=NO_SPLIT)
        return [np.linalg.norm(layer.weights) for layer in result.model.members[0].network.layers]

    first_held, second_held = sizes([1e-2, 1e-6]), sizes([1e-6, 1e-2])
    assert first_held[0] < second_held[0]
    assert first_held[1] > second_held[1]


@pytest.mark.parametrize("groups", ["network", "layer", "input"])
def test_bayesian_beats_none_on_a_noisy_sine(groups):
    x, clean_x = np.linspace(-3, 3, 41), np.linspace(-3, 3, 500)
    clean = {"x": clean_x, "y": np.sin(clean_x)}
    for seed in range(3):
        noisy = {"x": x, "y": np.sin(x) + np.random.default_rng(seed).normal(0, 0.1, 41)}
        bayesian, none = (
            fit(noisy, model=mlp(20), regularizer=regularizer, split=NO_SPLIT, seed=seed)
            for regularizer in ({"type": "bayesian", "groups": groups}, NONE)
        )
        assert rmse(bayesian.model, clean) < min(0.07, rmse(none.model, clean))
        assert 3 < bayesian.details["effective_parameters"] < 20  # Of 61.


def test_a_row_of_weight_two_equals_that_row_twice():
    table, weights = wave(60), np.arange(60.0) % 3
    repeated = {name: np.repeat(column, weights.astype(int)) for name, column in table.items()}
    options = {
        "model": mlp(4),
        "regularizer": {"type": "weight_decay"},
        "split": NO_SPLIT,
        "precision": "double",
        "stopping": {"max_iterations": 15},
    }
    weighted = fit(table | {"w": weights}, sample_weight="w", **options)
    plain = fit(repeated, **options)
    np.testing.assert_allclose(weights_of(weighted), weights_of(plain), atol=1e-8)
    for name in ("rmse", "mae", "r2"):
        assert weighted.metrics["train"][name] == pytest.approx(plain.metrics["train"][name])


@pytest.mark.parametrize(
    ("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({"1": 27}, 0.75)]
)
def test_class_weights_move_the_probabilities(class_weight, share):
    table = {"x": np.repeat([0.0, 1.0], 50), "y": (np.arange(100) % 10 == 0).astype(float)}
    result = fit(table, model=mlp(), class_weight=class_weight, split=NO_SPLIT)
    assert result.model.values(table)[:, 1] == pytest.approx(share, abs=1e-3)


AWKWARD = {
    "two rows": {"x": np.array([1.0, 2.0]), "y": np.array([3.0, 5.0])},
    "constant target": wave(60) | {"y": np.full(60, 7.0)},
    "constant column": wave(60) | {"c": np.ones(60)},
    "repeated column": wave(60) | {"again": wave(60)["a"]},
    "nearly empty column": wave(60) | {"c": np.r_[np.full(58, np.nan), 1.0, 2.0]},
    "class with one row": wave(60) | {"y": Categorical.of(["a", "b"] * 29 + ["a", "lone"])},
    "every row its own class": wave(8) | {"y": Categorical.of(list("abcdefgh"))},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_end_with_finite_figures(name):
    result = fit(AWKWARD[name])
    assert np.isfinite(result.model.values(AWKWARD[name])).all()
    json.dumps([result.metrics, result.details, result.model.to_document()], allow_nan=False)


def test_a_constant_target_is_predicted():
    table = AWKWARD["constant target"]
    assert fit(table).model.values(table) == pytest.approx(7, abs=1e-3)


def test_a_model_of_noise_carries_a_warning():
    noise = wave(400) | {"y": np.random.default_rng(1).normal(size=400)}
    assert [notice.code for notice in fit(noise).warnings] == ["no_better_than_baseline"]
    assert fit(wave()).warnings == ()
