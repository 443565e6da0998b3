"""The backup and the restore of docs/operations/deployment.md."""

import sqlite3
import subprocess
from contextlib import closing

from tests.service.jobs.support import (
    HASTY,
    ended,
    endless,
    running,
    submit,
    upload,
)


def copy_live(source, target, request):
    if source.startswith("sqlite"):
        with closing(sqlite3.connect(source.removeprefix("sqlite:///"))) as database:
            database.execute("VACUUM INTO ?", [target.removeprefix("sqlite:///")])
        return
    programs = request.getfixturevalue("postgres_binaries")
    dump = subprocess.check_output([programs / "pg_dump", "--format=custom", source])
    restore = [programs / "pg_restore", "--no-owner", "--single-transaction", f"--dbname={target}"]
    subprocess.run(restore, input=dump, check=True)


def test_a_live_backup_keeps_models_and_running_jobs(
    server, client, start_server, new_database_url, request
):
    dataset_id = upload(client)
    name = ended(client, submit(client, dataset_id, model={"hidden": [2]}))["name"]
    job_id = submit(client, dataset_id, **endless())
    running(client, job_id)
    copy_live(server.database_url, copy := new_database_url(), request)
    client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()

    restored = start_server(copy, **HASTY).client
    for path in (f"/v1/datasets/{dataset_id}/rows", f"/v1/models/{name}/export"):
        assert restored.get(path).raise_for_status().json() == client.get(path).json()
    running(restored, job_id, attempt=2)
    restored.post(f"/v1/jobs/{job_id}/stop").raise_for_status()
    ended(restored, job_id)
