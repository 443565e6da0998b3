"""Splits, folds, refit, ensembles, continuing from a parent, stopping and checkpoints."""

import numpy as np
import pytest

from netfit_engine import PARTS, Categorical, SpecError, UnreadableCheckpointError, train
from netfit_engine.validation.splits import ByGroup, RowOrder, Split
from tests.engine.tables import NO_SPLIT, Recorder, blobs, fit, spec_of, wave, weights_of

QUICK = {"model": {"type": "mlp", "hidden": [6]}, "stopping": {"max_iterations": 12}}
TRAIN, VALIDATION, TEST = map(PARTS.index, ("train", "validation", "test"))


def test_order_holds_out_the_last_rows():
    parts = fit(wave(100), split={"by": "order", "validation": 0.1, "test": 0.2}, **QUICK).parts
    assert parts.tolist() == [TRAIN] * 70 + [VALIDATION] * 10 + [TEST] * 20


def test_a_random_split_keeps_the_shares_of_the_classes():
    table = wave(200) | {"y": (np.arange(200) < 20).astype(float)}
    for seed in range(5):
        parts = fit(table, split={"validation": 0.2, "test": 0.2}, seed=seed, **QUICK).parts
        assert np.abs(np.bincount(parts[:20]) - [12, 4, 4]).max() <= 1


def test_a_group_stays_in_one_part_and_is_no_input():
    groups = np.arange(200) % 17
    result = fit(wave() | {"g": groups.astype(float)}, split={"by": {"group": "g"}}, **QUICK)
    assert all(len(set(result.parts[groups == group])) == 1 for group in range(17))
    assert set(result.parts) == {TRAIN, VALIDATION, TEST}
    assert result.spec.features == ("a", "b")


@pytest.mark.parametrize("seed", range(20))
def test_folds_test_each_row_once_and_never_part_a_group(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(8), random.integers(1, 30, 8) ** 2)
    split = Split(validation=0.15, test=0.15, folds=5, by=ByGroup(group="g"))
    row_order = RowOrder.grouped(groups, random)
    folds, test = row_order.folds(split), row_order.divide(split).test
    assert sorted(np.concatenate([test, *(fold.test for fold in folds)])) == list(
        range(len(groups))
    )
    for fold in folds:
        parts = [set(groups[rows]) for rows in (fold.train, fold.validation, fold.test, test)]
        assert all(parts)
        assert sum(map(len, parts)) == 8


@pytest.mark.parametrize("options", [{}, {"ensemble": 2, "split": {"folds": 3}}])
def test_test_rows_change_nothing_but_their_scores(options):
    table = wave()
    first = fit(table, **QUICK, **options)
    spoilt = {name: np.where(first.parts == TEST, 1e3, column) for name, column in table.items()}
    second = fit(spoilt, **QUICK, **options)
    assert np.array_equal(weights_of(first), weights_of(second))
    assert first.model.features == second.model.features
    assert first.metrics.get("cross_validation") == second.metrics.get("cross_validation")


def test_rows_with_no_target_are_dropped_and_named():
    table = wave(100)
    table["y"][[3, 50]] = np.nan
    result = train(table, spec_of(target="y", **QUICK), row_numbers=np.arange(100) + 2)
    assert np.flatnonzero(result.parts < 0).tolist() == [3, 50]
    dropped = result.warnings[0]
    assert (dropped.code, dropped.count, dropped.rows) == ("rows_dropped", 2, (5, 52))


def test_cross_validation_sees_the_overfitting_that_training_rows_hide():
    noise = wave(40) | {"y": np.random.default_rng(1).normal(size=40)}
    result = fit(noise, regularizer={"type": "none"}, split=NO_SPLIT | {"folds": 4})
    assert result.metrics["train"]["r2"] > 0.9
    assert result.metrics["cross_validation"]["r2"] < 0
    assert result.model.uncertainty.scores.shape == (1, 40)


