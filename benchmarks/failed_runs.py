"""How near a loop of suggestions comes to an optimum that lies at the edge of where runs fail."""

import numpy as np
import polars as pl

from benchmarks.harness.page import table
from benchmarks.harness.service import Service, on_each_core

FIRST_RUNS, FURTHER_RUNS, OPTIMUM = 24, 12, 0.045
PROBLEM = {"minimize": "y", "inputs": {name: {"min": 0, "max": 1} for name in "ab"}}


def measure(splits: int = 10) -> str:
    best, failed, optimized = np.array(on_each_core(_loop, range(splits))).T
    rows = [
        [name, *(form.format(one(values)) for one in (np.median, np.max))]
        for name, form, values in (
            ("The best run over the optimum", "{:.2f}", best),
            (f"Failed runs among the {FURTHER_RUNS}", "{:g}", failed),
            ("The design of `optimize` over the optimum", "{:.2f}", optimized),
        )
    ]
    return f"""## Designs with failed runs

A simulation gives (a − 0.8)² + (b − 0.8)², and fails where a + b ≥ 1.3, so its least value is
{OPTIMUM}. From {FIRST_RUNS} random runs, a server trains the default job and suggests one run,
{FURTHER_RUNS} times over, for each of {splits} seeds. A design that fails counts as infinitely bad.

{table(["", "Median", "Worst seed"], rows)}"""


def _simulated(runs: pl.DataFrame) -> pl.DataFrame:
    a, b = pl.col("a"), pl.col("b")
    return runs.cast(pl.Float64).with_columns(
        y=pl.when(a + b < 1.3).then((a - 0.8) ** 2 + (b - 0.8) ** 2)
    )


def _loop(service: Service, seed: int) -> tuple[float, float, float]:
    runs = _simulated(pl.DataFrame(np.random.default_rng(seed).random((FIRST_RUNS, 2)), ["a", "b"]))
    for ask in [service.client.suggest] * FURTHER_RUNS + [service.client.optimize]:
        (item,) = ask(service.train(runs, "y").result["model_id"], **PROBLEM)["items"]
        runs = pl.concat([runs, _simulated(pl.DataFrame([item["inputs"]]))])
    values = runs["y"].fill_null(np.inf).to_numpy() / OPTIMUM
    return values[:-1].min(), np.isinf(values[FIRST_RUNS:-1]).sum(), values[-1]
