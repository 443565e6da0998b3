"""Composites, trends and imputation keep all that a model offers."""

import json

import numpy as np
import pytest

from netfit_engine import DesignProblem, DocumentError, Model, optimize_inputs, suggest_runs
from netfit_service.models.exports.formats import export
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import outline_of
from tests.engine.meanings.made_up import bearings, customers, days, part, twins, with_gaps
from tests.engine.tables import fit
from tests.service.serving.runners import RUNNERS


def classes_of_customers():
    table = customers(number=60)
    return table | {"y": np.digitize(table["y"], [-1, 1]).astype(str).tolist()}


def counted_days():
    return days(slope=0.5) | {"date": np.arange(210.0)}


CASES = {
    "groups": (lambda: customers(number=60), "y"),
    "classes": (classes_of_customers, "y"),
    "gaps": (with_gaps, ["q", "p"]),
    "angle": (bearings, "y"),
    "trend": (counted_days, "y"),
    "imputed": (twins, "y"),
}


@pytest.fixture(scope="module", params=CASES)
def trained(request):
    """A model, and rows that have a new subject, a later day and gaps among them."""
    make, target = CASES[request.param]
    model = fit(make(), target, model={"type": "mlp", "hidden": [4]}).model
    assert model.composite or model.trend or request.param == "imputed"
    columns = {name: own.tolist() for name, own in part(make(), slice(0, 200, 20)).items()}
    first, second = model.feature_names[:2]
    columns[first][0], columns[first][1], columns[second][1:3] = 250.0, None, [None, None]
    if first in model.label_columns:
        columns[first] = [cell and str(int(cell)) for cell in columns[first]]
    return model, {name: columns[name] for name in model.feature_names}


def test_its_document_and_any_order_of_its_features_predict_the_same(trained):
    model, columns = trained
    copy = Model.from_document(json.loads(json.dumps(model.to_document())))
    expected = model.predict(columns, interval=0.8)
    assert copy.to_document() == model.to_document()
    for other in (
        copy,
        Model.from_document(model.reordered(model.feature_names[::-1]).to_document()),
    ):
        answer = other.predict(columns, interval=0.8)
        np.testing.assert_allclose(answer.values, expected.values, atol=1e-9)
        assert answer.sets == expected.sets
        assert answer.sets or np.allclose(answer.upper, expected.upper)


@pytest.mark.parametrize("kind", RUNNERS)
def test_each_export_predicts_as_it_does(trained, kind, tmp_path):
    model, columns = trained
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    source = export(LoadedModel("mdl_0", "checked", 1, model), kind)
    described = outline_of(model).model_dump() | {"name": "checked"}
    numbers, _ = RUNNERS[kind](source, described, rows, tmp_path)
    np.testing.assert_allclose(numbers, model.predict(columns).values, rtol=1e-8, atol=1e-8)


def test_the_python_export_has_its_intervals(trained):
    (model, columns), module = trained, {}
    exec(export(LoadedModel("mdl_0", "checked", 1, model), "python"), module)
    found, answer = module["predict_interval"](columns, 0.8), model.predict(columns, interval=0.8)
    if model.classes:
        assert found == answer.sets
    else:
        np.testing.assert_allclose(np.ravel(found), np.ravel([answer.lower, answer.upper]))


def test_its_gradients_and_reasons_are_those_of_its_predictions(trained):
    model, columns = trained
    columns = {name: [own[0], *own[3:]] for name, own in columns.items()}
    answer = model.predict(columns, gradients=True, explain=True)
    np.testing.assert_allclose(
        answer.baseline + answer.contributions.sum(axis=2), answer.values, atol=1e-9
    )
    for at, feature in enumerate(model.gradient_features):
        own = np.array(columns[feature.name])
        up, down = (model.predict(columns | {feature.name: own + h}).values for h in (1e-6, -1e-6))
        np.testing.assert_allclose(answer.gradients[:, :, at], (up - down) / 2e-6, atol=1e-4)


def test_a_composite_finds_designs():
    table = with_gaps()
    model, problem = fit(table, ["q", "p"]).model, DesignProblem(maximize=("p",))
    best = optimize_inputs(model, problem).items[0]
    assert (best.inputs["kind"], best.predictions["p"]) == ("c", pytest.approx(3, abs=0.15))
    assert len(suggest_runs(model, problem, runs=table).items) >= 1


def test_a_document_must_answer_for_every_row():
    document = fit(customers(number=40), model={"type": "mlp", "hidden": [2]}).model.to_document()
    with pytest.raises(DocumentError, match="every target in every row"):
        Model.from_document(document | {"submodels": document["submodels"][1:]})
    with pytest.raises(DocumentError, match="features, targets and classes"):
        Model.from_document(
            document | {"features": document["features"][1:], "novelty": None, "profile": None}
        )
