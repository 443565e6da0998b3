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

from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.load import (
    CONNECTIONS,
    SECONDS,
    Case,
    median_rates,
    on_server_core,
    peer_server,
)
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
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
    python = peer_python("learners")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        with on_server_core():
            netfit = servers.enter_context(Server(f"sqlite:///{scratch}/netfit.db", slots=0))
        rows = [row for name in tables for row in _compare(name, netfit, python, scratch, rounds)]
    header = ["Table", "Inputs", "Categorical", "Connections", "netfit", "CatBoost", "Ratio"]
    return f"{METHOD.format(rounds=rounds)}\n\n{table(header, rows)}"


def _compare(name: str, netfit: Server, python: Path, folder: str, rounds: int) -> list[list[Any]]:
    split = EverydaySplit.of(name, 0)
    asked, for_peer = split.test_inputs.head(ROWS), Path(folder, "table.json")
    for_peer.write_bytes(orjson.dumps(_peer_table(split)))
    with ExitStack() as servers:
        with on_server_core():
            peer = servers.enter_context(peer_server(python, "catboost_route.py", for_peer))
        ours = _serve(netfit, name, split, asked)
        theirs = Case(f"{peer}/predict", _bodies(_for_peer(split, asked)))
        theirs.first_answer()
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
    case = Case(f"{netfit.url}/v1/models/{name}/predict", _bodies(asked[model.feature_names]))
    served = case.first_answer().json()["probabilities" if split.classes else "predictions"]
    np.testing.assert_allclose(np.ravel(served), model.predict(asked).values[0])
    return case


def _peer_table(split: EverydaySplit) -> dict[str, Any]:
    inputs = _for_peer(split, split.training.drop(split.target))
    return {
        "x": inputs.rows(),
        "y": split.training[split.target].to_list(),
        "categorical": [inputs.columns.index(name) for name in split.categorical],
        "classifies": bool(split.classes),
    }


def _for_peer(split: EverydaySplit, inputs: pl.DataFrame) -> pl.DataFrame:
    """CatBoost takes neither dates nor missing labels."""
    labels = pl.col(split.categorical).cast(pl.String).fill_null("")
    return inputs.with_columns(labels, pl.col(pl.Date).dt.epoch("d"))


def _bodies(inputs: pl.DataFrame) -> list[bytes]:
    return [orjson.dumps({"instances": [row]}) for row in inputs.rows()]
