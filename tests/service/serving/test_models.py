"""Versions, aliases and deletion, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import numpy as np
import pytest

from tests.service.jobs.support import ended, submit, upload
from tests.service.processes import eventually
from tests.service.serving.zoo import (
    MIXED,
    NUMBERS,
    ZOO,
    document,
    instances_for,
    mlp,
    new_name,
    predict,
    problem,
    rbf,
    store,
)


def version_served(client, ref):
    answer = client.post(f"/v1/models/{ref}/predict", json={"instances": [[10, -1]]})
    return None if answer.status_code == 404 else answer.json()["model"]["version"]


def point(client, name, alias, version, **more):
    return client.put(f"/v1/models/{name}/aliases/{alias}", json={"version": version, **more})


def with_versions(client, count):
    name = new_name()
    for seed in range(count):
        store(client, document(seed=seed), name)
    return name


def test_a_model_is_described(client):
    content = document(mlp(), rbf(), features=MIXED, targets=("y", "z"))
    content["members"][0]["network"]["layers"][0]["biases"][0] = 0
    answer = client.post("/v1/models/import", params={"name": new_name()}, json=content)
    described = client.get(answer.headers["location"]).json()
    assert answer.json() == described | {"warnings": [], "serving": ANY}
    assert described["id"].startswith("mdl_")
    features = {feature.pop("name"): feature for feature in described["features"]}
    assert features["a"] == {
        "type": "numeric",
        "min": 4,
        "max": 16,
        "categories": None,
        "typical": 10,
        "whole": False,
    }
    assert features["code"]["categories"] == ["1", "2.5", "true"]
    assert features["when"]["min"] == "2017-07-14T02:40:00Z"
    expected = {
        "version": 1,
        "aliases": ["default"],
        "task": "regression",
        "targets": ["y", "z"],
        "classes": None,
        "networks": ["mlp", "rbf"],
        "parameters": {"total": 78 + 176, "nonzero": 253},
        "max_interval": 0.975609,
        "metrics": None,
        "job_id": None,
    }
    assert {key: described[key] for key in expected} == expected


def test_each_job_adds_a_version_that_outlives_the_job_and_its_dataset(client):
    name, dataset_id = new_name(), upload(client)
    for version, features in enumerate([["x", "z"], ["z", "x"]], 1):
        job = ended(client, submit(client, dataset_id, name=name, features=features))
        answer = predict(client, name, [[1, 0]])
        assert answer["model"]["version"] == version
        assert answer["predictions"] == pytest.approx([np.sin(1)], abs=0.1)
        client.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    client.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
    described = client.get(f"/v1/models/{name}").json()
    assert (described["job_id"], described["metrics"]) == (job["id"], job["result"]["metrics"])
    assert predict(client, name, [[1, 0]]) == answer


def test_versions_are_listed_newest_first_in_pages(client):
    name = with_versions(client, 3)
    first = client.get("/v1/models", params={"name": name, "limit": 2}).json()
    rest = client.get("/v1/models", params={"name": name, "cursor": first["next"]}).json()
    assert [[m["version"] for m in page["items"]] for page in (first, rest)] == [[3, 2], [1]]
    assert rest["next"] is None


def test_every_kind_of_reference_means_the_same_to_every_route(client):
    name = with_versions(client, 3)
    point(client, name, "canary", 2).raise_for_status()
    first_id = client.get(f"/v1/models/{name}@1").json()["id"]
    for ref, version in {name: 3, f"{name}@1": 1, f"{name}@canary": 2, first_id: 1}.items():
        assert client.get(f"/v1/models/{ref}").json()["version"] == version
        assert version_served(client, ref) == version
    absent = ["nobody", "mdl_0", "Upper", "a%00b", f"{first_id}@1"]
    for ref in absent + [f"{name}@{end}" for end in ("", "0", "4", "01", "9" * 30, "beta")]:
        problem(client.get(f"/v1/models/{ref}"), 404, "model_not_found")
        assert version_served(client, ref) is None


def test_the_default_alias_promotes_and_rolls_back_at_once(client):
    name = with_versions(client, 2)
    assert point(client, name, "default", 1).json()["aliases"] == ["default"]
    assert version_served(client, name) == 1
    store(client, document(), name)
    for version in (3, 2):
        point(client, name, "default", version).raise_for_status()
        assert version_served(client, name) == version
    assert client.get(f"/v1/models/{name}@3").json()["aliases"] == []
    assert client.delete(f"/v1/models/{name}/aliases/default").status_code == 204
    assert version_served(client, name) == 3
    assert version_served(client, f"{name}@default") is None


def test_bad_aliases_are_refused(client):
    name = with_versions(client, 1)
    problem(point(client, name, "live", 2), 404, "model_not_found")
    problem(point(client, "nobody", "live", 1), 404, "model_not_found")
    problem(client.delete(f"/v1/models/{name}/aliases/live"), 404, "alias_not_found")
    for alias, version in [("7", 1), ("Live", 1), ("live", 0), ("live", 10**12), ("live", "1")]:
        problem(point(client, name, alias, version), 422, "invalid_request")


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (document(features=MIXED), "needs the new inputs 'kind'"),
        (document(features=NUMBERS[:1]), "drops the inputs 'b'"),
        (document(features=[NUMBERS[0], MIXED[2] | {"name": "b"}]), "changes the type of 'b'"),
        (document(targets=("z",)), "predicts 'z' in place of 'y'"),
        (ZOO["booleans"], "has the classes"),
        (ZOO["list_of_one"], "predicts lists"),
    ],
)
def test_a_version_that_could_break_callers_warns_and_needs_force(client, other, words):
    name = with_versions(client, 1)
    point(client, name, "live", 1).raise_for_status()
    warning = client.post(f"/v1/models/import?name={name}", json=other).json()["warnings"][0]
    assert warning["code"] == "schema_changed"
    assert words in warning["message"]
    assert words in problem(point(client, name, "live", 2), 409, "schema_changed")["detail"]
    assert version_served(client, f"{name}@live") == 1
    assert "live" in point(client, name, "live", 2, force=True).json()["aliases"]


def test_a_new_version_keeps_the_order_of_the_inputs(client):
    name = store(client, document(features=MIXED))
    backwards = document(mlp(), rbf(), rbf("cubic", -1), features=MIXED[::-1])
    alone, rows = store(client, backwards), instances_for(backwards)
    store(client, backwards, name)
    lists = [[row[feature["name"]] for feature in MIXED] for row in rows]
    expected = predict(client, alone, rows)["predictions"]
    assert predict(client, name, lists)["predictions"] == pytest.approx(expected, rel=1e-12)


def test_deleting_needs_a_version_with_no_alias_and_never_frees_its_number(client):
    name = with_versions(client, 2)
    point(client, name, "live", 2).raise_for_status()
    for vague in (name, f"{name}@live"):
        problem(client.delete(f"/v1/models/{vague}"), 422, "version_required")
    problem(client.delete(f"/v1/models/{name}@2"), 409, "model_in_use")
    client.delete(f"/v1/models/{name}/aliases/live").raise_for_status()
    client.post(f"/v1/models/{name}/aliases/default/rollback").raise_for_status()
    for version, then in [(2, 1), (1, None)]:
        model_id = predict(client, f"{name}@{version}", [])["model"]["id"]
        assert client.delete(f"/v1/models/{model_id}").status_code == 204
        assert (version_served(client, model_id), version_served(client, name)) == (None, then)
    store(client, document(), name)
    assert version_served(client, name) == 3


def test_changes_reach_another_process(server, start_server):
    here, there = server.client, start_server(server.database_url, slots=0).client
    name = with_versions(here, 1)
    assert version_served(there, name) == 1
    store(here, document(), name)
    eventually(lambda: version_served(there, name) == 2)
    point(here, name, "default", 1).raise_for_status()
    eventually(lambda: version_served(there, name) == 1)
    here.delete(f"/v1/models/{name}@2?force=true").raise_for_status()
    eventually(lambda: version_served(there, f"{name}@2") is None)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: store(one, document(), name), [here, there] * 4))
        listed = here.get("/v1/models", params={"name": name}).json()["items"]
        assert sorted(model["version"] for model in listed) == [1, *range(3, 11)]
        here.delete(f"/v1/models/{name}/aliases/default").raise_for_status()
        store(here, document(), name)
        for version in range(3, 11):
            pointing = pool.submit(point, here, name, f"v{version}", version)
            deleting = pool.submit(there.delete, f"/v1/models/{name}@{version}")
            outcome = pointing.result().status_code, deleting.result().status_code
            assert outcome in [(200, 409), (404, 204)]
