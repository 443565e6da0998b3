"""What is refused at submission, from a table's description alone."""

import re

import pytest
from pydantic import ValidationError

from netfit_engine import Resources, SpecError
from netfit_engine.planning.plan import plan
from netfit_engine.table.columns import ColumnSummary
from tests.engine.rbf.support import ALL, NONE, counted, decay, rbf, smoothness
from tests.engine.tables import NO_SPLIT, spec_of, wave

DIRECT = {"optimizer": {"type": "direct"}}
SMOOTH = {"regularizer": smoothness()}
OLS = {"centers": {"type": "ols"}}
MOVING = {"train_centers": True}


def planned(model, rows=100, names="ab", resources=None, parent=None, **fields):
    columns = [ColumnSummary(name, "numeric", 0, rows, 0, 9) for name in (*names, "y")]
    spec = spec_of(target="y", model={"type": "rbf", **model}, **{"split": NO_SPLIT} | fields)
    first = plan(spec, columns, rows, resources=resources, parent=parent)
    assert plan(first.spec, columns, rows, resources=resources, parent=parent).spec == first.spec
    return first


@pytest.mark.parametrize(
    ("model", "fields", "field"),
    [
        ({}, {"pruning": {"sparsity": 0.5}}, "pruning"),
        ({"width": {"a": 1}}, {}, "model.width"),
        ({"width": {"a": 1, "b": 1, "c": 1}}, {}, "model.width"),
        ({"centers": counted("random", 101)}, {}, "model.centers.count"),
        (MOVING, DIRECT, "model.train_centers"),
        ({}, DIRECT | {"loss": "huber"}, "loss"),
        ({}, DIRECT | {"regularizer": {"type": "bayesian"}}, "regularizer.type"),
        ({}, DIRECT | {"stopping": {"epsilon": 0.1}}, "stopping.epsilon"),
        ({}, DIRECT | {"stopping": {"cost": 0.1}}, "stopping.cost"),
        ({}, {"regularizer": decay([1, 2])}, "regularizer.strength"),
        ({}, {"regularizer": {"type": "bayesian", "groups": "input"}}, "regularizer.groups"),
        ({"kernel": "cubic", "degree": 0}, SMOOTH, "regularizer.type"),
        ({"kernel": "linear"} | OLS, SMOOTH, "regularizer.type"),
        ({"kernel": "cubic"} | MOVING, SMOOTH, "regularizer.type"),
        (MOVING, SMOOTH | {"optimizer": {"type": "newton"}}, "regularizer.type"),
        (OLS, SMOOTH | {"stopping": {"cost": 0.1}}, "regularizer.strength"),
    ],
)
def test_what_cannot_work_is_refused(model, fields, field):
    with pytest.raises(SpecError) as raised:
        planned(model, **fields)
    assert raised.value.field == field


@pytest.mark.parametrize(
    "model",
    [
        {"width": 0},
        {"width": 1e-200},
        {"width": {"a": 1, "b": -1}},
        {"degree": 2},
        {"kernel": "quintic"},
        {"centers": counted("kmeans", 0)},
        {"centers": counted("all", 5)},
        {"centers": {"type": "given", "points": []}},
    ],
    ids=str,
)
def test_values_out_of_bounds(model):
    with pytest.raises(ValidationError):
        planned(model)


def test_strict_interpolation_of_too_many_rows_gets_an_estimate_and_a_way_that_works():
    with pytest.raises(SpecError, match=r"225,000 centres need about 386,\d\d\d MB") as raised:
        planned({"centers": ALL}, 225_000, regularizer=NONE)
    most = re.search(r"kmeans with a count of at most ([\d,]+)", raised.value.message)[1]
    count = int(most.replace(",", ""))
    planned({"centers": counted("kmeans", count)}, 225_000, regularizer=NONE)
    with pytest.raises(SpecError):
        planned({"centers": counted("kmeans", count + 1)}, 225_000, regularizer=NONE)


def test_a_million_rows_on_a_thousand_centres_are_accepted_in_a_gigabyte():
    limit = Resources(memory_bytes=10**9)
    assert planned({"centers": counted("kmeans", 1000)}, 10**6, "abcdefgh", limit).memory_bytes


def test_many_parameters_get_an_optimizer_with_no_matrix():
    spec = planned({"centers": counted("random", 1500)} | MOVING, 5000).spec
    assert spec.optimizer.type == "lbfgs"


@pytest.mark.parametrize(
    "model", [{"kernel": "cubic"}, {"degree": 1}, {"centers": counted("kmeans", 6)}], ids=str
)
def test_a_parent_fixes_the_shape(model):
    parent = rbf(wave(30), {"centers": counted("kmeans", 5), "width": 1}).model
    with pytest.raises(SpecError, match="init_from fixes"):
        planned(model, parent=parent)
