"""Stores what the present code writes in a folder of its own, for all later releases to read.

Run it once for each release, and never change an earlier folder. The folder is named for the
release's commit: python -m tests.releases.store COMMIT
"""

import gzip
import json
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import text

from netfit_service.db import Database
from tests.docs.pages import PAGES, blocks
from tests.releases import examples
from tests.releases.examples import DEFAULT, INPUTS, JOBS, ROWS, SEARCH, SMALL
from tests.service.jobs.support import ended, endless, look, submit, upload, wait_for_checkpoint
from tests.service.postgres import Postgres, find_binaries
from tests.service.processes import Netfit, Server, eventually

MODELS = [*JOBS, "blend", "corrected"]
# Slow epochs keep its history short, and with momentum its checkpoint is more than the weights.
RUNNING = INPUTS | endless() | {"precision": "double", "split": {"validation": 0}}
RUNNING["optimizer"] |= {"batch_size": 1, "momentum": 0.9, "learning_rate": 1e-5}


def fill(server):
    """Leave the database as a power cut would. Return what it must answer."""
    client, url = server.client, server.database_url
    dataset = upload(client, examples.table_csv(), "metals")
    long_dataset = upload(client, examples.long_table_csv(), "ripples")
    undated = upload(client, examples.without_dates(examples.table_csv()), "undated")
    with Netfit("worker", database_url=url, slots=2, checkpoint_seconds=0.1):
        for name, fields in JOBS.items():
            ended(client, submit(client, dataset, name=name, **fields))
        ended(client, submit(client, dataset, name="mlp", **SMALL, seed=1))
        client.put("/v1/models/mlp/aliases/production", json={"version": 1}).raise_for_status()
        ended(client, submit(client, long_dataset, name="blend", **examples.BLEND))
        store_corrected(client, long_dataset)
        continued = {"init_from": "mlp-default-inputs", "stopping": {"max_iterations": 3}}
        ended(client, submit(client, undated, name="continued", **continued))
        running = submit(client, dataset, **RUNNING)
        wait_for_checkpoint(url, running)
        searching = start_search(client, dataset, "searched")
    jobs = {"running": running, "searching": searching}
    assert all(look(client, job)["status"] == "running" for job in jobs.values())
    first_points = {
        name: client.get(f"/v1/jobs/{job}/history").json()["items"][0] for name, job in jobs.items()
    }
    jobs["queued"] = submit(client, dataset, name="queued", **SMALL)
    jobs["queued-default"] = submit(
        client, dataset, name="queued-default", promote={"alias": "production"}, **DEFAULT
    )
    jobs["queued-continued"] = submit(client, undated, name="queued-continued", **continued)
    references = [*MODELS, "mlp@production"]
    return {
        "dataset": client.get(f"/v1/datasets/{dataset}").raise_for_status().json(),
        "jobs": jobs,
        "first_points": first_points,
        "answers": {reference: ask(client, reference) for reference in references},
    }


def store_corrected(client, dataset):
    """Search until the model has a correction. A search depends on the clock."""
    for seed in range(20):
        job_id = submit(client, dataset, name="corrected", seed=seed, **examples.CORRECTED)
        result = ended(client, job_id)["result"]
        if result["details"]["correction_centers"]:
            return
        client.delete(f"/v1/models/{result['model_id']}").raise_for_status()
        client.delete(f"/v1/jobs/{job_id}").raise_for_status()
    raise AssertionError("No search gave a correction")


def start_search(client, dataset, name):
    """Its id, once both families have had a trial, and while its networks are still small."""
    job_id = submit(client, dataset, name=name, **SEARCH)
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
            for name in MODELS:
                document = server.client.get(f"/v1/models/{name}/export").raise_for_status().text
                write_compressed(folder / "models" / f"{name}.json.gz", document)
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


def write_compressed(path, content):
    path.write_bytes(gzip.compress(f"{content}\n".encode(), mtime=0))


def store_manual(folder):
    """The examples that the manual's tests run, each under the name of its page."""
    folder.mkdir()
    for page in PAGES:
        fenced = [
            f"```{language}\n{code}```\n"
            for language in ("bash", "python", "json")
            for code in blocks(page, language)
        ]
        if fenced:
            (folder / page.name).write_text("\n".join(fenced))


def main(name):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its servers are stopped.
    folder = Path(__file__).parent / name
    (folder / "models").mkdir(parents=True)
    store_manual(folder / "manual")
    with tempfile.TemporaryDirectory() as scratch:
        store_database(folder, f"sqlite:///{scratch}/netfit.db")
        with closing(sqlite3.connect(f"{scratch}/netfit.db")) as connection:
            write_compressed(folder / "sqlite.sql.gz", "\n".join(connection.iterdump()))

    binaries = find_binaries()
    with Postgres(binaries) as postgres:
        store_database(folder, url := postgres.new_database())
        command = [binaries / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
        dump = subprocess.check_output(command, text=True)
    # Without comments, blank lines and psql's own commands, any client can run it.
    write_compressed(folder / "postgresql.sql.gz", re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump).strip())


if __name__ == "__main__":
    main(sys.argv[1])
