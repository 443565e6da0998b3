"""No ordinary column ruins a default job."""

from dataclasses import replace
from datetime import time

import numpy as np
import pytest
from scipy.special import ndtri

from netfit_engine import PARTS, ByTime, Categorical, Model, PredictionError, SpecError, train
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.preprocess.outliers import inlier_range
from netfit_engine.preprocess.transforms import TRANSFORMS
from tests.engine.tables import fit, spec_of, weights_of

NOISE = 0.05


def clean(rows=1500, seed=0, noise=NOISE):
    random = np.random.default_rng(seed)
    a, b = random.random((2, rows))
    return {"a": a, "b": b, "y": np.sin(4 * a) + b**2 + noise * random.normal(size=rows)}


FRESH = clean(2000, seed=9)


def small(table, **fields):
    return fit(table, model={"type": "mlp"}, **fields)


def rmse(result, table):
    return np.sqrt(np.mean((result.model.values(table)[:, 0] - table["y"]) ** 2))


def codes(result):
    return [notice.code for notice in result.warnings]


def with_cells(table, name, value):
    column = table[name].copy()
    column[[5, 500, 900]] = value
    return table | {name: column}


def skewed(table):
    return table | {"a": np.exp(2.5 * ndtri(table["a"]))}


def over_decades(table):
    return table | {"y": 10 ** (2.9 * (np.sin(4 * table["a"]) + table["b"] ** 2))}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_is_undone_by_its_inverse_and_knows_its_slope(name):
    x = np.exp(np.random.default_rng(0).normal(0, 2, 200))
    transform = TRANSFORMS[name].fit(x)
    u, step = transform.apply(x), 1e-6 * x
    np.testing.assert_allclose(transform.invert(u), x, rtol=1e-9)
    slopes = (transform.apply(x + step) - transform.apply(x - step)) / (2 * step)
    np.testing.assert_allclose(transform.derivative(x), slopes, rtol=1e-5)
    np.testing.assert_allclose(transform.inverse_derivative(u) * slopes, 1, rtol=1e-5)


def test_a_clean_table_is_scaled_as_standard_scales_it():
    auto, standard = small(clean(300)), small(clean(300), scaling="standard")
    assert set(auto.spec.transforms.values()) == {"none"}
    assert np.array_equal(weights_of(auto), weights_of(standard))
    assert (standard.spec.transforms, standard.spec.extrapolation) == (None, "trend")


def test_markers_in_an_input_are_clipped():
    result = small(with_cells(clean(), "a", 999_999))
    assert result.spec.transforms["a"] == "clip"
    assert rmse(result, FRESH) < 1.2 * NOISE
    assert "extrapolation" in codes(result.model.predict({"a": [999_999], "b": [0.5]}))


@pytest.mark.parametrize("seed", range(3))
def test_markers_in_the_target_are_left_out_and_named(seed):
    table = with_cells(clean(), "y", -9999)
    result = small(table, seed=seed)
    (notice,) = result.warnings
    assert (notice.code, notice.rows) == ("outlying_targets", (5, 500, 900))
    assert result.parts[[5, 500, 900]].tolist() == [-1] * 3
    assert rmse(result, FRESH) < 1.2 * NOISE
    assert small(table, transforms={"y": "none"}, stopping={"max_iterations": 1}).parts.min() == 0


