"""Large requests: where they run, and where they end."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from netfit_engine import Model
from tests.service.processes import Server, eventually
from tests.service.serving.zoo import document, mlp, predict, problem, rbf, store

CONTENT = document(mlp(), rbf())
X = np.random.default_rng(0).uniform([4, -3], [16, 1], (60_000, 2))
LARGE = json.dumps({"instances": X.tolist()})
MOST_BYTES, MOST_ROWS, MOST_VALUES = 3_000_000, 70_000, 200_000


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A server with low limits and one process for batches, which holds the model `m`."""
    with Server(
        f"sqlite:///{tmp_path_factory.mktemp('small') / 'netfit.db'}",
        slots=0,
        batch_processes=1,
        max_request_bytes="3MB",
        max_prediction_rows=MOST_ROWS,
        max_prediction_values=MOST_VALUES,
    ) as server:
        store(server.client, CONTENT, "m")
        yield server


def send(server, content, **more):
    return server.client.post("/v1/models/m/predict", content=content, **more)


@pytest.mark.parametrize("rows", [1, 5000, 20_000, 60_000])
def test_the_answer_is_the_same_on_the_loop_in_a_thread_and_in_a_process(small, rows):
    x = X[:rows]
    expected = Model.from_document(CONTENT).predict({"a": x[:, 0], "b": x[:, 1]}, interval=0.9)
    csv = "a,b\n" + "\n".join(f"{a},{b}" for a, b in x.tolist())
    rounded = x.round(1)
    for body in (json.dumps({"instances": x.tolist()}), csv):
        upper = send(small, body, params="interval=0.9").json()["upper"]
        np.testing.assert_allclose(upper, expected.upper[:, 0], rtol=1e-12)
    # A short body with a long answer is read in one place and answered in another.
    expected = Model.from_document(CONTENT).predict({"a": rounded[:, 0], "b": rounded[:, 1]})
    answer = predict(small.client, "m", rounded.tolist(), gradients=True)
    np.testing.assert_allclose(answer["predictions"], expected.values[:, 0], rtol=1e-12)


def test_a_fault_in_a_large_batch_is_named(small):
    refusal = problem(send(small, LARGE[:-2] + ', [1, "x"]]}'), 422, "invalid_value")
    assert (refusal["errors"][0]["row"], refusal["errors"][0]["column"]) == (len(X), "b")


def test_small_requests_pass_a_batch_that_is_stuck_and_outlive_one_that_dies(small):
    send(small, LARGE).raise_for_status()
    child = min(small.forked("task"), key=lambda process: process.nice())
    child.suspend()
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(send, small, LARGE)
        try:
            for _ in range(20):
                assert len(predict(small.client, "m", [[10, -1]])["predictions"]) == 1
            assert not batch.done()
        finally:
            child.kill()
        # A batch that had not yet reached the child gets a new one.
        assert batch.result().status_code == 200 or problem(batch.result(), 503, "batch_failed")
    eventually(lambda: send(small, LARGE).is_success)


@pytest.mark.parametrize(
    ("sent", "setting"),
    [
        ({"content": b" " * (MOST_BYTES + 1)}, "MAX_REQUEST_BYTES"),
        ({"content": [b" " * MOST_BYTES, b" "]}, "MAX_REQUEST_BYTES"),
        (
            {"content": gzip.compress(b" " * 10**7), "headers": {"Content-Encoding": "gzip"}},
            "MAX_REQUEST_BYTES",
        ),
        ({"content": gzip.compress(b"a,b\n" + b"1,2\n" * 10**6)}, "MAX_REQUEST_BYTES"),
        ({"content": json.dumps({"instances": [[9, 0]] * (MOST_ROWS + 1)})}, "MAX_PREDICTION_ROWS"),
        ({"content": "a,b\n" + "9,0\n" * (MOST_ROWS + 1)}, "MAX_PREDICTION_ROWS"),
        ({"content": LARGE, "params": "gradients=true&interval=0.5"}, "MAX_PREDICTION_VALUES"),
    ],
)
def test_a_request_past_a_limit_is_told_the_setting(small, sent, setting):
    assert f"NETFIT_{setting}" in problem(send(small, **sent), 413, "request_too_large")["detail"]


def test_a_forecast_s_body_has_the_limit_of_a_prediction(small):
    answer = small.client.post("/v1/models/m/forecast", content=b" " * (MOST_BYTES + 1))
    assert "NETFIT_MAX_REQUEST_BYTES" in problem(answer, 413, "request_too_large")["detail"]
