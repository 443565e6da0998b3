import json
import runpy
from datetime import date

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession

from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.table.columns import label_text
from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.runners import RUNNERS, compile_and_run
from tests.service.serving.zoo import (
    AWKWARD,
    MIXED,
    ZOO,
    blend,
    document,
    instances_for,
    predict,
    problem,
    rbf,
    store,
)


def export(client, ref, kind):
    return client.get(f"/v1/models/{ref}/export", params={"format": kind}).raise_for_status()


def assert_export_matches(client, ref, kind, instances, folder):
    served = predict(client, ref, instances)
    described = client.get(f"/v1/models/{ref}").json()
    numbers, labels = RUNNERS[kind](export(client, ref, kind).content, described, instances, folder)
    expected = np.reshape(served.get("probabilities", served["predictions"]), (len(instances), -1))
    np.testing.assert_allclose(numbers, expected, rtol=1e-9, atol=1e-14)
    if described["classes"]:
        assert list(map(label_text, labels)) == list(map(label_text, served["predictions"]))


@pytest.mark.parametrize("kind", RUNNERS)
@pytest.mark.parametrize("model", ZOO)
def test_an_export_predicts_as_the_route_does(api, model, kind, tmp_path):
    assert_export_matches(api, store(api, ZOO[model]), kind, instances_for(ZOO[model]), tmp_path)


@pytest.mark.parametrize("kind", RUNNERS)
def test_an_export_is_right_at_the_centres_themselves(api, kind, tmp_path):
    content = document(*map(rbf, KERNELS), features=[{"name": "a"}, {"name": "b"}])
    centers = [center for member in content["members"] for center in member["network"]["centers"]]
    instances = [{"a": a, "b": b} for a, b in centers]
    assert_export_matches(api, store(api, content), kind, instances, tmp_path)


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "y", "ensemble": 2},
        {"target": ["y", "b"]},
        {"target": ["y", "b"], "model": {"type": "rbf"}},
        {"target": "y", "model": {"type": "rbf", "kernel": "thin_plate"}},
        {"target": "kind", "model": {"type": "rbf", "kernel": "exponential"}},
        {"target": "kind", "model": {"output_activation": "logistic", "target_encoding": "binary"}},
    ],
)
def test_every_export_of_a_trained_model_matches(api, fields, tmp_path):
    instances = instances_for(ZOO["softmax"], 150, clean=True)
    frame = pd.DataFrame(instances)
    frame["kind"] = np.select([frame.a > 12, frame.b > -1], ["high", "middle"], "low")
    frame["y"] = 50 + np.sin(frame.a) + frame.b + np.random.default_rng(0).normal(0, 0.1, 150)
    frame["code"] = frame.code.astype(float)
    frame.loc[::17, "a"] = None
    features = [name for name in ("a", "b", "kind", "code", "when") if name not in fields["target"]]
    job = submit(
        api,
        upload(api, frame.to_csv(index=False)),
        **fields,
        features=features,
        categorical=["code"],
    )
    ref = ended(api, job)["result"]["model_id"]
    rows = instances_for(ZOO["softmax"]) + json.loads(
        frame[:20].to_json(orient="records", double_precision=15)
    )
    for kind in RUNNERS:
        assert_export_matches(api, ref, kind, rows, tmp_path)
    again = store(api, export(api, ref, "json").json())
    assert predict(api, again, rows)["predictions"] == predict(api, ref, rows)["predictions"]


@pytest.mark.parametrize("model", ZOO)
def test_export_import_predict_is_exact(api, model):
    first = store(api, ZOO[model])
    exported = export(api, first, "json")
    second = store(api, exported.json())
    options = {"gradients": True} | ({"interval": 0.9} if ZOO[model].get("held_out_errors") else {})
    answers = [predict(api, name, instances_for(ZOO[model]), **options) for name in (first, second)]
    assert answers[0] | {"model": None} == answers[1] | {"model": None}
    assert export(api, second, "json").content == exported.content


