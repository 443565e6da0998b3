"""Logged predictions, their outcomes, and the report."""

import re

import numpy as np
import polars as pl
import pytest

from tests.service.jobs.support import ended, submit, upload
from tests.service.processes import eventually
from tests.service.serving.zoo import ZOO, instances_for, problem, store

MARKUP = "<script>alert(1)</script>"


def ask(api, name, rows, **options):
    body = {"instances": rows, "id_column": "key", **options}
    return api.post(f"/v1/models/{name}/predict", json=body).raise_for_status().json()


def tell(api, name, rows):
    return (
        api.post(f"/v1/models/{name}/outcomes", json={"instances": rows}).raise_for_status().json()
    )


def items(api, name, route, **query):
    return api.get(f"/v1/models/{name}/{route}", params=query).raise_for_status().json()["items"]


def numbered(count, start=0):
    return [{"key": at, "a": 10 + at % 5, "b": -1} for at in range(start, start + count)]


def test_outcomes_are_matched_corrected_and_safe_to_repeat(api):
    name = store(api, ZOO["plain"])
    api.post(f"/v1/models/{name}/predict", json={"instances": numbered(3)})
    assert items(api, name, "performance") == []
    answer = ask(api, name, numbered(40), interval=0.9)
    ask(api, name, [{"key": 0, "a": 4, "b": 1}])  # Only the first prediction of an id counts.
    rows = [{"key": str(at), "y": y + 0.25} for at, y in enumerate(answer["predictions"][:30])]
    receipt = tell(api, name, [*rows, {"key": "007", "y": 1}, {"key": 31, "y": None}])
    assert (receipt["matched"], receipt["changed"], receipt["unmatched_ids"]) == (30, 30, ["007"])
    assert tell(api, name, rows)["changed"] == 0
    (item,) = items(api, name, "performance")
    assert (item["matched"], item["pending"], item["coverage"], item["interval"]) == (
        30,
        10,
        1,
        0.9,
    )
    assert (item["metrics"]["rmse"], item["metrics"]["bias"]) == pytest.approx((0.25, -0.25))
    assert (
        api.post(f"/v1/models/{name}/outcomes", content="Y;key\n1000,5;3\n").json()["changed"] == 1
    )
    (day,) = items(api, name, "performance", by="day")
    assert (day["matched"], day["coverage"]) == (30, pytest.approx(29 / 30))
    (row,) = items(api, name, "log", id="3")
    assert (row["inputs"], row["outcome"], row["lower"]) == (
        {"a": 13, "b": -1},
        1000.5,
        answer["lower"][3],
    )
    assert day["period"] == row["time"][:10]
    assert (
        f'netfit_model_live_matched{{model="{name}",version="1"}} 30.0' in api.get("/metrics").text
    )


def test_an_id_is_found_however_its_accents_are_composed(api):
    name, composed, apart = store(api, ZOO["plain"]), "\u00d6-1", "O\u0308-1"
    ask(api, name, [{"key": composed, "a": 10, "b": -1}])
    assert tell(api, name, [{"key": apart, "y": 1}])["matched"] == 1
    assert api.post(f"/v1/models/{name}/outcomes", content=f"key,y\n{apart},2").json()["changed"]
    assert [row["id"] for row in items(api, name, "log", id=apart)] == [composed]


def test_the_log_is_paged_and_ids_are_deleted(api):
    name = store(api, ZOO["plain"])
    for start in 0, 4:
        ask(api, name, numbered(5, start))
    tell(api, name, [{"key": 4, "y": 1}])
    pages = [items(api, name, "log", limit=3, cursor=at) for at in range(0, 12, 3)]
    assert [row["id"] for page in pages for row in page] == list("0123445678")
    assert api.delete(f"/v1/models/{name}/log", params={"id": [4, 5]}).json() == {"deleted": 3}
    ask(api, name, numbered(1, 4))
    assert [row["outcome"] for row in items(api, name, "log", id=4)] == [None]
    problem(api.delete(f"/v1/models/{name}/log"), 422, "invalid_request")
    problem(api.post(f"/v1/models/{name}/log/dataset"), 409, "no_outcomes")
    assert api.delete(f"/v1/models/{name}/log?all=true").json() == {"deleted": 8}


def test_ids_keep_their_spelling_in_every_form(api):
    name, text = store(api, ZOO["plain"]), "Key,a,b\n007,9,0\n1.50,9,0\n12345678901234567890,9,0\n"
    spelt, path = ["007", "1.50", "12345678901234567890"], f"/v1/models/{name}/predict"
    api.post(f"{path}?id_column=key", content=text).raise_for_status()
    columns = {"key": spelt, "a": [9] * 3, "b": [0] * 3}
    api.post(path, json={"inputs": columns, "id_column": "key"}).raise_for_status()
    api.post(path, json={"dataset_id": upload(api, text), "id_column": "key"}).raise_for_status()
    tensors = [
        {"name": "x", "shape": [3, 2], "datatype": "FP64", "data": [9, 0] * 3},
        {"name": "key", "shape": [3], "datatype": "BYTES", "data": spelt},
    ]
    body = {"inputs": tensors, "parameters": {"id_column": "key"}}
    api.post(f"/v2/models/{name}/infer", json=body).raise_for_status()
    assert [row["id"] for row in items(api, name, "log")] == spelt * 4
    assert api.post(f"/v1/models/{name}/outcomes", content="key,y\n007,1\n7,1\n").json()[
        "unmatched_ids"
    ] == ["7"]
    for rows, code in (
        ([{"a": 1, "b": 1}], "invalid_request"),
        ([*numbered(1), {"a": 1, "b": 1}], "invalid_value"),
    ):
        problem(api.post(path, json={"instances": rows, "id_column": "key"}), 422, code)