def test_refit_learns_from_all_rows_and_keeps_the_earlier_scores():
    table = wave()
    table["a"][-1], table["b"][-1], table["y"][-1] = 2.5, 0, np.sin(5)
    plain, refitted = (fit(table, split={"by": "order", "refit": r}) for r in (False, True))
    assert refitted.metrics == plain.metrics
    assert np.array_equal(refitted.held_out.values, plain.held_out.values)
    assert plain.model.features[0].max < refitted.model.features[0].max == 2.5
    assert np.abs(refitted.model.values(table)[:, 0] - table["y"]).max() < 0.3
    assert [notice.code for notice in refitted.warnings] == ["refitted"]


@pytest.mark.parametrize("model", [{"type": "mlp"}, {"type": "rbf", "train_centers": True}])
def test_a_refit_lasts_as_long_as_validation_found_best_without_patience_too(model):
    stopping, recorder = {"patience": None, "epsilon": None, "max_iterations": 25}, Recorder()
    fields = {"regularizer": {"type": "none"}, "stopping": stopping, "split": {"refit": True}}
    train(wave(40, noise=1), spec_of(target="y", model=model, **fields), observer=recorder)
    costs = [point.validation_cost for point in recorder.history if point.stage == "training"]
    refit = [point for point in recorder.history if point.stage == "refit"]
    assert len(refit) - 1 == np.argmin(costs) < len(costs) - 1


def test_held_out_rows_with_one_value_do_not_make_a_good_model_look_weak():
    result = fit(wave(100), split={"test": 0.01})
    assert result.metrics["test"]["r2"] is None
    assert result.warnings == ()


@pytest.mark.parametrize(
    ("fields", "stop_after", "iterations"),
    [({"ensemble": 3}, 14, 12), ({"pruning": {"sparsity": 0.8}}, 5, 5)],
)
def test_a_stop_keeps_no_half_trained_member_and_no_unmended_pruning(
    fields, stop_after, iterations
):
    spec = spec_of(target="y", **QUICK, **fields)
    result = train(wave(), spec, observer=Recorder(stop_after))
    plain = fit(wave(), **QUICK | {"stopping": {"max_iterations": iterations}})
    assert result.stop_reason == "stopped"
    assert np.array_equal(weights_of(result), weights_of(plain))


def test_an_ensemble_is_the_mean_of_different_members():
    table = blobs()
    model = fit(table, ensemble=3, **QUICK).model
    answers = [member.predict(model.encoding.encode(table)) for member in model.members]
    assert not np.allclose(answers[0], answers[1])
    np.testing.assert_allclose(model.values(table), np.mean(answers, axis=0))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (wave(), {"ensemble": 2}),
        (blobs(), {"model": {"type": "mlp", "hidden": [], "output_activation": "linear"}}),
        (blobs(), {"model": {"type": "mlp", "hidden": [5], "target_encoding": "binary"}}),
    ],
)
def test_a_child_starts_at_its_parents_weights_and_scaling(table, options):
    parent = fit(table, **QUICK | options)
    shifted = table | {"a": table["a"] + 1}
    child = train(shifted, spec_of(target="y", stopping={"max_iterations": 0}), parent=parent.model)
    assert np.array_equal(weights_of(child), weights_of(parent))
    inputs = [result.model.encoding.encode(table) for result in (child, parent)]
    assert np.array_equal(*inputs)
    assert child.model.features[0].max > parent.model.features[0].max
    assert "parent_saw_rows" in [notice.code for notice in child.warnings]
    assert train(shifted, child.spec, parent=parent.model).spec == child.spec


def test_a_child_improves_on_its_parent():
    parent = fit(wave(), **QUICK)
    child = train(wave(), spec_of(target="y"), parent=parent.model)
    assert child.metrics["train"]["rmse"] < parent.metrics["train"]["rmse"]


