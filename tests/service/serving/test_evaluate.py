import numpy as np
import pandas as pd
import pytest

from tests.service.jobs.support import upload
from tests.service.serving.zoo import (
    MIXED,
    ZOO,
    document,
    instances_for,
    mlp,
    predict,
    problem,
    store,
)


def evaluate(client, ref, frame):
    dataset_id = upload(client, frame.to_csv(index=False))
    return client.post(f"/v1/models/{ref}/evaluate", json={"dataset_id": dataset_id})


def labelled(client, content):
    """A stored model, and rows whose targets are its own predictions."""
    content = content | {"features": [without_true(feature) for feature in content["features"]]}
    name, rows = store(client, content), instances_for(content, 200, clean=True)
    frame = pd.DataFrame(rows)
    targets = [target["name"] for target in content["targets"]]
    frame[targets] = np.reshape(predict(client, name, rows)["predictions"], (200, -1))
    return name, frame


def without_true(feature):
    """An upload reads a column by itself, so its labels must be ones that a file can spell."""
    plain = {"kind": ["green", "blue", "red"], "code": [1, 2.5, 4]}
    return feature | {"categories": plain[feature["name"]]} if "categories" in feature else feature


def test_metrics_are_in_the_units_of_each_target(client):
    name, frame = labelled(client, ZOO["every_kernel"])
    frame["y"] += np.resize([3, -3], 200)
    scored = evaluate(client, name, frame[frame.columns[::-1]].rename(columns=str.upper)).json()
    assert (scored["rows"], scored["model"]["name"], scored["warnings"]) == (200, name, [])
    rmse = {target: one["rmse"] for target, one in scored["metrics"]["per_target"].items()}
    assert rmse == pytest.approx({"y": 3, "z": 0}, abs=1e-9)


def test_importance_ranks_the_inputs_by_their_effect(api):
    content = document(mlp(hidden=()), features=MIXED[:3])
    content["members"][0]["network"]["layers"][0]["weights"] = [[0, 1, 0, 12, 0, -12]]
    importance = evaluate(api, *labelled(api, content)).json()["importance"]
    assert list(importance) == ["kind", "b", "a"]
    # The ratio of the deviations: 12·√(2/3) of the label's term, to 8/√12 of b's.
    assert list(importance.values()) == pytest.approx([0.81, 0.19, 0], abs=0.02)


@pytest.mark.parametrize("model", ["softmax", "integers", "booleans"])
def test_a_classifier_is_scored_on_the_rows_whose_class_it_knows(api, model):
    name, frame = labelled(api, ZOO[model])
    frame["y"] = frame.y.astype(object)
    frame.loc[[3, 5], "y"] = [None, 99]
    scored = evaluate(api, name, frame).json()
    assert (scored["rows"], scored["metrics"]["accuracy"]) == (198, 1)
    assert [(w["code"], w["rows"]) for w in scored["warnings"]] == [("rows_dropped", [5, 7])]


def test_a_dataset_that_cannot_be_scored_is_refused(api):
    name, frame = labelled(api, ZOO["plain"])
    for absent in ("a", "y"):
        problem(evaluate(api, name, frame.drop(columns=absent)), 422, "missing_columns")
    problem(evaluate(api, name, frame.assign(a="high")), 422, "invalid_value")
    problem(evaluate(api, name, frame.assign(y="high")), 422, "invalid_value")
    problem(evaluate(api, store(api, ZOO["booleans"]), frame), 422, "no_target")
    unknown = api.post(f"/v1/models/{name}/evaluate", json={"dataset_id": "ds_0"})
    problem(unknown, 404, "dataset_not_found")


def test_scores_that_overflow_are_null(api):
    name, frame = labelled(api, ZOO["linear"] | {"targets": [{"name": "y", "scale": 1e300}]})
    scored = evaluate(api, name, frame.assign(a=1e100, y=1.0)).raise_for_status().json()
    assert scored["metrics"]["rmse"] is None
    assert scored["importance"] == {"a": 0, "b": 0}
    assert list(scored["importance_by_target"].values()) == [scored["importance"]]
