"""Each field of a job does through the API what the manual says of it."""

from collections import defaultdict

import numpy as np
import polars as pl
import pytest

from tests.service.jobs.support import ended, networks, request_for, submit, upload
from tests.service.marks import on_sqlite

pytestmark = on_sqlite


SMALL = {"model": {"hidden": [4]}, "stopping": {"max_iterations": 20}}
LINEAR = {
    "model": {"hidden": []},
    "regularizer": {"type": "none"},
    "split": {"validation": 0, "test": 0},
}


def upload_columns(client, **columns):
    return upload(client, pl.DataFrame(columns).write_csv())


def trained(client, dataset_id, **fields):
    return ended(client, submit(client, dataset_id, **fields))


def predict(client, job, instances, **options):
    path = f"/v1/models/{job['result']['model_id']}/predict"
    return client.post(path, json={"instances": instances, **options}).raise_for_status().json()


def rows_of(client, job):
    return client.get(f"/v1/jobs/{job['id']}/predictions", params={"limit": 100}).json()["items"]


def history(client, job):
    return client.get(f"/v1/jobs/{job['id']}/history").json()["items"]


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


@pytest.fixture(scope="module")
def curve(client):
    """100 rows of a noisy sine."""
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, 100)
    return upload_columns(client, x=x, y=np.sin(x) + random.normal(0, 0.05, 100))


@pytest.mark.parametrize(
    ("fields", "types"),
    [
        ({"exclude": ["x"]}, {"gear": "numeric"}),
        ({"exclude": ["x"], "categorical": ["gear"]}, {"gear": "categorical"}),
        ({"features": ["x"], "categorical": ["gear"]}, {"x": "numeric"}),
    ],
)
def test_inputs_can_be_chosen_left_out_and_made_labels(client, fields, types):
    dataset_id = upload_columns(client, x=[0.5, 1.5, 2.5, 3.5], gear=[1, 2, 3, 1], y=[3, 5, 4, 6])
    job = trained(client, dataset_id, **fields, **LINEAR)
    features = client.get(f"/v1/models/{job['result']['model_id']}").json()["features"]
    assert {feature["name"]: feature["type"] for feature in features} == types


def test_row_weights_give_the_weighted_mean_and_are_no_input(client):
    dataset_id = upload_columns(
        client, x=[0, 0, 0, 1, 1, 1], y=[0, 4, 99, 10, 14, 99], w=[3, 1, 0, 3, 1, 0]
    )
    job = trained(client, dataset_id, sample_weight="w", **LINEAR)
    assert job["spec"]["features"] == ["x"]
    assert predict(client, job, [[0], [1]])["predictions"] == pytest.approx([1, 11], abs=1e-3)
    assert job["result"]["metrics"]["train"]["rmse"] == pytest.approx(3**0.5, abs=1e-3)
    assert [row["part"] for row in rows_of(client, job)] == ["train", "train", None] * 2


@pytest.mark.parametrize(
    ("class_weight", "chance"), [(None, 0.2), ("balanced", 0.5), ({"rare": 16}, 0.8)]
)
def test_class_weights_move_the_odds(client, class_weight, chance):
    dataset_id = upload_columns(client, x=[0, 1] * 10, y=["rare"] * 4 + ["usual"] * 16)
    job = trained(client, dataset_id, class_weight=class_weight, **LINEAR)
    answer = predict(client, job, [[0]])
    assert answer["classes"] == ["rare", "usual"]
    assert answer["probabilities"][0][0] == pytest.approx(chance, abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "field", "detail"),
    [
        ({"target": "kind", "class_weight": {"c": 2}}, "class_weight", "They are 'a', 'b'"),
        ({"target": "kind", "sample_weight": "w"}, "target", "all of one class"),
        ({"sample_weight": "w", "split": {"folds": 5}}, "split", "3 of 3"),
        ({"sample_weight": "w", "model": {"type": "auto"}}, "model.type", "3 rows"),
        ({"target": ["early", "late"], "split": {"folds": 30}}, "split", "22 of 22"),
        ({"target": "early", "split": {"by": {"group": "kind"}, "folds": 2}}, "split", "make 1"),
    ],
)
def test_what_the_rows_rule_out_is_refused_at_submission(client, fields, field, detail):
    x = [row / 7 for row in range(40)]
    dataset_id = upload_columns(
        client,
        x=x,
        y=x,
        kind=["a"] * 22 + ["b"] * 18,
        w=[1] * 3 + [0] * 37,
        early=x[:22] + [None] * 18,
        late=[None] * 18 + x[18:],
    )
    refusal = client.post("/v1/jobs", json=request_for(dataset_id, features=["x"], **fields))
    assert refusal.status_code == 422
    assert refusal.json()["errors"][0]["field"] == field
    assert detail in refusal.json()["detail"]


