"""Forecasts of public series, against the usual tools and the best of them for each table."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import polars as pl

from benchmarks._speed import peer
from benchmarks.harness.catalogue import public_tables
from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from benchmarks.harness.service import Service, on_each_core

OURS, PEERS = "netfit", ("AutoETS", "MLForecast", "CatBoost", "Seasonal naive")
SEASONS = {"h": [24, 168], "D": [7], "7D": [52], "MS": [12], "QS": [4]}


@dataclass(frozen=True)
class Run:
    """One origin of one table. `errors` and CPU `seconds` are by tool."""

    errors: dict[str, float]
    seconds: dict[str, float]
    claimed: float
    coverage: float


def measure(tables: Sequence[str] = ("holdout/time",), splits: int = 3) -> str:
    cases = [(one.name, index) for one in public_tables(tables) for index in range(splits)]
    runs: dict[str, list[Run]] = {name: [] for name, _ in cases}
    for (name, _), run in zip(cases, on_each_core(_run, cases), strict=True):
        runs[name].append(run)
    return f"""## Forecasts

Each table is forecast over each of its last {splits} horizons, by tools that were trained on all
rows before it. Every column but the time, the series and the target is known ahead, for all tools
that can use it. netfit is reached through `netfit serve`. The peers are StatsForecast's AutoETS,
MLForecast with LightGBM on lags and the calendar, CatBoost on the calendar, and the seasonal naive
forecast, each at its defaults on one thread and told the seasons.

Error is the RMSE over all series, averaged over the origins. *Best* is the peer with the least
error on that table. *Real over claimed* is netfit's error over the one in its own `metrics.test`,
and *Coverage* is the share of values within its 90% intervals.

{_results(runs)}"""


def job_for(name: str, split: EverydaySplit) -> dict[str, Any]:
    facts = public_tables([name])[0].facts
    named = [facts["time"], *facts.get("series", ())]
    known = [column for column in split.test_inputs.columns if column not in named]
    return {"time": named[0], "series": named[1:], "horizon": facts["horizon"], "known": known}


def peer_answers(name: str, split: EverydaySplit) -> dict[str, dict[str, Any]]:
    job, step = job_for(name, split), public_tables([name])[0].facts["step"]
    frame = pl.concat([split.training, split.test_inputs], how="diagonal").select(
        *job["known"],
        unique_id=pl.concat_str(pl.lit("series"), *job["series"], separator=" "),
        ds=pl.col(job["time"]).cast(pl.Datetime("us")),
        y=pl.col(split.target).cast(pl.Float64),
    )
    with tempfile.NamedTemporaryFile() as file, peer("forecasters.py", "forecasters") as ask:
        frame.write_parquet(file.name)
        request = {"table": file.name, "step": step, "seasons": SEASONS[step]}
        return {tool: ask({}, name=tool, **request) for tool in PEERS}


def _run(service: Service, case: tuple[str, int]) -> Run:
    split = EverydaySplit.of(*case)
    job = job_for(case[0], split)
    # A table that lacks some steps may have more than a horizon between its origin and its end.
    trained = service.train(
        split.training, split.target, forecast=job | {"horizon": job["horizon"] + _gaps(split, job)}
    )
    answers = peer_answers(case[0], split)
    answers[OURS] = trained.predict(split.test_inputs, interval=0.9) | {
        "seconds": trained.cpu_seconds
    }
    errors = {tool: split.error(np.array(one["predictions"])) for tool, one in answers.items()}
    print(case, errors, file=sys.stderr, flush=True)
    seconds = {tool: one["seconds"] for tool, one in answers.items()}
    return Run(
        errors, seconds, trained.result["metrics"]["test"]["rmse"], split.coverage(answers[OURS])
    )


def _gaps(split: EverydaySplit, job: dict[str, Any]) -> int:
    """Return how many steps after the origin have no row at all."""
    times = pl.concat([split.training[job["time"]].sort().tail(1), split.test_inputs[job["time"]]])
    gaps = times.unique().sort().diff().drop_nulls().to_physical().to_numpy()
    return int((gaps / gaps.min()).round().sum()) - len(gaps)


def _results(runs: dict[str, list[Run]]) -> str:
    rows, ratios = [], []
    for name, own in runs.items():
        errors = {tool: mean(run.errors[tool] for run in own) for tool in (OURS, *PEERS)}
        best = min(PEERS, key=errors.__getitem__)
        ratios.append([errors[OURS] / errors[tool] for tool in (best, *PEERS)])
        rows.append(
            [
                name,
                best,
                *(f"{ratio:.2f}" for ratio in ratios[-1]),
                f"{errors[OURS] / mean(run.claimed for run in own):.2f}",
                f"{mean(run.coverage for run in own):.0%}",
                *(f"{mean(run.seconds[tool] for run in own):.0f} s" for tool in (OURS, best)),
            ]
        )
    overall = (f"**{geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True))
    coverage = mean(run.coverage for own in runs.values() for run in own)
    header = ["Table", "Best", *(f"Over {tool}" for tool in ("the best", *PEERS))]
    header += ["Real over claimed", "Coverage", "CPU time", "The best's"]
    return table(header, [*rows, ["All", "", *overall, "", f"**{coverage:.0%}**", "", ""]])