@pytest.mark.parametrize("claiming", [1.0, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_real_heavy_tails_count_toward_the_mean(claiming, seed):
    table, random = clean(2000, seed), np.random.default_rng(seed + 10)
    sizes = np.exp(table["a"] + 1.5 * random.normal(size=2000))
    table["y"] = sizes * (random.random(2000) < claiming)
    result = small(table, split={"test": 0})
    assert result.spec.transforms["y"] == "none"
    learned = table["y"][result.parts == 0].mean()
    assert result.model.values(table).mean() == pytest.approx(learned, rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_each_perceptron_keeps_the_mean_of_rare_large_claims(seed):
    table, random = clean(1000, seed), np.random.default_rng(seed + 10)
    table["y"] = (random.random(1000) < 0.1) * random.lognormal(7, 1.8, 1000)
    result = fit(table, model={"type": "blend", "networks": ["mlp"]})
    means = [replace(result.model, members=(m,)).values(table).mean() for m in result.model.members]
    assert min(means) > 0.4 * table["y"].mean()


def test_a_skewed_input_gets_a_logarithm_that_holds_in_the_gradients():
    result, fresh = small(skewed(clean())), skewed(FRESH)
    assert result.spec.transforms["a"] == "log"
    assert rmse(result, fresh) < 1.2 * NOISE
    up, down = (result.model.values(fresh | {"a": fresh["a"] * f}) for f in (1 + 1e-6, 1 - 1e-6))
    found = result.model.predict(fresh, gradients=True).gradients[:, 0, 0] * fresh["a"]
    np.testing.assert_allclose(found, (up - down)[:, 0] / 2e-6, atol=1e-6)


def test_an_input_that_only_rounding_moves_is_ignored_unless_it_tells():
    jitter = 1e-9 * np.random.default_rng(1).normal(size=1500)
    result = small(clean() | {"c": 1 + jitter})
    asked = [result.model.values(FRESH | {"c": np.full(2000, c)}) for c in (1, 1.001)]
    assert np.array_equal(*asked)
    assert codes(result) == ["near_constant"]
    assert small(clean() | {"c": 1 + jitter, "y": jitter}).metrics["test"]["r2"] > 0.99


@pytest.mark.parametrize("fields", [{}, {"loss": "gamma"}])
def test_an_exact_target_over_eight_decades_is_right_in_its_small_rows(fields):
    result, fresh = small(over_decades(clean(600)), **fields), over_decades(FRESH)
    answer = result.model.predict(fresh, interval=0.9)
    assert np.median(np.abs(answer.values[:, 0] / fresh["y"] - 1)) < 0.01
    assert result.metrics["test"]["relative_error"] < 0.01
    assert answer.lower.min() >= 0


def test_a_log_target_still_predicts_the_mean():
    table = clean(3000)
    table["y"] = np.exp(table["a"] + 0.8 * np.random.default_rng(1).normal(size=3000))
    result = small(table, transforms={"y": "log"}, split={"validation": 0.4})
    assert result.model.values(table).mean() == pytest.approx(table["y"].mean(), rel=0.06)


@pytest.mark.parametrize(
    "fields", [{}, {"loss": "poisson"}, {"loss": "poisson", "model": {"type": "rbf"}}]
)
def test_counts_are_never_negative(fields):
    table = clean(500)
    table["y"] = np.random.default_rng(1).poisson(np.exp(2 * table["y"] - 1)).astype(float)
    result = fit(table, **fields)
    assert result.model.predict(FRESH, interval=0.9).lower.min() >= 0
    assert result.metrics["test"]["r2"] > 0.4


def test_every_level_of_a_large_category_is_learned():
    random = np.random.default_rng(1)
    effects = random.normal(size=800)

    def with_levels(table):
        levels = random.integers(800, size=len(table["y"]))
        return table | {
            "c": Categorical(levels, tuple(map(str, range(800)))),
            "y": table["y"] + effects[levels],
        }

    result, fresh = small(with_levels(clean(8000, noise=0.1))), with_levels(clean(2000, 9, 0.1))
    assert result.spec.transforms["c"] == "effects"
    assert rmse(result, fresh) < 0.15
    assert np.array_equal(
        Model.from_document(result.model.to_document()).values(fresh), result.model.values(fresh)
    )


def test_a_large_category_of_noise_does_no_harm():
    def with_levels(table):
        return table | {
            "c": Categorical.of(
                np.random.default_rng(1).integers(500, size=len(table["y"])).tolist()
            )
        }

    assert rmse(small(with_levels(clean())), with_levels(FRESH)) < 1.2 * NOISE


def test_a_time_of_day_is_cyclic():
    minutes = np.random.default_rng(0).integers(1440, size=400)
    table = {
        "at": [time(m // 60, m % 60) for m in minutes],
        "y": np.cos(minutes / 1440 * 4 * np.pi),
    }
    values = small(table).model.predict({"at": [time(0, 0), time(23, 59), time(6, 0)]}).values
    assert values[:, 0] == pytest.approx([1, 1, -1], abs=0.01)


@pytest.mark.parametrize("known", [(False, True), ("no", "yes"), ("N", "Y")])
def test_true_and_false_are_understood_in_any_spelling(known):
    table = {"on": Categorical.of(known * 20), "y": np.arange(40.0) % 2}
    model = small(table, task="regression").model
    for asked in ([0, 1], ["0", "1"], [0.0, 1.0], ["no", "YES"], [False, True]):
        answer = model.predict({"on": asked})
        assert (answer.values.round().ravel().tolist(), answer.warnings) == ([0, 1], [])


def test_a_target_of_few_values_is_regressed_with_a_hint():
    table = clean(200) | {"y": np.array([10.0, 30, 70, 30] * 50)}
    assert "few_target_values" in codes(small(table))
    assert "few_target_values" not in codes(small(table, task="regression"))


@pytest.mark.parametrize(("noise", "extrapolation"), [(0.3, "level"), (0.0, "trend")])
def test_a_noisy_table_levels_off_and_an_exact_law_keeps_its_trend(noise, extrapolation):
    table = clean(400)
    table["y"] = 3 * table["a"] + noise * np.random.default_rng(1).normal(size=400)
    result = small(table)
    near, far = result.model.predict({"a": [1.1, 1.3], "b": [0.5, 0.5]}).values[:, 0]
    assert result.spec.extrapolation == extrapolation
    assert far - near == pytest.approx(0 if noise else 0.6, abs=0.05)


def test_the_rbf_network_of_a_blend_does_not_turn_back_beyond_an_exact_law():
    table = clean(1500)
    result = fit(table | {"y": 3 * table["a"] + table["b"]})
    assert result.details["shares"] == {"rbf": 1}
    assert result.model.predict({"a": [3], "b": [0.5]}).values[0, 0] == pytest.approx(9.5)


def test_a_continued_model_learns_beyond_where_its_parent_levelled_off():
    parent, wider = small(clean(400)), clean(600, seed=1)
    wider |= {"b": 2 * wider["b"], "y": wider["y"] + 3 * wider["b"] ** 2}
    assert train(wider, spec_of(target="y"), parent=parent.model).metrics["test"]["rmse"] < 0.1


def daily(days=700, trend=0.0, walk=0.0):
    random, day = np.random.default_rng(0), np.arange(days)
    a, drift = random.random(days), np.cumsum(random.normal(size=days))
    y = a + (day % 7 >= 5) + trend * day / days + walk * drift + 0.1 * random.normal(size=days)
    return {"day": np.datetime64("2020-01-06") + day, "a": a, "y": y}


IN_TIME = {"by": {"time": "day"}}


@pytest.mark.parametrize(("trend", "treatment"), [(0, "cycles"), (4, "trend")])
def test_a_date_keeps_a_trend_only_if_it_holds_on_later_rows(trend, treatment):
    result = small(daily(trend=trend), split=IN_TIME)
    assert result.spec.transforms["day"] == treatment
    assert result.metrics["test"]["rmse"] < 0.25


def test_a_date_is_required_but_may_be_unknown():
    table = daily()
    model = small(table).model
    with pytest.raises(PredictionError, match="day"):
        model.predict({"a": table["a"]})
    answer = model.predict(table | {"day": np.full_like(table["day"], "NaT")})
    assert [notice.column for notice in answer.warnings] == ["day"]
    assert np.sqrt(np.mean((answer.values[:, 0] - table["y"]) ** 2)) < 1.2 * table["y"].std()


def test_only_a_random_split_that_is_optimistic_gives_way_to_one_in_time():
    assert small(daily(walk=0.1)).spec.split.by == ByTime(time="day")
    assert codes(small(daily())) == []


def test_a_split_in_time_never_learns_from_later_rows():
    table = {name: np.repeat(column, 2)[::-1] for name, column in daily(60).items()}
    spec = spec_of(target="y", model={"type": "mlp"}, split=IN_TIME | {"folds": 3})
    result = train(table, spec)
    days = [table["day"][result.parts == part] for part in range(len(PARTS))]
    assert days[0].max() < days[1].min() <= days[1].max() < days[2].min()
    folds = Prepared.of(table, result.spec, None, None).folds
    assert len(folds) == 3
    for fold in folds:
        assert (
            table["day"][np.union1d(fold.train, fold.validation)].max()
            < table["day"][fold.test].min()
        )


def test_a_finished_spec_holds_every_choice():
    table = with_cells(skewed(clean(1000)), "y", -9999)
    result = small(table)
    assert result.spec.transforms == {"a": "log", "b": "none", "y": "drop_markers"}
    again = train(table, result.spec)
    assert again.model.to_document() == result.model.to_document()


@pytest.mark.parametrize(("part", "value"), [("test", -1.0), ("train", -1e30)])
def test_a_finished_spec_keeps_a_logarithm_that_one_cell_defies(part, value):
    table = clean(200)
    table["a"] = np.exp(9 * table["a"])
    table["a"][small(table).parts.tolist().index(PARTS.index(part))] = value
    result = small(table)
    assert result.spec.transforms["a"] == "log"
    assert train(table, result.spec).model.to_document() == result.model.to_document()


def test_a_continued_model_takes_no_logarithm_of_what_is_not_positive():
    table = clean(200)
    table["y"] += 2
    parent = small(table, transforms={"a": "log", "y": "log"}).model
    with pytest.raises(SpecError, match="log needs all of 'y' above 0"):
        train(table | {"y": table["y"] - 2}, spec_of(target="y"), parent=parent)
    child = train(table | {"a": table["a"].round(1)}, spec_of(target="y"), parent=parent).model
    assert child.features[0].transform.low == parent.features[0].transform.low


def test_a_continued_model_trims_its_targets_too():
    table = with_cells(clean(1000), "y", -9999)
    parent, fields = small(table).model, {"target": "y", "stopping": {"max_iterations": 5}}
    child = train(table, spec_of(**fields), parent=parent)
    assert "outlying_targets" in codes(child)
    assert rmse(child, FRESH) < 1.2 * NOISE
    kept = train(table, spec_of(**fields, transforms={"y": "none"}), parent=parent)
    assert "outlying_targets" not in codes(kept)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_a_trend_is_found_whatever_the_unit_of_the_target(unit):
    table = daily(200, trend=8.0)
    assert small(table | {"y": table["y"] * unit}).spec.transforms["day"] == "trend"


def test_an_input_of_python_booleans_can_be_asked_in_words():
    table = clean(200)
    model = small(table | {"a": table["a"] > 0.5}).model
    asked = [
        model.predict({"a": cells, "b": [0.5] * 4}).values
        for cells in ([True, True, False, None], ["yes", "1", "No", None])
    ]
    assert np.array_equal(*asked)
    with pytest.raises(TypeError, match="'a' must be numeric"):
        model.predict({"a": ["maybe"], "b": [0.5]})


@pytest.mark.parametrize("seed", range(5))
def test_markers_are_found_in_a_column_of_mostly_zeros_and_real_amounts_are_not(seed):
    random = np.random.default_rng(seed)
    flags = 1.0 * (random.random(1000) < 0.15)
    low, high = inlier_range(np.append(flags, [-9999, 999999]), 8.0)
    assert -9999 < low < 0 < 1 < high < 999999
    claims = flags * random.lognormal(5, 2.5, 1000)
    assert inlier_range(claims, 5.0)[1] >= claims.max()


def test_a_target_over_decades_keeps_its_logarithm_beside_markers():
    result = small(with_cells(over_decades(clean(1000, noise=0)), "y", 1e30))
    assert (result.spec.transforms["y"], codes(result)) == ("log", ["outlying_targets"])
    assert result.metrics["test"]["relative_error"] < 0.01


@pytest.mark.parametrize("marker", [0, -9999])
@pytest.mark.parametrize(("rows", "train_on"), [(1000, small), (100, fit)])
def test_a_few_targets_with_no_logarithm_do_not_cost_the_others_theirs(rows, train_on, marker):
    table, fresh = over_decades(clean(rows, noise=0)), over_decades(clean(seed=9, noise=0))
    table["y"][[5, 50, 90]] = marker
    result = train_on(table)
    assert [(one.code, one.rows) for one in result.warnings] == [("outlying_targets", (5, 50, 90))]
    assert np.median(np.abs(result.model.values(fresh)[:, 0] / fresh["y"] - 1)) < 0.01
    assert train(table, result.spec).model.to_document() == result.model.to_document()
    child = train(table, spec_of(target="y"), parent=result.model)
    assert np.flatnonzero(child.parts == -1).tolist() == [5, 50, 90]


def test_a_few_zeros_stay_where_a_logarithm_would_not_help():
    table = clean(1000)
    table["y"] = np.exp(table["a"] + 2.5 * np.random.default_rng(1).normal(size=1000))
    result = small(with_cells(table, "y", 0))
    assert result.spec.transforms["y"] == "none"
    assert (result.parts >= 0).all()


def test_a_finished_spec_keeps_the_logarithm_of_a_target_with_far_markers():
    table = clean(1000, noise=0)
    table = with_cells(table | {"y": np.exp(table["y"])}, "y", -9999)
    result = small(table, transforms={"y": "log"})
    assert result.metrics["test"]["r2"] > 0.999
    assert train(table, result.spec).model.to_document() == result.model.to_document()


def test_a_zero_among_the_validation_rows_rules_a_modest_logarithm_out():
    table = clean(600)
    table["y"] = 10 ** (1.4 * (np.sin(4 * table["a"]) + table["b"] ** 2))
    result = small(table)
    table["y"][np.flatnonzero(result.parts == PARTS.index("validation"))[0]] = 0
    assert (result.spec.transforms["y"], small(table).spec.transforms["y"]) == ("log", "none")


def test_a_later_date_is_no_extrapolation_where_only_its_cycles_count():
    model = small(daily()).model
    assert (
        model.predict({"a": [0.5], "day": np.array(["2030-01-01"], "datetime64[D]")}).warnings == []
    )
