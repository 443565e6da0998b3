"""Small tables and jobs, and ways to watch them."""

import contextlib
import uuid
from contextlib import closing

import numpy as np
import psutil
from sqlalchemy import select

from netfit_service.db import Database
from netfit_service.jobs.orm import BlobRow
from tests.service.processes import eventually

# Short leases and frequent checkpoints, so that a test need not wait for either.
HASTY = {"slots": 1, "job_niceness": 0, "checkpoint_seconds": 0.1, "worker_timeout_seconds": 3}


def wave_csv(rows=200):
    x, z = np.random.default_rng(0).uniform(-3, 3, (2, rows))
    lines = (f"{a:.6f},{b:.6f},{np.sin(a) + 0.1 * b:.6f}" for a, b in zip(x, z, strict=True))
    return "\n".join(["x,z,y", *lines])


def upload(client, text=None, name="wave"):
    answer = client.post("/v1/datasets", params={"name": name}, content=text or wave_csv())
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def request_for(dataset_id, **fields):
    return {"dataset_id": dataset_id, "target": "y", "name": f"m{uuid.uuid4().hex}", **fields}


def endless(iterations=None):
    """The fields of a job that makes steady progress until it is stopped."""
    return {
        "model": {"hidden": [5]},
        "optimizer": {"type": "gradient_descent", "learning_rate": 1e-4, "batch_size": 16},
        "regularizer": {"type": "none"},
        "stopping": {"epsilon": None, "patience": None, "max_iterations": iterations or 10**9},
    }


def submit(client, dataset_id, **fields):
    answer = client.post("/v1/jobs", json=request_for(dataset_id, **fields))
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def look(client, job_id):
    return client.get(f"/v1/jobs/{job_id}").raise_for_status().json()


def ended(client, job_id, status="succeeded"):
    job = client.get(f"/v1/jobs/{job_id}", params={"wait": 60}).raise_for_status().json()
    assert job["status"] == status, job
    return job


def running(client, job_id, attempt=1):
    """The job, once this attempt or a later one has reported some iterations."""

    def iteration_reached():
        job = look(client, job_id)
        assert job["status"] in ("queued", "running"), job
        is_under_way = job["status"] == "running" and job["attempts"] >= attempt
        return is_under_way and job["progress"] and job["progress"]["iteration"]

    first = eventually(iteration_reached)
    eventually(lambda: iteration_reached() not in (False, first))
    return look(client, job_id)


def wait_for_checkpoint(database_url, job_id):
    """Return once a checkpoint newer than the present one is stored."""
    query = select(BlobRow.content).where(BlobRow.job_id == job_id, BlobRow.kind == "checkpoint")
    with closing(Database(database_url)) as database:

        def stored():
            with database.reading() as session:
                return session.scalar(query)

        before = stored()
        eventually(lambda: stored() != before)


def workers(client):
    return client.get("/v1/workers").raise_for_status().json()["items"]


def versions(client, job):
    return client.get("/v1/models", params={"name": job["name"]}).json()["items"]


def networks(client, job):
    return client.get(f"/v1/models/{job['result']['model_id']}/export").json()["members"]


def training_processes(worker_pid):
    """They are forked from a helper, so are the worker's grandchildren."""
    helpers = psutil.Process(worker_pid).children()
    return [process for helper in helpers for process in helper.children() if is_alive(process)]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_ends_as_if_unbroken(client, job_id):
    """Stop an endless job, and compare it with one that runs as far in one go."""
    client.post(f"/v1/jobs/{job_id}/stop").raise_for_status()
    job = ended(client, job_id)
    unbroken = ended(
        client, submit(client, job["dataset_id"], **endless(job["result"]["iterations"]))
    )
    assert networks(client, job) == networks(client, unbroken)
    assert len(versions(client, job)) == 1
    assert _costs(client, job).items() <= _costs(client, unbroken).items()
    assert min(_costs(client, job)) == 0
    return job


def _costs(client, job):
    points = client.get(f"/v1/jobs/{job['id']}/history").json()["items"]
    return {point["iteration"]: point["cost"] for point in points}
