"""One job on two cores, against the same job on one."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import geometric_mean, mean
from typing import Any

import numpy as np

from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from netfit_engine import Lbfgs, Mlp, Resources, Spec, Split, Stopping, Wide, train

ROUNDS = 2
DEFAULT_TABLES = ("diamonds", "bike_hour", "pol", "adult", "satimage", "airfoil")
SIXTY = Stopping(max_iterations=60, patience=None)
OTHERS: dict[str, dict[str, Any]] = {
    "An ensemble of 4 perceptrons": {"model": Mlp(), "ensemble": 4, "stopping": SIXTY},
    "An ensemble of 5": {"model": Mlp(), "ensemble": 5, "stopping": SIXTY},
    "A perceptron with 5 folds": {"model": Mlp(), "split": Split(folds=5), "stopping": SIXTY},
    "One perceptron of 40 and 30 units, by Levenberg-Marquardt": {
        "model": Mlp(hidden=(40, 30)),
        "stopping": Stopping(max_iterations=25),
    },
    "One perceptron of twice 200 units, by L-BFGS": {
        "model": Mlp(hidden=(200, 200)),
        "optimizer": Lbfgs(),
        "stopping": SIXTY,
    },
    "One wide network of three times 256 units": {
        "model": Wide(hidden=(256, 256, 256)),
        "stopping": Stopping(max_iterations=8),
    },
}


def measure() -> str:
    defaults = {f"The default job on {name}": _seconds(name) for name in DEFAULT_TABLES}
    others = {job: _seconds("magic_telescope", **fields) for job, fields in OTHERS.items()}
    overall = geometric_mean(one / two for one, two in defaults.values())
    rows = [
        [job, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}×"]
        for job, (one, two) in (defaults | others).items()
    ]
    rows.insert(len(defaults), ["The default job, geometric mean", "", "", f"**{overall:.2f}×**"])
    return f"""## One job on two cores

The whole of `train` by the clock, held to one core with one thread, and then given two of each.
Times are means of {ROUNDS} alternating runs, all of which must end with the same weights.
Jobs that name a model are on magic_telescope.

{table(["Job", "One core", "Two cores", "As fast by"], rows)}

This machine's limit is {_limit():.2f}×: what two copies of a default job gain by running at once,
over running in turn. A job also loses its planning and a part of its scoring, which are not shared,
and the wait for a last network when their number is odd."""


def _limit() -> float:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(_one_job, range(2)))  # Each loads its code.
        turns = [
            (pool.submit(_one_job, 0).result(), max(pool.map(_one_job, range(2))))
            for _ in range(ROUNDS)
        ]
    return 2 * sum(alone for alone, _ in turns) / sum(together for _, together in turns)


def _one_job(_: int) -> float:
    split = EverydaySplit.of("pol", 0)
    training, began = split.training, time.perf_counter()
    train(training, Spec(target=split.target))
    return time.perf_counter() - began


def _seconds(name: str, **fields: Any) -> tuple[float, float]:
    split, cores = EverydaySplit.of(name, 0), sorted(os.sched_getaffinity(0))
    task: Any = "classification" if split.classes else "regression"
    spec = Spec(target=split.target, categorical=split.categorical, task=task, **fields)
    training, weights = split.training, set()
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for count in ROUNDS * (1, 2):
        os.sched_setaffinity(0, cores[:count])
        began = time.perf_counter()
        model = train(training, spec, resources=Resources(threads=count)).model
        seconds[count].append(time.perf_counter() - began)
        weights.add(np.concatenate([one.network.parameters() for one in model.members]).tobytes())
    os.sched_setaffinity(0, cores)
    assert len(weights) == 1, f"The weights differ on {name}, with {fields}."
    return mean(seconds[1]), mean(seconds[2])
