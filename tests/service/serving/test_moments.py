"""Dates and times of day as inputs, from the upload to every way of asking."""

import json
import uuid
from datetime import date, timedelta

import numpy as np
import onnxruntime
import pytest

from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.runners import RUNNERS

QUICK = {"model": {"type": "mlp", "hidden": [4]}, "stopping": {"max_iterations": 30}}
FULL = {"a": 0.5, "on": 1, "day": "2021-02-03", "at": "14:30"}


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
def short(api, job):
    return ask(api, job, {"instances": [FULL | {"day": None, "at": None}]})[0]


def test_dates_and_times_are_optional_inputs_at_the_end(api, dataset, job):
    day, _, at, *_ = api.get(f"/v1/datasets/{dataset}").json()["columns"]
    assert (day["date_format"], at["type"], at["max"]) == ("%d/%m/%Y", "time", "23:53:00")
    assert api.get(f"/v1/datasets/{dataset}/rows").json()["items"][0]["at"] == "12:00"
    assert [(f["name"], f["type"], f["optional"]) for f in features(api, job)] == [
        ("a", "numeric", False),
        ("on", "numeric", False),
        ("day", "datetime", True),
        ("at", "time", True),
    ]
    assert evaluate(api, job, dataset)["metrics"]["r2"] > 0.9
    inputs = api.get(f"/v2/models/{job['name']}").json()["inputs"]
    assert [one.get("optional") for one in inputs] == [None, None, True, True]


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [[0.5, True, "03/02/2021", "2:30 PM"]]},
        {"instances": [[0.5, "yes", "3/2/2021 00:00", "14:30:00"]]},
        {"inputs": {name.upper(): [value] for name, value in FULL.items()}},
        "at,day,on,a\n14:30,03/02/2021,TRUE,0.5",
        "at,day,on,a\n2:30 pm,2021-02-03,yes,0.5",
        "at,day,on,a\n14:30,03-02-2021,1.0,0.5",
        "0.5,1,03/02/2021,14:30",
    ],
)
def test_every_spelling_gives_the_same_answer(api, job, full, body):
    assert ask(api, job, body, strict=True)[0] == full


def test_an_option_overrules_the_remembered_format(api, job, full):
    assert ask(api, job, "at,day,on,a\n14:30,02/03/2021,1,0.5", date_format="%m/%d/%Y")[0] == full


@pytest.mark.parametrize("cells", [{"at": "25:30"}, {"at": 14}, {"day": "02/13/2021"}])
def test_a_value_that_cannot_be_read_is_refused(api, job, cells):
    answer = api.post(f"/v1/models/{job['name']}/predict", json={"instances": [FULL | cells]})
    assert (answer.status_code, answer.json()["errors"][0]["column"]) == (422, *cells)


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [{"a": 0.5, "on": 1}]},
        {"instances": [{"A": 0.5, "on": 1, "day": 1612310400000}]},
        {"instances": [[0.5, 1]]},
        {"inputs": {"a": [0.5], "on": [1]}},
        {"dataframe_split": {"columns": ["on", "a"], "data": [[1, 0.5]]}},
        {"dataframe_split": {"columns": [0, 1], "data": [[0.5, 1]]}},
        {"dataframe_split": {"data": [[0.5, 1]]}},
        "on,a\n1,0.5",
        "on,a,day\n1,0.5,44230",
        "0.5,1",
    ],
)
def test_a_request_may_lack_them_even_if_strict(api, job, short, body):
    predictions, warned = ask(api, job, body, strict=True)
    assert (predictions, warned[-2:]) == (short, ["day", "at"])


def test_rows_of_one_request_may_differ(api, job, full, short):
    for rows in ([{"a": 0.5, "on": 1}, FULL], [[0.5, 1], list(FULL.values())]):
        assert ask(api, job, {"instances": rows})[0] == pytest.approx(short + full)
    answer = api.post(f"/v1/models/{job['name']}/predict", json={"instances": [[0.5]]})
    assert "may leave off 'day', 'at'" in answer.json()["detail"].replace('"', "'")


