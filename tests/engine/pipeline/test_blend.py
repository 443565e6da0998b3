"""The default job on a table that is large enough for a blend."""

from collections import Counter

import numpy as np
import pytest

from netfit_engine import PARTS, Categorical, Model, Resources, train
from netfit_engine.defaults import PILOT_ITERATIONS, PILOTS_OF_FOLLOWER
from netfit_engine.families.wide.backprop import Dropout, WideLayout
from netfit_engine.objective.losses import ErrorLoss
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.stages import FIRST, Stages
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.preprocess.rows import Rows
from tests.engine.tables import Recorder, fit, spec_of, wave, weights_of


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("netfit_engine.families.wide.planning.FEWEST_UPDATES", 60)
        yield


def stepped(rows=640, seed=0):
    """A smooth law and a step, so that no one family is best at all of it."""
    table = wave(rows, noise=0.2, seed=seed)
    return table | {"y": table["y"] + 2 * (table["a"] > 0.3)}


TABLE, FRESH, SPEC = stepped(), stepped(300, seed=1), spec_of(target="y")


class Sparse(Recorder):
    def wants_checkpoint(self):
        return len(self.history) % 40 == 20


@pytest.fixture(scope="module")
def blended():
    recorder = Sparse()
    return train(TABLE, SPEC, observer=recorder), recorder


def test_it_mixes_families_and_beats_the_linear_baseline(blended):
    result, recorder = blended
    assert result.spec.model.networks == ("linear", "gaussian_process", "mlp", "wide")
    assert len(result.details["shares"]) > 1
    assert sum(result.details["shares"].values()) == pytest.approx(1)
    assert result.metrics["test"]["rmse"] < 0.4 < result.metrics["test"]["baseline"]["rmse"]
    assert [point.iteration for point in recorder.history] == list(range(len(recorder.history)))


