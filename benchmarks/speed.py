"""Each feature through each interface, beside CatBoost behind bare routes."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import polars as pl

from benchmarks.harness.catboost_server import catboost_server, for_catboost, one_row_bodies
from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from netfit_engine import (
    DesignProblem,
    Model,
    Resources,
    Spec,
    evaluate,
    measure_drift,
    optimize_inputs,
    suggest_runs,
    train,
)
from netfit_service.client import Client
from netfit_service.routing.table_files import CSV, XLSX
from tests.service.processes import Server

Call = Callable[[], object]

TABLES = ("insurance", "credit_default", "adult")
EXPLAINED, MOST_ROUNDS, SECONDS = 1000, 7, 2.0
METHOD = f"""## Each feature through each interface

Times are by the clock, with all cores and every default. Each is the median of up to
{MOST_ROUNDS} calls within {SECONDS} s, and a call that takes longer is made once. insurance and
credit_default are tables of `holdout/`, and adult is one of `everyday/`. Models learn from 80% of
the rows, and are asked about a CSV of them all, or of {EXPLAINED:,} for reasons. The workbook keeps
every column of the file.

The peer is CatBoost behind bare FastAPI routes that read and write files with Polars, and check
nothing. Its upload is `read_csv` and `write_parquet`, and its reasons are its own Shapley values.
Where CatBoost has no such feature, the floor for an interface is its first row, which only asks for
the model's description. The engine is given a data frame, and so reads and writes no file."""


@dataclass(frozen=True)
class Feature:
    """The same work through each interface that offers it."""

    name: str
    http: Call
    client: Call
    command: Sequence[object] | None = None
    engine: Call | None = None
    peer: Call | None = None


def measure(tables: Sequence[str] = TABLES) -> str:
    header = ["HTTP", "Client", "Command line", "Engine", "Peer", "HTTP over the peer"]
    parts = [METHOD]
    for name in tables:
        split = EverydaySplit.of(name, 0)
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(f"sqlite:///{folder}/netfit.db") as server,
            Client(server.url, api_key="") as client,
            catboost_server(split, Path(folder)) as url,
            httpx.Client(base_url=url, timeout=None, trust_env=False) as peer,
        ):
            features = _Features(split, server.client, client, peer, Path(folder))
            rows = [_row(feature, server.url) for feature in features]
        parts.append(table([f"{name}, {split.frame.height:,} rows", *header], rows))
    return "\n\n".join(parts)


def _row(feature: Feature, url: str) -> list[str]:
    command = None
    if feature.command:
        words = [sys.executable, "-m", "netfit_service", *map(str, feature.command), "--url", url]
        command = partial(subprocess.run, words, check=True, capture_output=True)
    calls = feature.http, feature.client, command, feature.engine, feature.peer
    times = [_seconds(call) if call else None for call in calls]
    ratio = f"{times[0] / times[-1]:.2f}" if times[0] and times[-1] else ""
    return [feature.name, *map(_spelt, times), ratio]


def _seconds(call: Call) -> float:
    times: list[float] = []
    while len(times) < MOST_ROUNDS and sum(times) < SECONDS:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median_low(times)


