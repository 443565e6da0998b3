import pytest

from netfit_engine import Resources, Spec, SpecError
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.planning.plan import plan
from netfit_engine.table.columns import ColumnSummary
from tests.engine.tables import NO_SPLIT, spec_of

COLUMNS = [
    ColumnSummary("x", "numeric", 0, 900, -1.0, 5.0),
    ColumnSummary("kind", "categorical", 0, 3),
    ColumnSummary("flag", "numeric", 0, 2, 0.0, 1.0),
    ColumnSummary("id", "text", 0, 1000),
    ColumnSummary("day", "datetime", 0, 300),
    ColumnSummary("one", "numeric", 0, 1, 1.0, 1.0),
    ColumnSummary("empty", "numeric", 1000, 0),
    ColumnSummary("y", "numeric", 0, 950, 0.0, 9.0),
]


def planned(rows=1000, target="y", **fields):
    return plan(spec_of(target=target, **fields), COLUMNS, rows)


def mlp(**options):
    return {"model": {"type": "mlp", **options}}


def given_center(value, column="x"):
    centers = {"type": "given", "points": [[value]]}
    return {"features": [column], "model": {"type": "rbf", "centers": centers}}


def test_the_default_features_keep_the_order_of_the_table():
    forwards, backwards = (plan(Spec(target="y"), COLUMNS[::step], 1000).spec for step in (1, -1))
    assert "day" in forwards.features
    assert forwards.features == backwards.features[::-1]


def test_plain_scaling_leaves_out_text_dates_and_constants_by_name():
    result = planned(scaling="standard")
    assert result.spec.features == ("x", "kind", "flag")
    messages = " ".join(notice.message for notice in result.warnings)
    assert all(f"'{name}'" in messages for name in ("id", "day", "one", "empty"))


@pytest.mark.parametrize(
    ("fields", "task"),
    [
        ({}, "regression"),
        ({"target": "kind"}, "classification"),
        ({"target": "flag"}, "classification"),
        ({"target": ["flag"]}, "regression"),
        ({"target": "flag", "task": "regression"}, "regression"),
        ({"categorical": ["y"]}, "classification"),
    ],
)
def test_the_task_follows_the_target_and_a_plan_is_final(fields, task):
    named, usual = planned(**fields, **mlp()).spec, planned(**fields).spec
    assert named.task == usual.task == task
    assert "'auto'" not in repr(named.network)
    assert [plan(spec, COLUMNS, 1000).spec for spec in (named, usual)] == [named, usual]


@pytest.mark.parametrize(
    ("rows", "fields", "model"),
    [
        (4, {}, "mlp"),
        (5, {}, "blend"),
        (1000, {"stopping": {"max_iterations": 50, "patience": 5}}, "blend"),
        (1000, {"model": {"type": "blend"}, "stopping": {"epsilon": 1e-3}}, "blend"),
        (1000, {}, "blend"),
        (1000, {"loss": "poisson", "stopping": {"max_seconds": 5}}, "blend"),
        (1000, {"optimizer": {"type": "adam"}}, "mlp"),
        (1000, {"regularizer": {"type": "none"}}, "mlp"),
        (1000, {"stopping": {"epsilon": 1e-3}}, "mlp"),
        (1000, {"loss": "huber"}, "blend"),
        (1000, {"ensemble": 2}, "mlp"),
        (1000, {"split": NO_SPLIT}, "blend"),
    ],
)
def test_a_job_that_says_how_to_train_a_network_gets_just_that(rows, fields, model):
    assert plan(spec_of(target="y", **fields), COLUMNS[::7], rows).spec.model.type == model


def test_what_needs_straight_scaling_gets_it():
    assert planned(**mlp()).spec.scaling == "auto"
    assert planned(**mlp(hidden=[])).spec.scaling == "standard"
    assert planned(model={"type": "rbf", "width": 2}).spec.scaling == "standard"


def test_auto_picks_the_optimizer_by_size_and_loss():
    def planned(**fields):
        return plan(spec_of(**{"target": "y", "exclude": ["day"]} | fields), COLUMNS, 1000)

    assert planned(**mlp(hidden=[200])).spec.optimizer.type == "levenberg_marquardt"
    assert planned(target="kind", **mlp(hidden=[200])).spec.optimizer.type == "lbfgs"
    assert planned(**mlp(hidden=[200, 200])).spec.optimizer.type == "lbfgs"


def test_held_out_rows_shrink_on_a_small_table():
    result = planned(rows=12, features=["x"], **mlp())
    assert (result.spec.split.validation, result.spec.split.test) == (0, 0)
    assert [notice.code for notice in result.warnings] == ["split_shrunk"]


def test_only_an_explicit_bayesian_regularizer_gives_up_validation_rows():
    assert planned(regularizer={"type": "bayesian"}).spec.split.validation == 0
    spec = planned(**mlp()).spec
    assert (spec.regularizer.type, spec.split.validation) == ("bayesian", 0.15)


