"""The checks that every listed family passes."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from netfit_engine import Categorical, Model, train
from netfit_engine.common.packing import pack, unpack
from netfit_engine.families.registry import FAMILIES
from netfit_service.models.exports.formats import export
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import outline_of
from tests.engine.tables import Recorder, spec_of, wave, weights_of
from tests.service.serving.runners import RUNNERS

TARGETS = {"number": "y", "numbers": ("y", "z"), "classes": "grade"}
FEATURES = ["a", "b", "shop"]


def table_of(rows, seed=0):
    """Noisy, since an RBF network on exact values has weights so large that rounding shows."""
    table = wave(rows, noise=0.2, seed=seed)
    shops = np.random.default_rng(seed).integers(15, size=rows)
    y = np.abs(table["y"]) + shops % 3
    return table | {
        "shop": Categorical.of(f"shop {shop}" for shop in shops),
        "y": y,
        "z": np.abs(table["a"] - table["b"]) + table["y"],
        "grade": Categorical.of("abc"[int(value > 1) + int(value > 2.2)] for value in y),
    }


TABLE, FRESH = table_of(240), table_of(20, seed=1)


CASES = [(f, t) for f in FAMILIES for t in TARGETS if (f, t) != ("gaussian_process", "classes")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def trained(request):
    name, target = request.param
    family, recorder = FAMILIES[name], Recorder(checkpoints=True)
    # Only these have iterations to limit.
    stopping = {"max_iterations": 50} if name in ("mlp", "rbf", "wide") else {}
    spec = spec_of(target=TARGETS[target], features=FEATURES, stopping=stopping)
    spec = replace(spec, model=family.default)
    result = train(TABLE, spec, observer=recorder)
    # A straight line cannot follow the wave.
    bar = 0.3 if name == "linear" else 0.85
    return SimpleNamespace(spec=spec, result=result, model=result.model, recorder=recorder, bar=bar)


def test_it_learns(trained):
    scores = trained.result.metrics["train"]
    assert scores.get("r2", scores.get("roc_auc")) > trained.bar
    assert trained.result.spec.model.type == trained.spec.model.type
    assert trained.recorder.history


def test_its_gradients_are_those_of_its_predictions(trained):
    def at(name, step):
        return trained.model.predict(FRESH | {name: FRESH[name] + step}, gradients=True)

    for index, name in enumerate("ab"):
        up, here, down = (at(name, step) for step in (1e-4, 0, -1e-4))
        # A gradient jumps at a kink, such as a curve's knot or where the model levels off.
        is_smooth = (np.abs(up.gradients - down.gradients)[:, :, index] < 0.01).all(axis=1)
        assert is_smooth.mean() >= 0.9
        slopes, gradients = (up.values - down.values) / 2e-4, here.gradients[:, :, index]
        np.testing.assert_allclose(slopes[is_smooth], gradients[is_smooth], rtol=1e-4, atol=1e-4)


def test_its_document_predicts_to_the_last_bit(trained):
    copy = Model.from_document(json.loads(json.dumps(trained.model.to_document())))
    assert np.array_equal(copy.values(FRESH), trained.model.values(FRESH))
    assert copy.to_document() == trained.model.to_document()


def test_its_features_can_be_reordered(trained):
    reordered = trained.model.reordered(FEATURES[::-1])
    assert reordered.feature_names == tuple(FEATURES[::-1])
    np.testing.assert_allclose(reordered.values(FRESH), trained.model.values(FRESH), atol=1e-7)


def test_it_resumes_to_the_same_weights(trained):
    checkpoints = trained.recorder.checkpoints
    resumed = train(TABLE, trained.spec, checkpoint=checkpoints[len(checkpoints) // 2])
    assert np.array_equal(weights_of(resumed), weights_of(trained.result))


def test_it_stops_with_a_model(trained):
    result = train(TABLE, trained.spec, observer=Recorder(stop_after=-1))
    assert result.stop_reason == "stopped"
    assert np.isfinite(result.model.values(FRESH)).all()


def test_its_finished_spec_is_a_job(trained):
    again = train(TABLE, trained.result.spec)
    np.testing.assert_allclose(again.model.values(FRESH), trained.model.values(FRESH), atol=1e-5)


def test_it_can_be_continued(trained):
    result = train(
        TABLE,
        spec_of(target=trained.spec.target, stopping={"max_iterations": 20}),
        parent=trained.model,
    )
    scores = result.metrics["train"]
    assert scores.get("r2", scores.get("roc_auc")) > trained.bar


@pytest.mark.parametrize("kind", RUNNERS)
def test_each_export_predicts_as_it_does(trained, kind, tmp_path):
    shops = [FRESH["shop"].levels[code] for code in FRESH["shop"].codes]
    columns = {
        "a": [None, *FRESH["a"][1:]],
        "b": FRESH["b"].tolist(),
        "shop": [*shops[2:], None, "new"],
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    source = export(LoadedModel("mdl_0", "checked", 1, trained.model), kind)
    described = outline_of(trained.model).model_dump() | {"name": "checked"}
    numbers, _ = RUNNERS[kind](source, described, rows, tmp_path)
    np.testing.assert_allclose(numbers, trained.model.predict(columns).values, rtol=1e-7, atol=1e-8)


def test_its_fit_passes_between_machines(trained):
    copy = unpack(pack((trained.spec, trained.model.members)))
    assert copy[0] == trained.spec
    assert np.array_equal(
        replace(trained.model, members=copy[1]).values(FRESH), trained.model.values(FRESH)
    )
