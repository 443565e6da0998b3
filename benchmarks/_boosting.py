"""What the benchmarks on public tables share: a job of netfit's beside other learners."""

import json
import sys
import tempfile
import timeit
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks._speed import Ask, peer
from benchmarks.harness.catalogue import PublicTable, public_tables
from benchmarks.harness.everyday_tables import SMALL_FOLDS, EverydaySplit
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from benchmarks.harness.service import CPU_TIME, Service, Trained, on_each_core
from netfit_engine import Categorical, Model, Table

# The script and the environment of each peer.
PEERS = {
    "CatBoost": ("boosted_trees.py", "learners"),
    "LightGBM": ("boosted_trees.py", "learners"),
    "RealMLP": ("real_mlp.py", "realmlp"),
    "skrub with CatBoost": ("text_learners.py", "text"),
    "CatBoost with text features": ("text_learners.py", "text"),
}
TREES, OURS = ("CatBoost", "LightGBM"), "netfit"
PREDICTIONS_TIMED = 200
METHOD = f"""Each general table is split into 80% and 20% at random, with seeds from 0, and a small
one into five shuffled folds. Every learner is at its defaults on one thread, is given the 80%, and
is told the task and which columns are categorical. netfit is reached through `netfit serve`: the
80% are uploaded as Parquet, a job names `target`, `task` and `categorical`, and the predict route
answers for the other 20%. It gets dates as dates, and the peers get each as its day number, its
day of the year and its weekday. All are measured in the same run, with one split on each core at a
time.

Error is the RMSE or the log loss on the other 20%, and a peer's time is the CPU time of its `fit`.
{CPU_TIME}

Errors and times are averaged over a table's splits. A ratio is the geometric mean over the tables,
and a table is won by the lower mean error, however small the margin. *Real over claimed* is
netfit's error on the 20% over the one in its own `metrics.test`. *Coverage* is the share of those
rows within its 90% intervals or sets."""


@dataclass(frozen=True)
class Run:
    """One split of one table. `errors` and CPU `seconds` are by learner.

    `claimed` is the job's own estimate of its error, and `coverage` that of its 90% intervals.
    `document` is its model as it was exported, and `row` is one test row.
    """

    errors: dict[str, float]
    seconds: dict[str, float]
    claimed: float
    coverage: float
    document: bytes
    row: pl.DataFrame


def compare(
    tables: Sequence[str], splits: int, fields: dict[str, Any], peers: Sequence[str] = TREES
) -> str:
    """Return the results of a job with these further `fields`, beside those of the peers."""
    chosen = public_tables(tables)
    for public in chosen:
        if not public.facts:
            raise SystemExit(
                f"{public.name} is not compared with other learners. Choose from everyday, and the "
                "kinds of tuning and holdout, as in tuning/general."
            )
    for learner in peers:
        peer_python(PEERS[learner][1])
    # The long runs go first, so that the cores finish together.
    cases = [
        (public.name, index)
        for public in sorted(chosen, key=lambda public: -public.facts["rows"])
        for index in range(SMALL_FOLDS if public.kind in ("small", "groups") else splits)
    ]
    runs: dict[str, list[Run]] = {public.name: [] for public in chosen}
    work = partial(_run, fields=fields, peers=peers)
    for (name, _), run in zip(cases, on_each_core(work, cases), strict=True):
        runs[name].append(run)
    return f"{_summary(runs, chosen, peers)}\n\n{_by_table(runs, chosen, peers)}"


def _run(
    service: Service, case: tuple[str, int], fields: dict[str, Any], peers: Sequence[str]
) -> Run:
    name, index = case
    split = EverydaySplit.of(name, index)
    task = "classification" if split.classes else "regression"
    labels = [name for name in split.categorical if name not in split.text]
    trained = service.train(split.training, split.target, categorical=labels, task=task, **fields)
    seconds, errors = {OURS: trained.cpu_seconds}, {OURS: split.error(_predictions(trained, split))}
    for program, learners in groupby(peers, PEERS.__getitem__):
        with peer(*program) as ask:
            for learner in learners:
                answer = _answer_of(learner, ask, split)
                errors[learner] = split.error(np.array(answer["predictions"]))
                seconds[learner] = answer["seconds"]
    figures = (f"{learner} {errors[learner]:.5g} in {seconds[learner]:.1f} s" for learner in errors)
    print(f"{name}, split {index}: {', '.join(figures)}", file=sys.stderr, flush=True)
    claimed = trained.result["metrics"]["test"]["log_loss" if split.classes else "rmse"]
    document = service.client.export(trained.result["model_id"])
    coverage = split.coverage(trained.predict(split.test_inputs, interval=0.9))
    return Run(errors, seconds, claimed, coverage, document, split.test_inputs.head(1))


