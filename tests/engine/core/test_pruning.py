import numpy as np
import pytest

from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.pruning import prune
from netfit_engine.objective.regularizers import Pruning
from tests.engine.tables import fit, wave


@pytest.mark.parametrize("threshold", [0.5, 1.2, 1.7, 10])
@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
def test_dropping_units_changes_no_answer(activation, threshold):
    random, layout = np.random.default_rng(0), Layout((3, 12, 10, 8, 2), activation)
    weights, x = random.normal(size=layout.size), random.normal(size=(20, 3))
    zeroed = np.where((np.abs(weights) < threshold) & (layout.groups() >= 0), 0, weights)
    pruned = prune(layout.network(weights, "linear"), Pruning(threshold=threshold))
    expected = layout.network(zeroed, "linear").predict(x)
    np.testing.assert_allclose(pruned.predict(x), expected, atol=1e-12)
    assert threshold < 1 or sum(pruned.hidden) < 30


def test_retraining_recovers_accuracy_and_keeps_pruned_weights_at_zero():
    options = {
        "model": {"type": "mlp", "hidden": [30]},
        "regularizer": {"type": "weight_elimination"},
    }
    cut, retrained = (
        fit(wave(), pruning={"sparsity": 0.8, "retrain": retrain}, **options)
        for retrain in (False, True)
    )
    layers = (result.model.members[0].network.layers for result in (cut, retrained))
    for before, after in zip(*layers, strict=True):
        assert np.array_equal(before.weights == 0, after.weights == 0)
    assert retrained.details["pruning"]["weights"] <= 0.2 * 90
    assert retrained.model.parameter_counts()["total"] < 121 / 2
    assert retrained.metrics["train"]["rmse"] < cut.metrics["train"]["rmse"]
