"""What `{"type": "rbf"}` chooses for itself, and how it keeps to limits."""

import json
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import Categorical, Model, Resources, TrainingError, train
from netfit_engine.families.rbf import fitting, pace
from netfit_engine.families.rbf.options import AllCenters
from netfit_engine.families.rbf.solvers import least_squares
from netfit_engine.optimize.run import Run
from tests.engine.rbf.support import (
    ALL,
    counted,
    error_on,
    network_of,
    predicted,
    rbf,
    scattered,
    smoothness,
    table_of,
    warned,
)
from tests.engine.tables import NO_SPLIT, Recorder, blobs, read_table, spec_of, wave

CLEAN = wave(noise=0, seed=1)


def test_defaults_smooth_noise_mute_an_idle_input_and_show_their_choices():
    idle = {"idle": np.random.default_rng(5).uniform(-2, 2, 200)}
    result = rbf(wave(noise=0.2) | idle)
    assert error_on(result, CLEAN | idle) < 0.12
    model = result.spec.model
    assert (model.kernel, model.centers, model.degree) == ("gaussian", AllCenters(), 0)
    assert model.width["idle"] > 2 * model.width["b"] > 4 * model.width["a"]
    assert result.spec.regularizer.strength > 1e-4
    assert result.spec.optimizer.type == "direct"


def test_exact_values_are_fitted_closely():
    assert error_on(rbf(wave(noise=0)), CLEAN) < 1e-3


@pytest.mark.parametrize("model", [{}, {"kernel": "multiquadric"}, {"kernel": "thin_plate"}])
def test_the_chosen_spec_trains_the_same_model(model):
    first = rbf(wave(80), model)
    again = train(wave(80), first.spec)
    np.testing.assert_allclose(predicted(again, CLEAN), predicted(first, CLEAN), atol=1e-6)


def test_gcv_smooths_more_where_there_is_more_noise():
    model = {"centers": counted("kmeans", 60), "width": 0.7}
    quiet, noisy = (rbf(wave(noise=noise), model) for noise in (0.01, 0.5))
    assert noisy.spec.regularizer.strength > 30 * quiet.spec.regularizer.strength
    assert noisy.details["effective_parameters"] < quiet.details["effective_parameters"] <= 61


def test_a_table_that_repeats_each_row_is_not_judged_by_its_repeats_alone():
    twice = {name: np.tile(column, 2) for name, column in wave(100).items()}
    assert error_on(rbf(twice), CLEAN) < 0.15


def test_several_targets_in_their_own_units():
    table = wave(100, noise=0.01)
    table["z"] = 1000 * np.cos(table["a"]) * table["b"]
    result = rbf(table, target=["y", "z"], split={"validation": 0, "test": 0.2})
    assert all(one["r2"] > 0.99 for one in result.metrics["test"]["per_target"].values())


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_get_probabilities_and_survive_the_document(classes):
    result = rbf(blobs(80, classes), split={})
    new = blobs(80, classes, seed=1)
    prediction = result.model.predict(new)
    assert prediction.labels == [new["y"].levels[code] for code in new["y"].codes]
    np.testing.assert_allclose(prediction.values.sum(axis=1), 1)
    assert result.metrics["test"]["log_loss"] < 0.2
    restored = Model.from_document(json.loads(json.dumps(result.model.to_document())))
    np.testing.assert_array_equal(restored.values(new), prediction.values)


def test_categories_and_missing_cells():
    table = wave(120, noise=0.01) | {"kind": Categorical.of(["p", "q", None] * 40)}
    table["y"] += table["kind"].codes
    table["b"][:3] = np.nan
    result = rbf(table, split={"validation": 0, "test": 0.2})
    assert result.metrics["test"]["r2"] > 0.9
    assert result.spec.model.width.keys() == {"a", "b", "kind"}


@pytest.mark.parametrize("model", [{}, {"kernel": "cubic"}, {"centers": {"type": "ols"}}], ids=str)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([0, 1], [1, 3]),
        ([0, 1, 2], [1, 3, 2]),
        ([0, 1, 2, 3], [5, 5, 5, 5]),
        ([1, 1, 1, 1], [2, 4, 2, 4]),
        ([0, 1e-13, 1, 2, 1e9], [2, 3, 4, 5, 6]),
        ([1e200, 2e200, 3e200, 5e200], [2e-200, 3e-200, 4e-200, 5e-200]),
    ],
)
def test_tiny_and_odd_tables_give_sane_models(x, y, model):
    table = {"x": np.array(x, dtype=float), "y": np.array(y, dtype=float)}
    values = predicted(rbf(table, model, features=["x"]), table)
    assert np.abs(values - np.mean(y)).max() <= np.ptp(y) + 1e-9 * max(y)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kernel", ["gaussian", "matern52", "cubic"])
def test_widths_too_small_to_compute_with_are_an_error(kernel):
    with pytest.raises(TrainingError, match=r"Leave model\.width out"):
        rbf(wave(30), {"kernel": kernel, "width": {"a": 1e-300, "b": 1}})


def test_a_refit_keeps_the_choices_and_gains_the_held_out_points():
    result = rbf(wave(80), split={"refit": True, "folds": 2})
    widths = [result.spec.model.width[f.name] / f.scale for f in result.model.features]
    np.testing.assert_allclose(network_of(result).widths, widths)
    assert len(network_of(result).centers) == 80
    assert result.metrics["cross_validation"]["r2"] > 0.8