def test_the_dataset_of_a_log_gives_the_predictions_that_were_logged(api):
    name, rows = store(api, ZOO["softmax"]), instances_for(ZOO["softmax"], 60)
    answer = ask(api, name, [row | {"key": at} for at, row in enumerate(rows)])
    tell(api, name, [{"key": at, "y": ["ant", "BEE", "cat", "dog"][at % 4]} for at in range(60)])
    (item,) = items(api, name, "performance")
    assert (item["matched"], item["unscored"]) == (60, 15)
    dataset = api.post(f"/v1/models/{name}/log/dataset").raise_for_status().json()
    assert [one["name"] for one in dataset["columns"]] == [*rows[0], "y", "logged_id"]
    stored = api.get(f"/v1/datasets/{dataset['id']}/rows").json()["items"]
    sent = [row["kind"] for row in rows]
    assert "unseen" in sent  # The model does not know this label, and the next one is to learn it.
    assert [one["kind"] == "unseen" for one in stored] == [kind == "unseen" for kind in sent]
    again = api.post(f"/v1/models/{name}/predict", json={"dataset_id": dataset["id"]}).json()
    np.testing.assert_allclose(again["probabilities"], answer["probabilities"], atol=1e-9)
    scores = api.post(f"/v1/models/{name}/evaluate", json={"dataset_id": dataset["id"]}).json()
    assert scores["metrics"]["log_loss"] == pytest.approx(item["metrics"]["log_loss"])


def test_a_worse_model_is_told_and_its_report_holds_no_row_and_no_markup(api):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {MARKUP: random.normal(size=600), "kind": random.choice([MARKUP, "b"], 600)}
    )
    noise = np.where(frame["kind"] == MARKUP, 0.6, 0.1) * random.normal(size=600)
    frame = frame.with_columns(y=pl.Series(frame[MARKUP].to_numpy() + noise))
    dataset = upload(api, frame.write_csv(), name=MARKUP)
    name = ended(
        api, submit(api, dataset, target="y", model={"type": "linear"}, split={"test": 0.4})
    )["name"]
    rows = frame.with_row_index("key")
    ask(api, name, rows.drop("y").to_dicts())
    for shift, is_worse in (0, False), (1, True):
        tell(api, name, rows.select("key", pl.col("y") + shift).to_dicts())
        assert items(api, name, "performance")[0]["worse"] is is_worse
    evaluation = api.post(
        f"/v1/models/{name}/evaluate", json={"dataset_id": dataset, "by": ["kind"]}
    )
    assert [one["value"] for one in evaluation.json()["segments"]] == [MARKUP, "b"]
    page = api.get(f"/v1/models/{name}/report").raise_for_status().text
    assert "<script" not in page
    assert not re.search("(src|href)=", page)
    assert "<td>kind</td><td>&lt;script&gt;" in page
    assert "Clearly worse" in page
    assert page.count("<circle") == 10
    assert not any(f"{value:.6f}"[:-1] in page for value in frame["y"])
    api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert "has been deleted" in api.get(f"/v1/models/{name}/report").text


def test_a_clean_stop_loses_nothing_and_the_log_keeps_its_limit(start_server):
    server = start_server(log_rows=50, slots=0)
    name = store(server.client, ZOO["plain"])
    for start in range(0, 100, 10):
        ask(server.client, name, numbered(10, start))
        items(server.client, name, "log", limit=1)
    ask(server.client, name, numbered(5, 100))
    server.stop()
    server.start()
    server.wait_until_ready()
    assert len(items(server.client, name, "log", id=104)) == 1
    eventually(
        lambda: (
            [row["id"] for row in items(server.client, name, "log")]
            == list(map(str, range(55, 105)))
        )
    )


@pytest.mark.parametrize(
    ("classes", "sent"), [(["no", "yes"], ["NO", "YES"]), ([False, True], [0, 1])]
)
def test_outcomes_get_the_models_spelling_so_that_the_next_version_can_learn_them(
    api, classes, sent
):
    x = np.random.default_rng(0).normal(size=240)
    is_second = (x + np.random.default_rng(1).normal(size=240) > 0.8).astype(int)
    first = upload(
        api, pl.DataFrame({"x": x, "y": [classes[at] for at in is_second]}).head(160).write_csv()
    )
    name = ended(api, submit(api, first, target="y", model={"type": "linear"}))["name"]
    rows = [{"key": at, "x": x[at]} for at in range(160, 240)]
    served = ask(api, name, rows, threshold=0.999, positive=classes[1])["predictions"]
    assert set(served) == {classes[0]}
    tell(api, name, [{"key": at, "y": sent[1]} for at in range(160, 240) if is_second[at]])
    (item,) = items(api, name, "performance")
    assert (item["metrics"]["positive"], item["metrics"]["accuracy"]) == (classes[1], 0)
    receipt = tell(api, name, [{"key": 160, "y": "pending"}])
    assert [one["code"] for one in receipt["warnings"]] == ["unknown_class"]
    tell(api, name, [{"key": at, "y": sent[is_second[at]]} for at in range(160, 240)])
    collected = api.post(f"/v1/models/{name}/log/dataset").json()["id"]
    both = api.post(
        "/v1/datasets/concat", json={"dataset_ids": [first, collected]}
    ).raise_for_status()
    job = ended(
        api, submit(api, both.json()["id"], target="y", model={"type": "linear"}, name=name)
    )
    described = api.get(f"/v1/models/{name}").json()
    assert (described["version"], described["classes"], job["spec"]["features"]) == (
        2,
        classes,
        ["x"],
    )
