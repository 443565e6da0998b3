"""The model `auto` through the API: its trials spread over slots, give way, and outlive kills."""

import os
import signal
from contextlib import closing

import numpy as np
import psutil
import pytest
from sqlalchemy import func, select

from netfit_engine import Model
from netfit_service.db import Database
from netfit_service.jobs.orm import AllocationRow, TrialRow
from tests.service.jobs.support import (
    ended,
    endless,
    is_alive,
    look,
    running,
    submit,
    training_processes,
    upload,
    versions,
    workers,
)
from tests.service.marks import on_sqlite
from tests.service.processes import Netfit, eventually


def noisy_csv(rows=400):
    x, z, noise = np.random.default_rng(0).uniform(-3, 3, (3, rows))
    lines = (f"{a},{b},{np.sin(a) + 0.1 * (b + e)}" for a, b, e in zip(x, z, noise, strict=True))
    return "\n".join(["x,z,y", *lines])


def search(client, seconds, rows=400):
    dataset_id = upload(client, noisy_csv(rows))
    return submit(client, dataset_id, model={"type": "auto"}, stopping={"max_seconds": seconds})


def points(client, job_id):
    return client.get(f"/v1/jobs/{job_id}/history").json()["items"]


def one_more_trial(client, job_id):
    before = len(points(client, job_id))
    eventually(lambda: len(points(client, job_id)) > before)


def slots_at(client, job_id):
    return [worker["jobs"].count(job_id) for worker in workers(client)]


def stopped(client, job_id):
    client.post(f"/v1/jobs/{job_id}/stop").raise_for_status()
    job = ended(client, job_id)
    assert job["result"]["stop_reason"] == "stopped"
    assert len(versions(client, job)) == 1
    return job


def count(server, table, *conditions):
    with closing(Database(server.database_url)) as database, database.reading() as session:
        return session.scalar(select(func.count()).select_from(table).where(*conditions))


def assert_nothing_is_left(server, job_id):
    assert count(server, TrialRow, TrialRow.job_id == job_id) == 0
    assert count(server, AllocationRow, AllocationRow.job_id == job_id) == 0


@pytest.fixture(scope="module")
def searched(client):
    return ended(client, search(client, 3))


def test_a_search_reports_each_trial_and_leaves_nothing_behind(server, searched):
    result, board = searched["result"], searched["leaderboard"]
    history = points(server.client, searched["id"])
    assert [point["iteration"] for point in history] == list(range(result["details"]["trials"]))
    assert sorted(history, key=lambda point: point["seconds"]) == history
    assert (searched["attempts"], searched["progress"]["fraction"]) == (1, 1)
    assert [row["score"] for row in board] == sorted(row["score"] for row in board)
    assert sum(row["share"] for row in board) == pytest.approx(1)
    assert result["metrics"]["test"]["rmse"] < 0.4  # The noise is 0.17, and the spread 0.75.
    assert_nothing_is_left(server, searched["id"])


def test_each_spec_of_the_leaderboard_can_be_submitted(client, searched):
    for row in searched["leaderboard"]:
        answer = client.post("/v1/jobs?dry_run=true", json=row["spec"])
        assert answer.status_code == 200, answer.text
    best = client.post("/v1/jobs", json=searched["leaderboard"][0]["spec"]).raise_for_status()
    assert ended(client, best.json()["id"])["leaderboard"] is None
    assert len(versions(client, searched)) == 1


def test_a_blend_predicts_gives_intervals_and_exports(client, searched):
    path, x, z = f"/v1/models/{searched['name']}", [-1.0, 2.0], [0.5, 0.0]
    body = {"instances": list(zip(x, z, strict=True)), "interval": 0.9}
    answer = client.post(f"{path}/predict", json=body).raise_for_status().json()
    assert (np.diff([answer["lower"], answer["predictions"], answer["upper"]], axis=0) > 0).all()
    model = Model.from_document(client.get(f"{path}/export").json())
    assert len(model.members) == searched["result"]["details"]["members"]
    exported = model.predict({"x": np.array(x), "z": np.array(z)}).values[:, 0]
    assert exported == pytest.approx(answer["predictions"])
    for kind in ("onnx", "python", "c"):
        assert client.get(f"{path}/export", params={"format": kind}).status_code == 200


def test_cancel_ends_every_trial_and_leaves_no_model(server):
    client = server.client
    job_id = search(client, 1000, rows=20_000)
    under_way = TrialRow.job_id == job_id, TrialRow.allocation_id.is_not(None), TrialRow.number > 0
    eventually(lambda: count(server, TrialRow, *under_way) == 2)
    processes = training_processes(workers(client)[0]["pid"])
    client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    assert slots_at(client, job_id) == [0]
    eventually(lambda: not all(map(is_alive, processes)))
    assert versions(client, ended(client, job_id, "cancelled")) == []
    assert_nothing_is_left(server, job_id)


def test_a_stop_at_the_very_start_gives_a_model(client):
    job_id = search(client, 1000)
    eventually(lambda: look(client, job_id)["attempts"], interval=0.005)
    assert stopped(client, job_id)["leaderboard"]


@on_sqlite
def test_a_search_shares_one_slot_spreads_to_more_and_outlives_kills(start_server):
    server = start_server(slots=1, job_threads=1, job_niceness=0, worker_timeout_seconds=3)
    client, short = server.client, upload(server.client)
    job_id = search(client, 60, rows=600)
    eventually(lambda: look(client, job_id)["leaderboard"])

    # Another job gets the only slot, and meanwhile the search's clock stands still.
    other = submit(client, short, **endless())
    running(client, other)
    paused = look(client, job_id)
    running(client, other)
    assert look(client, job_id) == paused
    assert (paused["status"], slots_at(client, job_id)) == ("running", [0])
    client.post(f"/v1/jobs/{other}/cancel")

    def kill_a_trial():
        eventually(lambda: count(server, TrialRow, TrialRow.allocation_id.is_not(None)))
        training_processes(workers(client)[0]["pid"])[0].kill()

    def kill_worker():
        psutil.Process(workers(client)[0]["pid"]).kill()
        eventually(lambda: look(client, job_id)["attempts"] > 1)

    def kill_all():
        server.kill_all()
        server.restart()

    for kill in (kill_a_trial, kill_worker, kill_all):
        before = points(client, job_id)
        kill()
        one_more_trial(client, job_id)
        assert points(client, job_id)[: len(before)] == before

    with Netfit("worker", **server.settings | {"slots": 2}) as joined:
        eventually(lambda: slots_at(client, job_id) == [2, 1])

        # Frozen, it loses its allocations. Awake again, it takes new ones. The lock is for SQLite.
        with closing(Database(server.database_url)) as database, database.writing() as session:
            session.execute(select(1))
            os.killpg(joined.process.pid, signal.SIGSTOP)
            eventually(lambda: psutil.Process(joined.process.pid).status() == "stopped")
        eventually(lambda: count(server, AllocationRow, AllocationRow.worker_id.is_not(None)) == 1)
        os.killpg(joined.process.pid, signal.SIGCONT)
        eventually(lambda: slots_at(client, job_id) == [2, 1])
        assert joined.stop() == 0
    assert stopped(client, job_id)["attempts"] >= 3
    assert_nothing_is_left(server, job_id)
    assert '"error"' not in server.log()


def test_two_searches_share_the_slots(client):
    first = search(client, 30, rows=2000)
    eventually(lambda: slots_at(client, first) == [2])
    second = search(client, 30, rows=2000)
    eventually(lambda: workers(client)[0]["jobs"] == [first, second])
    for job_id in (first, second):
        stopped(client, job_id)
