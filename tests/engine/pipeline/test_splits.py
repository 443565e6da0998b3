"""A blend under a split by group or in time, a time limit, or a stop between its stages."""

from itertools import count

import numpy as np
import pytest

from netfit_engine import Observer, train
from tests.engine.tables import blobs, fit, spec_of, wave, weights_of


def rmse(result, table):
    return np.sqrt(np.mean((result.model.predict(table).values[:, 0] - table["y"]) ** 2))


def patients(seed, number):
    random, patient = np.random.default_rng(seed), np.repeat(np.arange(number), 6)
    a, noise = random.normal(size=(2, len(patient)))
    y = 0.5 * a + random.normal(size=number)[patient] + 0.2 * noise
    return {"a": a, "site": [f"s{seed}-{n}" for n in patient], "patient": 1.0 * patient, "y": y}


def test_the_effects_of_a_category_carry_no_target_across_the_folds_of_a_group_split():
    split = {"by": {"group": "patient"}}
    result = fit(patients(0, 200), features=["a", "site"], split=split)
    assert result.spec.transforms["site"] == "effects"
    assert result.metrics["test"]["rmse"] == pytest.approx(rmse(result, patients(1, 600)), rel=0.15)


@pytest.mark.parametrize(
    ("fields", "split"),
    [({}, {}), ({"model": {"type": "auto"}, "stopping": {"max_seconds": 4}}, {"folds": 3})],
)
def test_in_time_the_model_has_learned_from_the_latest_validation_rows(fields, split):
    random, time = np.random.default_rng(0), np.arange(600.0)
    a, is_new = random.random(600), (time >= 460) & (random.random(600) < 0.5)
    y = np.sin(4 * a) + 3 * is_new + 0.1 * random.normal(size=600)
    table = {"a": a, "product": np.where(is_new, "new", "old").tolist(), "time": time, "y": y}
    split |= {"by": {"time": "time"}, "test": 0.05}
    result = fit(table, features=["a", "product"], split=split, **fields)
    assert rmse(result, {"a": a, "product": ["new"] * 600, "y": np.sin(4 * a) + 3}) < 0.4


def test_a_time_limit_that_is_not_reached_changes_no_weight():
    table = wave(700, noise=0.2)
    free = fit(table)
    limited = fit(table, stopping={"max_seconds": 10 * free.seconds})
    assert np.array_equal(weights_of(limited), weights_of(free))


def test_a_stop_at_the_start_of_a_later_stage_keeps_the_first_model():
    class Counter(Observer):
        def __init__(self, stop_after):
            self.asked, self.stop_after, self.at_last_point = count(1), stop_after, 0

        def should_stop(self):
            return next(self.asked) > self.stop_after

        def iteration(self, record):
            self.at_last_point = next(self.asked)

    table, spec, whole = wave(40), spec_of(target="y", split={"folds": 2}), Counter(np.inf)
    train(table, spec, observer=whole)
    # Only the first stage has points in the history.
    for later in range(8):
        result = train(table, spec, observer=Counter(whole.at_last_point + later))
        assert result.stop_reason == "stopped"


def test_an_rbf_network_that_is_continued_on_its_own_rows_stays_as_good():
    table, fresh = wave(900, noise=0.2), wave(500, noise=0, seed=1)
    parent = fit(table, model={"type": "rbf"})
    child = train(table, spec_of(target="y"), parent=parent.model)
    assert rmse(child, fresh) < 1.2 * rmse(parent, fresh)


def test_a_continued_blend_keeps_the_calibration_of_its_probabilities():
    table = blobs(150)
    parent = fit(table, model={"type": "blend", "networks": ["wide", "rbf"]}).model
    assert parent.sharpness is not None
    assert len({member.network.family for member in parent.members}) == 2
    assert train(table, spec_of(target="y"), parent=parent).model.sharpness == parent.sharpness
