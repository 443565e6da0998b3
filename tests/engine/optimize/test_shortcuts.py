"""The quick ways to a curvature give what the plain ones do."""

from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import Categorical, train
from netfit_engine.families.mlp.pairs import Pairing
from netfit_engine.objective.misfit import Misfit
from netfit_engine.objective.sampling import Sample
from tests.engine.core.test_derivatives import LOSSES, SHAPES, example
from tests.engine.tables import NO_SPLIT, Recorder, fit, spec_of, wave, weights_of


def small_net(iterations, **optimizer):
    return {
        "model": {"type": "mlp", "hidden": [8]},
        "optimizer": {"type": "levenberg_marquardt", **optimizer},
        "stopping": {"max_iterations": iterations},
        "split": NO_SPLIT,
    }


@pytest.fixture
def rows_used(monkeypatch):
    """The number of rows behind each JᵀJ."""
    counts, plain = [], Misfit.gauss_newton
    monkeypatch.setattr(
        Misfit, "gauss_newton", lambda self, *a: counts.append(len(self.rows)) or plain(self, *a)
    )
    return counts


@pytest.mark.parametrize(
    ("sizes", "loss"),
    [(sizes, "huber") for sizes in SHAPES] + [((4, 5, 6, 4), loss) for loss in LOSSES],
)
def test_pairs_give_the_product_of_the_jacobian(sizes, loss, monkeypatch):
    misfit, weights = example(sizes, loss=LOSSES[loss], rows=1100)
    monkeypatch.setattr(Pairing, "is_quicker", lambda self, rows: False)
    expected = misfit.gauss_newton(weights)
    monkeypatch.setattr(Pairing, "is_quicker", lambda self, rows: True)
    np.testing.assert_allclose(misfit.gauss_newton(weights), expected, atol=1e-12)
    np.testing.assert_allclose(misfit.gauss_newton(weights, np.float32), expected, atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_curvature_along_a_step_is_that_of_the_matrix(loss):
    misfit, weights = example((2, 4, 3, 3), loss=LOSSES[loss])
    step = np.random.default_rng(1).normal(size=len(weights))
    expected = step @ misfit.gauss_newton(weights) @ step
    assert misfit.curvature_along(weights, step, np.float64) == pytest.approx(expected)


def test_a_batchs_gradient_is_that_of_its_rows():
    misfit, weights = example((2, 4, 3, 3), loss=LOSSES["softmax"])
    expected = misfit.cost_and_gradient(weights)[1]
    np.testing.assert_allclose(misfit.gradient(weights, np.float32), expected, atol=1e-5)


def test_a_sample_covers_the_table_evenly_and_changes_with_each_draw():
    sample = Sample(rows=10_000, size=500)
    np.testing.assert_array_equal(sample.draw() // 20, np.arange(500))
    assert not np.array_equal(sample.draw(), replace(sample, draws=1).draw())


def test_a_few_rows_lead_to_as_good_a_fit_as_all(rows_used):
    table = wave(8000)
    exact = fit(table, **small_net(40, sampling=False))
    assert set(rows_used[: exact.iterations]) == {8000}
    rows_used.clear()
    sampled = fit(table, **small_net(40))
    assert np.median(rows_used) < 1000
    assert sampled.metrics["train"]["rmse"] < 1.05 * exact.metrics["train"]["rmse"]


def test_the_sample_grows_until_rare_categories_are_fitted(rows_used):
    table, kinds = wave(8000, noise=0.001), np.zeros(8000, dtype=int)
    kinds[::400] = np.arange(20) % 10 + 1
    table |= {"kind": Categorical.of([f"k{k}" for k in kinds]), "y": table["a"] + np.sin(kinds)}
    result = fit(table, **small_net(60))
    assert rows_used[0] == 500 < rows_used[-1]
    assert np.abs(result.model.values(table)[:, 0] - table["y"]).max() < 0.01


def test_a_sampled_run_resumes_to_the_same_weights():
    table, spec = wave(4000), spec_of(target="y", **small_net(14))
    whole = Recorder(checkpoints=True)
    expected = weights_of(train(table, spec, observer=whole))
    for checkpoint in whole.checkpoints[3:8]:
        assert np.array_equal(weights_of(train(table, spec, checkpoint=checkpoint)), expected)


def test_inputs_that_overflow_float32_are_still_fitted():
    x = np.linspace(-1e20, 1e20, 50)
    linear = {"model": {"type": "mlp", "hidden": []}, "regularizer": {"type": "none"}}
    options = small_net(50, damping="marquardt") | linear
    assert fit({"x": x, "y": 2 * x}, scaling="none", **options).metrics["train"]["r2"] > 0.9999


def test_a_bayesian_child_takes_up_its_parents_strengths():
    table, before, after = wave(noise=0.3), Recorder(), Recorder()
    parent = train(table, spec_of(target="y", **small_net(100)), observer=before)
    train(table, spec_of(target="y", **small_net(0)), parent=parent.model, observer=after)
    assert after.history[0].cost == pytest.approx(before.history[-1].cost, rel=0.01)
