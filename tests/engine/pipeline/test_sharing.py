"""Trials that other machines carry out: nothing but the time may differ."""

import numpy as np
import pytest

from netfit_engine import Observer, Resources, train
from netfit_engine.host import Exchange, Taker
from tests.engine.tables import Recorder, blobs, spec_of, wave

LONG = {"epsilon": None, "patience": None, "max_iterations": 60}
ENSEMBLE = {"optimizer": {"type": "adam"}, "stopping": LONG, "ensemble": 4, "bagging": True}
JOBS = {
    "blend": (wave(640, noise=0.2), {}),
    "process": (wave(60) | {"y": np.exp(wave(60)["y"])}, {}),
    "classes": (blobs(), ENSEMBLE | {"split": {"folds": 2, "refit": True}}),
}


@pytest.fixture(autouse=True)
def every_trial_is_long(monkeypatch):
    monkeypatch.setattr("netfit_engine.families.wide.planning.FEWEST_UPDATES", 30)
    monkeypatch.setattr("netfit_engine.pipeline.runner.SECONDS_TO_OFFER", 0)


class Eager(Exchange):
    """Takes each offer at once. If it `dies`, it leaves only a checkpoint from midway."""

    def __init__(self, table, dies=False):
        self._taker, self._dies, self.reports = Taker(table, None, None, Resources()), dies, {}

    def offer(self, orders):
        for key, order in orders.items():
            saver = Recorder(checkpoints=True) if self._dies else Observer()
            self.reports[key] = self._taker.carry_out(order, None, saver)
            if self._dies:
                self.reports[key] = saver.checkpoints[len(saver.checkpoints) // 2]

    def take_back(self, key):
        return self.reports[key]


def points(recorder):
    return [(one.iteration, one.stage, one.cost, one.validation_cost) for one in recorder.history]


@pytest.mark.parametrize(("name", "dies"), [*((name, False) for name in JOBS), ("classes", True)])
def test_the_model_and_the_history_are_those_of_one_process(name, dies):
    (table, fields), alone, shared = JOBS[name], Recorder(), Recorder()
    spec, exchange = spec_of(target="y", **fields), Eager(table, dies)
    expected = train(table, spec, observer=alone)
    found = train(table, spec, observer=shared, exchange=exchange)
    assert len(exchange.reports) > 3
    assert found.model.to_document() == expected.model.to_document()
    assert (found.metrics, found.iterations) == (expected.metrics, expected.iterations)
    assert points(shared) == points(alone)


def test_a_report_that_cannot_be_read_is_done_without():
    class Garbling(Eager):
        def take_back(self, key):
            return self.reports[key][:-50]

    table, spec = wave(), spec_of(target="y", **ENSEMBLE)
    garbled = train(table, spec, exchange=Garbling(table))
    assert garbled.model.to_document() == train(table, spec).model.to_document()


def test_short_trials_are_not_offered(monkeypatch):
    monkeypatch.setattr("netfit_engine.pipeline.runner.SECONDS_TO_OFFER", 3600)
    exchange = Eager(wave())
    train(wave(), spec_of(target="y", **ENSEMBLE), exchange=exchange)
    assert not exchange.reports
