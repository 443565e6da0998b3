from datetime import UTC, datetime

import numpy as np
import pytest

from netfit_engine import (
    Constraint,
    DesignProblem,
    Mlp,
    Model,
    Range,
    Spec,
    SpecError,
    Wide,
    optimize_inputs,
    plan_runs,
    suggest_runs,
    train,
)
from tests.service.serving.zoo import ZOO

BOX = {"a": Range(0, 1), "b": Range(0, 1)}


def runs_of(plan):
    runs = {name: np.array([run[name] for run in plan]) for name in BOX}
    a, b = runs.values()
    return runs | {"near": (a - 0.2) ** 2 + (b - 0.3) ** 2, "sum": a + b}


RUNS = runs_of(plan_runs(BOX, 30))


@pytest.fixture(scope="module")
def model():
    return train(RUNS, Spec(target=("near", "sum"))).model


def best(model, **fields):
    return optimize_inputs(model, DesignProblem(**{"inputs": BOX} | fields))


def places(designs):
    return np.array([list(item.inputs.values()) for item in designs.items], dtype=float)


def test_the_optimum_lies_on_its_constraint(model):
    found = best(model, minimize="near", constraints={"sum": Constraint(min=1)}, count=3)
    assert places(found)[0] == pytest.approx([0.45, 0.55], abs=0.01)
    costs = [item.predictions["near"] for item in found.items]
    assert costs == sorted(set(costs))
    assert [item.violations for item in found.items] == [{}] * 3


def test_a_safe_constraint_holds_the_bound(model):
    (item,) = best(
        model, minimize="sum", constraints={"near": Constraint(max=0.01, safe=True)}
    ).items
    assert item.predictions["near"] < item.upper["near"] <= 0.01


def test_the_nearest_miss(model):
    found = best(model, minimize="near", constraints={"sum": Constraint(min=3)})
    assert found.items == []
    assert found.nearest_miss.violations == {"sum": pytest.approx(1, abs=0.02)}


def test_a_front_and_a_match(model):
    a, b = places(best(model, minimize="near", maximize="sum", count=5)).T
    assert len(a) == 5
    assert b == pytest.approx(np.minimum(a + 0.1, 1), abs=0.04)
    wanted = {"near": 0.2, "sum": 0.9}
    assert best(model, match=wanted).items[0].predictions == pytest.approx(wanted, abs=1e-3)


def test_it_keeps_to_familiar_rows_unless_bounds_say_otherwise():
    a, gap = np.random.default_rng(0).random((2, 80))
    rows = {"a": a, "b": a + 0.05 * gap, "y": 0.05 * gap}
    model = train(rows, Spec(target="y")).model
    assert best(model, maximize="y", inputs={}).items[0].novelty < 1
    assert best(model, maximize="y").items[0].novelty > 1


@pytest.mark.parametrize("goal", [{}, {"minimize": "near"}, {"minimize": ("near", "sum")}])
def test_suggestions_are_apart_and_new(model, goal):
    problem = DesignProblem(inputs=BOX, count=2, **goal)
    first = places(suggest_runs(model, problem))
    second = places(suggest_runs(model, problem, pending=dict(zip(BOX, first.T, strict=True))))
    points = np.vstack([first, second, np.column_stack([RUNS["a"], RUNS["b"]])])
    assert np.sort(np.linalg.norm(points[:4, None] - points, axis=2))[:, 1].min() > 4e-4


@pytest.mark.parametrize("kind", [Mlp(hidden=(3,)), Wide()], ids=["mlp", "wide"])
def test_only_the_runs_not_yet_made_are_suggested(kind):
    inputs = {"n": Range(1, 15, integer=True), "kind": ["p", "q"]}
    *made, left = plan_runs(inputs, 100)
    runs = {name: [run[name] for run in made] for name in inputs}
    model = train(runs | {"y": np.sqrt(runs["n"])}, Spec(target="y", model=kind)).model
    found = suggest_runs(model, DesignProblem(minimize="y", inputs=inputs, count=2), runs=runs)
    assert [item.inputs for item in found.items] == [left]
    assert best(model, minimize="y", inputs={}).items


@pytest.mark.parametrize("name", ["linear", "deep_mixed", "bounded"])
@pytest.mark.parametrize("ask", [optimize_inputs, suggest_runs])
def test_imported_models(name, ask):
    model = Model.from_document(ZOO[name])
    inputs = {"a": Range(5, 9, integer=True)}
    if "when" in model.feature_names:
        inputs |= {"when": Range(min=datetime(2020, 1, 1, tzinfo=UTC)), "kind": "red", "b": None}
    found = ask(model, DesignProblem(maximize="y", inputs=inputs, count=2))
    assert len(found.items) == 2
    for item in found.items:
        assert item.inputs["a"] in range(5, 10)
        again = model.predict({name: [value] for name, value in item.inputs.items()})
        assert again.values[0, 0] == pytest.approx(item.predictions["y"])


@pytest.mark.parametrize("domain", [Range(2, 1), Range(min=5), Range(0.1, 0.9, True), "text", []])
def test_refusals(model, domain):
    with pytest.raises(SpecError) as refusal:
        best(model, minimize="near", inputs={"a": domain})
    assert refusal.value.field == "inputs.a"


def test_an_input_that_was_only_on_or_off_stays_so():
    switch = np.arange(30) % 3 == 0
    runs = {"a": RUNS["a"], "on": switch, "y": RUNS["a"] + switch}
    model = train(runs, Spec(target="y")).model
    found = suggest_runs(model, DesignProblem(match={"y": 1.0}, count=4))
    assert {item.inputs["on"] for item in found.items} == {0, 1}
    assert any(0 < item.inputs["a"] < 1 for item in found.items)


def test_a_model_that_levels_off_says_where():
    spec = Spec(target="sum", features=("a", "b"), model=Mlp(hidden=()), extrapolation="level")
    model = train(RUNS, spec).model
    wide = {name: Range(-1, 2) for name in BOX}
    found = best(model, minimize="sum", inputs=wide, count=2)
    assert [item.predictions["sum"] for item in found.items] == [RUNS["sum"].min()] * 2
    assert places(found).min() > -0.1
    of_bounds, of_items = (one for one in found.warnings if one.code == "levels_off")
    assert ("within the bounds" in of_bounds.message, of_items.rows) == (True, (0, 1))
