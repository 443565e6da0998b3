"""Intervals, sets, novelty and `strict`, of models trained on a ring of points."""

import gc
import io
import runpy
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest

from netfit_engine import Blend, Mlp, Model, Rbf, Spec, Stopping, Wide, train
from netfit_service.models.loaded import LoadedModel
from tests.service.serving.runners import c_bounds
from tests.service.serving.zoo import ZOO, predict, problem, store

SHORT = Stopping(max_iterations=8)
SMALL = {"model": Mlp(hidden=(4,)), "stopping": SHORT}
SPECS = {
    "mlp": {"target": "y", **SMALL},
    "rbf": {"target": "y", "model": Rbf()},
    "wide": {"target": "y", "model": Wide(hidden=(16,)), "stopping": SHORT},
    "blend": {"target": "y", "model": Blend(networks=("mlp", "rbf"))},
    "log": {"target": "amount", "transforms": {"amount": "log"}, **SMALL},
    "poisson": {"target": "count", "loss": "poisson", **SMALL},
    "several": {"target": ("y", "amount"), "ensemble": 2, **SMALL},
    "classes": {"target": "grade", **SMALL},
    "wide_classes": {"target": "grade", "model": Wide(hidden=(16,)), "stopping": SHORT},
}
ORDINARY = {"east": 5, "north": 0, "size": 20, "kind": "a"}
IN_THE_HOLE = ORDINARY | {"east": 0}
# Within a quarter of the range of the sizes, of which none was negative.
NEGATIVE = ORDINARY | {"size": -1}
FAR = ORDINARY | {"east": 50}


@cache
def ring():
    random = np.random.default_rng(0)
    angle, radius = random.uniform(0, 2 * np.pi, 400), random.uniform(4.5, 5.5, 400)
    table = pd.DataFrame({"east": radius * np.cos(angle), "north": radius * np.sin(angle)})
    table["size"], table["kind"] = random.uniform(1, 40, 400), random.choice(["a", "b"], 400)
    table["y"] = table.north + (table.kind == "a") + random.normal(0, 0.2 * (6 + table.east))
    table["amount"], table["count"] = np.exp(table.y / 2), random.poisson(6 + table.north)
    table["grade"] = np.select([table.y < -2, table.y > 2], ["low", "high"], "middle")
    return table


@cache
def trained(kind):
    return train(ring(), Spec(features=tuple(ORDINARY), **SPECS[kind])).model.to_document()


@pytest.fixture(scope="module")
def numbers(api):
    return store(api, trained("mlp"))


@pytest.fixture(scope="module")
def classes(api):
    return store(api, trained("classes"))


def some_rows():
    odd = [IN_THE_HOLE, NEGATIVE, FAR, ORDINARY | {"kind": "new"}, dict.fromkeys(ORDINARY)]
    return ring()[list(ORDINARY)][:20].to_dict("records") + odd


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def infer(api, name, rows, **parameters):
    inputs = [
        {
            "name": column,
            "shape": [len(rows)],
            "datatype": "BYTES" if column == "kind" else "FP64",
            "data": [row[column] for row in rows],
        }
        for column in ORDINARY
    ]
    return api.post(f"/v2/models/{name}/infer", json={"inputs": inputs, "parameters": parameters})


@pytest.mark.parametrize("kind", SPECS)
def test_the_exports_give_the_intervals_of_the_route(api, kind, tmp_path):
    name, rows = store(api, trained(kind)), some_rows()
    served, described = predict(api, name, rows, interval=0.9), api.get(f"/v1/models/{name}").json()
    assert {"unfamiliar", "unseen_category", "imputed"} <= set(codes(served))
    python, c = (api.get(f"/v1/models/{name}/export?format={to}").content for to in ("python", "c"))
    (tmp_path / "exported.py").write_bytes(python)
    from_python = runpy.run_path(tmp_path / "exported.py")["predict_interval"](rows, 0.9)
    from_c = c_bounds(c, described, rows, 0.9, tmp_path)
    if described["classes"]:
        assert from_python == served["sets"]
        within = [[label in one for label in served["classes"]] for one in served["sets"]]
        assert from_c[0].tolist() == within
    else:
        expected = np.array([served["lower"], served["upper"]])
        for found in (from_python, from_c):
            np.testing.assert_allclose(np.reshape(found, expected.shape), expected, 1e-9, 1e-12)