def test_a_split_by_order_holds_out_the_last_rows(client, curve):
    job = trained(client, curve, split={"by": "order", "validation": 0.1, "test": 0.2}, **SMALL)
    parts = [row["part"] for row in rows_of(client, job)]
    assert parts == ["train"] * 70 + ["validation"] * 10 + ["test"] * 20


def test_a_split_by_group_keeps_each_group_whole_and_out_of_the_inputs(client):
    x, batches = np.linspace(0, 1, 100), [f"batch {row % 10}" for row in range(100)]
    dataset_id = upload_columns(client, x=x, batch=batches, y=x**2)
    job = trained(client, dataset_id, split={"by": {"group": "batch"}}, **SMALL)
    parts = defaultdict(set)
    for batch, row in zip(batches, rows_of(client, job), strict=True):
        parts[batch].add(row["part"])
    assert set(map(tuple, parts.values())) == {("train",), ("validation",), ("test",)}
    assert job["spec"]["features"] == ["x"]


def test_folds_add_scores_and_intervals_and_leave_the_network_as_it_was(client, curve):
    plain = trained(client, curve, split={"test": 0}, **SMALL)
    folded = trained(client, curve, split={"test": 0, "folds": 3}, **SMALL)
    assert "cross_validation" not in plain["result"]["metrics"]
    assert 0.04 < folded["result"]["metrics"]["cross_validation"]["rmse"] < 0.1
    assert networks(client, folded) == networks(client, plain)
    answer = predict(client, folded, [[1]], interval=0.9)
    assert answer["lower"][0] < np.sin(1) < answer["upper"][0]


def test_a_refit_learns_the_test_rows_and_keeps_the_scores_from_before(client):
    dataset_id = upload_columns(client, x=[0, 1] * 5, y=[0, 10] * 4 + [5, 15])
    fields = LINEAR | {"split": {"by": "order", "validation": 0, "test": 0.2, "refit": True}}
    job = trained(client, dataset_id, **fields)
    assert job["result"]["metrics"]["test"]["rmse"] == pytest.approx(5, abs=1e-3)
    assert predict(client, job, [[0], [1]])["predictions"] == pytest.approx([1, 11], abs=1e-3)
    assert "refitted" in codes(job)


def test_an_ensemble_has_different_members_each_with_its_history(client, curve):
    job = trained(client, curve, ensemble=3, **SMALL)
    assert len({str(member) for member in networks(client, job)}) == 3
    assert len({point["stage"] for point in history(client, job)}) == 3
    assert job["result"]["metrics"]["test"]["rmse"] < 0.1


def test_init_from_starts_where_its_parent_ended(client, curve):
    fields = {"regularizer": {"type": "none"}, "split": {"validation": 0}}
    parent = trained(client, curve, model={"hidden": [4]}, stopping={"max_iterations": 3}, **fields)
    child = trained(client, curve, init_from=parent["name"], **fields)
    assert child["spec"]["init_from"] == parent["result"]["model_id"]
    assert child["spec"]["model"]["hidden"] == [4]
    inherited, costs = history(client, parent)[-1]["cost"], history(client, child)
    assert costs[-1]["cost"] < costs[0]["cost"] == pytest.approx(inherited, rel=1e-4)
    assert "parent_saw_rows" in codes(child)

    reshaped = request_for(curve, init_from=parent["name"], model={"hidden": [5]})
    assert client.post("/v1/jobs", json=reshaped).json()["errors"][0]["field"] == "model.hidden"


def test_pruning_stores_a_smaller_network_that_still_fits(client, curve):
    job = trained(
        client,
        curve,
        model={"hidden": [20]},
        regularizer={"type": "weight_elimination"},
        pruning={"sparsity": 0.7},
        stopping={"max_iterations": 100},
    )
    sizes = job["result"]["details"]["pruning"]
    assert sizes["weights"] <= 0.3 * sizes["weights_before"]
    stored = client.get(f"/v1/models/{job['result']['model_id']}").json()["parameters"]
    assert stored["total"] == 3 * sizes["hidden"][0] + 1 < 61
    assert job["result"]["metrics"]["test"]["rmse"] < 0.1


def test_a_dry_run_foretells_the_spec_that_trains(client, curve):
    body = request_for(curve)
    planned = client.post("/v1/jobs?dry_run=true", json=body).json()["spec"]
    # These are learned from the training rows, which a dry run does not read.
    learned = {"transforms": {"x": "none", "y": "none"}, "extrapolation": "trend"}
    learned["split"] = planned["split"] | {"by": "random"}
    assert trained(client, curve, name=body["name"])["spec"] == planned | learned


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_method_too_large_for_memory_is_refused_for_one_that_fits(client, curve, dry_run):
    body = request_for(curve, model={"hidden": [500, 500]}, optimizer={"type": "newton"})
    refusal = client.post("/v1/jobs", params={"dry_run": dry_run}, json=body)
    assert refusal.status_code == 422
    assert "lbfgs" in refusal.json()["detail"]
    body["optimizer"] = {"type": "lbfgs"}
    assert client.post("/v1/jobs?dry_run=true", json=body).status_code == 200
