"""How long `netfit serve` takes to start, and what it holds at rest."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import polars as pl
import psutil

from benchmarks.harness.page import table
from tests.service.processes import Server, eventually

ROWS, COLUMNS = 50_000, 11
LIBRARIES = "import dbos, fastapi, polars, scipy.linalg, scipy.sparse, sqlalchemy.orm, uvicorn"
METHOD = f"""## Starting

`netfit serve` starts at its defaults on a new SQLite database, and is sent a CSV of {ROWS:,} rows
(5 MB) as soon as it is ready, and then again. Memory is the proportional set size of all its
processes at rest, in which a shared page counts once. The floor is a Python that only runs
`{LIBRARIES}`.
Figures are medians of {{rounds}} starts."""


def measure(rounds: int = 5) -> str:
    numbers = np.random.default_rng(0).normal(size=(ROWS, COLUMNS)).round(6)
    content = pl.DataFrame(numbers).write_csv().encode()
    each = [_start(content) for _ in range(rounds)]
    floor, ready, first, later, memory = map(statistics.median, zip(*each, strict=True))
    header = ["The floor", "Until ready", "The first upload", "A later one", "Memory at rest"]
    row = [*(f"{seconds:.2f} s" for seconds in (floor, ready, first, later)), f"{memory:.0f} MB"]
    return f"{METHOD.format(rounds=rounds)}\n\n{table(header, [row])}"


def _start(content: bytes) -> list[float]:
    floor = _seconds(lambda: subprocess.run([sys.executable, "-c", LIBRARIES], check=True))
    with tempfile.TemporaryDirectory() as folder:
        with Server(f"sqlite:///{folder}/first.db", wait=False) as server:
            ready = _seconds(server.wait_until_ready)
            uploads = [
                _seconds(lambda: server.client.post("/v1/datasets", content=content).json()["id"])
                for _ in range(2)
            ]
        with Server(f"sqlite:///{folder}/second.db") as server:
            eventually(lambda: server.client.get("/v1/workers").json()["items"])
            time.sleep(3)
            processes = [psutil.Process(server.process.pid), *server.descendants()]
            memory = sum(process.memory_full_info().pss for process in processes) / 1e6
    return [floor, ready, *uploads, memory]


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
