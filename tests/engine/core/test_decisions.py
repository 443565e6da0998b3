import numpy as np
import pytest
from sklearn import metrics as reference

from netfit_engine import (
    Categorical,
    Costs,
    Decision,
    Mlp,
    Model,
    Rbf,
    Spec,
    SpecError,
    Split,
    evaluate,
    train,
)
from netfit_engine.sklearn import NetfitClassifier


def payments(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    chance = 1 / (1 + np.exp(3.6 - 1.2 * a - 0.6 * b))
    labels = np.where(random.random(rows) < chance, "fraud", "ok")
    return {"a": a, "b": b, "y": Categorical.of(labels.tolist())}, labels == "fraud", chance


TABLE = payments(8000, 0)[0]
FRESH, IS_FRAUD, CHANCE = payments(40_000, 1)


def trained(table=TABLE, *, spec=None, **decision):
    fields = {"model": Mlp(hidden=()), **(spec or {})}
    decision = Decision(positive="fraud", **decision) if decision else None
    return train(table, Spec(target="y", decision=decision, **fields))


def called(result, **options):
    return np.array(result.model.predict(FRESH, **options).labels) == "fraud"


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.mark.parametrize("family", [Mlp(hidden=()), Rbf()], ids=["mlp", "rbf"])
def test_a_recall_holds_on_new_rows(family):
    result = trained(recall=0.8, spec={"model": family})
    assert called(result)[IS_FRAUD].mean() == pytest.approx(0.8, abs=0.1)
    assert not codes(result) & {"no_better_than_baseline", "rare_class"}


def test_a_precision_holds_on_new_rows_or_is_said_to_be_out_of_reach():
    assert IS_FRAUD[called(trained(precision=0.2))].mean() == pytest.approx(0.2, abs=0.06)
    shuffled = TABLE | {"y": TABLE["y"][np.random.default_rng(0).permutation(8000)]}
    assert "precision_not_reached" in codes(trained(shuffled, precision=0.99))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_costs_come_near_the_least_that_the_truth_allows(class_weight):
    def cost(is_called):
        return (is_called & ~IS_FRAUD).sum() + 12 * (~is_called & IS_FRAUD).sum()

    costs = Costs(false_positive=1, false_negative=12)
    result = trained(costs=costs, spec={"class_weight": class_weight})
    assert cost(called(result)) < 1.03 * cost(CHANCE > 1 / 13)


def test_f1_comes_near_the_best_that_the_truth_allows():
    best = max(reference.f1_score(IS_FRAUD, at < CHANCE) for at in np.linspace(0.05, 0.3, 11))
    assert reference.f1_score(IS_FRAUD, called(trained(maximize="f1"))) > 0.96 * best


def test_the_test_rows_have_no_say_in_the_threshold():
    spec = {"split": Split(by="order")}
    first = trained(recall=0.8, spec=spec)
    rows = np.arange(8000)
    rows[first.parts == 2] = rows[first.parts == 2][::-1]
    second = trained(TABLE | {"y": TABLE["y"][rows]}, recall=0.8, spec=spec)
    assert second.model.threshold == first.model.threshold
    assert second.metrics["test"]["recall"] != first.metrics["test"]["recall"]


def test_a_threshold_is_stored_inherited_and_can_be_overridden():
    result = trained(threshold=0.1)
    stored = Model.from_document(result.model.to_document())
    chances = stored.predict(FRESH).values[:, 0]
    assert (np.array(stored.predict(FRESH).labels) == "fraud").tolist() == (chances >= 0.1).tolist()
    assert called(result, threshold=0.3).tolist() == (chances >= 0.3).tolist()
    assert train(TABLE, Spec(target="y"), parent=stored).model.threshold == stored.threshold


def test_the_scores_are_those_of_scikit_learn():
    result = trained(threshold=0.1)
    scores, chances = evaluate(result.model, FRESH).metrics, result.model.predict(FRESH).values
    expected = {
        "average_precision": reference.average_precision_score(IS_FRAUD, chances[:, 0]),
        "brier": reference.brier_score_loss(IS_FRAUD, chances[:, 0]),
        "accuracy": reference.accuracy_score(IS_FRAUD, called(result)),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    for name in ("precision", "recall"):
        each = getattr(reference, f"{name}_score")(IS_FRAUD, called(result), average=None)
        assert scores[name] == pytest.approx({"ok": each[0], "fraud": each[1]})


def test_a_rare_class_that_is_passed_over_is_warned_of_and_scored():
    result = trained()
    assert "rare_class" in codes(result)
    assert result.metrics["test"]["positive"] == "fraud"


@pytest.mark.parametrize(
    ("field", "build"),
    [
        ("decision", lambda: Decision(positive="fraud")),
        ("decision", lambda: Decision(positive="fraud", recall=0.8, threshold=0.2)),
        ("decision", lambda: trained(recall=0.8, spec={"split": Split(validation=0)})),
        ("decision", lambda: trained(TABLE | {"y": TABLE["a"]}, recall=0.8)),
        (
            "decision.positive",
            lambda: train(TABLE, Spec(target="y", decision=Decision(positive="x", recall=0.8))),
        ),
    ],
)
def test_a_decision_that_cannot_work_is_refused(field, build):
    with pytest.raises(SpecError) as refusal:
        build()
    assert refusal.value.field == field


def test_an_estimator_predicts_by_its_decision():
    x, decision = (
        np.column_stack([FRESH["a"], FRESH["b"]])[:2000],
        Decision(positive=1, threshold=0.1),
    )
    fitted = NetfitClassifier(model=Mlp(hidden=()), decision=decision).fit(x, IS_FRAUD[:2000] * 1)
    assert fitted.predict(x).tolist() == (fitted.predict_proba(x)[:, 1] >= 0.1).tolist()
