"""Monotone inputs and bounds hold for every row, also far from the data and with gaps."""

import json

import numpy as np
import pandas as pd
import pytest

from netfit_engine import Bound, Decision, Mlp, Model, Spec, SpecError, Stopping, Wide, train

MONOTONE = {"size": "increasing", "age": "decreasing"}


def houses(rows=300, seed=0):
    """Its price dips along the size, so that a model which is free to follow that does."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"size": random.lognormal(0, 0.5, rows), "age": random.integers(0, 9, rows)}
    )
    frame["rooms"] = 2 * frame["size"] + random.normal(0, 0.3, rows)
    frame["town"] = random.choice(["north", "south"], rows)
    frame["price"] = np.where(frame.town == "north", 3, 0.5) * frame["size"] - 0.2 * frame.age
    frame["price"] += 0.5 * np.sin(6 * frame["size"]) - frame.rooms + random.normal(0, 0.1, rows)
    return frame


def sweeps(model, name):
    """Return the last output (rows, steps) of odd rows, as one input rises."""
    random = np.random.default_rng(1)
    rows = houses(40, 1)
    rows[["size", "age", "rooms"]] *= random.choice([1, 1, -3, 50, np.nan], (40, 3))
    rows["town"] = random.choice(["north", "south", "new", None], 40)
    steps = np.sort([*np.linspace(0, 9, 150), -1e12, -30, 30, 1e12])
    rows = rows.loc[rows.index.repeat(len(steps))].assign(**{name: np.tile(steps, 40)})
    return model.predict(rows).values[:, -1].reshape(40, -1)


def quick(frame, **fields):
    spec = Spec(model=Wide(), stopping=Stopping(max_iterations=30), **fields)
    return train(frame, spec)


@pytest.fixture(scope="module")
def result():
    return train(houses(), Spec(target="price", monotone=MONOTONE))


def test_no_step_goes_the_wrong_way(result):
    model = Model.from_document(json.loads(json.dumps(result.model.to_document())))
    assert np.diff(sweeps(model, "size")).min() >= -1e-12
    assert np.diff(sweeps(model, "age")).max() <= 1e-12
    assert model.promises.monotone == MONOTONE


def test_other_inputs_shape_the_response_and_the_cost_is_told(result):
    rows = {
        "size": [0.6, 1.8] * 2,
        "age": [4] * 4,
        "rooms": [1.2, 3.6] * 2,
        "town": ["north"] * 2 + ["south"] * 2,
    }
    north, south = np.diff(result.model.predict(rows).values.reshape(2, 2))[:, 0]
    assert north > south + 2
    cost = result.details["monotone_cost"]["price"]
    assert cost["with"] == result.metrics["test"]["rmse"]
    assert cost["without"] == train(houses(), Spec(target="price")).metrics["test"]["rmse"]
    assert "monotone_cost" in [notice.code for notice in result.warnings]


@pytest.mark.parametrize(("positive", "sign"), [(None, -1), ("dear", 1)])
def test_the_positive_class_is_monotone(positive, sign):
    frame = houses()
    frame["kind"] = np.where(frame.pop("price") > -2, "dear", "cheap")
    decision = positive and Decision(positive=positive, threshold=0.5)
    model = quick(frame, target="kind", monotone=MONOTONE, decision=decision).model
    assert model.promises.positive == (positive or "cheap")  # It is the rarer.
    steps = sign * np.diff(sweeps(model, "size"))
    assert steps.min() >= -1e-12 < 0 < steps.max()


@pytest.mark.parametrize("target", ["dear", ("price", "rooms")])
def test_gradients_are_exact_and_every_input_may_be_monotone(target):
    frame = houses().assign(dear=lambda own: own.price > -1)
    for features in ("size", "age"), ("size",):
        model = quick(
            frame,
            target=target,
            features=features,
            monotone={"size": "increasing"},
            extrapolation="trend",
        ).model
        rows = houses(5, 3).assign(age=lambda own: own.age + 0.3)
        gradients = model.predict(rows, gradients=True).gradients
        for at, name in enumerate(features):
            ahead, behind = (
                model.predict(rows.assign(**{name: rows[name] + h})) for h in (1e-7, -1e-7)
            )
            assert gradients[:, :, at] == pytest.approx(
                (ahead.values - behind.values) / 2e-7, abs=1e-5
            )


def test_bounds_hold_for_predictions_and_intervals_and_are_inherited():
    frame = houses().assign(price=lambda own: own.price.clip(-2.1, 0.5))
    first = quick(
        frame, target="price", bounds={"price": Bound(min=-2, max=0.5)}, monotone=MONOTONE
    )
    assert "beyond_bounds" in [notice.code for notice in first.warnings]
    spec = Spec(target="price", model=Wide(), stopping=Stopping(max_iterations=30))
    second = train(frame, spec, parent=first.model)
    rows = houses(200, 5).assign(size=lambda own: own["size"] ** 3)
    for model in first.model, Model.from_document(second.model.to_document()):
        found = model.predict(rows, interval=0.9)
        assert (found.lower.min(), found.upper.max()) == (-2, 0.5)
        assert (found.lower <= found.values).all()
        assert (found.values <= found.upper).all()
        assert np.diff(sweeps(model, "size")).min() >= -1e-12


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"monotone": {"town": "increasing"}}, "must hold numbers"),
        ({"monotone": {"sise": "increasing"}}, "Did you mean 'size'"),
        ({"monotone": MONOTONE, "exclude": ("age",)}, "not among the inputs"),
        ({"monotone": MONOTONE, "model": Mlp()}, "Only a wide network"),
        ({"monotone": {"size": "up"}}, "cannot be 'up'"),
        (
            {"monotone": {"size": "increasing"}, "target": "age", "task": "classification"},
            "two classes",
        ),
        ({"bounds": {"size": Bound(min=0)}}, "is no target"),
        ({"bounds": {"price": Bound(min=100)}}, "wholly outside"),
    ],
)
def test_what_cannot_be_promised_is_refused(fields, message):
    with pytest.raises(SpecError, match=message):
        train(houses(), Spec(**{"target": "price"} | fields))