def test_tensors_may_lack_them(api, job, full, short):
    def infer(*tensors):
        inputs = [{"name": n, "shape": s, "datatype": "FP64", "data": d} for n, s, d in tensors]
        answer = api.post(f"/v2/models/{job['name']}/infer", json={"inputs": inputs})
        return answer.raise_for_status().json()["outputs"][0]["data"]

    assert infer(("x", [1, 2], [0.5, 1])) == infer(("on", [1], [1]), ("a", [1], [0.5])) == short
    assert infer(*((name, [1], [value]) for name, value in FULL.items())) == full


def test_a_dataset_may_lack_them(api, job):
    without = upload(api, log_csv(columns=("a", "on", "y")))
    assert "less exact" in evaluate(api, job, without)["warnings"][0]["message"]
    child = trained(api, without, init_from=job["name"], model={"type": "mlp"})
    assert api.get(f"/v1/jobs/{child['id']}/predictions").status_code == 200
    assert json.loads(export(api, child, "json"))["features"][2]["format"] == "%d/%m/%Y"


def test_the_exports_take_them_or_not(api, job, full, short, tmp_path):
    module = {}
    exec(export(api, job, "python"), module)
    assert module["predict"]([[0.5, "yes", "03/02/2021", "2:30 PM"]]) == pytest.approx(full)
    for rows in ([{"a": 0.5, "on": 1}], np.array([[0.5, 1]]), {"a": [0.5], "on": [True]}):
        with pytest.warns(UserWarning, match="less exact"):
            assert module["predict"](rows) == pytest.approx(short)

    session = onnxruntime.InferenceSession(export(api, job, "onnx"))
    feed = {"input": np.array([[0.5, 1]] * 2)}
    assert session.run(None, feed)[0][:, 0] == pytest.approx(short * 2)
    feed |= {"day": np.full(2, 1612310400.0), "at": np.full(2, 52200.0)}
    assert session.run(None, feed)[0][:, 0] == pytest.approx(full * 2)

    described = api.get(f"/v1/models/{job['name']}").json()
    rows = [FULL | {"day": "2021-02-03T00:00Z", "at": 52200}, FULL | {"day": None, "at": None}]
    numbers = RUNNERS["c"](export(api, job, "c"), described, rows, tmp_path)[0]
    assert np.ravel(numbers) == pytest.approx(full + short)


def test_optional_inputs_come_and_go_between_versions(api, dataset):
    name = f"m{uuid.uuid4().hex}"
    trained(api, dataset, name=name, features=["on", "a"])
    second = trained(api, dataset, name=name)
    assert [f["name"] for f in features(api, second)] == ["on", "a", "day", "at"]
    assert "schema_changed" not in [warning["code"] for warning in second["warnings"]]
    trained(api, dataset, name=name, features=["on", "a", "day"])
    moves = (api.put(f"/v1/models/{name}/aliases/live", json={"version": v}) for v in (1, 2, 1, 3))
    assert [answer.status_code for answer in moves] == [200, 200, 200, 409]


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


def test_times_can_be_classes_groups_and_inputs_of_plain_scaling(api):
    dataset = upload(api, log_csv(hourly=True))
    classifier = trained(api, dataset, target="at", stopping={"max_iterations": 1})
    assert "9:30" in api.get(f"/v1/models/{classifier['name']}").json()["classes"]
    trained(api, dataset, split={"by": {"group": "at"}})
    plain = trained(api, dataset, scaling="standard")
    assert [f["name"] for f in features(api, plain)] == ["a", "at", "on"]
    question = {"target": "on", "maps": [{"type": "linear"}]}
    analysis = api.post(f"/v1/datasets/{dataset}/separability", json=question).json()
    assert analysis["warnings"][0]["column"] == "day", analysis["warnings"]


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


def test_times_that_repeat_keep_their_place_in_a_list(api):
    def inputs(*columns):
        job = trained(api, upload(api, log_csv(columns=columns, hourly=True)))
        return [(one["name"], one["type"], one["optional"]) for one in features(api, job)]

    assert inputs("at", "a", "y") == [("at", "time", False), ("a", "numeric", False)]
    assert inputs("a", "at", "y") == [("a", "numeric", False), ("at", "time", True)]
