"""Dates and times of day as inputs, from the upload to every way of asking."""

import json
from datetime import date, timedelta

import numpy as np
import onnxruntime
import pytest

from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.runners import RUNNERS

QUICK = {"model": {"type": "mlp", "hidden": [4]}, "stopping": {"max_iterations": 30}}
FULL = {"day": "2021-02-03", "a": 0.5, "at": "14:30", "on": 1}


def log_csv(rows=240, columns=("day", "a", "at", "on", "y"), hourly=False):
    random, lines = np.random.default_rng(0), [",".join(columns)]
    for row in range(rows):
        a, hour, on = random.random(), random.integers(24), row % 2
        cells = {
            "day": f"{date(2021, 1, 1) + timedelta(row // 4):%d/%m/%Y}",
            "a": f"{a:.4f}",
            "at": f"{hour}:{30 if hourly else row % 60:02}",
            "on": str(on),
            "y": f"{a + on + np.sin(2 * np.pi * hour / 24) + row / 200:.4f}",
        }
        lines.append(",".join(cells[name] for name in columns))
    return "\n".join(lines)


def trained(api, dataset_id, **fields):
    return ended(api, submit(api, dataset_id, **QUICK | fields))


def ask(api, job, body, **query):
    content = body if isinstance(body, str) else json.dumps(body)
    answer = api.post(f"/v1/models/{job['name']}/predict", content=content, params=query)
    assert answer.status_code == 200, answer.text
    return answer.json()["predictions"], [one.get("column") for one in answer.json()["warnings"]]


def features(api, job):
    return api.get(f"/v1/models/{job['name']}").json()["features"]


def export(api, job, kind):
    return api.get(f"/v1/models/{job['name']}/export", params={"format": kind}).content


def evaluate(api, job, dataset_id):
    answer = api.post(f"/v1/models/{job['name']}/evaluate", json={"dataset_id": dataset_id})
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.fixture(scope="module")
def dataset(api):
    return upload(api, log_csv())


@pytest.fixture(scope="module")
def job(api, dataset):
    return trained(api, dataset)


@pytest.fixture(scope="module")
def full(api, job):
    return ask(api, job, {"instances": [FULL]})[0]


@pytest.fixture(scope="module")
def undated(api, job):
    return ask(api, job, {"instances": [FULL | {"day": None, "at": None}]})[0]


def test_dates_and_times_are_inputs_in_the_order_of_the_table(api, dataset, job):
    day, _, at, *_ = api.get(f"/v1/datasets/{dataset}").json()["columns"]
    assert (day["date_format"], at["type"], at["max"]) == ("%d/%m/%Y", "time", "23:53:00")
    assert api.get(f"/v1/datasets/{dataset}/rows").json()["items"][0]["at"] == "12:00"
    assert [(f["name"], f["type"]) for f in features(api, job)] == [
        ("day", "datetime"),
        ("a", "numeric"),
        ("at", "time"),
        ("on", "numeric"),
    ]
    assert evaluate(api, job, dataset)["metrics"]["r2"] > 0.9


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [["03/02/2021", 0.5, "2:30 PM", True]]},
        {"instances": [["3/2/2021 00:00", 0.5, "14:30:00", "yes"]]},
        {"inputs": {name.upper(): [value] for name, value in FULL.items()}},
        "at,day,on,a\n14:30,03/02/2021,TRUE,0.5",
        "at,day,on,a\n2:30 pm,2021-02-03,yes,0.5",
        "at,day,on,a\n14:30,03-02-2021,1.0,0.5",
        "03/02/2021,0.5,14:30,1",
    ],
)
def test_every_spelling_gives_the_same_answer(api, job, full, body):
    assert ask(api, job, body, strict=True)[0] == full


def test_an_option_overrules_the_remembered_format(api, job, full):
    assert ask(api, job, "at,day,on,a\n14:30,02/03/2021,1,0.5", date_format="%m/%d/%Y")[0] == full


@pytest.mark.parametrize(
    "cells", [{"at": "25:30"}, {"at": 14}, {"day": "02/13/2021"}, {"day": 1612310400000}]
)
def test_a_value_that_cannot_be_read_is_refused(api, job, cells):
    answer = api.post(f"/v1/models/{job['name']}/predict", json={"instances": [FULL | cells]})
    assert (answer.status_code, answer.json()["errors"][0]["column"]) == (422, *cells)


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [{"date": "2021-02-03", "a": 0.5, "at": "14:30", "on": 1}]},
        {"instances": [FULL, {"a": 0.5, "on": 1}]},
        {"instances": [[0.5, 1]]},
        {"inputs": {"a": [0.5], "on": [1]}},
        {"dataframe_split": {"columns": ["on", "a"], "data": [[1, 0.5]]}},
        {"dataframe_split": {"data": [[0.5, 1]]}},
        "on,a,at\n1,0.5,14:30",
        "on,a,day,at\n1,0.5,442,14:30",
    ],
)
def test_a_request_without_a_readable_date_is_refused(api, job, body):
    content = body if isinstance(body, str) else json.dumps(body)
    answer = api.post(f"/v1/models/{job['name']}/predict", content=content)
    assert answer.status_code == 422
    assert "day" in answer.json()["detail"]


