"""What the everyday benchmarks share: a job of netfit's beside CatBoost and LightGBM."""

import json
import sys
import timeit
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks._speed import peer
from benchmarks.harness.catalogue import PublicTable, public_tables
from benchmarks.harness.everyday_tables import SMALL_FOLDS, EverydaySplit
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from benchmarks.harness.service import Service, Trained, on_each_core
from netfit_engine import Categorical, Model, Table

PEERS = ("CatBoost", "LightGBM")
PREDICTIONS_TIMED = 200
# By its name, each job's fields beyond its target and categories.
Jobs = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """One split of one table. `errors` and CPU `seconds` are by learner.

    `document` is the first job's model as it was exported, and `row` is one test row.
    """

    errors: dict[str, float]
    seconds: dict[str, float]
    document: bytes
    row: pl.DataFrame


def compare(tables: Sequence[str] | None, splits: int, jobs: Jobs) -> str:
    """The tables of results. Those of each table's ratios and costs are for the first job."""
    chosen = public_tables(tables or ["everyday"])
    for public in chosen:
        if not public.facts or public.kind not in ("general", "small"):
            raise SystemExit(
                f"{public.name} is not compared with boosted trees. Choose from everyday, and the "
                "kinds general and small of tuning and holdout, as in tuning/general."
            )
    peer_python("learners")
    # The long runs go first, so that the cores finish together.
    cases = [
        (public.name, index)
        for public in sorted(chosen, key=lambda public: -public.facts["rows"])
        for index in range(SMALL_FOLDS if public.kind == "small" else splits)
    ]
    runs: dict[str, list[Run]] = {public.name: [] for public in chosen}
    for (name, _), run in zip(cases, on_each_core(partial(_run, jobs=jobs), cases), strict=True):
        runs[name].append(run)
    return "\n\n".join([_summary(runs, *jobs), _by_table(runs, chosen, *jobs), _costs(runs, *jobs)])


def _run(service: Service, case: tuple[str, int], jobs: Jobs) -> Run:
    name, index = case
    split = EverydaySplit.of(name, index)
    task = "classification" if split.classes else "regression"
    trained = {
        job: service.train(
            split.training, split.target, categorical=split.categorical, task=task, **fields
        )
        for job, fields in jobs.items()
    }
    seconds = {job: one.cpu_seconds for job, one in trained.items()}
    errors = {job: split.error(_predictions(one, split)) for job, one in trained.items()}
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
    figures = (f"{learner} {errors[learner]:.5g} in {seconds[learner]:.1f} s" for learner in errors)
    print(f"{name}, split {index}: {', '.join(figures)}", file=sys.stderr, flush=True)
    document = service.client.export(next(iter(trained.values())).result["model_id"])
    return Run(errors, seconds, document, split.test_inputs.head(1))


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


def _latencies(run: Run) -> list[float]:
    """Return the engine's seconds for one row, in its own form of table and as a dict of lists."""
    model = Model.from_document(json.loads(run.document))
    with threadpool_limits(1):
        return [
            median(timeit.repeat(partial(model.predict, row), number=1, repeat=PREDICTIONS_TIMED))
            for row in (_own_form(run.row), run.row.to_dict(as_series=False))
        ]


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
    by_table: dict[str, list[Run]], chosen: Sequence[PublicTable], job: str, *more: str
) -> str:
    others = (*more, *PEERS)

    def row(public: PublicTable) -> list[str]:
        runs = by_table[public.name]
        ours = _error(runs, job)
        by_split = [run.errors[job] / run.errors["CatBoost"] for run in runs]
        return [
            public.name,
            f"{public.facts['rows']:,}",
            "RMSE" if public.facts["task"] == "regression" else "Log loss",
            _figure(ours),
            *(f"{_figure(_error(runs, p))} ({ours / _error(runs, p):.2f})" for p in others),
            f"{min(by_split):.2f} to {max(by_split):.2f}",
        ]

    header = ["Table", "Rows", "Error", job, *others, "Over CatBoost, by split"]
    rows = table(header, map(row, chosen))
    return f"Mean test errors. In brackets is the first over that one.\n\n{rows}"


def _figure(error: float) -> str:
    return f"{error:,.0f}" if error >= 1000 else f"{error:#.4g}"


def _costs(by_table: dict[str, list[Run]], job: str, *_: str) -> str:
    rows = [
        [
            name,
            *(f"{_seconds(runs, learner):.2f} s" for learner in (job, *PEERS)),
            f"{max(len(run.document) for run in runs) / 1e6:.2f} MB",
            *(f"{worst * 1e3:.2f} ms" for worst in np.max(list(map(_latencies, runs)), axis=0)),
        ]
        for name, runs in by_table.items()
    ]
    header = ["Table", job, *PEERS, "Stored", "One row", "One row, from lists"]
    return f"""Mean CPU time to train, then the costs of netfit's model on its worst split.
*Stored* is its JSON export. *One row* is the median of {PREDICTIONS_TIMED} calls of `predict` in
the engine, on its [own form of table](engine.md#tables) and on a dict of lists.

{table(header, rows)}"""
