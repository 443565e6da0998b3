"""Long work ends with its client, its time and the server. A suspended child never answers."""

import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.service.jobs.support import upload
from tests.service.processes import Server, eventually
from tests.service.serving.zoo import document, mlp, predict, problem, store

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


def stall(server, path, body):
    """Suspend every child, among which is one that this request has just used."""
    server.client.post(path, **body).raise_for_status()
    children = server.forked("task")
    for child in children:
        child.suspend()
    return children


def dataset_count(server):
    return len(server.client.get("/v1/datasets").json()["items"])


def test_work_ends_when_its_client_leaves(served):
    server, requests = served
    for path, body in requests.items():
        children = stall(server, path, body)
        before = dataset_count(server)
        with pytest.raises(httpx.ReadTimeout):
            server.client.post(path, **body, timeout=0.5)
        eventually(lambda own=children: not all(child.is_running() for child in own))
        assert dataset_count(server) == before
        eventually(lambda own=children: len(server.forked("task")) == len(own))
        for child in server.forked("task"):
            child.resume()


def test_requests_for_a_dataset_wait_without_loading_it(served):
    server, requests = served
    path, body = "/v1/models/m/predict", requests["/v1/models/m/evaluate"]
    api = psutil.Process(server.process.pid)
    children, threads = stall(server, path, body), api.num_threads()
    with ThreadPoolExecutor(12) as pool:
        answers = [pool.submit(server.client.post, path, **body) for _ in range(12)]
        assert "contributions" in predict(server.client, "m", [[10, 0]], explain=True)
        assert api.num_threads() <= threads + 6
        for child in children:
            child.resume()
        assert [len(answer.result().json()["predictions"]) for answer in answers] == [20] * 12
    assert len(server.forked("task")) <= len(children) + 1


def test_large_work_goes_on_after_the_temporary_folder_is_removed(tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("t"), f"sqlite:///{tmp_path_factory.mktemp('d')}/db"
    with Server(url, under=["env", f"TMPDIR={folder}"], slots=0) as server:
        store(server.client, document(mlp()), "m")
        for content in b'{"instances": [' + b"[10, 0]," * 19 + b" " * 2**22 + b"[10, 0]]}", PACKED:
            folder.mkdir(exist_ok=True)
            shutil.rmtree(folder)
            answer = server.client.post("/v1/models/m/predict", content=content)
            assert len(answer.raise_for_status().json()["predictions"]) == 20


def test_work_does_not_hold_up_a_stop(served):
    server, requests = served
    paths = ["/v1/models/m/predict", "/v1/models/m/evaluate"]
    server.client.post(paths[0], **requests[paths[0]]).raise_for_status()
    children = stall(server, paths[1], requests[paths[1]])
    with ThreadPoolExecutor(len(paths)) as pool:
        answers = [pool.submit(server.client.post, path, **requests[path]) for path in paths]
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
        for path, body in (requests | {"/v1/cleanup": {"json": {"older_than_days": 1}}}).items():
            refusal = problem(hurried.client.post(path, **body), 422, "request_too_slow")
            assert "NETFIT_MAX_REQUEST_SECONDS" in refusal["detail"]
