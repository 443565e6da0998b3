"""One-row predictions of a default model, against CatBoost's behind a bare FastAPI route."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.harness.catboost_server import catboost_server, for_catboost, one_row_bodies
from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.load import (
    CONNECTIONS,
    SECONDS,
    Case,
    median_rates,
    on_server_core,
)
from benchmarks.harness.page import table
from netfit_engine import Spec, train
from tests.service.processes import Server

TABLES = ("cpu_act", "telco_churn", "students_dropout")
ROWS = 200
METHOD = f"""## Serving a default model

One-row requests per second, measured [as above](#serving) in {{rounds}} rounds of {SECONDS} s. Both
models are trained at their defaults on 80% of an everyday table, and asked about {ROWS} of its
other rows in turn, as JSON lists. CatBoost's is behind a bare FastAPI route on the same uvicorn,
with no checks, warnings or metrics. On one connection, no two requests can share a pass."""


def measure(tables: Sequence[str] = TABLES, rounds: int = 3) -> str:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        with on_server_core():
            netfit = servers.enter_context(Server(f"sqlite:///{scratch}/netfit.db", slots=0))
        rows = [row for name in tables for row in _compare(name, netfit, scratch, rounds)]
    header = ["Table", "Inputs", "Categorical", "Connections", "netfit", "CatBoost", "Ratio"]
    return f"{METHOD.format(rounds=rounds)}\n\n{table(header, rows)}"


def _compare(name: str, netfit: Server, folder: str, rounds: int) -> list[list[Any]]:
    split = EverydaySplit.of(name, 0)
    asked = split.test_inputs.head(ROWS)
    with ExitStack() as servers:
        with on_server_core():
            peer = servers.enter_context(catboost_server(split, Path(folder)))
        ours = _serve(netfit, name, split, asked)
        theirs = Case(f"{peer}/predict", one_row_bodies(for_catboost(split, ROWS)))
        cases = {
            (server, count): Case(case.url, case.bodies, connections=count)
            for count in (1, CONNECTIONS)
            for server, case in (("netfit", ours), ("CatBoost", theirs))
        }
        rates = median_rates(cases, rounds)
    return [
        [
            *(name, asked.width, len(split.categorical), count),
            *(f"{rates[server, count]:,.0f}" for server in ("netfit", "CatBoost")),
            f"{rates['netfit', count] / rates['CatBoost', count]:.1f}×",
        ]
        for count in (1, CONNECTIONS)
    ]


def _serve(netfit: Server, name: str, split: EverydaySplit, asked: pl.DataFrame) -> Case:
    task: Any = "classification" if split.classes else "regression"
    with threadpool_limits(1):
        spec = Spec(target=split.target, categorical=split.categorical, task=task)
        model = train(split.training, spec).model
    document = orjson.dumps(model.to_document())
    netfit.client.post(f"/v1/models/import?name={name}", content=document).raise_for_status()
    case = Case(
        f"{netfit.url}/v1/models/{name}/predict", one_row_bodies(asked[model.feature_names])
    )
    served = case.first_answer().json()["probabilities" if split.classes else "predictions"]
    np.testing.assert_allclose(np.ravel(served), model.predict(asked).values[0])
    return case
