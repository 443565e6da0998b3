"""By default, the test score is that of the model's real use: on new subjects, or on later rows."""

import numpy as np
import pytest

from netfit_engine import ByGroup, ByTime, Resources, train
from netfit_engine.planning.examples import table_for
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.preparation.survey import Job, survey
from tests.engine.meanings.made_up import codes, customers, days, is_covered, part, rmse
from tests.engine.tables import Recorder, fit, spec_of, weights_of

NEW, KNOWN = customers(1, number=500, first=5000), customers(2)


def surveyed(table, **fields):
    spec = spec_of(target="y", **fields)
    table = table_for(spec, table, None)
    return survey(
        Job(table, None, Resources(), plan_for_table(spec, table, Resources(), None))
    ).spec


@pytest.fixture(scope="module")
def of_customers():
    return fit(customers())


def test_the_scores_are_those_of_new_subjects_and_of_known_ones(of_customers):
    model, metrics = of_customers.model, of_customers.metrics
    assert of_customers.spec.split.by == ByGroup(group="c7")
    assert "split_by_group" in codes(of_customers)
    assert rmse(model, NEW) < 1.1
    assert rmse(model, KNOWN) < 0.16
    assert metrics["test"]["rmse"] == pytest.approx(rmse(model, NEW), rel=0.15)
    assert metrics["known_groups"]["rmse"] == pytest.approx(rmse(model, KNOWN), rel=0.3)


def test_an_interval_follows_whether_the_subject_is_known(of_customers):
    model, unnamed = of_customers.model, NEW | {"c7": np.full(len(NEW["y"]), np.nan)}
    for table in NEW, KNOWN, unnamed:
        assert 0.84 < is_covered(model, table).mean() < 0.97
    new, known = (model.predict(table, interval=0.9) for table in (NEW, KNOWN))
    assert np.median(known.upper - known.lower) < 0.25 * np.median(new.upper - new.lower)


def test_a_finished_spec_and_a_checkpoint_of_the_second_subjob_give_the_same_weights():
    table, spec = customers(number=40), spec_of(target="y", model={"type": "mlp", "hidden": [2]})
    result = train(table, spec, observer=(recorder := Recorder(checkpoints=True)))
    assert len(result.model.members) == 2
    resumed = train(table, spec, checkpoint=recorder.checkpoints[-3])
    for again in train(table, result.spec), resumed:
        assert np.array_equal(weights_of(again), weights_of(result))


def test_a_stop_or_a_search_still_gives_a_model_for_both():
    table = customers(number=40)
    stopped = train(table, spec_of(target="y"), observer=Recorder(stop_after=1))
    searched = fit(table, model={"type": "auto"}, stopping={"max_seconds": 2})
    assert stopped.stop_reason == "stopped"
    for result in stopped, searched:
        assert [one["for_known"] for one in result.details["submodels"]] == [None, "c7"]


@pytest.mark.slow
def test_a_composite_is_a_parent_whose_inputs_are_kept(of_customers):
    child = train(customers(3, number=60), spec_of(target="y"), parent=of_customers.model)
    assert child.model.feature_names == of_customers.model.feature_names
    assert rmse(child.model, customers(4, number=60)) < 0.25


@pytest.mark.parametrize("form", ["number", "word", "excluded", "uneven"])
def test_subjects_are_found_in_shuffled_rows_whatever_their_id(form):
    random = np.random.default_rng(0)
    table = part(
        customers(number=400), random.permutation(2400)[: 1500 if form == "uneven" else None]
    )
    scrambled = random.choice(90_000, 401, replace=False)[table["c7"].astype(int)] + 10_000
    table["c7"] = [f"w{n:x}" for n in scrambled] if form == "word" else scrambled
    spec = surveyed(table, exclude=["c7"] * (form == "excluded"))
    assert spec.split.by == ByGroup(group="c7")
    assert ("c7" in spec.features) == (form != "excluded")


def test_an_id_that_fixes_the_target_is_no_input():
    table = customers()
    table["y"] = np.where(table["age"] + np.sin(99 * table["income"]) > 0, "ill", "well").tolist()
    spec = surveyed(table)
    assert (spec.split.by, spec.features) == (ByGroup(group="c7"), ("age", "income", "basket"))


