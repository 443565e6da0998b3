"""What becomes of jobs while no worker runs, and of workers unlike each other."""

from contextlib import closing

from sqlalchemy import text

from netfit_service.db import Database
from tests.service.jobs.support import (
    HASTY,
    ended,
    endless,
    look,
    networks,
    request_for,
    running,
    submit,
    upload,
    workers,
)
from tests.service.marks import on_postgresql, on_sqlite
from tests.service.processes import Netfit, eventually


@on_sqlite
def test_jobs_wait_in_a_queue_of_limited_length_for_a_worker(start_server, client):
    trained = ended(client, submit(client, upload(client), model={"hidden": [3]}))
    document = client.get(f"/v1/models/{trained['name']}/export").content

    server = start_server(slots=0, max_queued_jobs=3)
    api, dataset_id = server.client, upload(server.client)
    parent = api.post("/v1/models/import?name=parent", content=document).json()
    child = submit(api, dataset_id, init_from="parent", stopping={"max_iterations": 0})
    cancelled, last = submit(api, dataset_id), submit(api, dataset_id)
    assert look(api, child)["spec"]["init_from"] == parent["id"]
    api.delete(f"/v1/models/{parent['id']}").raise_for_status()

    refused = api.post("/v1/jobs", json=request_for(dataset_id))
    assert (refused.status_code, refused.json()["code"]) == (429, "queue_full")
    assert int(refused.headers["retry-after"]) > 0
    assert api.post(f"/v1/jobs/{cancelled}/stop").json()["code"] == "job_not_started"
    api.post(f"/v1/jobs/{cancelled}/cancel").raise_for_status()
    assert workers(api) == []

    with Netfit("worker", database_url=server.database_url, slots=1):
        first, second = ended(api, child), ended(api, last)
    assert first["finished_at"] <= second["started_at"]
    assert look(api, cancelled)["attempts"] == 0
    assert networks(api, first) == networks(client, trained)


@on_postgresql
def test_a_job_that_was_claimed_but_never_started_is_queued_again(start_server):
    server = start_server(**HASTY)
    api, dataset_id = server.client, upload(server.client)
    first, dropped = submit(api, dataset_id, **endless()), submit(api, dataset_id)
    running(api, first)
    # So it stands when the claim was committed, and the connection broke before the answer came.
    with closing(Database(server.database_url)) as database, database.writing() as session:
        table = "workflow_status" if database.is_sqlite else "dbos.workflow_status"
        claim = (
            f"UPDATE {table} SET status = 'PENDING', executor_id = :id WHERE status = 'ENQUEUED'"
        )
        assert session.execute(text(claim), {"id": workers(api)[0]["id"]}).rowcount == 1
    api.post(f"/v1/jobs/{first}/cancel").raise_for_status()
    assert ended(api, dropped)["attempts"] == 1


@on_postgresql
def test_each_worker_fills_its_own_slots_and_no_more(start_server):
    server = start_server(slots=1, job_memory="300MiB")
    api, dataset_id = server.client, upload(server.client)
    with Netfit("worker", "--slots=2", database_url=server.database_url):
        jobs = [submit(api, dataset_id, **endless()) for _ in range(4)]
        for job_id in jobs[:3]:
            running(api, job_id)
        assert sorted((w["slots"], len(w["jobs"])) for w in workers(api)) == [(1, 1), (2, 2)]
        assert look(api, jobs[3])["status"] == "queued"
        api.post(f"/v1/jobs/{jobs[0]}/cancel")
        eventually(lambda: look(api, jobs[3])["status"] == "running")

        large = request_for(dataset_id, model={"hidden": [2000]}, optimizer={"type": "bfgs"})
        refused = api.post("/v1/jobs", json=large)
        assert refused.status_code == 422
        assert "memory" in refused.json()["detail"]
