"""The Open Inference Protocol, through NVIDIA's own client where it can send the request."""

import json

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from netfit_engine.table.columns import label_text
from tests.service.serving.zoo import ZOO, document, instances_for, mlp, predict, rbf, store

X = np.array([[10, -1], [5, 0], [16, -3]], dtype=np.float64)
WAYS = {
    "binary": (True, None),
    "json": (False, None),
    "gzip": (True, "gzip"),
    "json and deflate": (False, "deflate"),
}


@pytest.fixture(scope="module")
def triton(api_server):
    with InferenceServerClient(api_server.url.removeprefix("http://")) as client:
        yield client


@pytest.fixture(scope="module")
def name(api):
    return store(api, document(mlp(), rbf()))


def tensor(name, array, binary=True):
    sent = InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return sent.set_data_from_numpy(array, binary_data=binary)


def column(feature, rows):
    cells = [row[feature["name"]] for row in rows]
    if "type" not in feature:
        return np.array(cells, dtype=np.float64)
    return np.array(["" if cell is None else label_text(cell) for cell in cells], dtype=object)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("model", ["plain", "every_kernel", "integers", "booleans", "awkward"])
def test_tensors_give_what_v1_gives(api, triton, model, way):
    (binary, compression), content = WAYS[way], ZOO[model]
    name, rows = store(api, content), instances_for(content)
    inputs = [tensor(f["name"], column(f, rows), binary) for f in content["features"][::-1]]
    names = ["predict", "predict_proba"] if "classes" in content else ["predict"]
    outputs = None if binary else [InferRequestedOutput(one, binary_data=False) for one in names]
    result = triton.infer(
        name, inputs, outputs=outputs, request_id="r1", request_compression_algorithm=compression
    )
    expected, head = predict(api, name, rows), result.get_response()
    assert (head["model_name"], head["model_version"], head["id"]) == (name, "1", "r1")
    assert [("data" not in output) for output in head["outputs"]] == [binary] * len(names)
    assert json.loads(head["parameters"]["warnings"]) == expected["warnings"]
    found = [x.decode() if isinstance(x, bytes) else x for x in result.as_numpy("predict").flat]
    assert result.as_numpy("predict").shape == (len(rows), len(content["targets"]))
    assert found == np.ravel(expected["predictions"]).tolist()
    if "classes" in content:
        assert result.as_numpy("predict_proba").tolist() == expected["probabilities"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int8])
def test_one_matrix_of_any_name_and_type_is_taken(api, triton, name, dtype, binary):
    result = triton.infer(name, [tensor("anything", X.astype(dtype), binary)])
    assert (
        result.as_numpy("predict")[:, 0].tolist() == predict(api, name, X.tolist())["predictions"]
    )


def test_columns_may_be_upright_and_of_both_forms(triton, name):
    result = triton.infer(name, [tensor("A", X[:, :1]), tensor("b", X[:, 1], binary=False)])
    whole = triton.infer(name, [tensor("x", X)])
    np.testing.assert_array_equal(result.as_numpy("predict"), whole.as_numpy("predict"))
    assert triton.infer(name, [tensor("x", X[:0])]).get_output("predict")["shape"] == [0, 1]


def test_parameters_ask_for_intervals_gradients_and_strictness(api, triton, name):
    expected = predict(api, name, X.tolist(), interval=0.9, gradients=True)
    result = triton.infer(name, [tensor("x", X)], parameters={"interval": 0.9, "gradients": True})
    assert result.as_numpy("lower")[:, 0].tolist() == expected["lower"]
    slopes = [[list(row.values())] for row in expected["gradients"]]
    assert result.as_numpy("gradients").tolist() == slopes
    with pytest.raises(InferenceServerException, match="far outside"):
        triton.infer(name, [tensor("x", X * 9)], parameters={"strict": True})


