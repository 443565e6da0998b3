"""Intervals follow the row, unfamiliar rows are marked, and scores do not flatter."""

import numpy as np
import pytest

from netfit_engine import Categorical, Model, PredictionError
from netfit_engine.validation.duplicates import repeated_rows
from netfit_engine.validation.metrics import score
from tests.engine.tables import blobs, fit, wave

MLP = {"model": {"type": "mlp"}}
QUICK = MLP | {"stopping": {"max_iterations": 15}}


def codes(result):
    return [notice.code for notice in result.warnings]


def growing_noise(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.random((2, rows))
    return {"a": a, "b": b, "y": np.sin(4 * a) + b**2 + (0.02 + 0.4 * a) * random.normal(size=rows)}


def counts(rows, seed):
    random = np.random.default_rng(seed)
    a, b = random.random((2, rows))
    return {"a": a, "b": b, "y": random.poisson(np.exp(1 + 3 * a + b / 2)).astype(float)}


def held(answer, table, name="y", column=0):
    return (answer.lower[:, column] <= table[name]) & (table[name] <= answer.upper[:, column])


@pytest.mark.parametrize("make", [growing_noise, counts])
def test_an_interval_holds_in_every_fifth(make):
    fresh = make(10_000, 9)
    answer = fit(make(4000, 0), **MLP).model.predict(fresh, interval=0.9)
    for along in (fresh["a"], fresh["b"], answer.values[:, 0]):
        for fifth in np.array_split(np.argsort(along), 5):
            assert 0.85 <= held(answer, fresh)[fifth].mean() <= 0.95


def test_an_interval_leans_as_the_errors_do_and_each_target_has_its_own():
    def make(rows, seed):
        table = growing_noise(rows, seed)
        return table | {"z": table["b"] + np.random.default_rng(seed + 1).exponential(0.2, rows)}

    fresh, model = make(4000, 9), fit(make(3000, 0), ["y", "z"], **MLP).model
    answer = Model.from_document(model.to_document()).predict(fresh, interval=0.9)
    assert held(answer, fresh, "z", 1).mean() == pytest.approx(0.9, abs=0.04)
    assert np.mean((answer.upper - answer.values)[:, 1]) > 1.5 * np.mean(
        (answer.values - answer.lower)[:, 1]
    )
    reordered = model.reordered(["b", "a"]).predict(fresh, interval=0.9)
    np.testing.assert_allclose(reordered.upper, answer.upper, atol=1e-9)


def test_an_interval_stays_within_a_share():
    table = growing_noise(600, 0)
    table["y"] = table["y"].clip(0, 1)
    answer = fit(table, **MLP).model.predict(growing_noise(500, 1), interval=0.95)
    assert (answer.lower.min(), answer.upper.max()) == (0, 1)


def test_a_default_job_on_fifty_rows_gives_intervals():
    fresh = wave(1000, seed=9)
    answers = [fit(wave(50, seed=seed)).model.predict(fresh, interval=0.9) for seed in range(10)]
    assert np.mean([held(answer, fresh) for answer in answers]) > 0.85


def test_a_set_of_classes_holds_the_truth():
    def overlapping(rows, seed):
        table = blobs(rows, seed=seed)
        return table | {"a": table["a"] + 3 * np.random.default_rng(seed + 1).normal(size=rows)}

    model, fresh = fit(overlapping(3000, 0), features=["a"], **QUICK).model, overlapping(3000, 5)
    answer = Model.from_document(model.to_document()).predict(fresh, interval=0.9)
    truth = [fresh["y"].levels[code] for code in fresh["y"].codes]
    assert np.mean(list(map(list.__contains__, answer.sets, truth))) == pytest.approx(0.9, abs=0.03)
    assert [labels[0] for labels in answer.sets] == answer.labels
    assert len(set(map(len, answer.sets))) > 1


@pytest.mark.parametrize("rows", [150, 2000])
def test_the_centre_of_a_ring_is_unfamiliar_and_gets_a_wide_interval(rows):
    def ring(count, seed):
        random = np.random.default_rng(seed)
        angle, radius = random.uniform(0, 2 * np.pi, count), random.normal(1, 0.08, count)
        return {"a": radius * np.cos(angle), "b": radius * np.sin(angle), "y": np.cos(2 * angle)}

    model = fit(ring(rows, 0), **MLP).model
    answer = model.predict({"a": [1, 0], "b": [0, 0]}, interval=0.8, novelty=True)
    assert [(notice.code, notice.rows) for notice in answer.warnings] == [("unfamiliar", (1,))]
    assert answer.novelty[0] < 1 <= answer.novelty[1]
    assert answer.upper[1, 0] - answer.lower[1, 0] > 1
    assert np.mean(model.predict(ring(10_000, 1), novelty=True).novelty >= 1) < 1 / 200


@pytest.mark.parametrize(("rows", "inputs"), [(200, 5), (1000, 8), (400, 20)])
def test_few_ordinary_rows_are_unfamiliar(rows, inputs):
    random = np.random.default_rng(0)
    draws = random.random, random.standard_normal, lambda count: random.lognormal(size=count)

    def make(count):
        return {f"x{index}": draws[index % 3](count) for index in range(inputs)}

    model = fit(
        make(rows) | {"y": random.random(rows)}, **MLP, stopping={"max_iterations": 0}
    ).model
    assert np.mean(model.predict(make(10_000), novelty=True).novelty >= 1) < 1 / 200


def test_a_model_of_labels_alone_has_no_novelty_but_doubts_a_new_label():
    table = {"kind": Categorical.of("pq" * 100), "y": np.arange(200) % 2 + wave()["a"] / 100}
    model = fit(table, **QUICK).model
    answer = model.predict({"kind": ["p", "r"]}, interval=0.9)
    known, new = (answer.upper - answer.lower)[:, 0]
    assert new > 5 * known
    with pytest.raises(PredictionError, match="no figure of novelty"):
        model.predict({"kind": ["p"]}, novelty=True)


@pytest.mark.parametrize("spacing", [np.linspace, np.geomspace])
def test_extrapolation_is_judged_on_the_columns_own_scale(spacing):
    radius = spacing(100, 50_000, 200)
    model = fit({"radius": radius, "y": np.sqrt(radius)}, **QUICK).model
    asked = {"radius": np.array([-5000.0, 90, 52_000])}
    assert [n.rows for n in model.predict(asked).warnings if n.code == "extrapolation"] == [(0,)]


def test_repeated_rows_stay_on_one_side():
    table = wave(150) | {"y": np.random.default_rng(1).normal(size=150)}
    repeated = {name: np.tile(column, 4) for name, column in table.items()}
    result = fit(repeated, model={"type": "rbf"})
    assert (np.ptp(result.parts.reshape(4, 150), axis=0) == 0).all()
    assert result.metrics["test"]["r2"] < 0.1
    assert (
        fit(repeated, model={"type": "rbf"}, split={"repeats": "apart"}).metrics["test"]["r2"] > 0.5
    )


def test_rows_that_are_equal_by_chance_are_split_freely():
    random = np.random.default_rng(0)
    table = {name: random.integers(4, size=1000).astype(float) for name in ("a", "b", "y")}
    assert np.bincount(fit(table, **QUICK).parts).tolist() == [700, 150, 150]


def coarse(rows, seed):
    random = np.random.default_rng(seed)
    table = {name: random.integers(10, size=rows).astype(float) for name in "abc"}
    return table | {"y": 1.0 * (random.random(rows) < 0.2 + table["a"] / 15)}


@pytest.mark.parametrize("copies", [2, 3, 10])
def test_copies_stay_on_one_side_even_where_rows_are_also_equal_by_chance(copies):
    table = {name: np.tile(column, copies) for name, column in coarse(700, 0).items()}
    assert (np.ptp(fit(table, **QUICK).parts.reshape(copies, 700), axis=0) == 0).all()


@pytest.mark.parametrize("rows", [1000, 3000, 20_000])
def test_independent_rows_are_not_taken_for_copies(rows):
    for seed in range(20):
        *inputs, target = coarse(rows, seed).values()
        assert repeated_rows(inputs, [target]) is None


def prices(rows=400):
    table = wave(rows, noise=0.3)
    return table | {"y": np.exp(table["y"])}


def is_dear(table):
    return table["y"] > np.median(table["y"])


LEAKS = {
    "with tax": lambda t: t | {"leak": np.round(1.2 * t["y"], 2)},
    "a logarithm": lambda t: t | {"leak": np.log(t["y"])},
    "beside noise": lambda t: t | {"leak": 1.2 * t["y"], "a": t["a"][::-1], "b": t["b"][::-1]},
    "a status": lambda t: t | {"y": is_dear(t) * 1.0, "leak": Categorical.of(is_dear(t).tolist())},
    "filled in later": lambda t: (
        t | {"y": is_dear(t) * 1.0, "leak": np.where(is_dear(t), t["a"], np.nan)}
    ),
}
SOUND = {
    "noisy": lambda t: t,
    "an exact law": lambda t: t | {"y": t["a"] ** 3 + 0.01 * t["b"]},
    "an exact line": lambda t: t | {"y": 2 * t["a"] + 1},
    "an exact threshold": lambda t: t | {"y": (t["a"] > 0.5) * 1.0},
}


@pytest.mark.parametrize("case", [*LEAKS, *SOUND])
def test_only_a_leak_is_suspected(case):
    result = fit((LEAKS | SOUND)[case](prices()), **QUICK)
    suspects = [notice.column for notice in result.warnings if notice.code == "suspect_leak"]
    assert suspects == ["leak"] * (case in LEAKS)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_standard_errors_are_the_spread_of_scores_between_samples(task):
    def make(rows, seed):
        table = wave(rows, noise=0.5, seed=seed)
        return table if task == "regression" else table | {"y": (table["y"] > 0.7) * 1.0}

    model = fit(make(300, 0), **QUICK).model
    samples = [make(150, seed) for seed in range(1, 200)]
    scores = [
        score(model.output, model.output.actual(rows), model.values(rows)) for rows in samples
    ]
    for name in scores[0]["standard_errors"]:
        claimed = np.mean([one["standard_errors"][name] for one in scores])
        assert claimed == pytest.approx(np.std([one[name] for one in scores]), rel=0.2)


def test_the_baseline_is_least_squares_on_the_same_rows():
    table = wave(400)
    result = fit(table, **QUICK)
    x, is_test = np.column_stack([table["a"], table["b"], np.ones(400)]), result.parts == 2
    errors = (x @ np.linalg.lstsq(x[~is_test], table["y"][~is_test])[0] - table["y"])[is_test]
    assert result.metrics["test"]["baseline"]["rmse"] == pytest.approx(
        np.sqrt(np.mean(errors**2)), rel=0.02
    )