def test_the_python_export_takes_tables_of_every_shape(api, tmp_path):
    name, instances = store(api, ZOO["deep_mixed"]), instances_for(ZOO["deep_mixed"])
    instances[0] |= {"kind": " blue ", "code": "1.0", "a": "NA", "when": "2020-03-01"}
    instances[1] |= {"code": "TRUE", "a": "9.5", "when": "2020-03-01T10:00:00+02:00"}
    (tmp_path / "exported.py").write_bytes(export(api, name, "python").content)
    module = runpy.run_path(tmp_path / "exported.py")
    served = predict(api, name, instances, interval=0.8)
    instances[0]["when"] = date(2020, 3, 1)
    frame = pd.DataFrame(instances)
    for rows in (frame, frame.to_numpy(), frame.to_dict("list"), instances):
        np.testing.assert_allclose(module["predict"](rows), served["predictions"], rtol=1e-12)
    bounds = module["predict_interval"](instances, 0.8)
    np.testing.assert_allclose(bounds, [served["lower"], served["upper"]], rtol=1e-12)
    assert module["FEATURES"] == [feature["name"] for feature in MIXED]
    assert module["predict"]([]).shape == (0, 2)
    with pytest.raises(ValueError, match="no interval"):
        module["predict_interval"](instances, 0.999)


def test_the_c_export_gives_intervals_and_keeps_names_as_text(api, tmp_path):
    content = document(features=[{"name": name} for name in AWKWARD], errors=39)
    name = store(api, content, "c-names")
    driver = r"""
    #include <stdio.h>
    #include "exported.c"
    int main(void) {
        double x[C_NAMES_FEATURES] = {0}, lower = 0, upper = 0;
        if (c_names_interval(x, 0.999, &lower, &upper) != -1) return 1;
        if (c_names_interval(x, 0.9, &lower, &upper) != 0) return 1;
        printf("%.17g|%.17g", lower, upper);
        for (int f = 0; f < C_NAMES_FEATURES; f++) printf("|%s", c_names_feature_names[f]);
        return 0;
    }
    """
    answer = export(api, name, "c")
    lower, upper, *names = compile_and_run(answer.content, driver, tmp_path).split("|")
    served = predict(api, name, [[0] * len(AWKWARD)], interval=0.9)
    assert [float(lower), float(upper)] == pytest.approx(served["lower"] + served["upper"], 1e-12)
    assert names == AWKWARD
    assert answer.headers["content-disposition"] == 'attachment; filename="c_names_v1.c"'


def test_the_onnx_export_takes_no_rows_at_all(api):
    session = InferenceSession(export(api, store(api, document(rbf())), "onnx").content)
    assert session.run(["predict"], {"input": np.empty((0, 2))})[0].shape == (0, 1)


def test_what_cannot_be_exported_is_refused(api):
    name = store(api, document(features=[{"name": "a\0b"}]))
    problem(api.get(f"/v1/models/{name}/export?format=c"), 422, "export_unavailable")
    problem(api.get(f"/v1/models/{name}/export?format=pickle"), 422, "invalid_request")


def test_a_large_blend_is_exported_and_imported_whole(api, tmp_path):
    content = blend()
    first, rows = store(api, content), instances_for(content)
    for kind in RUNNERS:
        assert_export_matches(api, first, kind, rows, tmp_path)
    second = store(api, export(api, first, "json").json())
    assert predict(api, first, rows)["predictions"] == predict(api, second, rows)["predictions"]


def test_exports_of_a_process_on_exact_runs_keep_their_digits_and_intervals(api, tmp_path):
    # A smooth law with no noise has the largest weights.
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (170, 2)), columns=["a", "b"])
    rows = frame[140:].to_dict("records")
    frame["y"] = frame.a**2 - frame.a * frame.b
    job = submit(api, upload(api, frame[:150].to_csv(index=False)), target="y")
    ref = ended(api, job)["result"]["model_id"]
    served, described = predict(api, ref, rows, interval=0.9), api.get(f"/v1/models/{ref}").json()
    for kind, run in RUNNERS.items():
        numbers = run(export(api, ref, kind).content, described, rows, tmp_path)[0]
        np.testing.assert_allclose(np.ravel(numbers), served["predictions"], rtol=0, atol=1e-7)
    bounds = runpy.run_path(tmp_path / "exported.py")["predict_interval"](rows, 0.9)
    np.testing.assert_allclose(bounds, [served["lower"], served["upper"]], rtol=0, atol=1e-7)
