"""A long table is encoded and packed in blocks, with the results of doing it whole."""

import numpy as np
import pytest

from netfit_engine import Categorical
from netfit_engine.families.rbf import placement, sizing
from netfit_engine.families.rbf.tuning.tuner import Tuned, Tuner
from netfit_engine.families.wide import backprop
from netfit_engine.preparation import encoder
from tests.engine.rbf.support import counted, error_on, rbf, smoothness
from tests.engine.tables import fit, wave, weights_of

JOBS = [
    {"model": {"type": "mlp", "hidden": [4]}, "stopping": {"max_iterations": 3}},
    # Not by soap, whose first eigenvectors are at the mercy of rounding.
    {
        "model": {"type": "wide"},
        "optimizer": {"type": "adam", "batch_size": 128},
        "stopping": {"max_iterations": 2},
    },
]


@pytest.mark.parametrize("job", JOBS)
def test_blocks_train_the_same_weights(monkeypatch, job):
    random, table = np.random.default_rng(0), wave(1500)
    table["b"][::9] = table["y"][::11] = np.nan
    table["few"] = Categorical.of(random.choice(["u", "v", "w"], 1500).tolist())
    table["many"] = Categorical.of(random.integers(0, 150, 1500).tolist())
    table["w"] = random.uniform(0.5, 2, 1500)
    whole = fit(table, sample_weight="w", **job)
    monkeypatch.setattr(encoder, "BLOCK_ROWS", 100)
    monkeypatch.setattr(backprop, "MOST_UNPACKED", 100)
    in_blocks = fit(table, sample_weight="w", **job)
    np.testing.assert_allclose(weights_of(in_blocks), weights_of(whole), atol=1e-4)
    assert in_blocks.metrics["test"]["rmse"] == pytest.approx(whole.metrics["test"]["rmse"], 1e-4)


@pytest.mark.parametrize("kernel", ["matern32", "multiquadric", "gaussian"])
@pytest.mark.parametrize(("noise", "strength"), [(0.1, 0.01), (0, 1e-6)])
def test_conjugate_gradients_reach_the_error_of_a_factorisation(
    monkeypatch, kernel, noise, strength
):
    table = wave(6000, noise) | {"z": wave(6000)["a"] ** 3, "w": np.linspace(0.5, 2, 6000)}
    model = {"kernel": kernel, "width": 0.5, "centers": counted("kmeans", 60)}
    job = {"target": ["y", "z"], "regularizer": smoothness(strength), "sample_weight": "w"}
    exact = rbf(table, model, **job).metrics["train"]["per_target"]
    monkeypatch.setattr(sizing, "MOST_FOR_GCV", 0)
    stepped = rbf(table, model, **job).metrics["train"]["per_target"]
    for name in job["target"]:
        assert stepped[name]["rmse"] != exact[name]["rmse"]
        assert stepped[name]["rmse"] == pytest.approx(exact[name]["rmse"], rel=0.005)


def test_a_long_table_keeps_the_best_of_several_tunings(monkeypatch):
    tunings = (Tuned("gaussian", np.full(2, width), 0.01) for width in (0.02, 0.7, 50.0))
    monkeypatch.setattr(Tuner, "tune", lambda *_: next(tunings))
    monkeypatch.setattr(placement, "TRIAL_CENTERS", 40)
    result = rbf(wave(6000), {"centers": counted("kmeans", 80)})
    assert error_on(result, wave(seed=1)) < 0.06
