"""What logging costs the serving rate, and how quickly a long log is scored, on both databases."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import orjson
import polars as pl

from benchmarks.harness.load import CONNECTIONS, SECONDS, Case, median_rates, on_server_core
from benchmarks.harness.page import table
from netfit_engine import Spec, train
from netfit_service.client import Client
from tests.service.postgres import Postgres, find_binaries
from tests.service.processes import Server

INPUTS, BATCH_ROWS, TRAINING_ROWS = 8, 100_000, 2000


def measure(rows: int = 1_000_000, rounds: int = 3) -> str:
    binaries = find_binaries()
    assert binaries, "PostgreSQL is not installed."
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(rows, INPUTS)), [f"x{at}" for at in range(INPUTS)])
    is_late = frame["x0"] * frame["x1"] + frame["x2"] + random.normal(size=rows) > 1
    frame = frame.with_columns(late=is_late.replace_strict({True: "yes", False: "no"}))
    document = orjson.dumps(
        train(frame.head(TRAINING_ROWS), Spec(target="late")).model.to_document()
    )
    frame = frame.with_columns(id=pl.format("order-{}", pl.int_range(rows).shuffle(0)))
    with tempfile.TemporaryDirectory() as folder, Postgres(binaries) as postgres:
        urls = {"SQLite": f"sqlite:///{folder}/netfit.db", "PostgreSQL": postgres.new_database()}
        lines = [
            [name, *_rates(url, document, frame, rounds), *_times(url, document, frame)]
            for name, url in urls.items()
        ]
    header = ["Database", "Requests a second", "With `id_column`", "Ratio", "All outcomes"]
    return f"""## The log of predictions

The model is the default classifier of {INPUTS} made-up numbers. One-row requests come on
{CONNECTIONS} connections to a server on one core, in {rounds} rounds of {SECONDS} s, with and
without logging. Then a server on both cores logs {rows:,} predictions with their intervals, and
gets the outcome of each in one Parquet file. The times of `performance` are medians of three.

{table([*header, "`performance`", "`by=day`", "The dataset"], lines)}"""


def _rates(url: str, document: bytes, frame: pl.DataFrame, rounds: int) -> list[str]:
    with on_server_core():
        server = Server(url, slots=0)
    with server:
        server.client.post("/v1/models/import?name=rate", content=document).raise_for_status()
        instances = frame.head(200).drop("late").to_dicts()
        cases = {
            name: Case(
                f"{server.url}/v1/models/rate/predict",
                [orjson.dumps({"instances": [row], **options}) for row in instances],
            )
            for name, options in (("plain", {}), ("logged", {"id_column": "id"}))
        }
        cases["plain"].first_answer()
        rates = median_rates(cases, rounds)
    return [*(f"{rate:,.0f}" for rate in rates.values()), f"{rates['logged'] / rates['plain']:.2f}"]


def _times(url: str, document: bytes, frame: pl.DataFrame) -> list[str]:
    with Server(url, slots=0) as server, Client(server.url, api_key="") as client:
        client.import_model("long", document)
        for batch in frame.drop("late").iter_slices(BATCH_ROWS):
            client.predict_file("long", batch, to="parquet", id_column="id", interval=0.9)
        seconds = [_seconds(partial(client.send_outcomes, "long", frame["id", "late"]))]
        assert client.performance("long")[0]["matched"] == frame.height
        for ask in (
            partial(client.performance, "long"),
            partial(client.performance, "long", by="day"),
        ):
            seconds.append(median(_seconds(ask) for _ in range(3)))
        seconds.append(_seconds(partial(client.log_dataset, "long")))
    return [f"{one:.2f} s" for one in seconds]


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
