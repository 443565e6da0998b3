"""Long work ends with its client, its time and the server. A suspended child never answers."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.service.jobs.support import upload
from tests.service.processes import Server, eventually
from tests.service.serving.zoo import document, mlp, problem, store

TABLE = "a,b,y\n" + "".join(f"{5 + row / 4},{row % 3 - 2},{row % 2}\n" for row in range(20))
PACKED = gzip.compress(TABLE.encode())


def long_requests(dataset_id):
    return {
        "/v1/datasets": {"content": PACKED},
        "/v1/models/m/predict": {"content": PACKED},
        "/v1/models/m/evaluate": {"json": {"dataset_id": dataset_id}},
        "/v1/models/m/optimize": {"json": {"minimize": "y"}},
        f"/v1/datasets/{dataset_id}/separability": {"json": {"target": "y"}},
    }


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('long') / 'netfit.db'}", slots=0) as server:
        store(server.client, document(mlp()), "m")
        yield server, long_requests(upload(server.client, TABLE))


def stall(server, requests):
    """Suspend the child that each request would get, and give those children."""
    for path, body in requests.items():
        server.client.post(path, **body).raise_for_status()
    children = server.task_processes()
    assert len(children) == len(requests)
    for child in children:
        child.suspend()
    return children


def send_all(pool, server, requests, **more):
    return [pool.submit(server.client.post, path, **requests[path], **more) for path in requests]


def dataset_count(server):
    return len(server.client.get("/v1/datasets").json()["items"])


def test_work_ends_when_its_client_leaves(served):
    server, requests = served
    children, before = stall(server, requests), dataset_count(server)
    with ThreadPoolExecutor(len(requests)) as pool:
        answers = send_all(pool, server, requests, timeout=1.5)
    assert all(isinstance(answer.exception(), httpx.ReadTimeout) for answer in answers)
    eventually(lambda: not any(child.is_running() for child in children))
    assert dataset_count(server) == before
    eventually(lambda: len(server.task_processes()) == len(requests))


def test_work_does_not_hold_up_a_stop(served):
    server, requests = served
    children = stall(server, requests)
    with ThreadPoolExecutor(len(requests)) as pool:
        answers = send_all(pool, server, requests)
        with pytest.raises(TimeoutError):
            answers[0].result(1.5)
        assert server.stop() == 0
    for answer in answers:
        problem(answer.result(), 503, "shutting_down")
    assert not psutil.wait_procs(children, 30)[1]
    assert "Traceback" not in server.log()


def test_work_ends_when_its_time_is_up(served):
    server, requests = served
    with Server(server.database_url, slots=0, max_request_seconds=0.001) as hurried:
        for path, body in requests.items():
            refusal = problem(hurried.client.post(path, **body), 422, "request_too_slow")
            assert "NETFIT_MAX_REQUEST_SECONDS" in refusal["detail"]
