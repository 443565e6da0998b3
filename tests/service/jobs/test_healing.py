"""A worker whose processes cannot start mends that, or stops and leaves its jobs to others."""

import resource
from contextlib import contextmanager

import psutil
import pytest

from netfit_service.jobs.capacity import Container
from tests.service.jobs.support import (
    HASTY,
    ended,
    endless,
    running,
    submit,
    training_processes,
    upload,
    workers,
)
from tests.service.processes import Server, eventually

QUICK = {"model": {"hidden": [2]}, "stopping": {"max_iterations": 3}}


@contextmanager
def out_of_descriptors(process):
    before = process.rlimit(resource.RLIMIT_NOFILE)
    process.rlimit(resource.RLIMIT_NOFILE, (3, before[1]))
    try:
        yield
    finally:
        process.rlimit(resource.RLIMIT_NOFILE, before)


def test_jobs_run_under_a_temporary_folder_too_long_for_a_socket(tmp_path):
    (folder := tmp_path / ("t" * 100)).mkdir()
    under = ["env", f"TMPDIR={folder}"]
    with Server(f"sqlite:///{tmp_path}/netfit.db", under=under, **HASTY) as server:
        job = ended(server.client, submit(server.client, upload(server.client), **QUICK))
        assert job["attempts"] == 1


def test_jobs_outlast_failed_starts_of_their_process(tmp_path):
    with Server(f"sqlite:///{tmp_path}/netfit.db", slots=1, checkpoint_seconds=0.1) as server:
        client, dataset_id = server.client, upload(server.client)
        running(client, job_id := submit(client, dataset_id, **endless()))
        worker = psutil.Process(workers(client)[0]["pid"])
        with out_of_descriptors(worker):
            training_processes(worker.pid)[0].kill()
            eventually(lambda: "No process could be started" in server.log(), 20)
        running(client, job_id, attempt=2)
        client.post(f"/v1/jobs/{job_id}/stop").raise_for_status()
        assert ended(client, job_id)["attempts"] == 2
        assert ended(client, submit(client, dataset_id, **QUICK))["attempts"] == 1
        assert workers(client)[0]["pid"] == worker.pid


@pytest.mark.parametrize(
    ("kills_together", "held", "is_full"), [("1", 950, True), ("1", 500, False), ("0", 950, False)]
)
def test_a_container_that_dies_as_one_is_watched(tmp_path, kills_together, held, is_full):
    files = {
        "cgroup": "0::/",
        "memory.max": "1000",
        "memory.oom.group": kills_together,
        "memory.stat": f"anon {held}\nfile 490\nshmem 0\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert Container.here(tmp_path, tmp_path / "cgroup").is_nearly_full() == is_full
