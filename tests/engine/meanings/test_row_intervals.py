"""An interval holds for the row that it is given for."""

import numpy as np
import pytest

from tests.engine.meanings.made_up import codes, is_covered, rmse, twins
from tests.engine.tables import fit

FRESH = twins(1, 2000)


def without(table, names):
    return table | {name: np.full(len(table["y"]), np.nan) for name in names}


@pytest.fixture(scope="module", params=[{}, {"model": {"type": "mlp"}, "split": {"test": 0.4}}])
def of_twins(request):
    return fit(twins(), **request.param).model


@pytest.mark.parametrize(("names", "least_error"), [("a", 0.6), ("c", 1.02), ("ab", 3.03)])
def test_a_gap_that_training_never_had_is_filled_and_widens_the_interval(
    of_twins, names, least_error
):
    assert rmse(of_twins, without(FRESH, names)) < 1.12 * least_error
    assert 0.84 < is_covered(of_twins, without(FRESH, names)).mean() < 0.96


def test_a_missing_label_widens_the_interval():
    table, fresh = (
        one | {"k": np.where(one["c"] > 0, "x", "y").tolist()} for one in (twins(), FRESH)
    )
    model = fit(table | {"y": table["y"] + 5 * (table["c"] > 0)}, exclude=["c"]).model
    fresh |= {"k": [None] * 2000, "y": fresh["y"] + 5 * (fresh["c"] > 0)}
    assert is_covered(model, fresh).mean() > 0.84


def test_a_classifier_is_less_sure_without_its_main_input():
    table, fresh = (one | {"y": (one["c"] + 0.2 * one["a"] > 0) * 1} for one in (twins(), FRESH))
    answer = fit(table).model.predict(without(fresh, "c"), interval=0.9)
    assert answer.values.max(axis=1).mean() < 0.65
    assert np.mean([y in own for y, own in zip(fresh["y"], answer.sets, strict=True)]) > 0.85


def test_sets_hold_a_rare_class_as_often_as_a_common_one():
    def frauds(seed, rows):
        random = np.random.default_rng(seed)
        x = random.normal(size=rows)
        return {"x": x, "y": (random.random(rows) < 1 / (1 + np.exp(4 - 2 * x))) * 1}

    result, fresh = fit(frauds(0, 3000)), frauds(1, 20_000)
    sets = result.model.predict(fresh, interval=0.9).sets
    is_held = np.array([y in own for y, own in zip(fresh["y"], sets, strict=True)])
    assert 0.85 < is_held[fresh["y"] == 1].mean() < 0.96
    assert is_held[fresh["y"] == 0].mean() > 0.88
    assert "no_better_than_baseline" not in codes(result)


@pytest.mark.parametrize("rows", [600, 3000])
def test_where_the_noise_grows_each_fifth_is_covered_alike(rows):
    def fanned(seed, count):
        random = np.random.default_rng(seed)
        a, b = random.random((2, count))
        return {"a": a, "b": b, "y": a + 2 * np.sin(4 * b) + (0.1 + a) * random.normal(size=count)}

    fresh = fanned(1, 10_000)
    is_held, fifths = is_covered(fit(fanned(0, rows)).model, fresh), (5 * fresh["a"]).astype(int)
    shares = np.bincount(fifths, is_held) / np.bincount(fifths)
    assert 0.84 < shares.min() <= shares.max() < 0.96
