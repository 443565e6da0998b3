"""Predictions per second, against MLServer's scikit-learn runtime and a bare FastAPI route."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson

from benchmarks.harness.page import table
from benchmarks.harness.peers import PEERS, peer_python
from netfit_engine.common.arrays import Floats
from tests.service.processes import Server, eventually, free_port

INPUTS, HIDDEN, MANY, HUGE = 8, 50, 1000, 200_000
ROUNDS, SECONDS, CONNECTIONS = 9, 1, 8
NAMES = [f"x{index}" for index in range(INPUTS)]
HEADER_LENGTH = "Inference-Header-Content-Length"
MLSERVER, TUNED, BARE = "MLServer", "MLServer, tuned", "Bare route"
METHOD = f"""## Serving

Requests per second for an {INPUTS}-{HIDDEN}-1 tanh network, by wrk on loopback with {CONNECTIONS}
connections. Each server has one core and wrk has another. Figures are medians of {ROUNDS} rounds
of {SECONDS} s, taken in turns, after checking that all give the same predictions. Inputs have 6
decimals. netfit runs at its defaults, metrics and drift included, with no training slot.

MLServer 1.7.1 runs its scikit-learn runtime with no worker pool, and gets a JSON tensor, as it
takes no binary ones over HTTP. It is otherwise at its defaults, with its log discarded; tuned, its
debug log, metrics and gzip are off. The bare route is FastAPI, orjson and NumPy on JSON lists, with
no checks, scaling or warnings."""
PROFILE = """Ratios vary by a tenth or more between runs. In a profile of 1,000 rows as lists,
parsing the JSON and unpacking and freeing its numbers take over half of netfit's own time, and the
network a fifth; objects take longer still to parse. With binary tensors the network takes half."""


@dataclass(frozen=True)
class Case:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def predictions(self) -> Floats:
        answer = httpx.post(self.url, content=self.body, headers=self.headers, trust_env=False)
        if end := answer.raise_for_status().headers.get(HEADER_LENGTH):
            return np.frombuffer(answer.content[int(end) :])
        body = answer.json()
        return np.array(body.get("predictions") or body["outputs"][0]["data"])


def measure() -> str:
    server_core, client_core = sorted(os.sched_getaffinity(0))[:2]
    mlserver_python = peer_python("mlserver")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        folder = Path(scratch)
        document = folder / "document.json"
        document.write_bytes(orjson.dumps(_document(), option=orjson.OPT_SERIALIZE_NUMPY))
        with _on_core(server_core):
            netfit = servers.enter_context(Server(f"sqlite:///{folder / 'netfit.db'}", slots=0))
            peers = {
                name: servers.enter_context(_peer(python, script, document, *flags))
                for name, python, script, flags in [
                    (MLSERVER, mlserver_python, "mlserver_model.py", []),
                    (TUNED, mlserver_python, "mlserver_model.py", ["tuned"]),
                    (BARE, Path(sys.executable), "bare_route.py", []),
                ]
            }
        imported = netfit.client.post("/v1/models/import?name=bench", content=document.read_bytes())
        imported.raise_for_status()
        with _on_core(client_core):
            rows = [
                line
                for count in (1, MANY)
                for line in _compare(_cases(count, netfit.url, peers), count, folder)
            ]
            stall = _beside_a_large_batch(netfit.client)
    header = ["Rows", "Request", "Per second", "To MLServer", "To tuned", "Share of the bare route"]
    return f"{METHOD}\n\n{table(header, rows)}\n\n{PROFILE}\n\n{stall}"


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
        MLSERVER: Case(f"{peers[MLSERVER]}/v2/models/bench/infer", as_json),
        TUNED: Case(f"{peers[TUNED]}/v2/models/bench/infer", as_json),
        BARE: Case(f"{peers[BARE]}/predict", lists),
        "`/v1`, lists": Case(predict, lists),
        "`/v1`, lists, `monitor` off": Case(predict, lists[:-1] + b',"monitor":false}'),
        "`/v1`, objects": Case(predict, objects),
        "`/v2`, JSON": Case(infer, as_json),
        "`/v2`, binary": Case(infer, head + x.tobytes(), {HEADER_LENGTH: str(len(head))}),
    }


def _compare(cases: dict[str, Case], count: int, folder: Path) -> list[list[str]]:
    def peer_answers() -> bool:
        with suppress(httpx.HTTPError):
            return all(len(cases[peer].predictions()) for peer in (MLSERVER, TUNED, BARE))
        return False

    eventually(peer_answers, interval=0.2)
    for case in cases.values():
        np.testing.assert_allclose(case.predictions(), cases[MLSERVER].predictions(), atol=1e-12)
    rounds = [{name: _rate(case, folder) for name, case in cases.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(one[name] for one in rounds) for name in cases}
    return [
        [
            f"{count:,}",
            name,
            f"{rate:,.0f}",
            *(f"{rate / rates[peer]:.1f}×" for peer in (MLSERVER, TUNED)),
            f"{rate / rates[BARE]:.0%}",
        ]
        for name, rate in rates.items()
    ]


def _rate(case: Case, folder: Path) -> float:
    (folder / "body").write_bytes(case.body)
    script = 'wrk.method = "POST"\nwrk.body = io.open("body", "rb"):read("*a")\n'
    (folder / "post.lua").write_text(script)
    headers = [f"-H{name}: {value}" for name, value in case.headers.items()]
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-spost.lua", *headers, case.url]
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    rate = re.search(r"Requests/sec:\s*(\S+)", report)
    if rate is None or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(rate[1])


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


@contextmanager
def _on_core(core: int) -> Iterator[None]:
    """Processes started meanwhile stay on this core."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def _peer(python: Path, script: str, document: Path, *flags: str) -> Iterator[str]:
    """The URL of a peer's server, which may not be up yet."""
    ports = [str(free_port()) for _ in range(3)]
    command: list[str | Path] = [python, PEERS / script, document, *ports, *flags]
    folder = tempfile.mkdtemp(dir=document.parent)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield f"http://127.0.0.1:{ports[0]}"
        finally:
            process.kill()
