"""Encoding, prediction and the JSON document."""

import json

import numpy as np
import pytest

from netfit_engine import Categorical, DocumentError, Model, PredictionError, evaluate
from netfit_engine.model.uncertainty import ConstantWidth, conformal_quantiles
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import take
from netfit_engine.validation.metrics import score
from tests.engine.tables import NO_SPLIT, blobs, fit, wave

QUICK = {"stopping": {"max_iterations": 30}}


def mixed_table(rows=400):
    random, table = np.random.default_rng(2), wave(rows)
    grades = random.choice(np.array(["1", "2", "A", None]), rows)
    hours = random.integers(0, 24 * 60, rows)
    table["y"] += 3 * (grades == "1") + np.sin(2 * np.pi * hours / 24)
    table["b"][::40] = np.nan
    when = np.datetime64("2020-01-01T00", "us") + hours * np.timedelta64(1, "h")
    return table | {"grade": Categorical.of(grades), "when": when}


@pytest.fixture(scope="module")
def model():
    return fit(mixed_table(), features=["grade", "a", "when", "b"], **QUICK).model


def test_categories_and_the_hour_of_a_date_are_learned(model):
    scores = evaluate(model, mixed_table())
    assert scores.metrics["r2"] > 0.97
    assert scores.importance["when"] > 0.1


def test_a_document_gives_back_the_very_same_predictions(model):
    again = Model.from_document(json.loads(json.dumps(model.to_document())))
    assert again.to_document() == model.to_document()
    assert np.array_equal(again.values(mixed_table()), model.values(mixed_table()))


@pytest.mark.parametrize(
    "grade", [np.array([1.0]), *(Categorical.of([g]) for g in (1, 1.0, "1.0"))]
)
def test_a_number_finds_the_category_that_it_spells(model, grade):
    row = take(mixed_table(), slice(1, 2))
    expected = model.values(row | {"grade": Categorical.of(["1"])})
    prediction = model.predict(row | {"grade": grade})
    assert np.array_equal(prediction.values, expected)
    assert prediction.warnings == []


def test_doubtful_cells_are_named(model):
    rows = take(mixed_table(), slice(1, 4))
    rows |= {"a": np.array([0, np.nan, 50]), "grade": Categorical.of(["Z", "A", "A"])}
    found = [(n.code, n.column, n.rows) for n in model.predict(rows).warnings]
    assert found == [
        ("imputed", "a", (1,)),
        ("extrapolation", "a", (2,)),
        ("unseen_category", "grade", (0,)),
        ("unfamiliar", None, (2,)),
    ]


def test_a_missing_number_is_the_training_mean_where_the_others_are_at_theirs():
    table = wave()
    model = fit(table, split=NO_SPLIT, **QUICK).model
    asked = {"a": np.array([np.nan, table["a"].mean()]), "b": np.full(2, table["b"].mean())}
    values = model.values(asked)
    assert values[0] == pytest.approx(values[1])


def test_one_hot_categories_are_capped_at_the_commonest():
    labels = ["common" if row % 2 else f"rare{row}" for row in range(4000)]
    result = fit(
        wave(4000) | {"c": Categorical.of(labels)},
        scaling="standard",
        stopping={"max_iterations": 0},
    )
    assert result.model.encoding.width == 102
    assert "common" in result.model.features[2].categories
    assert "categories_capped" in [notice.code for notice in result.warnings]


@pytest.mark.parametrize("output", ["softmax", "logistic", None])
def test_gradients_match_numerical_ones_in_the_users_units(output):
    table = blobs() if output else wave()
    table["a"] = 100 * table["a"]
    network = {"type": "mlp", "hidden": [5, 4], "output_activation": output or "linear"}
    model = fit(table, model=network, ensemble=2, stopping={"max_iterations": 5}).model
    gradients = model.predict(table, gradients=True).gradients
    for index, name in enumerate("ab"):
        up, down = (model.values(table | {name: table[name] + step}) for step in (1e-5, -1e-5))
        np.testing.assert_allclose(gradients[:, :, index], (up - down) / 2e-5, atol=1e-7)


def test_an_interval_takes_the_conformal_rank_and_needs_enough_errors(model):
    nineteen = Model(
        model.encoding, model.output, model.members, ConstantWidth(np.arange(1.0, 20)[None])
    )
    assert [conformal_quantiles(nineteen.uncertainty, p)[0] for p in (0.5, 0.9, 0.95)] == [
        10,
        18,
        19,
    ]
    with pytest.raises(PredictionError, match="needs 99 held-out errors"):
        conformal_quantiles(nineteen.uncertainty, 0.99)


def test_classification_scores_match_a_worked_example():
    of_yes = np.array([0.1, 0.4, 0.4, 0.8, 0.6])
    probabilities = np.column_stack([1 - of_yes, of_yes])
    scores = score(ClassTarget("y", ("no", "yes")), np.array([0, 0, 1, 1, 0]), probabilities)
    assert scores.pop("confusion") == [[2, 1], [1, 1]]
    assert scores.pop("standard_errors")["accuracy"] == pytest.approx((0.6 * 0.4 / 4) ** 0.5)
    for name in ("precision", "recall"):
        assert scores.pop(name) == pytest.approx({"no": 2 / 3, "yes": 1 / 2})
    assert (scores.pop("positive"), scores.pop("average_precision")) == ("yes", (1 + 2 / 4) / 2)
    assert scores.pop("brier") == pytest.approx((0.01 + 0.16 + 0.36 + 0.04 + 0.36) / 5)
    log_loss = -np.log([0.9, 0.6, 0.4, 0.8, 0.4]).mean()
    assert scores == pytest.approx(
        {"accuracy": 0.6, "f1_macro": (2 / 3 + 1 / 2) / 2, "log_loss": log_loss, "roc_auc": 4.5 / 6}
    )


def places(node, path=()):
    """The path of each value in a document; of a long list, only its first."""
    children = node.items() if isinstance(node, dict) else enumerate(node[:4])
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


@pytest.mark.parametrize("junk", [None, "text", -1, [], [[1], 2], {}, True, float("inf"), 10**400])
@pytest.mark.slow
def test_a_spoilt_document_is_refused_or_still_predicts(model, junk):
    document, refused = model.to_document(), 0
    rows = take(mixed_table(), slice(3))
    for *parents, key in list(places(document)):
        node = document
        for parent in parents:
            node = node[parent]
        sound, node[key] = node[key], junk
        try:
            values = Model.from_document(document).values(rows)
        except (DocumentError, PredictionError):
            refused += 1
        else:
            assert np.isfinite(values).all()
        node[key] = sound
    assert refused > 50
