"""Every optimizer through the API."""

import pytest

from tests.engine.optimize.problems import METHODS
from tests.service.jobs.support import ended, request_for, submit, upload, versions
from tests.service.marks import on_sqlite

pytestmark = on_sqlite


@pytest.fixture(scope="module")
def xor(client):
    return upload(client, "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", name="xor")


@pytest.fixture(scope="module")
def wave(client):
    return upload(client)


@pytest.mark.parametrize("name", METHODS)
def test_xor_is_learned(client, xor, name):
    optimizer = vars(METHODS[name])
    job = ended(client, submit(client, xor, optimizer=optimizer, stopping={"max_iterations": 300}))
    assert job["spec"]["optimizer"] == optimizer
    instances = [[0, 0], [0, 1], [1, 0], [1, 1]]
    answer = client.post(f"/v1/models/{job['name']}/predict", json={"instances": instances})
    assert answer.json()["predictions"] == [0, 1, 1, 0]


@pytest.mark.parametrize("kind", sorted({method.type for method in METHODS.values()}))
def test_the_history_shows_where_epsilon_was_met(client, wave, kind):
    fields = {"model": {"hidden": [4]}, "split": {"validation": 0}, "stopping": {"epsilon": 0.02}}
    if kind == "soap":
        # Its rate falls to zero at the last iteration, which by default comes too soon for this.
        fields["stopping"]["max_iterations"] = 1000
    job = ended(client, submit(client, wave, optimizer={"type": kind}, **fields))
    points = client.get(f"/v1/jobs/{job['id']}/history").json()["items"]
    norms = [point["gradient_norm"] for point in points]
    assert job["result"]["stop_reason"] == "epsilon"
    assert [point["iteration"] for point in points] == [*range(job["result"]["iterations"] + 1)]
    assert norms[-1] <= 0.02 * norms[0] < min(norms[:-1])


@pytest.mark.parametrize("kind", ["gradient_descent", "adam"])
def test_a_diverging_rate_fails_the_job_and_leaves_no_model(client, wave, kind):
    job_id = submit(client, wave, optimizer={"type": kind, "learning_rate": 1000})
    job = ended(client, job_id, "failed")
    assert job["error"]["code"] == "diverged"
    assert "learning_rate" in job["error"]["detail"]
    assert (job["result"], job["attempts"], versions(client, job)) == (None, 1, [])


@pytest.mark.parametrize("kind", ["newton", "gauss_newton", "levenberg_marquardt", "bfgs"])
def test_a_matrix_of_50_000_weights_is_refused_with_a_way_that_works(client, wave, kind):
    fields = {"model": {"hidden": [222, 222]}, "stopping": {"max_iterations": 3}}
    refusal = client.post("/v1/jobs", json=request_for(wave, optimizer={"type": kind}, **fields))
    assert refusal.status_code == 422
    assert "50,395 weights" in refusal.json()["detail"]
    assert "Use lbfgs with weight_decay" in refusal.json()["detail"]
    advised = {"optimizer": {"type": "lbfgs"}, "regularizer": {"type": "weight_decay"}}
    assert ended(client, submit(client, wave, **advised, **fields))["result"]["iterations"] == 3
