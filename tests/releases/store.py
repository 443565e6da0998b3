"""Stores what this release writes in a folder of its own, for all later ones to read.

Run it once for each release, and never change an earlier folder:
python -m tests.releases.store [FOLDER], where the folder is by default named for the version.
"""

import json
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import text

from netfit_service.db import Database
from tests.releases import interface
from tests.releases.examples import INPUTS, JOBS, ROWS, SEARCH, SMALL, table_csv
from tests.service.jobs.support import ended, endless, look, submit, upload, wait_for_checkpoint
from tests.service.postgres import Postgres, find_binaries
from tests.service.processes import Netfit, Server, eventually

# Slow epochs keep its history short, and with momentum its checkpoint is more than the weights.
RUNNING = INPUTS | endless() | {"precision": "double", "split": {"validation": 0}}
RUNNING["optimizer"] |= {"batch_size": 1, "momentum": 0.9, "learning_rate": 1e-5}


def fill(server):
    """Leave the database as a power cut would. Return what it must answer."""
    client, url = server.client, server.database_url
    dataset = upload(client, table_csv(), "metals")
    with Netfit("worker", database_url=url, slots=2, checkpoint_seconds=0.1):
        specs = {
            name: ended(client, submit(client, dataset, name=name, **fields))["spec"]
            for name, fields in JOBS.items()
        }
        ended(client, submit(client, dataset, name="mlp", **SMALL, seed=1))
        client.put("/v1/models/mlp/aliases/production", json={"version": 1}).raise_for_status()
        retrained = {name: retrain(client, spec) for name, spec in specs.items()}
        store_blend(client, dataset)
        running = submit(client, dataset, **RUNNING)
        wait_for_checkpoint(url, running)
        searching = start_search(client, dataset, "searched")
    jobs = {"running": running, "searching": searching}
    assert all(look(client, job)["status"] == "running" for job in jobs.values())
    first_points = {
        name: client.get(f"/v1/jobs/{job}/history").json()["items"][0] for name, job in jobs.items()
    }
    jobs["queued"] = submit(client, dataset, name="queued", **SMALL)
    references = [*JOBS, "blend", "mlp@production"]
    return {
        "dataset": client.get(f"/v1/datasets/{dataset}").raise_for_status().json(),
        "jobs": jobs,
        "first_points": first_points,
        "retrained": retrained,
        "answers": {reference: ask(client, reference) for reference in references},
    }


def retrain(client, spec):
    """A finished job's spec, and what it answers when it is submitted as a job of its own."""
    job = ended(client, submit(client, **spec | {"name": f"again-{spec['name']}"}))
    answers = ask(client, job["name"])
    discard(client, job)
    return {"spec": spec, **answers}


def store_blend(client, dataset):
    """Search until the model is a blend of several candidates, and a small one."""
    for seed in range(20):
        job_id = start_search(client, dataset, "blend", seed)
        client.post(f"/v1/jobs/{job_id}/stop").raise_for_status()
        job = ended(client, job_id)
        is_blend = sum(candidate["share"] > 0 for candidate in job["leaderboard"]) > 1
        if is_blend and len(client.get("/v1/models/blend/export").content) < 30_000:
            return
        discard(client, job)
    raise AssertionError("No search gave a small blend")


def discard(client, job):
    client.delete(f"/v1/models/{job['result']['model_id']}").raise_for_status()
    client.delete(f"/v1/jobs/{job['id']}").raise_for_status()


def start_search(client, dataset, name, seed=0):
    """Its id, once both families have had a trial, and while its networks are still small."""
    job_id = submit(client, dataset, name=name, seed=seed, **SEARCH)
    eventually(lambda: len(look(client, job_id)["leaderboard"] or ()) >= 2, interval=0.005)
    return job_id


def ask(client, reference):
    options = {} if "classes" in reference else {"interval": 0.8}
    request = {"instances": ROWS, "gradients": True, **options}
    answer = client.post(f"/v1/models/{reference}/predict", json=request).raise_for_status().json()
    del answer["model"]
    for warning in answer["warnings"]:
        del warning["message"]
    return {"request": request, "answer": answer}


def store_database(folder, url):
    with Server(url, slots=0) as server:
        facts = fill(server)
        write_lines(folder / f"{url.partition(':')[0]}.json", facts)
        if url.startswith("sqlite"):
            for name in [*JOBS, "blend"]:
                document = server.client.get(f"/v1/models/{name}/export").raise_for_status().text
                (folder / "models" / f"{name}.json").write_text(document + "\n")
            write_lines(folder / "openapi.json", server.client.get("/openapi.json").json())
    with closing(Database(url)) as database, database.writing() as session:
        session.execute(text("UPDATE workers SET host = 'worker', pid = 1, expires_at = 0"))


def write_lines(path, content):
    """As JSON with a line for each entry of the first two levels, which is short and searchable."""

    def lines(value, depth):
        if not depth or not isinstance(value, dict):
            return json.dumps(value, separators=(",", ":"))
        entries = (f"{json.dumps(key)}:{lines(one, depth - 1)}" for key, one in value.items())
        return "{\n" + ",\n".join(entries) + "\n}"

    path.write_text(lines(content, 2) + "\n")


def main(name):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are stopped.
    folder = Path(__file__).parent / name
    (folder / "models").mkdir(parents=True)
    write_lines(folder / "names.json", interface.names())
    with tempfile.TemporaryDirectory() as scratch:
        store_database(folder, f"sqlite:///{scratch}/netfit.db")
        with closing(sqlite3.connect(f"{scratch}/netfit.db")) as connection:
            (folder / "sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")

    binaries = find_binaries()
    with Postgres(binaries) as postgres:
        store_database(folder, url := postgres.new_database())
        command = [binaries / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
        dump = subprocess.check_output(command, text=True)
    # Without comments, blank lines and psql's own commands, any client can run it.
    (folder / "postgresql.sql").write_text(re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump).strip() + "\n")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else version("netfit"))