def test_its_finished_spec_and_its_checkpoints_give_the_same_weights(blended):
    result, recorder = blended
    checkpoint = recorder.checkpoints[len(recorder.checkpoints) // 2]
    assert np.array_equal(
        weights_of(train(TABLE, result.spec, checkpoint=checkpoint)), weights_of(result)
    )


def test_a_row_gets_the_same_answer_alone_and_in_a_batch(blended):
    model = Model.from_document(blended[0].model.to_document())
    one, all_rows = (
        model.predict({name: column[:count] for name, column in FRESH.items()}, interval=0.9)
        for count in (1, 300)
    )
    np.testing.assert_allclose(
        [one.values[0], one.upper[0]], [all_rows.values[0], all_rows.upper[0]], rtol=1e-9
    )


def test_the_test_score_is_that_of_the_stored_out_of_fold_predictions(blended):
    result = blended[0]
    errors = result.held_out.values[:, 0] - TABLE["y"][result.held_out.rows]
    assert (
        sorted(result.held_out.rows) == np.flatnonzero(result.parts == PARTS.index("test")).tolist()
    )
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(result.metrics["test"]["rmse"])
    assert result.metrics["train"]["rmse"] < result.metrics["test"]["rmse"]


def test_every_row_is_learned_from_and_the_test_score_holds_on_fresh_rows(blended):
    result, fresh = blended[0], stepped(5000, seed=2)
    error = np.sqrt(np.mean((result.model.values(fresh)[:, 0] - fresh["y"]) ** 2))
    assert result.spec.split.test == 0
    assert error == pytest.approx(result.metrics["test"]["rmse"], rel=0.15)
    assert 0.86 < np.mean(within(result.model.predict(fresh, interval=0.9), fresh)) < 0.95


def within(answer, table):
    return (answer.lower[:, 0] <= table["y"]) & (table["y"] <= answer.upper[:, 0])


@pytest.mark.parametrize(
    "fields",
    [
        {"loss": "huber"},
        {"stopping": {"max_iterations": 40}},
        {"model": {"type": "blend"}, "stopping": {"epsilon": 1e-4}},
    ],
)
def test_a_loss_or_a_stopping_rule_leaves_it_a_blend(fields):
    recorder = Recorder()
    result = train(TABLE, spec_of(target="y", **fields), observer=recorder)
    assert {"mlp", "wide"} <= set(result.spec.model.networks)
    assert result.metrics["test"]["rmse"] < 0.4
    if "max_iterations" in fields.get("stopping", {}):
        # A perceptron's fit is in two parts, each with a point for its start.
        assert max(Counter(point.stage for point in recorder.history).values()) <= 42


def test_the_folds_do_not_depend_on_the_inputs():
    random = np.random.default_rng(0)
    table = {name: random.integers(60, size=400).astype(float) for name in "abcy"}
    table = {name: np.append(column, column[:30]) for name, column in table.items()}

    def folds(**fields):
        recipe = plan_for_table(spec_of(target="y", **fields), table, Resources(), None)
        stage = Stages(Prepared.of(table, recipe.spec, None, None), None).get(FIRST)
        return [fold.validation.tolist() for fold in stage.folds]

    assert folds() == folds(features=["a", "b"]) == folds(exclude=["a", "c"])
    assert sorted(row for fold in folds() for row in fold) == list(range(430))
    assert all((row in fold) == (row + 400 in fold) for fold in folds() for row in range(30))


def test_copies_that_differ_in_an_excluded_column_stay_together():
    table = {name: np.tile(column, 2) for name, column in wave(100, noise=0.5).items()}
    table["logged"] = np.random.default_rng(0).random(200)
    assert fit(table, exclude=["logged"]).metrics["test"]["rmse"] > 0.45


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.slow
def test_three_informative_columns_are_found_among_more_columns_than_rows(classifies):
    random = np.random.default_rng(15)
    x = random.normal(size=(300, 450))
    z = 2 * x[3] - 2 * x[40] + x[77] + random.normal(0, 0.3, 450)
    table = {f"g{at}": column for at, column in enumerate(x)} | {"y": z > 0 if classifies else z}
    result = fit({name: column[:150] for name, column in table.items()})
    values = result.model.values({name: column[150:] for name, column in table.items()})
    assert result.details["shares"]["linear"] > 0.3
    if classifies:
        assert np.mean((values[:, 1] > 0.5) == (z[150:] > 0)) > 0.9
    else:
        assert np.sqrt(np.mean((values[:, 0] - z[150:]) ** 2)) < 0.45


@pytest.mark.parametrize("by", ["random", {"group": "g"}])
def test_bags_hold_out_different_rows_and_no_test_row(by):
    table = TABLE | {"g": np.arange(640.0) // 8}
    prepared = Prepared.of(
        table, fit(table, model={"type": "linear"}, split={"by": by}).spec, None, None
    )
    bags = prepared.order.bags(prepared.partition, 4)
    for bag in bags:
        parts = [
            set(table["g"][rows] if by != "random" else rows)
            for rows in (bag.train, bag.validation, bag.test)
        ]
        assert sum(map(len, parts)) == len(set.union(*parts)) == (640 if by == "random" else 80)
    assert len(set(np.concatenate([bag.validation for bag in bags]))) > 3.5 * len(
        bags[0].validation
    )


@pytest.mark.parametrize("after", [0, 30, 60])
def test_a_stop_keeps_what_is_trained(after):
    result = train(TABLE, SPEC, observer=Recorder(stop_after=after))
    assert result.stop_reason == "stopped"
    assert np.isfinite(result.model.predict(FRESH, interval=0.9).upper).all()


def test_each_member_can_be_continued(blended):
    parent = blended[0].model
    child = train(FRESH, spec_of(target="y", stopping={"max_iterations": 3}), parent=parent)
    assert [m.network.family for m in child.model.members] == [
        m.network.family for m in parent.members
    ]
    assert child.model.shares == pytest.approx(parent.shares)
    assert child.metrics["test"]["r2"] > 0.85


def test_members_that_cannot_be_continued_as_asked_are_dropped():
    parent = fit(TABLE, model={"type": "wide"}, stopping={"max_iterations": 2}).model
    small = fit(TABLE, model={"type": "mlp"}, stopping={"max_iterations": 2}).model
    mixed = Model(parent.encoding, parent.output, (*parent.members, *small.members))
    spec = spec_of(
        target="y", optimizer={"type": "levenberg_marquardt"}, stopping={"max_iterations": 2}
    )
    child = train(TABLE, spec, parent=mixed)
    assert [member.network.family for member in child.model.members] == ["mlp"]
    assert "members_dropped" in [notice.code for notice in child.warnings]


def test_an_exact_law_gets_one_small_network():
    result = fit(wave(640, noise=0))
    assert result.details["members"] == 1
    assert result.metrics["test"]["rmse"] < 2e-3


def test_folds_and_a_refit_work_on_a_blend_of_classes():
    table = TABLE | {"y": Categorical.of((TABLE["y"] > 2).tolist())}
    result = fit(
        table,
        model={"type": "blend", "networks": ["rbf", "wide"]},
        split={"folds": 2, "refit": True},
    )
    assert result.metrics["cross_validation"]["accuracy"] > 0.88
    assert np.allclose(result.model.values(FRESH).sum(axis=1), 1)


@pytest.mark.parametrize(
    "fields",
    [
        {"model": {"type": "wide", "dropout": 0.2, "hidden": [16, 16]}},
        {"model": {"type": "wide", "input_dropout": 0.05, "curve_damping": 2.5}},
        {
            "optimizer": {"type": "adam", "batch_size": 32},
            "regularizer": {"type": "weight_elimination"},
        },
        {"optimizer": {"type": "lbfgs"}, "precision": "double"},
        {
            "model": {"type": "wide", "embedding": 0},
            "loss": "huber",
            "ensemble": 2,
            "bagging": True,
        },
    ],
)
def test_a_wide_network_learns_and_resumes_with_each_option(fields):
    spec = spec_of(
        **{"target": "y", "model": {"type": "wide"}, "stopping": {"max_iterations": 45}} | fields
    )
    result = train(TABLE, spec, observer=(recorder := Sparse()))
    assert result.metrics["test"]["r2"] > 0.85
    assert np.array_equal(
        weights_of(train(TABLE, spec, checkpoint=recorder.checkpoints[0])), weights_of(result)
    )


@pytest.mark.parametrize("dropped", [(0, 0), (0.3, 0), (0.2, 0.3)])
def test_the_gradient_of_a_wide_network_is_that_of_its_cost(dropped):
    random = np.random.default_rng(0)
    table = wave(200) | {"c": Categorical.of(random.integers(30, size=200).tolist())}
    model = fit(
        table, model={"type": "wide", "hidden": [5, 4]}, stopping={"max_iterations": 1}
    ).model
    rows = Rows(model.encoding.encode(table, codes=True), model.output.encode(table))
    layout = WideLayout(model.members[0].network, rows, np.float64, steepness=3.0)

    def cost(weights):
        dropout = Dropout(*dropped, np.random.default_rng(0))
        return layout.cost_and_gradient(
            weights, layout.batch(rows), ErrorLoss().value_and_slopes, dropout
        )

    weights = layout.vector(random)
    for start, shape in layout.blocks:
        step = np.zeros(layout.size)
        step[start : start + np.prod(shape)] = 1e-6 * random.normal(size=np.prod(shape))
        change = (cost(weights + step)[0] - cost(weights - step)[0]) / 2
        assert cost(weights)[1] @ step == pytest.approx(change, rel=1e-4)
    trained = layout.network(weights).predict(rows.x)
    np.testing.assert_allclose(trained, layout.outputs(weights, layout.batch(rows)), atol=1e-4)


def test_steep_units_learn_a_kink_in_fewer_updates():
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    table = {"a": a, "b": b, "y": np.abs(np.abs(a - b) - 0.5)}

    def error(steepness):
        model = {"type": "wide", "steepness": steepness, "embedding": 0}
        return fit(table, model=model, stopping={"max_iterations": 10}).metrics["test"]["rmse"]

    assert error("auto") < error(1) / 2


@pytest.mark.parametrize("steepness", [1, 20])
def test_a_wide_network_is_continued_from_what_it_predicts_at_any_steepness(steepness):
    model = fit(TABLE, model={"type": "wide"}, stopping={"max_iterations": 3}).model
    rows = Rows(model.encoding.encode(TABLE, codes=True), model.output.encode(TABLE))
    network = model.members[0].network
    layout = WideLayout(network, rows, np.float64, steepness=steepness)
    start = layout.network(layout.vector(None))
    np.testing.assert_allclose(start.predict(rows.x), network.predict(rows.x), atol=1e-9)


def test_damping_smooths_the_curves():
    def roughness(damping):
        options = {"type": "wide", "curve_damping": damping}
        network = (
            fit(TABLE, model=options, stopping={"max_iterations": 10}).model.members[0].network
        )
        return np.abs(np.diff(network.numbers[0].values, 2, axis=0)).mean()

    assert roughness(3) < roughness(1) / 5


def test_input_dropout_spreads_the_weight_over_inputs_that_say_the_same():
    random = np.random.default_rng(0)
    signal = random.normal(size=600)
    table = {"exact": signal, "y": signal}
    table |= {f"near{at}": signal + random.normal(0, 0.2, 600) for at in range(4)}

    def reliance(share):
        model = fit(table, model={"type": "wide", "input_dropout": share}).model
        return model.predict(table, gradients=True).gradients[:, 0, 0].mean()

    assert reliance(0.4) < 0.75 * reliance(0)


@pytest.mark.parametrize("telling", [2, 70])
def test_among_many_numbers_a_few_strong_ones_and_many_weak_ones_are_found(telling):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (70, 700))
    y = np.cos(3 * x[:2]).sum(axis=0) if telling == 2 else x.sum(axis=0)
    table = {f"x{at}": column for at, column in enumerate(x)} | {"y": y}
    result = fit(table, model={"type": "blend", "networks": ["linear", "wide"]})
    assert result.metrics["test"]["r2"] > 0.9
    leader = result.model.members[0].network
    if telling == 2:
        assert [number.input for number in leader.numbers if number.knots is not None][:2] == [0, 1]
        assert sum(number.knots is not None for number in leader.numbers) < 5
    else:
        assert (leader.family, leader.hidden) == ("mlp", ())


def test_only_a_perceptron_that_leads_after_its_pilot_trains_to_its_end(monkeypatch):
    def limits_of_perceptrons(table):
        trials.clear()
        fit(table, model={"type": "blend", "networks": ["mlp", "wide"]})
        own = [one.network for one in trials if one.network.model.type == "mlp"]
        return {network.stopping.max_iterations for network in own}

    trials, carry_out = [], Runner.run
    monkeypatch.setattr("netfit_engine.pipeline.race.BUDGET_SECONDS", 0)
    monkeypatch.setattr(
        Runner, "run", lambda self, some: trials.extend(some) or carry_out(self, some)
    )
    smooth = wave(640, noise=0.01)
    jagged = smooth | {"y": smooth["y"] + np.floor(9 * smooth["a"]) % 2}
    most = PILOTS_OF_FOLLOWER * PILOT_ITERATIONS
    assert min(limits_of_perceptrons(smooth)) > most
    assert most in limits_of_perceptrons(jagged)
