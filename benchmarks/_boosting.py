"""What the everyday benchmarks share: a job of netfit's beside CatBoost and LightGBM."""

import json
import sys
import time
import timeit
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks._speed import peer
from benchmarks.harness.everyday_tables import EverydaySplit, index
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from netfit_engine import Categorical, Model, Spec, Table, train

PEERS = ("CatBoost", "LightGBM")
PROCESSES = 2
PREDICTIONS_TIMED = 200
# By its name, each job's fields beyond its target and categories.
Jobs = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """One split of one table. `errors` and CPU `seconds` are by learner."""

    errors: dict[str, float]
    seconds: dict[str, float]
    stored_bytes: int
    row_seconds: float
    listed_row_seconds: float


def compare(tables: Sequence[str] | None, splits: int, jobs: Jobs) -> str:
    """The tables of results. Those of each table's ratios and costs are for the first job."""
    known = index()
    if unknown := set(tables or ()) - known.keys():
        raise SystemExit(f"There is no table {min(unknown)}. Choose from {', '.join(known)}.")
    names = list(tables or known)
    peer_python("learners")
    with ProcessPoolExecutor(PROCESSES, get_context("spawn")) as pool:
        # The long runs go first, so that the processes finish together.
        pending = {
            name: [pool.submit(_run, name, seed, jobs) for seed in range(splits)]
            for name in sorted(names, key=lambda name: -known[name]["rows"])
        }
        runs = {name: [run.result() for run in pending[name]] for name in names}
    return "\n\n".join([_summary(runs, *jobs), _by_table(runs, known, *jobs), _costs(runs, *jobs)])


def _run(name: str, seed: int, jobs: Jobs) -> Run:
    split = EverydaySplit.of(name, seed)
    spec = Spec(
        target=split.target,
        categorical=split.categorical,
        task="classification" if split.classes else "regression",
    )
    training, test = split.training, split.test_inputs
    seconds, errors = {}, {}
    with threadpool_limits(1):
        for job, fields in reversed(jobs.items()):
            began = time.process_time()
            model = train(training, replace(spec, **fields)).model
            seconds[job] = time.process_time() - began
            errors[job] = split.error(_predictions(model, split))
        row_seconds = _latency(model, _own_form(test.head(1)))
        listed_row_seconds = _latency(model, test.head(1).to_dict(as_series=False))
    with peer("boosted_trees.py") as ask:
        for learner in PEERS:
            answer = ask(
                split.as_numbers(),
                name=learner,
                classifies=bool(split.classes),
                categorical=list(range(len(split.categorical))),
            )
            errors[learner] = split.error(np.array(answer["predictions"]))
            seconds[learner] = answer["seconds"]
    stored = json.dumps(model.to_document(), separators=(",", ":")).encode()
    figures = (f"{learner} {errors[learner]:.5g} in {seconds[learner]:.1f} s" for learner in errors)
    print(f"{name}, split {seed}: {', '.join(figures)}", file=sys.stderr, flush=True)
    return Run(errors, seconds, len(stored), row_seconds, listed_row_seconds)


def _predictions(model: Model, split: EverydaySplit) -> Any:
    values = model.predict(split.test_inputs).values
    if split.classes is None or model.classes is None:
        return values[:, 0]
    return values[:, [model.classes.index(label) for label in split.classes]]


def _own_form(row: pl.DataFrame) -> Table:
    return {
        column.name: Categorical.of(column) if column.dtype == pl.String else column.to_numpy()
        for column in row
    }


def _latency(model: Model, row: Any) -> float:
    return median(timeit.repeat(lambda: model.predict(row), number=1, repeat=PREDICTIONS_TIMED))


def _error(runs: Sequence[Run], learner: str) -> float:
    return mean(run.errors[learner] for run in runs)


def _seconds(runs: Sequence[Run], learner: str) -> float:
    return mean(run.seconds[learner] for run in runs)


def _summary(by_table: dict[str, list[Run]], *jobs: str) -> str:
    def row(learner: str, other: str) -> list[str]:
        errors = {
            name: _error(runs, learner) / _error(runs, other) for name, runs in by_table.items()
        }
        times = [_seconds(runs, learner) / _seconds(runs, other) for runs in by_table.values()]
        worst = max(errors, key=errors.__getitem__)
        return [
            f"{learner} over {other}",
            f"{geometric_mean(errors.values()):.3f}",
            f"{errors[worst]:.2f} ({worst})",
            f"{sum(ratio < 1 for ratio in errors.values())} of {len(errors)}",
            f"{geometric_mean(times):.2f}",
        ]

    pairs = [*((job, other) for job in jobs for other in PEERS), PEERS[::-1]]
    header = ["Ratio", "Error", "Worst error", "Tables won", "CPU time"]
    return table(header, (row(*pair) for pair in pairs))


def _by_table(
    by_table: dict[str, list[Run]], known: dict[str, dict[str, Any]], job: str, *more: str
) -> str:
    others = (*more, *PEERS)

    def row(name: str, runs: list[Run]) -> list[str]:
        ours = _error(runs, job)
        by_split = [run.errors[job] / run.errors["CatBoost"] for run in runs]
        return [
            name,
            f"{known[name]['rows']:,}",
            "RMSE" if known[name]["task"] == "regression" else "Log loss",
            _figure(ours),
            *(f"{_figure(_error(runs, p))} ({ours / _error(runs, p):.2f})" for p in others),
            f"{min(by_split):.2f} to {max(by_split):.2f}",
        ]

    header = ["Table", "Rows", "Error", job, *others, "Over CatBoost, by split"]
    rows = table(header, (row(*item) for item in by_table.items()))
    return f"Mean test errors. In brackets is the first over that one.\n\n{rows}"


def _figure(error: float) -> str:
    return f"{error:,.0f}" if error >= 1000 else f"{error:#.4g}"


def _costs(by_table: dict[str, list[Run]], job: str, *_: str) -> str:
    rows = [
        [
            name,
            *(f"{_seconds(runs, learner):.2f} s" for learner in (job, *PEERS)),
            f"{max(run.stored_bytes for run in runs) / 1e6:.2f} MB",
            f"{max(run.row_seconds for run in runs) * 1e3:.2f} ms",
            f"{max(run.listed_row_seconds for run in runs) * 1e3:.2f} ms",
        ]
        for name, runs in by_table.items()
    ]
    header = ["Table", job, *PEERS, "Stored", "One row", "One row, from lists"]
    return f"""Mean CPU time to train, then the costs of netfit's model on its worst split.
*Stored* is its JSON document. *One row* is the median of {PREDICTIONS_TIMED} calls of `predict`,
on the engine's [own form of table](engine.md#tables) and on a dict of lists.

{table(header, rows)}"""
