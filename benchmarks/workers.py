"""One job on two workers, against the same job on one."""

import tempfile
import time
from contextlib import ExitStack
from typing import Any

from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from netfit_service.client import Client
from tests.service.processes import Netfit, Server, eventually

JOBS: dict[str, dict[str, Any]] = {
    "An ensemble of 8 wide networks": {
        "model": {"type": "wide"},
        "ensemble": 8,
        "stopping": {"max_iterations": 50, "patience": None},
    },
    "The default job": {},
}


def measure() -> str:
    one, two = (_seconds(workers) for workers in (1, 2))
    rows = [
        [job, f"{one[job]:.1f} s", f"{two[job]:.1f} s", f"{one[job] / two[job]:.2f}×"]
        for job in JOBS
    ]
    return f"""## One job on two workers

Each worker is a process of its own with one slot and one thread, and both use one SQLite database.
A job on diamonds is timed once by the clock, from its submission to its result.

{table(["Job", "One worker", "Two workers", "As fast by"], rows)}

A job offers its trials to other workers only after one has taken half a second, and the second
worker must then load the table. So a short job gains less than a long one."""


def _seconds(workers: int) -> dict[str, float]:
    split, seconds = EverydaySplit.of("diamonds", 0), {}
    with ExitStack() as stack:
        url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/netfit.db"
        server = stack.enter_context(Server(url, slots=0))
        for _ in range(workers):
            stack.enter_context(Netfit("worker", database_url=url, slots=1, job_threads=1))
        eventually(lambda: len(server.client.get("/v1/workers").json()["items"]) == workers)
        client = stack.enter_context(Client(server.url, api_key=""))
        dataset_id = client.upload(split.training)["id"]
        for at, (name, fields) in enumerate(JOBS.items()):
            began = time.perf_counter()
            client.wait(client.submit(dataset_id, split.target, name=f"job-{at}", **fields)["id"])
            seconds[name] = time.perf_counter() - began
    return seconds
