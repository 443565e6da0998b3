"""Monotone inputs, bounds and mixtures, through jobs, routes and exports."""

import numpy as np
import pytest

from tests.engine.test_promises import MONOTONE, houses
from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.runners import RUNNERS
from tests.service.serving.test_exports import assert_export_matches
from tests.service.serving.zoo import predict, problem

BOUNDS = {"price": {"min": -2.0, "max": 0.5}}


@pytest.fixture(scope="module")
def job(api):
    frame = houses().assign(twice=lambda own: 2 * own.rooms + own.age)
    fields = {"model": {"type": "wide"}, "stopping": {"max_iterations": 20}}
    dataset = upload(api, frame.to_csv(index=False))
    return ended(
        api, submit(api, dataset, target="price", monotone=MONOTONE, bounds=BOUNDS, **fields)
    )


def test_a_model_describes_its_promises_and_its_designs_keep_them(api, job):
    described = api.get(f"/v1/models/{job['name']}").json()
    assert (described["monotone"], described["bounds"]) == (MONOTONE, BOUNDS)
    assert job["result"]["details"]["monotone_cost"]["price"]["without"] > 0
    answer = api.post(f"/v1/models/{job['name']}/optimize", json={"maximize": "price"}).json()
    (item,) = answer["items"]
    assert item["predictions"]["price"] == item["upper"]["price"] == 0.5
    assert item["probability_of_success"] == 1
    inputs = item["inputs"]
    assert inputs["twice"] == pytest.approx(2 * inputs["rooms"] + inputs["age"])
    assert len(answer["linear"]) == 1


@pytest.mark.parametrize("kind", RUNNERS)
def test_exports_keep_the_promises(api, job, kind, tmp_path):
    row = {"age": 3, "rooms": None, "town": "north", "twice": 7}
    rows = [row | {"size": size} for size in [-1e6, *np.linspace(0, 5, 20), 1e6]]
    values = predict(api, job["name"], rows)["predictions"]
    assert values == sorted(values)
    assert values[-1] == 0.5
    assert_export_matches(api, job["name"], kind, rows, tmp_path)


@pytest.mark.parametrize(
    "linear",
    [
        {"terms": {"a": 1}},
        {"terms": {"z": 1}, "max": 1},
        {"terms": {"a": 1}, "equals": 2},
        {"terms": {}, "max": 1},
    ],
)
def test_a_plan_refuses_limits_that_make_no_sense(api, linear):
    body = {"inputs": {"a": {"min": 0, "max": 1}}, "count": 3, "linear": [linear]}
    faults = problem(api.post("/v1/plans", json=body), 422, "invalid_request")["errors"]
    assert faults[0]["field"].startswith("linear")