def _answer_of(learner: str, ask: Ask, split: EverydaySplit) -> dict[str, Any]:
    """A peer that reads text gets the table itself, and any other gets its numbers."""
    numbers, ask = split.as_numbers(), partial(ask, name=learner, classifies=bool(split.classes))
    if PEERS[learner][1] != "text":
        return ask(numbers, categorical=list(range(len(split.categorical))))
    with tempfile.NamedTemporaryFile() as file:
        inputs = split.frame.drop(split.target)
        inputs.with_columns(pl.col(pl.Date).cast(pl.Datetime)).write_parquet(file.name)
        rows = {"training": split.training_rows, "test": split.test_rows, "y": numbers["y"]}
        return ask(rows, table=file.name, categorical=split.categorical, text=split.text)


def _predictions(trained: Trained, split: EverydaySplit) -> NDArray[np.float64]:
    answer = trained.predict(split.test_inputs)
    if split.classes is None:
        return np.array(answer["predictions"])
    columns = [answer["classes"].index(label) for label in split.classes]
    return np.array(answer["probabilities"])[:, columns]


def _own_form(row: pl.DataFrame) -> Table:
    return {
        column.name: Categorical.of(column) if column.dtype == pl.String else column.to_numpy()
        for column in row
    }


def _latency(run: Run) -> float:
    """Return the engine's seconds for one row, in its own form of table."""
    predict = partial(Model.from_document(json.loads(run.document)).predict, _own_form(run.row))
    with threadpool_limits(1):
        return median(timeit.repeat(predict, number=1, repeat=PREDICTIONS_TIMED))


def _error(runs: Sequence[Run], learner: str) -> float:
    return mean(run.errors[learner] for run in runs)


def _seconds(runs: Sequence[Run], learner: str) -> float:
    return mean(run.seconds[learner] for run in runs)


def _honesty(runs: Sequence[Run]) -> float:
    return _error(runs, OURS) / mean(run.claimed for run in runs)


def _summary(
    runs: dict[str, list[Run]], chosen: Sequence[PublicTable], peers: Sequence[str]
) -> str:
    def row(kind: str, other: str) -> list[str]:
        own = {public.name: runs[public.name] for public in chosen if public.kind == kind}
        errors = {name: _error(one, OURS) / _error(one, other) for name, one in own.items()}
        times = [_seconds(one, OURS) / _seconds(one, other) for one in own.values()]
        worst = max(errors, key=errors.__getitem__)
        return [
            f"{kind.capitalize()}, over {other}",
            f"{geometric_mean(errors.values()):.3f}",
            f"{errors[worst]:.2f} ({worst})",
            f"{sum(ratio < 1 for ratio in errors.values())} of {len(errors)}",
            f"{geometric_mean(times):.2f}",
            f"{geometric_mean(map(_honesty, own.values())):.2f}",
        ]

    kinds = dict.fromkeys(public.kind for public in chosen)
    header = ["Tables", "Error", "Worst error", "Tables won", "CPU time", "Real over claimed"]
    return table(header, (row(kind, other) for kind in kinds for other in peers))


def _by_table(
    runs: dict[str, list[Run]], chosen: Sequence[PublicTable], peers: Sequence[str]
) -> str:
    def row(public: PublicTable) -> list[str]:
        own = runs[public.name]
        ours = _error(own, OURS)
        return [
            public.name,
            f"{public.facts['rows']:,}",
            f"{'RMSE' if public.facts['task'] == 'regression' else 'Log loss'} {_figure(ours)}",
            *(f"{ours / _error(own, other):.2f}" for other in peers),
            f"{_honesty(own):.2f}",
            f"{mean(run.coverage for run in own):.0%}",
            *(f"{_seconds(own, learner):.1f} s" for learner in (OURS, peers[0])),
            f"{max(len(run.document) for run in own) / 1e6:.1f} MB",
            f"{max(map(_latency, own)) * 1e3:.2f} ms",
        ]

    header = ["Table", "Rows", "Error", *(f"Over {other}" for other in peers), "Real over claimed"]
    header += ["Coverage", "Time", f"{peers[0]}'s", "Stored", "One row"]
    return f"""*Stored* is the model's JSON export, and *One row* the median of {PREDICTIONS_TIMED}
calls of `predict` in the engine. Both are of the worst split.

{table(header, map(row, chosen))}"""


def _figure(error: float) -> str:
    return f"{error:,.0f}" if error >= 1000 else f"{error:#.4g}"
