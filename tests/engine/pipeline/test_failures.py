"""A default job goes on without the networks that fail, and fails only if all of them do."""

import numpy as np
import pytest

from netfit_engine import Resources, TrainingError, train
from netfit_engine.families.registry import FAMILIES
from netfit_engine.pipeline import trial
from tests.engine.tables import Recorder, fit, spec_of, wave

TABLE = wave(640, noise=0.2)


@pytest.fixture
def breaking(monkeypatch):
    """A function that makes a family's fits fail at their end, after it has let some succeed."""
    monkeypatch.setattr("netfit_engine.families.wide.planning.FEWEST_UPDATES", 30)

    def break_family(name, error=None, after=0):
        successes, real_fit = iter(range(after)), trial.fit_network

        def failing_fit(task, *others):
            found = real_fit(task, *others)
            if task.spec.model.type != name or next(successes, None) is not None:
                return found
            raise error or TrainingError("diverged", "Lower optimizer.learning_rate.")

        monkeypatch.setattr(trial, "fit_network", failing_fit)

    return break_family


@pytest.mark.parametrize(
    ("name", "error"), [("wide", None), ("mlp", None), ("rbf", np.linalg.LinAlgError())]
)
def test_a_family_that_fails_is_dropped(breaking, name, error):
    breaking(name, error)
    recorder = Recorder()
    result = train(TABLE, spec_of(target="y"), observer=recorder)
    assert name not in result.details["shares"]
    assert result.metrics["test"]["rmse"] < 0.5
    assert [point.iteration for point in recorder.history] == list(range(len(recorder.history)))


def test_it_is_dropped_alike_on_several_cores(breaking):
    breaking("mlp")
    alone, shared = (
        train(TABLE, spec_of(target="y"), resources=Resources(threads=threads))
        for threads in (1, 2)
    )
    assert alone.model.to_document() == shared.model.to_document()


def test_a_family_that_fails_later_keeps_its_earlier_networks(breaking):
    breaking("wide", after=2)
    result = fit(TABLE, model={"type": "blend", "networks": ["wide"]})
    assert result.details["members"] == 2


def test_the_job_fails_if_all_do_and_gives_no_advice_on_settings_that_it_chose(breaking):
    for name in FAMILIES:
        breaking(name)
    with pytest.raises(TrainingError, match="Every network") as failure:
        fit(TABLE)
    assert "learning_rate" not in failure.value.message


def test_a_job_that_names_its_network_gets_the_error(breaking):
    breaking("wide")
    with pytest.raises(TrainingError, match="learning_rate"):
        fit(TABLE, model={"type": "wide"}, ensemble=2)


def test_a_process_goes_on_without_the_perceptrons_that_fail(breaking):
    table = wave(250, noise=0)
    table["y"] = table["b"] + 3 * (table["a"] + table["b"] > 0.3)
    blend = {"type": "blend", "networks": ["gaussian_process", "mlp"]}
    assert "mlp" in fit(table, model=blend).details["shares"]
    breaking("mlp")
    assert fit(table, model=blend).details["shares"] == {"gaussian_process": 1}


@pytest.mark.parametrize("networks", ["auto", ["wide"]])
def test_rare_large_targets_are_not_taken_for_divergence(networks):
    """The cost is watched on a sample of the rows, which misses the few that dominate it."""
    random = np.random.default_rng(2)
    a, b = random.normal(size=(4000, 2)).T
    claims = random.gamma(2, 100, 4000)
    claims[random.choice(4000, 7)] = random.uniform(1e5, 3e5, 7)
    table = {"a": a, "b": b, "y": claims}
    result = fit(table, model={"type": "blend", "networks": networks})
    assert result.model.values(table).sum() == pytest.approx(claims.sum(), rel=0.35)