def test_health_metadata_and_versions(api, triton):
    name = store(api, ZOO["plain"])
    api.post(f"/v1/models/import?name={name}&force=true", json=ZOO["softmax"]).raise_for_status()
    api.put(f"/v1/models/{name}/aliases/old", json={"version": 1}).raise_for_status()
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert api.get("/v2/health/ready").json() == {"live": True, "ready": True}
    assert triton.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    ready = [triton.is_model_ready(name, version) for version in ("", "1", "old", "3")]
    assert ready == [True, True, True, False]
    metadata = triton.get_model_metadata(name)
    assert metadata["versions"] == ["1", "2"]
    assert [one["datatype"] for one in metadata["inputs"]] == ["FP64"] * 2 + ["BYTES"] * 3
    assert [one["shape"] for one in metadata["outputs"]] == [[-1, 1], [-1, 3]]
    model_id = api.get(f"/v1/models/{name}@1").json()["id"]
    for ref, version in [(name, "1"), (f"{name}@old", ""), (model_id, ""), (model_id, "1")]:
        assert triton.infer(ref, [tensor("x", X)], version).get_response()["model_version"] == "1"
    with pytest.raises(InferenceServerException, match=r"\[404\] There is no model"):
        triton.infer(model_id, [tensor("x", X)], "2")


def test_json_may_be_nested_have_no_content_type_and_name_the_model(api, name):
    inputs = [{"name": "x", "shape": [3, 2], "datatype": "FP32", "data": X.tolist()}]
    body = json.dumps({"model_name": name, "inputs": inputs})
    (output,) = api.post(f"/v2/models/{name}/infer", content=body).json()["outputs"]
    assert output["data"] == predict(api, name, X.tolist())["predictions"]


def sized(size):
    return {"data": None, "parameters": {"binary_data_size": size}}


@pytest.mark.parametrize(
    ("change", "binary", "words"),
    [
        (sized(48), X.tobytes()[:-1], "48 bytes of binary data, but 47"),
        (sized(40), X.tobytes()[:40], "needs 48 bytes as FP64, not 40"),
        (sized(48), X.tobytes() + b"\0", "but 49 follow"),
        (sized(48), np.full(6, np.inf).tobytes(), "infinite"),
        (sized(-1), b"", "binary_data_size"),
        (sized(5) | {"datatype": "BYTES"}, b"\xff\xff\xff\xff1", "needs 6 texts"),
        (sized(5) | {"datatype": "BYTES"}, b"\1\0\0\0\xff", "not UTF-8"),
        ({"shape": [2, 3]}, b"", "must be [N, 2]"),
        ({"shape": [6]}, b"", "must be [N, 2]"),
        ({"shape": [4, 2]}, b"", "needs 8 values, not 6"),
        ({"shape": [-1, 2]}, b"", "shape"),
        ({"shape": [1, 3, 2]}, b"", "shape"),
        ({"datatype": "FP128"}, b"", "datatype"),
        ({"data": None}, b"", "either `data` or"),
        ({"data": [[1, 2], [3, 4], [5]]}, b"", "2 values in each row"),
        ({"data": [1, 2, 3, 4, 5, "six"]}, b"", "row 2, column 'b'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tensor_is_a_400_with_an_error(api, name, change, binary, words):
    sent = {"name": "x", "shape": [3, 2], "datatype": "FP64", "data": X.tolist()} | change
    head = json.dumps({"inputs": [sent]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    answer = api.post(f"/v2/models/{name}/infer", content=head + binary, headers=headers)
    assert (answer.status_code, answer.headers["content-type"]) == (400, "application/json")
    assert list(answer.json()) == ["error"]
    assert words in answer.json()["error"].replace('"', "'")


def test_the_client_shows_what_is_wrong(api, triton, name):
    for inputs, outputs, words in [
        ([tensor("a", X[:, 0]), tensor("c", X[:, 1])], None, "absent"),
        ([tensor("a", X[:, 0]), tensor("b", X[:2, 1])], None, "same number of rows"),
        ([tensor("a", X), tensor("b", X)], None, "one column"),
        ([tensor("x", X)], [InferRequestedOutput("predict_proba")], "no output"),
        ([tensor("x", X)], [InferRequestedOutput("predict", class_count=2)], "classification"),
    ]:
        with pytest.raises(InferenceServerException, match=rf"\[400\].*{words}"):
            triton.infer(name, inputs, outputs=outputs)
    for length in ("-1", "3", "x"):
        headers = {"Inference-Header-Content-Length": length}
        answer = api.post(f"/v2/models/{name}/infer", content="{}", headers=headers)
        assert "within the body's 2" in answer.json()["error"]


def test_an_option_in_the_query_is_not_ignored(triton, name):
    with pytest.raises(InferenceServerException, match="`strict` in the body's `parameters`"):
        triton.infer(name, [tensor("x", X)], query_params={"strict": "true"})
    answer = triton.infer(name, [tensor("x", X)], query_params={"route": "blue"})
    assert len(answer.as_numpy("predict")) == len(X)
