"""The model `auto`, run whole in one process."""

from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import PARTS, Categorical, Model, SpecError, UnreadableCheckpointError, train
from netfit_engine.families.registry import FAMILIES
from tests.engine.tables import Recorder, blobs, fit, spec_of, wave

AUTO = {"type": "auto"}


def search(table, seconds=1.0, **fields):
    return fit(table, model=AUTO, stopping={"max_seconds": seconds}, **fields)


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("netfit_engine.families.wide.planning.FEWEST_UPDATES", 30)
        yield


class Rounds(Recorder):
    """Keeps the leaderboards, and a checkpoint from the start of each round."""

    def __init__(self, count):
        super().__init__(stop_after=count - 1)
        self.leaderboards = []

    def leaderboard(self, standings):
        self.leaderboards.append(standings)

    def wants_checkpoint(self):
        return len(self.checkpoints) < len(self.history)


def rounds(table, count, checkpoint=None, **fields):
    """A search with ample time, stopped after so many rounds, so that load does not matter."""
    spec = spec_of(target="y", model=AUTO, stopping={"max_seconds": 600}, **fields)
    return train(table, spec, observer=(recorder := Rounds(count)), checkpoint=checkpoint), recorder


TABLE = wave(450, noise=0.1)


@pytest.fixture(scope="module")
def searched():
    return rounds(TABLE, 4)


def test_it_begins_with_the_default_and_adds_challengers(searched):
    result, recorder = searched
    board, tried = result.leaderboard, [point.iteration + 1 for point in recorder.history]
    assert {row.spec.model.type for row in board} >= {"mlp", "rbf"}
    assert [row.score for row in board] == sorted(row.score for row in board)
    assert sum(row.share for row in board) == pytest.approx(1)
    assert result.metrics["validation"]["rmse"] <= 1.01 * board[0].score
    assert result.metrics["test"]["rmse"] < 0.15
    assert result.stop_reason == "stopped"
    assert tried == sorted(set(tried))
    assert tried[-1] == result.details["trials"] >= tried[0] + 6
    assert len(board) > len(recorder.leaderboards[0])


def test_it_ends_early_once_it_has_no_candidates_left(monkeypatch):
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "challengers", lambda *_: [])
        monkeypatch.setattr(family, "variations", lambda *_: [])
    assert search(wave(60), 600).stop_reason == "no_progress"


def test_a_long_table_is_sampled_to_fit_the_time():
    (notice,) = (one for one in search(wave(30_000), 0.5).warnings if one.code == "rows_sampled")
    assert 3000 < notice.count <= 5000


def test_it_can_validate_on_folds_that_are_named():
    result = rounds(wave(100), 1, split={"folds": 3, "test": 0.2})[0]
    assert np.bincount(result.parts).tolist() == [80, 0, 20]
    assert result.metrics["cross_validation"]["r2"] > 0.9
    assert result.metrics["validation"] is None


def test_each_row_of_the_leaderboard_trains_as_it_is(searched):
    for row in searched[0].leaderboard:
        assert train(TABLE, row.spec).metrics["test"]["r2"] > 0.8


def test_the_blend_is_a_model_like_any_other(searched):
    model, fresh = searched[0].model, wave(50, seed=1)
    answer = model.predict(fresh, interval=0.8, gradients=True)
    assert (answer.lower < answer.values).all()
    assert np.array_equal(Model.from_document(model.to_document()).values(fresh), answer.values)


def test_a_resumed_search_keeps_its_candidates(searched):
    recorder = searched[1]
    resumed, after = rounds(TABLE, 1, recorder.checkpoints[-1])
    assert [point.iteration for point in after.history] == [recorder.history[-1].iteration]
    assert {row.score for row in recorder.leaderboards[2]} <= {r.score for r in resumed.leaderboard}
    with pytest.raises(UnreadableCheckpointError):
        rounds(TABLE, 1, recorder.checkpoints[-1][:-100])


def test_a_stop_at_the_very_start_still_gives_a_model():
    result = rounds(wave(100), 0)[0]
    assert len(result.leaderboard) == 1
    assert np.isfinite(result.model.values(wave(5))).all()


def test_classes_are_judged_by_log_loss():
    result = rounds(blobs(90), 2, class_weight="balanced")[0]
    assert {row.metric for row in result.leaderboard} == {"log_loss"}
    assert result.metrics["test"]["accuracy"] == 1
    assert np.allclose(result.model.values(blobs(9)).sum(axis=1), 1)


def test_several_targets_are_judged_in_scaled_units():
    table = wave(80)
    result = search(table | {"z": 1000 * table["a"]}, target=["y", "z"])
    assert result.leaderboard[0].metric == "scaled_rmse"
    assert result.model.values(table).shape == (80, 2)


def test_the_last_rows_test_a_split_by_order():
    result = search(wave(100), split={"by": "order", "test": 0.2})
    parts = [PARTS[code] for code in result.parts]
    assert sorted(parts[:80]) == ["train"] * 64 + ["validation"] * 16
    assert parts[80:] == ["test"] * 20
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
