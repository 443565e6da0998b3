"""Ten million rows from upload to served model, beside a tenth of them and beside LightGBM."""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks._speed import peer
from benchmarks.harness.page import table
from benchmarks.harness.uploads import upload, watching_memory
from netfit_engine.common.arrays import Floats
from tests.service.processes import Server

BLOCK_ROWS, TEST_ROWS, NOISE = 100_000, 100_000, 1.0
# The levels of each category.
CATEGORIES = {"region": 8, "product": 40}


@dataclass(frozen=True)
class Served:
    file_bytes: int
    upload_seconds: float
    seconds: float
    peak_bytes: int
    predictions: Floats


def measure(rows: int = 10_000_000) -> str:
    test = _block(np.random.default_rng(1), TEST_ROWS)
    y, inputs = test["y"].to_numpy(), test.drop("y")
    lines, seconds = [], []
    for count in rows // 10, rows:
        ours = _netfit(count, inputs)
        theirs, their_seconds = _lightgbm(count, inputs)
        seconds.append(ours.seconds)
        lines.append(
            [
                f"{count:,}",
                f"{ours.file_bytes / 1e6:,.0f} MB",
                f"{ours.upload_seconds:.1f} s",
                f"{ours.seconds:.0f} s",
                f"{ours.peak_bytes / 1e9:.2f} GB",
                *(f"{np.sqrt(np.mean((one - y) ** 2)):.4f}" for one in (ours.predictions, theirs)),
                f"{their_seconds:.0f} s",
            ]
        )
        print(*lines[-1], sep=" | ", file=sys.stderr)
    header = ["Rows", "CSV", "Upload", "Until served", "Peak memory", "RMSE", "LightGBM's"]
    return f"""## A large table

A made-up table of {test.width} columns is posted as a CSV to a new server on SQLite, with every
setting at its default. A job names only the target. The clock runs from the first byte sent to the
answer of the first prediction. The target is Friedman's first function, plus steps, interactions of
steps, the effects of two categories, and noise of deviation {NOISE:g}, which is the least RMSE to
be had. Two inputs are skewed, one has gaps, and four say nothing.

Memory is the largest sum of the proportional set sizes of all the server's processes, read twice a
second: each resident page counts once, however many share it, and the system's cache of files not
at all. Both learners are scored on {TEST_ROWS:,} fresh rows. LightGBM has its defaults, and learns
from the rows that netfit holds out too. Its time is that of `fit` alone, on one thread.

{table([*header, "LightGBM's fit"], lines)}

Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long."""


def _block(random: np.random.Generator, rows: int) -> pl.DataFrame:
    u, z = random.random((6, rows)), random.normal(size=(8, rows))
    amounts, visits = random.lognormal(size=(2, rows)), random.poisson(3, rows)
    region, product = (random.integers(0, levels, rows) for levels in CATEGORIES.values())
    of_region, of_product = map(np.random.default_rng(2).standard_normal, CATEGORIES.values())
    friedman = 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]
    steps = 3 * (z[0] > 0.5) + np.floor(2 * z[1]).clip(-3, 3) + 2 * (visits >= 5)
    crossed = 4 * ((z[2] > 0) & (z[3] < -0.3)) + np.where(amounts[0] > 2, z[4], -z[4])
    labelled = 2 * of_product[product] + of_region[region] * (1 + 2 * (u[5] > 0.7))
    y = friedman + steps + crossed + labelled + NOISE * random.normal(size=rows)
    z[5, random.random(rows) < 0.05] = np.nan
    numbers = {f"x{at}": column.round(5) for at, column in enumerate([*u, *z, *amounts])}
    frame = pl.DataFrame({"region": region, "product": product, **numbers}, nan_to_null=True)
    labels = (pl.format(name[0] + "{}", name).alias(name) for name in CATEGORIES)
    return frame.with_columns(*labels, visits=visits, y=y.round(5))


def _blocks(rows: int) -> Iterator[pl.DataFrame]:
    random = np.random.default_rng(0)
    return (_block(random, min(BLOCK_ROWS, rows - done)) for done in range(0, rows, BLOCK_ROWS))


def _netfit(rows: int, test: pl.DataFrame) -> Served:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "table.csv")).open("wb") as file:
            for at, block in enumerate(_blocks(rows)):
                block.write_csv(file, include_header=at == 0)
        with (
            Server(f"sqlite:///{folder}/netfit.db") as server,
            watching_memory(server, lambda one: one.memory_full_info().pss, 0.5) as samples,
        ):
            server.client.timeout, began = None, time.perf_counter()
            dataset = upload(server, path)
            uploaded = time.perf_counter()
            model = _train(server, dataset["id"])
            _predict(server, model, test.head(1))
            served = time.perf_counter()
            predictions = [_predict(server, model, part) for part in test.iter_slices(5000)]
        return Served(
            path.stat().st_size,
            uploaded - began,
            served - began,
            max(map(sum, samples)),
            np.concatenate(predictions),
        )


def _train(server: Server, dataset_id: str) -> str:
    body = {"dataset_id": dataset_id, "target": "y"}
    job = server.client.post("/v1/jobs", json=body).raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = server.client.get(f"/v1/jobs/{job['id']}?wait=60").raise_for_status().json()
    assert job["status"] == "succeeded", job["error"]
    return str(job["result"]["model_id"])


def _predict(server: Server, model: str, rows: pl.DataFrame) -> Floats:
    answer = server.client.post(f"/v1/models/{model}/predict", json={"instances": rows.to_dicts()})
    return np.array(answer.raise_for_status().json()["predictions"])


def _lightgbm(rows: int, test: pl.DataFrame) -> tuple[Floats, float]:
    codes = pl.col(*CATEGORIES).str.slice(1).cast(pl.Float64)
    known = pl.concat(block.with_columns(codes) for block in _blocks(rows))
    y, x, test_x = known.drop_in_place("y"), known, test.with_columns(codes)
    with peer("boosted_trees.py") as ask:
        answer = ask(
            {"x": x.to_numpy(), "y": y.to_numpy(), "test_x": test_x.to_numpy()},
            name="LightGBM",
            classifies=False,
            categorical=list(range(len(CATEGORIES))),
        )
    return np.array(answer["predictions"]), answer["seconds"]