@pytest.mark.parametrize(
    ("fields", "field", "advice"),
    [
        ({"target": "Y"}, "target", "Did you mean 'y'"),
        ({"target": "empty"}, "target", "no values"),
        ({"target": "day"}, "target", "dates"),
        ({"target": ["y", "kind"]}, "target", "alone"),
        ({"target": "one", "task": "classification"}, "target", "regression"),
        ({"target": []}, "target", "at least one"),
        ({"features": ["x", "y"]}, "features", "Remove 'y'"),
        ({"features": ["x", "x"]}, "features", "once"),
        ({"exclude": ["x", "kind", "flag", "day"]}, "features", "No column is left"),
        ({"sample_weight": "x"}, "sample_weight", "at least 0"),
        ({"class_weight": "balanced"}, "class_weight", "sample_weight"),
        ({"loss": "cross_entropy"}, "loss", "squared_error"),
        ({"loss": "gamma"}, "loss", "poisson"),
        ({"target": "x", "loss": "poisson"}, "loss", "squared_error"),
        ({"target": "kind", "loss": "poisson"}, "loss", "cross_entropy"),
        ({"transforms": {"X": "log"}}, "transforms", "Did you mean 'x'"),
        ({"transforms": {"x": "log"}}, "transforms", "asinh"),
        ({"transforms": {"y": "log"}}, "transforms", "poisson"),
        ({"transforms": {"kind": "log"}}, "transforms", "one_hot"),
        ({"transforms": {"id": "none"}}, "transforms", "neither an input"),
        ({"split": {"by": {"time": "kind"}}}, "split.by.time", "dates or numbers"),
        ({"warps": {"kind": 1}}, "warps", "numeric input"),
        ({"warps": {"x": 1}, "transforms": {"x": "asinh"}}, "warps", "no other transform"),
        ({"model": {"type": "linear"}, "loss": "huber"}, "loss", "mlp"),
        ({"model": {"type": "blend", "networks": ["linear"]}, "loss": "huber"}, "loss", "mlp"),
        ({"bagging": True}, "bagging", "ensemble"),
        ({"model": {"type": "blend", "networks": ["tree"]}}, "model.networks", "'wide'"),
        ({"model": {"type": "blend", "networks": ["mlp"]}, "ensemble": 2}, "ensemble", "Leave it"),
        ({"model": {"type": "wide"}, "optimizer": {"type": "newton"}}, "optimizer.type", "soap"),
        (
            {"model": {"type": "wide"}, "regularizer": {"type": "bayesian"}},
            "regularizer.type",
            "decay",
        ),
        (
            {"model": {"type": "wide", "dropout": 0.1}, "optimizer": {"type": "lbfgs"}},
            "model.dropout",
            "soap",
        ),
        (
            {"model": {"type": "wide", "input_dropout": 0.1}, "optimizer": {"type": "lbfgs"}},
            "model.input_dropout",
            "soap",
        ),
        (
            {"model": {"type": "wide", "embedding": 0, "curve_damping": 2}},
            "model.curve_damping",
            "no curves",
        ),
        ({"huber_delta": 1}, "huber_delta", "huber"),
        ({"optimizer": {"type": "direct"}}, "optimizer.type", "levenberg_marquardt"),
        ({"regularizer": {"type": "smoothness"}}, "regularizer.type", "bayesian"),
        ({"regularizer": {"type": "weight_decay", "strength": [1]}}, "regularizer.strength", "2"),
        (
            mlp() | {"split": NO_SPLIT, "stopping": {"patience": 5}},
            "stopping.patience",
            "split.validation",
        ),
        ({"split": {"validation": 0.5, "test": 0.5}}, "split", "Hold out less"),
        (
            mlp() | {"split": {"by": {"group": "flag"}}},
            "split",
            "needs 3 groups, and the rows make 2",
        ),
        ({"split": {"by": {"group": "empty"}}}, "split", "the rows make 1"),
        ({"split": {"test": 0.95, "validation": 0, "folds": 60}}, "split", "leaves them 50 of"),
        (given_center("far"), "model.centers.points", "'x' needs a number"),
        (given_center("May", "day"), "model.centers.points", "ISO 8601"),
        (mlp(output_activation="softmax"), "model.output_activation", "linear"),
        (mlp(target_encoding="binary"), "model.target_encoding", "Leave it out"),
        (mlp(output_activation="logistic") | {"scaling": "none"}, "scaling", "standard"),
        (mlp(hidden=[220, 220]) | {"optimizer": {"type": "newton"}}, "optimizer.type", "lbfgs"),
        (
            mlp(hidden=[220, 220]) | {"regularizer": {"type": "bayesian"}},
            "regularizer.type",
            "lbfgs",
        ),
        (mlp(hidden=[10**6, 10**6]), "model.hidden", "fewer"),
    ],
)
def test_a_refusal_names_the_field_and_a_way_that_works(fields, field, advice):
    with pytest.raises(SpecError, match=advice) as refusal:
        planned(**fields)
    assert refusal.value.field == field


def test_data_beyond_the_memory_limit_is_refused():
    with pytest.raises(SpecError, match="fewer features or rows"):
        plan(Spec(target="y"), COLUMNS, 10**7, resources=Resources(memory_bytes=2**28))


@pytest.mark.parametrize("epsilon", [-1, 1, float("nan")])
def test_options_check_their_own_bounds(epsilon):
    with pytest.raises(SpecError, match="epsilon must be"):
        Stopping(epsilon=epsilon)


def test_the_memory_planned_for_a_long_table_follows_the_packed_rows():
    """A wide network holds a category as one code, so its levels must not count as inputs."""
    numbers = [ColumnSummary(f"x{at}", "numeric", 0, 10**6, 0.0, 1.0) for at in range(18)]
    labels = [ColumnSummary(f"c{at}", "categorical", 0, 8 + 32 * at) for at in range(2)]
    recipe = plan(Spec(target="x0"), numbers + labels, 10**7, resources=Resources(1, 5 * 2**30))
    assert 3e9 < recipe.memory_bytes < 5e9