@pytest.mark.parametrize("kind", ["few", "skewed", "amount", "grid"])
def test_a_town_or_an_amount_is_no_subject(kind):
    random = np.random.default_rng(0)
    level = {
        "few": random.integers(40, size=3000),
        "skewed": random.zipf(1.3, size=3000) % 300,
        "amount": random.integers(300, size=3000),
        "grid": np.repeat(np.arange(100), 30),
    }[kind]
    is_label, x = kind in ("few", "skewed"), random.normal(size=3000)
    effect = random.normal(size=300)[level] if is_label else np.sin(level / 20)
    column = [f"t{n}" for n in level] if is_label else level
    spec = surveyed({"c": column, "x": x, "y": effect + x + 0.2 * random.normal(size=3000)})
    assert (spec.split.by, spec.categorical) == ("random", ())


def test_a_split_that_the_job_names_is_kept():
    assert surveyed(customers(), split={"by": "random"}).split.by == "random"


def test_rows_that_drift_are_scored_on_the_latest_and_all_learned_from():
    table = days(walk=10, each=6)
    table["y"][-60:] += 300
    result = fit(table)
    assert (result.spec.split.by, result.spec.split.refit) == (ByTime(time="date"), True)
    assert table["date"][result.parts == 2].min() > table["date"][result.parts < 2].max()
    assert result.metrics["test"]["rmse"] > 100
    assert rmse(result.model, part(table, slice(-48, None))) < 60
    assert result.comparable.rows.max() < np.flatnonzero(result.parts == 2).min()


def test_in_time_the_baseline_is_the_mean_of_the_earlier_rows():
    table = days(number=300) | {"x": np.zeros(300)}
    table["y"][150:] += 200
    result = fit(table, split={"by": {"time": "date"}})
    assert result.metrics["test"]["r2"] < 0.01
    assert "no_better_than_baseline" not in codes(result)


@pytest.mark.parametrize("slope", [0.5, -0.3])
@pytest.mark.parametrize("clock", ["date", "count"])
def test_a_clear_trend_goes_on(slope, clock):
    table = days(number=300, slope=slope)
    table |= {"date": np.arange(300)} if clock == "count" else {}
    model, later = fit(part(table, slice(200))).model, part(table, slice(280, None))
    values = model.predict(later | {"x": np.zeros(20)}).values
    assert values.mean() == pytest.approx(100 + 290 * slope, abs=14)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_is_no_trend(seed):
    assert "trend" not in fit(days(seed, walk=10), model={"type": "mlp"}).spec.transforms.values()


@pytest.mark.parametrize("name", ["estate_id", "job_id", "machine"])
def test_a_few_uneven_subjects_are_found_by_their_attributes(name):
    table = customers(number=15, visits=60)
    table = part(table, np.arange(900) % 60 < 5 + table["c7"] ** 2 / 4)
    ids = table.pop("c7")
    assert surveyed(table | {name: ids + 1000 * (ids > 7)}).split.by == ByGroup(group=name)


def test_the_balanced_factor_of_a_design_is_no_subject():
    hz, a = np.repeat(np.arange(100.0, 1350, 50), 6), np.random.default_rng(0).normal(size=150)
    spec = surveyed({"hz": hz, "a": a, "y": np.sin(hz / 70) + 0.1 * a})
    assert (spec.split.by, spec.categorical) == ("random", ())


def test_series_in_time_are_scored_on_later_rows_and_a_new_one_gets_its_own_model():
    table = days(number=60, walk=10, each=20)
    series, random = np.arange(1200) % 20, np.random.default_rng(0)
    table |= {"line": [f"l{n}" for n in series], "size": random.normal(size=20)[series]}
    table["y"] += 300 * random.normal(size=20)[series]
    result = fit(table, model={"type": "blend", "networks": ["linear"]})
    assert result.spec.split.by == ByTime(time="date")
    assert result.metrics["new_groups"]["rmse"] > 3 * result.metrics["test"]["rmse"]
    assert np.array_equal(weights_of(train(table, result.spec)), weights_of(result))


def test_a_count_of_days_is_time_in_any_order():
    table = part(days(walk=10, each=3), np.random.default_rng(0).permutation(630))
    table["day"] = (table.pop("date") - np.datetime64("2024-01-01")).astype(int)
    assert surveyed(table).split.by == ByTime(time="day")


def test_a_curve_that_has_flattened_is_no_trend():
    table = days(number=170)
    table["y"] = 20 - 11 * np.cos(np.arange(170) / 365 * 2 * np.pi) + 0.5 * table["x"]
    assert fit(table, model={"type": "mlp"}).model.trend is None
