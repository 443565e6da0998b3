"""Predictions per second, against MLServer's scikit-learn runtime and a bare FastAPI route."""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson

from benchmarks.harness.load import (
    SECONDS,
    Case,
    median_rates,
    on_client_core,
    on_server_core,
    peer_server,
)
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from netfit_engine.common.arrays import Floats
from tests.service.processes import Server

INPUTS, HIDDEN, MANY, HUGE = 8, 50, 1000, 200_000
NAMES = [f"x{index}" for index in range(INPUTS)]
HEADER_LENGTH = "Inference-Header-Content-Length"
MLSERVER, TUNED, BARE, LISTS = "MLServer", "MLServer, tuned", "Bare route", "`/v1`, lists"
METHOD = f"""## Serving

Requests per second for an {INPUTS}-{HIDDEN}-1 tanh network, by wrk on loopback.
Each server has one core and wrk has another. Figures are medians of {{rounds}} rounds
of {SECONDS} s, taken in turns, after checking that all give the same predictions. Inputs have 6
decimals. netfit runs at its defaults, metrics and drift included, with no training slot.

MLServer 1.7.1 runs its scikit-learn runtime with no worker pool, and gets a JSON tensor, as it
takes no binary ones over HTTP. It is otherwise at its defaults, with its log discarded; tuned, its
debug log, metrics and gzip are off. The bare route is FastAPI, orjson and NumPy on JSON lists, with
no checks, scaling or warnings."""
PROFILE = """Ratios vary by a tenth or more between runs. On 8 connections, one-row requests to
netfit share a pass, so uvicorn and the route's steps take most of the time; on one, none is shared.
Of 1,000 rows as JSON, reading the numbers takes over half of netfit's own time, and the network a
quarter. With binary tensors the network takes half."""


def measure(rounds: int = 7) -> str:
    mlserver_python = peer_python("mlserver")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        document = Path(scratch, "document.json")
        document.write_bytes(orjson.dumps(_document(), option=orjson.OPT_SERIALIZE_NUMPY))
        with on_server_core():
            netfit = servers.enter_context(Server(f"sqlite:///{scratch}/netfit.db", slots=0))
            peers = {
                name: servers.enter_context(peer_server(python, script, document, *flags))
                for name, python, script, flags in [
                    (MLSERVER, mlserver_python, "mlserver_model.py", []),
                    (TUNED, mlserver_python, "mlserver_model.py", ["tuned"]),
                    (BARE, Path(sys.executable), "bare_route.py", []),
                ]
            }
        imported = netfit.client.post("/v1/models/import?name=bench", content=document.read_bytes())
        imported.raise_for_status()
        one, many = (_cases(count, netfit.url, peers) for count in (1, MANY))
        alone = {name: replace(one[name], connections=1) for name in (MLSERVER, TUNED, BARE, LISTS)}
        rows = [
            line
            for count, cases in [(1, one), (1, alone), (MANY, many)]
            for line in _compare(cases, count, rounds)
        ]
        with on_client_core():
            stall = _beside_a_large_batch(netfit.client)
    header = ["Rows", "Connections", "Request", "Per second", "To MLServer", "To tuned", "To bare"]
    return f"{METHOD.format(rounds=rounds)}\n\n{table(header, rows)}\n\n{PROFILE}\n\n{stall}"


def _document() -> dict[str, Any]:
    random = np.random.default_rng(0)
    layers = [
        {
            "weights": random.normal(size=(units, inputs)) / inputs**0.5,
            "biases": random.normal(size=units),
            "activation": activation,
        }
        for units, inputs, activation in [(HIDDEN, INPUTS, "tanh"), (1, HIDDEN, "linear")]
    ]
    histogram = {
        "marks": np.linspace(-2, 2, 11),
        "counts": [0, *[99] * 10, 0, 0],
        "background": [0],
    }
    return {
        "format_version": 1,
        "features": [{"name": name, "min": -2, "max": 2} for name in NAMES],
        "targets": [{"name": "y"}],
        "members": [{"network": {"type": "mlp", "layers": layers}}],
        # As a trained model has, so that its requests are counted towards drift.
        "profile": dict.fromkeys(NAMES, histogram),
    }


def _inputs(count: int) -> Floats:
    return np.random.default_rng(1).uniform(-2, 2, (count, INPUTS)).round(6)


def _cases(count: int, netfit: str, peers: dict[str, str]) -> dict[str, Case]:
    x = _inputs(count)
    lists = orjson.dumps({"instances": x.tolist()})
    objects = orjson.dumps(
        {"instances": [dict(zip(NAMES, row, strict=True)) for row in x.tolist()]}
    )
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64"}
    as_json = orjson.dumps({"inputs": [{**tensor, "data": x.ravel().tolist()}]})
    head = orjson.dumps(
        {
            "inputs": [{**tensor, "parameters": {"binary_data_size": x.nbytes}}],
            "parameters": {"binary_data_output": True},
        }
    )
    predict, infer = f"{netfit}/v1/models/bench/predict", f"{netfit}/v2/models/bench/infer"
    return {
        MLSERVER: Case(f"{peers[MLSERVER]}/v2/models/bench/infer", [as_json]),
        TUNED: Case(f"{peers[TUNED]}/v2/models/bench/infer", [as_json]),
        BARE: Case(f"{peers[BARE]}/predict", [lists]),
        LISTS: Case(predict, [lists]),
        f"{LISTS}, `monitor` off": Case(predict, [lists[:-1] + b',"monitor":false}']),
        "`/v1`, objects": Case(predict, [objects]),
        "`/v2`, JSON": Case(infer, [as_json]),
        "`/v2`, binary": Case(infer, [head + x.tobytes()], {HEADER_LENGTH: str(len(head))}),
    }


def _compare(cases: dict[str, Case], count: int, rounds: int) -> list[list[object]]:
    expected = _predictions(cases[MLSERVER].first_answer())
    for case in cases.values():
        np.testing.assert_allclose(_predictions(case.first_answer()), expected, atol=1e-12)
    rates = median_rates(cases, rounds)
    return [
        [
            *(f"{count:,}", cases[name].connections, name, f"{rate:,.0f}"),
            *(f"{rate / rates[peer]:.1f}×" for peer in (MLSERVER, TUNED, BARE)),
        ]
        for name, rate in rates.items()
    ]


def _predictions(answer: httpx.Response) -> Floats:
    if end := answer.headers.get(HEADER_LENGTH):
        return np.frombuffer(answer.content[int(end) :])
    body = answer.json()
    return np.array(body.get("predictions") or body["outputs"][0]["data"])


def _beside_a_large_batch(client: httpx.Client) -> str:
    small, large = (orjson.dumps({"instances": _inputs(n).tolist()}) for n in (1, HUGE))

    def seconds(body: bytes) -> float:
        began = time.perf_counter()
        client.post("/v1/models/bench/predict", content=body).raise_for_status()
        return time.perf_counter() - began

    seconds(large)  # Starts the child process.
    waits = []
    with ThreadPoolExecutor(1) as pool:
        batches = pool.submit(lambda: [seconds(large) for _ in range(5)])
        while not batches.done():
            waits.append(1000 * seconds(small))
    return (
        f"On that one core, {HUGE:,} rows as JSON ({len(large) / 1e6:.0f} MB) took "
        f"{statistics.median(batches.result()):.2f} s while another client asked for single rows. "
        f"Those took {statistics.median(waits):.1f} ms at the median "
        f"and {max(waits):.0f} ms at worst."
    )
