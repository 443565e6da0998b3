"""Designs under sums of inputs, whole numbers and failed runs."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from netfit_engine import (
    Constraint,
    DesignProblem,
    LinearConstraint,
    Mlp,
    Model,
    Range,
    Spec,
    SpecError,
    Stopping,
    optimize_inputs,
    plan_runs,
    suggest_runs,
    train,
)

PARTS = ["a", "b", "c"]
SHARES = dict.fromkeys(PARTS, Range(0, 1))


def total(**limits):
    return LinearConstraint(terms=dict.fromkeys(PARTS, 1), **limits)


def inputs_of(designs):
    return pd.DataFrame([item.inputs for item in designs.items])


def codes(found):
    return {notice.code: notice for notice in found.warnings}


def blends(size=1, decimals=15):
    random = np.random.default_rng(3)
    shares = random.dirichlet([2, 2, 2], 30)
    frame = pd.DataFrame((shares * size).round(decimals), columns=PARTS)
    frame["blades"] = random.integers(2, 9, 30)
    frame["y"] = (
        10
        - 20 * ((shares - [1 / 6, 1 / 3, 1 / 2]) ** 2).sum(axis=1)
        - 0.05 * (frame.blades - 5.3) ** 2
    )
    return frame


@pytest.fixture(scope="module")
def model():
    return Model.from_document(train(blends(), Spec(target="y")).model.to_document())


def test_a_mixture_is_found_and_kept_and_whole_numbers_stay_whole(model):
    problem = DesignProblem(maximize="y", count=3)
    for found in optimize_inputs(model, problem), suggest_runs(model, problem):
        rows = inputs_of(found)
        assert rows[PARTS].sum(axis=1).tolist() == pytest.approx([1] * 3, abs=1e-8)
        assert rows.blades.dtype == np.int64
        assert found.linear == (total(equals=1),)
        assert "'a' + 'b' + 'c' = 1" in codes(found)["relation_kept"].message
    best = inputs_of(optimize_inputs(model, problem)).iloc[0]
    assert best.tolist() == pytest.approx([1 / 6, 1 / 3, 1 / 2, 5], abs=0.03)


def test_a_row_that_breaks_the_mixture_is_unfamiliar(model):
    rows = {
        "a": [0.333, 0.35, None],
        "b": [0.333, 0.35, 0.3],
        "c": [0.333, 0.35, 0.3],
        "blades": [5] * 3,
    }
    assert codes(model.predict(pd.DataFrame(rows)))["unfamiliar"].rows == (1,)


@pytest.mark.parametrize(("size", "decimals"), [(100, 0), (1, 2), (99, 15)])
def test_a_rounded_mixture_is_found_and_unrelated_inputs_are_not(size, decimals):
    spec = Spec(target="y", stopping=Stopping(max_iterations=2), model=Mlp())
    (relation,) = train(blends(size, decimals), spec).model.relations
    assert (relation.terms, relation.equals) == (dict.fromkeys(PARTS, 1), size)
    assert not train(blends(size, decimals).drop(columns="c"), spec).model.relations


def test_a_relation_outlasts_runs_that_are_written_with_more_digits():
    frame = pd.concat([blends(1, 3), blends().head(3)], ignore_index=True)
    spec = Spec(target="y", stopping=Stopping(max_iterations=2), model=Mlp())
    assert [one.equals for one in train(frame, spec).model.relations] == [1]


def test_a_plan_repeats_no_run():
    inputs = {"a": [1, 2, 3], "b": Range(0, 1), "c": 0.5}
    assert plan_runs(inputs, 4, linear=[total(equals=3)]) == [
        {"a": 2, "b": pytest.approx(0.5), "c": 0.5}
    ]


def test_the_request_prevails_over_a_relation(model):
    found = optimize_inputs(model, DesignProblem(maximize="y", linear=[total(equals=0.9)]))
    assert inputs_of(found)[PARTS].sum(axis=1)[0] == pytest.approx(0.9)
    assert {"relation_broken", "unfamiliar"} <= codes(found).keys()
    limit = LinearConstraint(terms={"c": 1, "a": -1}, max=0.1)
    row = inputs_of(optimize_inputs(model, DesignProblem(maximize="y", linear=[limit]))).iloc[0]
    assert (row.c - row.a, row[PARTS].sum()) == pytest.approx((0.1, 1), abs=1e-4)


def test_a_missed_match_and_a_hopeless_run_say_so(model):
    assert "match_missed" not in codes(optimize_inputs(model, DesignProblem(match={"y": 9})))
    missed = codes(optimize_inputs(model, DesignProblem(match={"y": 300}, count=2)))["match_missed"]
    assert missed.rows == (0, 1)
    found = suggest_runs(model, DesignProblem(maximize="y", constraints={"y": Constraint(min=300)}))
    assert not found.items
    assert found.nearest_miss.upper["y"] < 300


def test_a_plan_fills_a_simplex_evenly():
    rows = pd.DataFrame(plan_runs(SHARES | {"kind": ["p", "q"]}, 40, linear=[total(equals=1)]))
    shares = rows[PARTS].to_numpy()
    assert shares.sum(axis=1) == pytest.approx(np.ones(40))
    # These are the moments of a uniform mixture of three parts.
    assert shares.mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.02)
    assert shares.std(axis=0) == pytest.approx([18**-0.5] * 3, abs=0.02)
    assert pdist(shares[rows.kind == "p"]).min() > 0.08


@pytest.mark.parametrize("seed", range(12))
def test_plans_meet_random_limits(seed):
    random = np.random.default_rng(seed)
    kinds = [Range(0, 10), Range(0, 10, integer=True), Range(1, 10, log=True), [2, 4, 7], 4]
    inputs = {"free": Range(0, 10)} | {name: kinds[random.integers(5)] for name in "abcd"}
    factors = random.choice([-2, 1, 1, 3.5], (2, 5)).tolist()
    terms = [dict(zip(inputs, own, strict=True)) for own in factors]
    sums = 4 * np.sum(factors, axis=1)
    linear = [
        LinearConstraint(terms=terms[0], equals=sums[0]),
        LinearConstraint(terms=terms[1], max=sums[1] + 1),
    ]
    rows = pd.DataFrame(plan_runs(inputs, 3, seed, linear))
    assert len(rows)
    assert rows.min().min() >= 0
    assert rows.max().max() <= 10
    assert (rows @ factors[0]).tolist() == pytest.approx([sums[0]] * len(rows), abs=1e-6)
    assert (rows @ factors[1] <= sums[1] + 1 + 1e-6).all()


def test_whole_parts_sum_exactly_and_impossible_limits_are_refused():
    whole = dict.fromkeys(PARTS, Range(0, 100, integer=True))
    rows = pd.DataFrame(plan_runs(whole, 25, linear=[total(equals=100)]))
    assert rows.sum(axis=1).tolist() == [100] * 25
    assert (rows.dtypes == np.int64).all()
    for inputs, limit in (SHARES, total(min=3.5)), (whole, total(equals=50.5)):
        with pytest.raises(SpecError, match="No design meets"):
            plan_runs(inputs, 5, linear=[limit])
    with pytest.raises(SpecError, match="must be a numeric input"):
        plan_runs({"a": Range(0, 1)}, 5, linear=[total(equals=1)])


def test_the_loop_learns_where_runs_fail():
    def simulated(rows):
        return rows.assign(y=((rows - 0.8) ** 2).sum(axis=1).where(rows.a + rows.b < 1.3))

    runs = simulated(pd.DataFrame(np.random.default_rng(2).random((24, 2)), columns=["a", "b"]))
    problem = DesignProblem(minimize="y", inputs={"a": Range(0, 1), "b": Range(0, 1)})
    model = train(runs, Spec(target="y")).model
    for _ in range(8):
        found = suggest_runs(model, problem, runs=runs)
        assert 0.5 < found.items[0].probability_of_success < 1
        runs = pd.concat([runs, simulated(inputs_of(found))], ignore_index=True)
        model = train(runs, Spec(target="y")).model
    assert runs.y.min() < 1.2 * 0.045
    assert runs.y[24:].isna().mean() < 0.5
    doomed = DesignProblem(minimize="y", inputs=dict.fromkeys("ab", Range(0.85, 0.95)))
    assert codes(optimize_inputs(model, doomed, runs=runs))["may_fail"].rows == (0,)
    assert simulated(inputs_of(optimize_inputs(model, problem, runs=runs))).y[0] < 0.07