def test_a_date_that_is_unknown_is_imputed_unless_strict(api, job):
    body = {"instances": [FULL | {"day": None}]}
    assert ask(api, job, body)[1] == ["day"]
    refused = api.post(f"/v1/models/{job['name']}/predict?strict=true", json=body)
    assert refused.json()["code"] == "doubtful_input"


def test_tensors_need_them_too(api, job, full):
    def infer(*tensors):
        inputs = [{"name": n, "shape": s, "datatype": "FP64", "data": d} for n, s, d in tensors]
        return api.post(f"/v2/models/{job['name']}/infer", json={"inputs": inputs})

    assert infer(("x", [1, 2], [0.5, 1])).status_code == 400
    assert infer(("on", [1], [1]), ("a", [1], [0.5])).status_code == 400
    answer = infer(*((name, [1], [value]) for name, value in FULL.items()))
    assert answer.json()["outputs"][0]["data"] == full


def test_a_dataset_needs_them_too(api, job):
    without = upload(api, log_csv(columns=("a", "on", "y")))
    evaluation = api.post(f"/v1/models/{job['name']}/evaluate", json={"dataset_id": without})
    assert evaluation.json()["code"] == "missing_columns"
    child = {"dataset_id": without, "target": "y", "init_from": job["name"]}
    assert "needs the column" in api.post("/v1/jobs", json=child).json()["detail"]


def test_the_exports_take_them(api, job, full, undated, tmp_path):
    module = {}
    exec(export(api, job, "python"), module)
    assert module["predict"]([["03/02/2021", 0.5, "2:30 PM", "yes"]]) == pytest.approx(full)
    with pytest.raises(KeyError, match="day"):
        module["predict"]([{"a": 0.5, "on": 1}])

    session = onnxruntime.InferenceSession(export(api, job, "onnx"))
    feed = {"day": 1612310400.0, "a": 0.5, "at": 52200.0, "on": 1.0}
    outputs = session.run(None, {name: np.full(2, value) for name, value in feed.items()})
    assert outputs[0][:, 0] == pytest.approx(full * 2)

    described = api.get(f"/v1/models/{job['name']}").json()
    rows = [FULL | {"day": "2021-02-03T00:00Z", "at": 52200}, FULL | {"day": None, "at": None}]
    numbers = RUNNERS["c"](export(api, job, "c"), described, rows, tmp_path)[0]
    assert np.ravel(numbers) == pytest.approx(full + undated)


def test_a_model_that_knows_times_as_labels_finds_them_in_any_dataset(api):
    dataset = upload(api, log_csv(hourly=True))
    as_labels = api.post("/v1/datasets?type=at:categorical", content=log_csv(hourly=True)).json()[
        "id"
    ]
    old = trained(api, as_labels, exclude=["day"])
    assert evaluate(api, old, dataset)["metrics"] == evaluate(api, old, as_labels)["metrics"]
    child = trained(api, dataset, init_from=old["name"], model={"type": "mlp"})
    for one in (old, child, trained(api, dataset, categorical=["at"], exclude=["day"])):
        assert ask(api, one, {"instances": [[0.5, "9:30", 1]]})[1] == []
        assert ask(api, one, "a,at,on\n0.5,9:30,1")[1] == []
    both = api.post("/v1/datasets/concat", json={"dataset_ids": [as_labels, dataset]}).json()
    assert (both["columns"][0]["date_format"], both["columns"][2]["type"]) == ("%d/%m/%Y", "time")


def test_times_can_be_classes_and_groups(api):
    dataset = upload(api, log_csv(hourly=True))
    once = {"max_iterations": 1}
    classifier = trained(api, dataset, target="at", categorical=["at"], stopping=once)
    assert "9:30" in api.get(f"/v1/models/{classifier['name']}").json()["classes"]
    grouped = trained(api, dataset, split={"by": {"group": "at"}})
    assert "at" not in grouped["spec"]["features"]


def test_a_true_or_false_input_takes_any_spelling(api, tmp_path):
    lines = (f"{i % 7},{i % 2 == 0},{i % 7 - i % 2}" for i in range(60))
    job = trained(api, upload(api, "\n".join(["a,on,y", *lines])))
    rows = [{"a": 1, "on": on} for on in (True, 1, "1", 1.0, "yes", "TRUE")]
    predictions, warned = ask(api, job, {"instances": rows})
    expected = pytest.approx([predictions[0]] * len(rows))
    assert (predictions, warned) == (expected, [])
    assert ask(api, job, "a,on\n" + "\n".join(f"1,{row['on']}" for row in rows)) == (expected, [])
    described = api.get(f"/v1/models/{job['name']}").json()
    for kind, run in RUNNERS.items():
        assert np.ravel(run(export(api, job, kind), described, rows, tmp_path)[0]) == expected
