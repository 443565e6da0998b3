"""Columns are read for what they mean: counters, codes, gaps, ends, angles and large amounts."""

import numpy as np
import pytest

from netfit_engine import evaluate
from tests.engine.meanings.made_up import bearings, codes, part, rmse, with_gaps
from tests.engine.tables import fit, wave

SMALL = {"model": {"type": "mlp", "hidden": [4]}}


@pytest.mark.parametrize("sorted_by", ["y", "class", "a"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_the_row_numbers_of_a_sorted_table_are_no_input(sorted_by, is_shuffled):
    table = wave(300, noise=0.3)
    table |= {"y": (table["y"] > 0.6) * 1.0} if sorted_by == "class" else {}
    table = part(table, np.argsort(table["a" if sorted_by == "a" else "y"]))
    table["specimen"] = np.arange(101.0, 401)
    table = part(table, np.random.default_rng(0).permutation(300)[:240]) if is_shuffled else table
    result = fit(table, **SMALL)
    assert result.model.feature_names == result.spec.features == ("a", "b")
    assert "specimen" in fit(table, transforms={"specimen": "none"}, **SMALL).model.feature_names


def test_a_quantity_that_counts_stays_an_input():
    table = wave(100) | {"n": np.arange(100.0)}
    for y in np.sqrt(table["n"]), table["y"] + table["n"] / 30:
        assert "n" in fit(table | {"y": y}, **SMALL).model.feature_names


def test_codes_are_read_as_labels():
    random = np.random.default_rng(0)
    store, x = random.integers(25, size=900), random.normal(size=900)
    table = {"c": random.choice(np.arange(10_000, 99_999), 25)[store], "x": x}
    table["y"] = random.normal(size=25)[store] + x + 0.1 * random.normal(size=900)
    result = fit(part(table, slice(400)))
    assert (result.spec.categorical, codes(result)) == (("c",), ["read_as_labels"])
    assert rmse(result.model, part(table, slice(400, None))) < 0.12


@pytest.mark.parametrize("tick", [0.0, 1.0])
def test_a_single_number_among_blanks_is_an_input(tick):
    table, is_ticked = wave(150), np.arange(150) % 3 == 0
    table |= {"tick": np.where(is_ticked, tick, np.nan), "y": table["y"] + 4 * is_ticked}
    assert fit(table).metrics["test"]["rmse"] < 0.2


def test_each_target_learns_from_every_row_that_has_it():
    table, fresh = with_gaps(), with_gaps(1)
    result, alone = fit(table, ["q", "p"]), fit(table, "p", exclude=["q"])
    assert result.model.targets == tuple(result.metrics["test"]["per_target"]) == ("q", "p")
    assert rmse(result.model, fresh, "p") < 1.2 * rmse(alone.model, fresh, "p") < 0.05
    assert rmse(result.model, part(fresh, ~np.isnan(fresh["q"])), "q") < 0.05
    assert [(one.code, one.column) for one in result.warnings] == [("rows_dropped", "q")]
    assert (result.parts >= 0).all()
    far = result.model.predict({"a": [-0.9], "b": [0.5], "kind": ["a"]})
    assert "unfamiliar" in codes(far)


@pytest.mark.parametrize("top", [1, 100])
def test_a_share_stays_within_its_ends(top):
    table, fresh = wave(80), wave(500, seed=1)
    table["y"] = top * np.clip(0.6 + 0.45 * table["a"] + 0.1 * table["b"], 0, 1)
    answer = fit(table).model.predict(fresh | {"a": 1.5 * fresh["a"]}, interval=0.9)
    assert (answer.lower.min(), answer.upper.max()) == (0, top)


def test_the_ends_of_a_grid_are_no_bounds():
    a, b = (axis.ravel() for axis in np.meshgrid(np.arange(6.0), np.arange(6.0)))
    model = fit({"a": a, "b": b, "y": 20 * a}).model
    assert model.predict({"a": [5.5], "b": [1.0]}).values[0, 0] == pytest.approx(110, abs=0.5)


@pytest.mark.parametrize(("turn", "low"), [(360, 0), (360, -180), (2 * np.pi, -np.pi)])
def test_a_direction_is_predicted_and_scored_around_the_circle(turn, low):
    result, fresh = fit(bearings(0, turn=turn, low=low)), bearings(1, 1000, turn, low)
    answer = result.model.predict(fresh, interval=0.9)
    errors = (answer.values[:, 0] - fresh["y"] + turn / 2) % turn - turn / 2
    assert (result.spec.transforms["y"], "read_as_angle" in codes(result)) == ("angle", True)
    assert low <= answer.values.min() < answer.values.max() <= low + turn
    assert np.abs(errors).mean() < 0.015 * turn
    assert evaluate(result.model, fresh).metrics["mae"] == pytest.approx(np.abs(errors).mean())
    assert result.metrics["test"]["mae"] == pytest.approx(np.abs(errors).mean(), rel=0.35)
    assert 0.84 < np.mean(np.abs(errors) <= (answer.upper - answer.values)[:, 0]) < 0.97


def test_an_amount_with_the_range_of_an_angle_is_none():
    table = wave(300)
    table["y"] = (table["a"] + 2) * 90
    assert fit(table, **SMALL).spec.transforms["y"] == "none"


@pytest.mark.parametrize("seed", range(2))
def test_rare_large_claims_are_learned_and_scored(seed):
    random, table = np.random.default_rng(seed), wave(3000, seed=seed)
    table["y"] = random.gamma(2, 100, 3000)
    table["y"][random.choice(3000, 4, replace=False)] = random.uniform(1e5, 3e5, 4)
    result = fit(table)
    assert result.model.values(table).sum() == pytest.approx(table["y"].sum(), rel=0.04)
    assert result.metrics["test"]["rmse"] == pytest.approx(table["y"].std(), rel=0.05)
    assert "outlying_targets" in codes(fit(table, transforms={"y": "trim"}, **SMALL))


def test_a_sweep_that_decides_the_class_stays_an_input():
    table = wave(120) | {"load": np.arange(1.0, 121)}
    for y in (table["load"] > 70) * 1, np.round(table["load"] / 7):
        assert "load" in fit(table | {"y": y}, **SMALL).model.feature_names


def test_row_numbers_in_tens_are_found_beside_a_few_rows_that_were_added():
    table = wave(300, noise=0.3)
    table = part(table, [*np.argsort(table["y"][:297]), 297, 298, 299])
    assert fit(table | {"n": 10.0 * np.arange(300)}, **SMALL).model.feature_names == ("a", "b")


def test_the_zeros_of_a_product_on_a_grid_are_no_floor():
    a, b = (axis.ravel() for axis in np.meshgrid(np.arange(7.0), np.arange(7.0)))
    model = fit({"a": a, "b": b, "y": a * b}).model
    assert model.predict({"a": [-0.5], "b": [4.0]}).values[0, 0] == pytest.approx(-2, abs=0.2)


def test_a_wind_from_10_to_360_is_an_angle():
    table = wave(300)
    gusts = np.random.default_rng(0).normal(size=300)
    table["y"] = (np.round(2 * table["a"] + gusts) - 1) % 36 * 10 + 10
    assert fit(table, **SMALL).spec.transforms["y"] == "angle"


def test_a_target_with_three_values_costs_the_others_no_rows():
    table = with_gaps()
    table["q"] = np.append([1.0, 2.0, 4.0], np.full(197, np.nan))
    assert rmse(fit(table, ["p", "q"]).model, with_gaps(1), "p") < 0.05
