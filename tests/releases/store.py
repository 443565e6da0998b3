"""Stores what this release writes in a folder of its own, for all later ones to read.

Run it once for each release, and never change an earlier folder: python -m tests.releases.store
"""

import json
import re
import signal
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
from sqlalchemy import update

from netfit_service.db import Database
from netfit_service.jobs.orm import WorkerRow
from tests.service.jobs.support import ended, endless, look, submit, upload, wait_for_checkpoint
from tests.service.postgres import Postgres, find_binaries
from tests.service.processes import Netfit, Server, eventually

FOLDER = Path(__file__).parent / version("netfit")
INPUTS = {"features": ["x", "z", "metal"]}
SMALL = INPUTS | {"model": {"hidden": [3]}}
SEARCH = INPUTS | {
    "model": {"type": "auto"},
    "split": {"validation": 0.2},
    "stopping": {"max_seconds": 6},
}
MODELS = {
    "mlp": SMALL,
    "mlp-classes": SMALL | {"target": "grade"},
    "mlp-ensemble": SMALL | {"target": ["y", "w"], "ensemble": 2},
    "rbf": INPUTS | {"model": {"type": "rbf"}},
    "rbf-classes": INPUTS | {"model": {"type": "rbf"}, "target": "grade"},
}
ROWS = [[-1.5, 0.5, "tin"], [0.25, None, "zinc"], [2.0, -2.0, "lead"]]


def table_csv():
    random, lines = np.random.default_rng(0), ["x,z,metal,y,w,grade"]
    for row, (x, z, noise) in enumerate(random.uniform(-3, 3, (80, 3))):
        y = np.sin(x) + 0.3 * (row % 3) + 0.02 * noise
        metal, grade = ("tin", "zinc", "lead")[row % 3], "abc"[int(y > 0) + int(y > 0.7)]
        lines.append(
            f"{x:.3f},{f'{z:.3f}' if row % 20 else ''},{metal},{y:.3f},{x * z:.3f},{grade}"
        )
    return "\n".join(lines)


def fill(database_url):
    """Leave the database as a power cut would. Return what it must answer, and its models."""
    with Server(database_url, slots=0) as server:
        client, dataset = server.client, upload(server.client, table_csv(), "metals")
        with Netfit("worker", database_url=database_url, slots=2, checkpoint_seconds=0.1):
            for name, fields in [*MODELS.items(), ("mlp", SMALL | {"seed": 1})]:
                ended(client, submit(client, dataset, name=name, **fields))
            client.put("/v1/models/mlp/aliases/production", json={"version": 1}).raise_for_status()
            running = submit(client, dataset, **INPUTS, **endless())
            wait_for_checkpoint(database_url, running)
            blend = start_search(client, dataset, "blend")
            client.post(f"/v1/jobs/{blend}/stop").raise_for_status()
            ended(client, blend)
            searching = start_search(client, dataset, "searched")
        jobs = {"running": running, "searching": searching}
        assert all(look(client, job)["status"] == "running" for job in jobs.values())
        first_points = {
            name: client.get(f"/v1/jobs/{job}/history").json()["items"][0]
            for name, job in jobs.items()
        }
        jobs["queued"] = submit(client, dataset, **SMALL)
        references = [*MODELS, "blend", "mlp@production"]
        answers = {reference: ask(client, reference) for reference in references}
        models = {name: client.get(f"/v1/models/{name}/export").text for name in [*MODELS, "blend"]}
    with closing(Database(database_url)) as database, database.writing() as session:
        session.execute(update(WorkerRow).values(host="worker", pid=1, expires_at=0))
    return {"jobs": jobs, "first_points": first_points, "answers": answers}, models


def start_search(client, dataset, name):
    """Its id, once both families have had a trial, and while its networks are still small."""
    job_id = submit(client, dataset, name=name, **SEARCH)
    eventually(lambda: len(look(client, job_id)["leaderboard"] or ()) >= 2, interval=0.005)
    return job_id


def ask(client, reference):
    options = {} if "classes" in reference else {"interval": 0.8}
    request = {"instances": ROWS, **options}
    answer = client.post(f"/v1/models/{reference}/predict", json=request).raise_for_status().json()
    kept = ("predictions", "probabilities", "lower", "upper")
    return {"request": request, "answer": {name: answer[name] for name in kept if name in answer}}


def save(name, sql, facts):
    (FOLDER / f"{name}.sql").write_text(sql + "\n")
    (FOLDER / f"{name}.json").write_text(json.dumps(facts, indent=1) + "\n")


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are stopped.
    (FOLDER / "models").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        facts, models = fill(f"sqlite:///{scratch}/netfit.db")
        with closing(sqlite3.connect(f"{scratch}/netfit.db")) as connection:
            save("sqlite", "\n".join(connection.iterdump()), facts)
    for name, document in models.items():
        (FOLDER / "models" / f"{name}.json").write_text(document + "\n")

    binaries = find_binaries()
    with Postgres(binaries) as postgres:
        facts, _ = fill(url := postgres.new_database())
        command = [binaries / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
        dump = subprocess.check_output(command, text=True)
    # Without comments, blank lines and psql's own commands, any client can run it.
    save("postgresql", re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump).strip(), facts)


if __name__ == "__main__":
    main()