@pytest.mark.parametrize("kind", ["mlp", "several", "wide_classes"])
def test_the_estimate_of_memory_is_from_above(kind):
    def used_once():
        served = LoadedModel("", "", 1, Model.from_document(trained(kind)))
        served.model.predict({name: [cell] for name, cell in ORDINARY.items()}, interval=0.9)
        return served

    used_once()
    tracemalloc.start()
    try:
        kept = used_once()
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held <= kept.memory_bytes


def test_sets_and_novelty_are_the_same_in_json_csv_and_tensors(api, classes):
    rows, options = some_rows()[:-1], {"interval": 0.9, "novelty": True}
    served = predict(api, classes, rows, **options)
    assert [one[0] for one in served["sets"]] == served["predictions"]
    assert max(map(len, served["sets"])) > 1
    assert "lower" not in served
    within = [[label in one for label in served["classes"]] for one in served["sets"]]

    file, path = pd.DataFrame(rows).to_csv(index=False), f"/v1/models/{classes}/predict"
    text = api.post(path, params=options, content=file, headers={"Accept": "text/csv"}).text
    table = pd.read_csv(io.StringIO(text))
    assert table[[f"in_set_{label}" for label in served["classes"]]].to_numpy().tolist() == within
    assert table.novelty.tolist() == pytest.approx(served["novelty"])

    tensors = {one["name"]: one for one in infer(api, classes, rows, **options).json()["outputs"]}
    assert np.reshape(tensors["sets"]["data"], tensors["sets"]["shape"]).tolist() == within
    assert tensors["novelty"]["data"] == served["novelty"]


def test_a_batch_for_a_child_process_has_them_too(api, classes):
    options, rows = {"interval": 0.9, "novelty": True}, [list(ORDINARY.values())] * 20_000
    few = predict(api, classes, [ORDINARY, NEGATIVE], **options)
    many = predict(api, classes, [*rows, list(NEGATIVE.values())], **options)
    assert many["sets"][-2:] == few["sets"]
    assert many["novelty"][-2:] == pytest.approx(few["novelty"])


def test_a_row_in_a_hole_is_unfamiliar(api, numbers):
    served = predict(api, numbers, [ORDINARY, IN_THE_HOLE], novelty=True)
    [warning] = served["warnings"]
    assert (warning["code"], warning["rows"], "column" in warning) == ("unfamiliar", [1], False)
    assert served["novelty"][0] < 1 <= served["novelty"][1]
    assert "novelty" not in predict(api, numbers, [ORDINARY])


def test_the_description_says_what_a_model_can_give(api, classes):
    described = api.get(f"/v1/models/{classes}").json()
    assert described["has_novelty"]
    assert predict(api, classes, [ORDINARY], interval=described["max_interval"])["sets"]

    plain = store(api, ZOO["booleans"])
    described = api.get(f"/v1/models/{plain}").json()
    assert (described["has_novelty"], described["max_interval"]) == (False, None)
    for option, value in {"novelty": True, "interval": 0.5}.items():
        answer = api.post(
            f"/v1/models/{plain}/predict", json={"instances": [[9, 0]], option: value}
        )
        problem(answer, 422, f"{option}_unavailable")


@pytest.mark.parametrize(
    ("row", "strict", "is_refused"),
    [
        (IN_THE_HOLE, True, True),
        (NEGATIVE, True, True),
        (FAR, True, True),
        (IN_THE_HOLE, ["imputed", "unfamiliar"], True),
        (IN_THE_HOLE, ["extrapolation", "overflow"], False),
        (NEGATIVE, ["extrapolation"], True),
        (FAR, ["unseen_category"], False),
    ],
)
def test_strict_refuses_what_it_names_wherever_it_is_given(api, numbers, row, strict, is_refused):
    path, rows = f"/v1/models/{numbers}/predict", [ORDINARY, row]
    as_text = True if strict is True else ",".join(strict)
    for answer in (
        api.post(path, json={"instances": rows, "strict": strict}),
        api.post(path, json={"instances": rows}, params={"strict": strict}),
        api.post(path, json={"instances": rows}, params={"strict": as_text}),
    ):
        if is_refused:
            assert {one["row"] for one in problem(answer, 422, "doubtful_input")["errors"]} == {1}
        else:
            assert answer.json()["warnings"]
    assert infer(api, numbers, rows, strict=as_text).status_code == (400 if is_refused else 200)


def test_strict_takes_no_unknown_code(api, numbers):
    path, body = f"/v1/models/{numbers}/predict", {"instances": [ORDINARY]}
    for answer in (
        api.post(path, json=body | {"strict": ["imputed", "odd"]}),
        api.post(path, json=body, params={"strict": "odd"}),
    ):
        assert '"unfamiliar"' in problem(answer, 422, "invalid_request")["detail"]
