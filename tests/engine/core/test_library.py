"""What a program that calls the engine in its own process may rely on."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from netfit_engine import (
    Bayesian,
    DocumentError,
    LevenbergMarquardt,
    Mlp,
    Observer,
    PredictionError,
    Rbf,
    Resources,
    Spec,
    SpecError,
    Split,
    Stopping,
    TrainingError,
    train,
)
from netfit_engine.families.mlp import family
from netfit_engine.planning.examples import Examples
from netfit_engine.postprocess.intervals import learn_noise, learn_uncertainty
from netfit_engine.preparation.predicted import Predicted
from tests.engine.tables import NO_SPLIT, fit, spec_of, wave

SMALL = {"model": {"type": "mlp", "hidden": [6]}}


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_train_holds_blas_to_one_thread_and_lets_go():
    seen = set()

    class Watcher(Observer):
        def iteration(self, record):
            seen.update(blas_threads())

    with threadpool_limits(2):
        before = blas_threads()
        train(wave(), spec_of(target="y", stopping={"max_iterations": 1}), observer=Watcher())
        assert (seen, blas_threads()) == ({1}, before)


def train_on_threads():
    optimizer, stopping = LevenbergMarquardt(sampling=False), Stopping(max_iterations=2)
    spec = Spec(target="y", optimizer=optimizer, stopping=stopping)
    train(wave(9000), spec, resources=Resources(threads=2))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_can_train_on_threads_after_its_parent_did():
    train_on_threads()
    child = multiprocessing.get_context("fork").Process(target=train_on_threads)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_pool_of_processes_hands_back_a_refusal_and_then_a_model():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.raises(SpecError) as refused:
            pool.submit(train, wave(), Spec(target="absent")).result()
        result = pool.submit(train, wave(), spec_of(target="y", **SMALL)).result()
    assert refused.value.field == "target"
    assert result.metrics == fit(wave(), **SMALL).metrics


@pytest.mark.parametrize("kind", [SpecError, TrainingError, DocumentError, PredictionError])
def test_an_error_is_the_same_after_pickling(kind):
    error = kind("where", "is wrong")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (kind, str(error), vars(error))


@pytest.mark.parametrize(
    ("options", "field", "value"),
    [
        (Split, "by", "ordered"),
        (Split, "by", {"time": "day"}),
        (Split, "test", "0.2"),
        (Mlp, "activation", "sigmoid"),
        (Mlp, "type", "rbf"),
        (Mlp, "hidden", ("ten",)),
        (Rbf, "degree", 2),
        (Bayesian, "groups", "layers"),
        (LevenbergMarquardt, "damping", "Marquardt"),
        (Stopping, "patience", "none"),
        (lambda **more: Spec(target="y", **more), "model", "rbf"),
        (lambda **more: Spec(target="y", **more), "exclude", "id"),
        (lambda **more: Spec(target="y", **more), "class_weight", "balance"),
    ],
)
def test_an_unknown_word_is_refused(options, field, value):
    with pytest.raises(SpecError) as refused:
        options(**{field: value})
    assert refused.value.field == field


@pytest.mark.parametrize(
    "frame", [dict, pl.DataFrame, lambda columns: pd.DataFrame(columns, dtype=object)]
)
@pytest.mark.parametrize("gap", [[], [None]])
@pytest.mark.parametrize(
    ("classes", "task"), [((False, True), "auto"), ((2**53, 2**53 + 1), "classification")]
)
def test_classes_keep_their_type_and_all_their_digits(frame, gap, classes, task):
    y = [classes[row >= 20] for row in range(40)] + gap
    table = frame({"a": np.arange(len(y), dtype=float).tolist(), "y": y})
    model = fit(table, task=task, **SMALL).model
    labels = model.predict({"a": [0, 39]}).labels
    assert [(type(label), label) for label in labels] == [(type(one), one) for one in classes]


def test_large_whole_categories_stay_apart():
    codes = [2**60, 2**60 + 1]
    model = fit({"code": codes * 20, "y": [0.0, 5.0] * 20}, categorical=["code"], **SMALL).model
    assert model.predict({"code": codes}).values[:, 0] == pytest.approx([0, 5], abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_marquardt_damping_does_not_stall(seed):
    x = np.linspace(-2, 2, 80)
    result = fit(
        {"x": x, "y": np.tanh(2 * x) + 0.3 * x**2},
        **SMALL,
        optimizer={"type": "levenberg_marquardt", "damping": "marquardt"},
        regularizer={"type": "none"},
        stopping={"epsilon": 1e-3},
        split=NO_SPLIT,
        seed=seed,
    )
    assert result.metrics["train"]["rmse"] < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_noisy_steps_from_a_trained_start_are_no_divergence(seed):
    parent = fit(wave(), model={"type": "mlp"})
    optimizer = {"type": "adam", "learning_rate": 0.05, "batch_size": 16}
    spec = spec_of(target="y", optimizer=optimizer, stopping={"max_iterations": 3}, seed=seed)
    assert train(wave(), spec, parent=parent.model).metrics["train"]["r2"] > 0.9


def test_a_refit_whose_weights_overflow_gives_no_model(monkeypatch):
    sound = family.MlpFamily.fit

    def overflowing(task, run):
        found = sound(task, run)
        if task.earlier is not None:
            found.network.layers[0].weights[0, 0] = np.nan
        return found

    monkeypatch.setattr(family.MlpFamily, "fit", staticmethod(overflowing))
    with pytest.raises(TrainingError, match="overflows"):
        fit(wave(), **SMALL, split={"refit": True})


def test_a_prediction_that_is_no_number_counts_as_the_worst_error():
    table = wave(40)
    result = fit(table, **SMALL)
    examples = Examples.gather(table, result.spec, None, None)[0]
    predicted = Predicted(np.arange(2), np.array([[np.nan], [table["y"][1]]]))
    noise = learn_noise(result.model, examples, predicted.only([1]), predicted.sample(0), predicted)
    scores = learn_uncertainty(result.model, examples, noise, np.array([1]), predicted).scores
    assert scores[0, 0] == 0
    assert scores[0, 1] > 1e300