@pytest.mark.parametrize(
    ("change", "options", "field"),
    [
        ({}, {"model": {"type": "mlp", "hidden": [3]}}, "model.hidden"),
        ({}, {"scaling": "minmax"}, "scaling"),
        ({}, {"features": ["a"]}, "features"),
        ({"y": Categorical.of(["c0", "new"] * 75)}, {}, "init_from"),
        ({"a": Categorical.of(["u", "v"] * 75)}, {}, "init_from"),
    ],
)
def test_a_child_cannot_differ_from_its_parent(change, options, field):
    parent = fit(blobs(), **QUICK).model
    with pytest.raises(SpecError) as refusal:
        train(blobs() | change, spec_of(target="y", **options), parent=parent)
    assert refusal.value.field == field


def test_the_weights_of_the_best_validation_cost_are_kept():
    table, recorder = wave(80, noise=0.5), Recorder()
    spec = spec_of(target="y", regularizer={"type": "none"}, stopping={"patience": 7})
    result = train(table, spec, observer=recorder)
    costs = [record.validation_cost for record in recorder.history]
    assert (result.stop_reason, result.iterations) == ("patience", np.argmin(costs) + 7)
    scaled_rmse = result.metrics["validation"]["rmse"] / result.model.output.scales[0]
    assert scaled_rmse**2 / 2 == pytest.approx(min(costs), rel=1e-5)


def test_stopping_keeps_the_members_so_far():
    spec = spec_of(target="y", ensemble=5, split={"folds": 3, "refit": True}, **QUICK)
    result = train(wave(), spec, observer=Recorder(stop_after=30))
    assert (result.stop_reason, len(result.model.members)) == ("stopped", 2)
    assert "cross_validation" not in result.metrics


def test_max_seconds_ends_a_run_that_nothing_else_would():
    endless = {"epsilon": None, "patience": None, "max_iterations": None, "max_seconds": 0.2}
    result = fit(wave(3000), optimizer={"type": "adam"}, stopping=endless, ensemble=2)
    assert (result.stop_reason, len(result.model.members)) == ("max_seconds", 2)


@pytest.mark.parametrize(
    "options",
    [
        {"ensemble": 2, "split": {"folds": 2, "refit": True}},
        {"pruning": {"sparsity": 0.5}},
        {
            "optimizer": {"type": "lbfgs"},
            "regularizer": {"type": "bayesian"},
            "stopping": {"max_iterations": 45},
        },
    ],
)
def test_a_run_resumed_at_any_checkpoint_ends_the_same(options):
    table, spec = wave(), spec_of(target="y", **QUICK | options)
    whole = Recorder(checkpoints=True)
    expected = train(table, spec, observer=whole)
    assert [record.iteration for record in whole.history] == list(range(expected.iterations + 1))
    for checkpoint in whole.checkpoints[::7]:
        rest = Recorder()
        resumed = train(table, spec, observer=rest, checkpoint=checkpoint)
        assert np.array_equal(weights_of(resumed), weights_of(expected))
        assert (resumed.metrics, resumed.iterations) == (expected.metrics, expected.iterations)
        tail = whole.history[len(whole.history) - len(rest.history) :]
        assert [(r.iteration, r.cost) for r in rest.history] == [
            (r.iteration, r.cost) for r in tail
        ]


@pytest.mark.parametrize("checkpoint", [b"", b"junk", b"PK\x03\x04junk"])
def test_a_damaged_checkpoint_is_refused(checkpoint):
    with pytest.raises(UnreadableCheckpointError):
        train(wave(), spec_of(target="y"), checkpoint=checkpoint)


@pytest.mark.parametrize("optimizer", ["levenberg_marquardt", "lbfgs", "newton", "adam"])
@pytest.mark.parametrize("output", ["softmax", "logistic", "linear"])
def test_a_classifier_needs_no_hidden_layer(output, optimizer):
    model = {"type": "mlp", "hidden": [], "output_activation": output}
    result = fit(blobs(), model=model, optimizer={"type": optimizer})
    assert result.metrics["test"]["accuracy"] > 0.9
