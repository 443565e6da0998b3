"""The time and the memory of one forecast for thousands of series, beside AutoETS."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import polars as pl
import psutil

from benchmarks._speed import peer
from benchmarks.harness.page import table
from benchmarks.harness.service import running_service

DAYS, HORIZON, SERIES_OF_PEER = 730, 14, 100


def measure(rows: int = 10_000) -> str:
    frame, first = _sales(rows), date(2022, 1, 1) + timedelta(DAYS)
    is_past, is_sampled = pl.col("ds") < first, pl.col("unique_id") < SERIES_OF_PEER
    job = {"time": "ds", "series": ["unique_id"], "horizon": HORIZON}
    with running_service() as service, ThreadPoolExecutor(1) as pool:
        training, memory = pool.submit(service.train, frame.filter(is_past), "y", forecast=job), 0
        while not training.done():
            with suppress(psutil.Error):
                processes = [
                    psutil.Process(service.server.process.pid),
                    *service.server.descendants(),
                ]
                memory = max(memory, sum(one.memory_full_info().pss for one in processes))
            time.sleep(0.25)
        trained, began = training.result(), time.perf_counter()
        service.client.forecast_file(trained.result["model_id"], to="parquet")
        seconds = time.perf_counter() - began
        future = frame.filter(is_sampled, ~is_past)
        ours = trained.predict(future.drop("y"))["predictions"]
    with tempfile.NamedTemporaryFile() as file, peer("forecasters.py", "forecasters") as ask:
        hidden = frame.filter(is_sampled).with_columns(y=pl.when(is_past).then("y"))
        hidden.cast({"ds": pl.Datetime("us"), "unique_id": pl.String}).write_parquet(file.name)
        theirs = ask({}, name="AutoETS", table=file.name, step="D", seasons=[7])
    errors = [np.linalg.norm(one - future["y"].to_numpy()) for one in (ours, theirs["predictions"])]
    figures = [trained.cpu_seconds, seconds, theirs["seconds"] * rows / SERIES_OF_PEER]
    line = [
        *(f"{one:,.0f} s" for one in figures),
        f"{memory / 1e9:.1f} GB",
        f"{errors[0] / errors[1]:.2f}",
    ]
    header = ["Training", "The forecast of all", "AutoETS", "Memory", "Error over AutoETS"]
    return f"""## Many series

{rows:,} made-up daily series of {DAYS} days are forecast for {HORIZON} days, through a server whose
job has one thread. *Training* is CPU time. AutoETS fits each series by itself, so it is given the
first {SERIES_OF_PEER}, and its CPU time is scaled up. The errors are those of these series.
*Memory* is the most that all of the server's processes took together during the upload and the job.

{table(header, [line])}"""


def _sales(count: int) -> pl.DataFrame:
    """Return counts with their own sizes, weekly patterns and drifting levels."""
    random, days = np.random.default_rng(0), np.arange(DAYS + HORIZON)
    logs = random.normal(3, 1, (count, 1)) + random.normal(0, 0.2, (count, 7))[:, days % 7]
    logs += random.normal(0, 0.01, logs.shape).cumsum(axis=1) + 0.2 * np.sin(days / 58.1)
    return pl.DataFrame(
        {
            "unique_id": np.repeat(np.arange(count), len(days)),
            "ds": np.tile(np.datetime64("2022-01-01") + days.astype("m8[D]"), count),
            "y": random.poisson(np.exp(logs)).ravel() * 1.0,
        }
    )