def _spelt(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


@dataclass
class _Features:
    split: EverydaySplit
    http: httpx.Client
    client: Client
    peer: httpx.Client
    folder: Path

    def __iter__(self) -> Iterator[Feature]:
        split, client = self.split, self.client
        self._fields: dict[str, Any] = {
            "categorical": split.categorical,
            "task": "classification" if split.classes else "regression",
        }
        self._training = self._file("training", split.training)
        self._training_id = client.upload(self._training)["id"]
        job = client.wait(client.submit(self._training_id, split.target, **self._fields)["id"])
        self._ref = job["result"]["model_id"]
        self._route = f"/v1/models/{self._ref}"
        self._model = Model.from_document(self._get(f"{self._route}/export").json())
        self._all = self._file("all", split.frame)
        yield Feature(
            "The description",
            partial(self._get, self._route),
            partial(client.model, self._ref),
            ["models", "show", self._ref, "--json"],
        )
        yield from self._learning()
        yield from self._predictions()
        yield from self._analyses()
        if not split.classes:
            yield from self._designs()

    def _learning(self) -> Iterator[Feature]:
        split, client, content = self.split, self.client, self._all.read_bytes()
        yield Feature(
            "Upload",
            partial(self._post, "/v1/datasets", content=content),
            partial(client.upload, self._all),
            ["datasets", "upload", self._all],
            peer=partial(self._ask_peer, "/upload", content),
        )
        spec = Spec(target=split.target, **self._fields)
        flags = [f"--categorical={name}" for name in split.categorical]
        yield Feature(
            "Train",
            self._train,
            partial(client.train, self._training, split.target, **self._fields),
            ["train", self._training, "-t", split.target, "--task", spec.task, *flags],
            partial(train, split.training, spec, resources=Resources(threads=2)),
            partial(self._ask_peer, "/fit", b""),
        )

    def _train(self) -> None:
        body = {"dataset_id": self._training_id, "target": self.split.target, **self._fields}
        self.client.wait(self._post("/v1/jobs", json=body).json()["id"])

    def _predictions(self) -> Iterator[Feature]:
        split, client, ref = self.split, self.client, self._ref
        route, out = f"{self._route}/predict", self.folder / "answer"
        row = split.test_inputs.head(1)
        yield Feature(
            "One row",
            partial(self._post, route, json={"instances": row.to_dicts()}),
            partial(client.predict, ref, row.to_dicts()),
            ["predict", ref, self._file("row", row)],
            partial(self._model.predict, row.to_dict(as_series=False)),
            partial(self._ask_peer, "/predict", one_row_bodies(for_catboost(split, 1))[0]),
        )
        content = self._all.read_bytes()
        yield Feature(
            "Score a CSV",
            partial(self._post, route, content=content, headers={"Accept": CSV}),
            partial(client.predict_file, ref, self._all),
            ["predict", ref, self._all, "-o", f"{out}.csv"],
            partial(self._model.predict, split.frame),
            partial(self._ask_peer, "/score", content),
        )
        yield Feature(
            "The same as xlsx",
            partial(self._post, f"{route}?keep=*", content=content, headers={"Accept": XLSX}),
            partial(client.predict_file, ref, self._all, to="xlsx", keep="*"),
            ["predict", ref, self._all, "--keep", "*", "-o", f"{out}.xlsx"],
            peer=partial(self._ask_peer, "/score?xlsx=true", content),
        )
        rows = split.frame.head(EXPLAINED)
        content = (file := self._file("explained", rows)).read_bytes()
        yield Feature(
            "Reasons",
            partial(self._post, f"{route}?explain=true", content=content, headers={"Accept": CSV}),
            partial(client.predict_file, ref, file, explain=True),
            ["predict", ref, file, "--explain", "-o", f"{out}.csv"],
            partial(self._model.predict, rows, explain=True),
            partial(self._ask_peer, "/explain", content),
        )

    def _analyses(self) -> Iterator[Feature]:
        client, ref, out = self.client, self._ref, self.folder / "answer"
        dataset_id = client.upload(self._all)["id"]
        for name, function in ("evaluate", evaluate), ("drift", measure_drift):
            yield Feature(
                name.capitalize(),
                partial(self._post, f"{self._route}/{name}", json={"dataset_id": dataset_id}),
                partial(getattr(client, name), ref, dataset_id),
                [name, ref, dataset_id],
                partial(function, self._model, self.split.frame),
            )
        yield Feature(
            "Report",
            partial(self._get, f"{self._route}/report"),
            partial(client.report, ref),
            ["report", ref, "-o", f"{out}.html"],
        )
        yield Feature(
            "Export as ONNX",
            partial(self._get, f"{self._route}/export?format=onnx"),
            partial(client.export, ref, "onnx"),
            ["export", ref, "-o", f"{out}.onnx"],
        )

    def _designs(self) -> Iterator[Feature]:
        target = self.split.target
        for name, function in ("optimize", optimize_inputs), ("suggest", suggest_runs):
            yield Feature(
                name.capitalize(),
                partial(self._post, f"{self._route}/{name}", json={"minimize": target}),
                partial(getattr(self.client, name), self._ref, minimize=target),
                [name, self._ref, "--minimize", target],
                partial(function, self._model, DesignProblem(minimize=target)),
            )

    def _file(self, name: str, rows: pl.DataFrame) -> Path:
        rows.write_csv(path := self.folder / f"{name}.csv")
        return path

    def _get(self, route: str) -> httpx.Response:
        return self.http.get(route).raise_for_status()

    def _post(self, route: str, **request: Any) -> httpx.Response:
        return self.http.post(route, **request).raise_for_status()

    def _ask_peer(self, route: str, content: bytes) -> None:
        self.peer.post(route, content=content).raise_for_status()
