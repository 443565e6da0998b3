"""The model `auto`, run whole in one process."""

from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import PARTS, Categorical, Model, SpecError, UnreadableCheckpointError, train
from tests.engine.tables import Recorder, blobs, fit, spec_of, wave

AUTO = {"type": "auto"}


def search(table, seconds=1.0, **fields):
    return fit(table, model=AUTO, stopping={"max_seconds": seconds}, **fields)


def trials(table, count, checkpoint=None, **fields):
    """A search with ample time, stopped after so many trials, so that load does not matter."""
    recorder = Recorder(stop_after=count - 1, checkpoints=True)
    spec = spec_of(target="y", model=AUTO, stopping={"max_seconds": 600}, **fields)
    return train(table, spec, observer=recorder, checkpoint=checkpoint), recorder


@pytest.fixture(scope="module")
def searched():
    return trials(wave(150), 3)


def test_it_tries_both_families_and_blends_no_worse_than_the_best(searched):
    result, recorder = searched
    board = result.leaderboard
    assert {row.spec.model.type for row in board} >= {"mlp", "rbf"}
    assert [row.score for row in board] == sorted(row.score for row in board)
    assert sum(row.share for row in board) == 1
    assert result.metrics["cross_validation"]["rmse"] <= 1.001 * board[0].score
    assert result.metrics["test"]["rmse"] < 0.15
    assert result.stop_reason == "stopped"
    assert [point.iteration for point in recorder.history] == [0, 1, 2]


def test_each_row_of_the_leaderboard_trains_as_it_is(searched):
    for row in searched[0].leaderboard:
        assert train(wave(150), row.spec).metrics["test"]["r2"] > 0.8


def test_the_blend_is_a_model_like_any_other(searched):
    model, fresh = searched[0].model, wave(50, seed=1)
    answer = model.predict(fresh, interval=0.8, gradients=True)
    assert (answer.lower < answer.values).all()
    assert np.array_equal(Model.from_document(model.to_document()).values(fresh), answer.values)


def test_a_resumed_search_keeps_its_trials(searched):
    result, recorder = searched
    resumed, after = trials(wave(150), 1, recorder.checkpoints[-1])
    assert [point.iteration for point in after.history] == [3]
    assert {row.score for row in result.leaderboard} <= {row.score for row in resumed.leaderboard}
    with pytest.raises(UnreadableCheckpointError):
        trials(wave(150), 1, recorder.checkpoints[-1][:-100])


def test_a_stop_at_the_very_start_still_gives_a_model():
    result = trials(wave(100), 0)[0]
    assert result.details["trials"] == 1
    assert np.isfinite(result.model.values(wave(5))).all()


def test_a_candidate_that_had_no_time_for_a_step_trains_as_it_is():
    (row,) = search(wave(100), seconds=1e-6).leaderboard
    assert train(wave(100), row.spec).iterations == row.spec.stopping.max_iterations >= 1


def test_classes_are_judged_by_log_loss():
    result = trials(blobs(90), 2, class_weight="balanced")[0]
    assert {row.metric for row in result.leaderboard} == {"log_loss"}
    assert result.metrics["test"]["accuracy"] == 1
    assert np.allclose(result.model.values(blobs(9)).sum(axis=1), 1)


def test_several_targets_are_judged_in_scaled_units():
    table = wave(80)
    result = search(table | {"z": 1000 * table["a"]}, target=["y", "z"])
    assert result.leaderboard[0].metric == "scaled_rmse"
    assert result.model.values(table).shape == (80, 2)


def test_later_rows_judge_a_split_by_order():
    result = search(wave(100), split={"by": "order", "test": 0.2})
    assert [PARTS[code] for code in result.parts] == (
        ["train"] * 68 + ["validation"] * 12 + ["test"] * 20
    )
    assert result.metrics["validation"] is not None
    assert "cross_validation" not in result.metrics


AWKWARD = {
    "ten rows": (wave(10), {}),
    "a constant target": (wave(40) | {"y": np.full(40, 3.5)}, {}),
    "a class of one row": (wave(30) | {"y": Categorical.of(["p", "q"] * 14 + ["p", "r"])}, {}),
    "only labels": ({"a": Categorical.of("xyz" * 10), "y": np.arange(30.0) % 3}, {}),
    "three groups": (wave(45) | {"g": np.arange(45.0) % 3}, {"split": {"by": {"group": "g"}}}),
    "row weights": (wave(40) | {"w": np.arange(40.0) % 4}, {"sample_weight": "w"}),
    "no scaling": (wave(40) | {"a": 1e6 + np.arange(40.0)}, {"scaling": "none"}),
    "a refit": (wave(40), {"split": {"refit": True}}),
}


@pytest.mark.parametrize("seconds", [1e-6, 0.5])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_and_tiny_budgets_give_finite_answers(case, seconds):
    table, fields = AWKWARD[case]
    assert np.isfinite(search(table, seconds, **fields).model.values(table)).all()


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"optimizer": {"type": "adam"}}, "optimizer"),
        ({"regularizer": {"type": "none"}}, "regularizer"),
        ({"loss": "huber"}, "loss"),
        ({"pruning": {"sparsity": 0.5}}, "pruning"),
        ({"ensemble": 3}, "ensemble"),
        ({"stopping": {"epsilon": 1e-3}}, "stopping.epsilon"),
        ({"split": {"folds": 3, "validation": 0.1}}, "split.folds"),
    ],
)
def test_what_a_search_chooses_itself_is_refused(fields, at_fault):
    with pytest.raises(SpecError) as refused:
        fit(wave(), model=AUTO, **fields)
    assert refused.value.field == at_fault


def test_too_few_rows_and_a_parent_are_refused(searched):
    result = searched[0]
    with pytest.raises(SpecError, match="too few to search"):
        search(wave(9))
    with pytest.raises(SpecError, match="takes no init_from"):
        train(wave(), replace(result.spec, scaling="auto"), parent=result.model)