def test_the_memory_limit_decides_the_number_of_centres():
    model = {"type": "rbf", "width": 0.5}
    spec = spec_of(target="y", model=model, regularizer=smoothness(0.01), split=NO_SPLIT)
    peak, result = peak_and_result(wave(4000), spec, 90)
    assert 45 * 2**20 < peak < 90 * 2**20
    assert result.spec.model.centers.type == "kmeans"
    assert error_on(result, CLEAN) < 0.03


def peak_and_result(table, spec, megabytes):
    tracemalloc.start()
    result = train(table, spec, resources=Resources(memory_bytes=megabytes * 2**20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def test_memory_does_not_follow_rows_times_centres(monkeypatch):
    monkeypatch.setattr("netfit_engine.postprocess.novelty.MOST_ROWS", 1000)
    model = {"type": "rbf", "centers": counted("random", 200), "width": 1}
    spec = spec_of(target="y", model=model, split=NO_SPLIT)
    peak, _ = peak_and_result(table_of(*scattered(30_000)), spec, 1000)
    assert peak < 0.3 * (8 * 30_000 * 200)


def test_a_slower_machine_takes_fewer_centres_in_the_same_time(monkeypatch):
    def centers_at(slowness):
        monkeypatch.setattr(pace.Pace, "timer", lambda _: lambda work: slowness * work.operations)
        return rbf(wave(), {"width": 1}, stopping={"max_seconds": 1000}).details["centers"]

    assert centers_at(1e-12) == 200 > centers_at(1e-3) > centers_at(1e-2) > 1


def test_out_of_time_a_pass_ends_with_an_even_sample_of_sorted_rows(monkeypatch):
    monkeypatch.setattr(least_squares, "BLOCK_ROWS", 200)
    monkeypatch.setattr(Run, "seconds_left", 0.0)
    table = wave(2000)
    table = {name: column[np.argsort(table["a"])] for name, column in table.items()}
    result = rbf(table, {"centers": counted("random", 50), "width": 0.7})
    assert result.stop_reason == "max_seconds"
    assert error_on(result, CLEAN) < 0.1


def test_a_pass_cut_short_is_smoothed_for_the_rows_that_it_saw(monkeypatch):
    model = {"centers": counted("random", 100), "width": 0.3}
    monkeypatch.setattr(least_squares, "BLOCK_ROWS", 200)
    monkeypatch.setattr(Run, "seconds_left", 0.0)
    assert error_on(rbf(wave(10_000, noise=1), model), CLEAN) < 0.6


def test_a_stop_while_widths_are_learned_still_gives_a_model():
    observer = Recorder()
    observer.should_stop = lambda: True
    result = train(wave(), spec_of(target="y", model={"type": "rbf"}), observer=observer)
    assert result.stop_reason == "stopped"
    assert result.metrics["test"]["r2"] > 0.5
    assert not warned(result)


def test_a_parent_lends_its_kernel_widths_and_centres():
    parent = rbf(wave(), {"centers": counted("kmeans", 30), "kernel": "matern52"}).model
    shifted = wave(seed=2) | {"y": wave(seed=2)["y"] + 1}
    child = train(shifted, spec_of(target="y", split=NO_SPLIT), parent=parent)
    before, after = parent.members[0].network, network_of(child)
    assert after.kernel == "matern52"
    assert np.array_equal(before.centers, after.centers)
    assert np.array_equal(before.widths, after.widths)
    assert error_on(child, shifted) < 0.15
    wider = spec_of(target="y", model={"type": "rbf", "centers": ALL}, split=NO_SPLIT)
    assert train(shifted, wider, parent=parent).details["centers"] == 200


def test_the_spec_of_a_child_of_unlike_members_trains_the_same_again():
    table = wave(30)
    one, other = (
        rbf(table, {"kernel": kernel, "width": width}).model
        for kernel, width in (("gaussian", 1), ("matern32", 3))
    )
    parent = replace(one, members=one.members + other.members)
    child = train(table, spec_of(target="y", regularizer=smoothness(0.1)), parent=parent)
    again = train(table, child.spec, parent=parent)
    assert np.array_equal(predicted(again, CLEAN), predicted(child, CLEAN))


@pytest.mark.parametrize(("rows", "threaded"), [(49, []), (50, [(1, 1)])])
def test_only_a_large_solve_gets_threaded_blas(monkeypatch, rows, threaded):
    monkeypatch.setattr(fitting, "LEAST_THREADED_WORK", 50**3)
    recorder, spans = Recorder(), []

    @contextmanager
    def threaded_blas():
        # The history's first point comes after the tuning, and its second after the solve.
        before = len(recorder.history)
        yield
        spans.append((before, len(recorder.history)))

    spec = spec_of(target="y", model={"type": "rbf"}, split=NO_SPLIT)
    train(wave(rows), spec, resources=Resources(threaded_blas=threaded_blas), observer=recorder)
    assert spans == threaded


def test_red_wine_with_defaults(data):
    table = read_table(data / "tabular/wine_quality_red.csv")
    test = json.loads((data / "splits/wine_quality_red.json").read_text())[0]
    result = rbf({name: np.delete(column, test) for name, column in table.items()}, None, "quality")
    errors = predicted(result, table)[test] - table["quality"][test]
    assert np.sqrt(np.mean(errors**2)) < 0.62
