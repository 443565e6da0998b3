"""The default job against SMT's kriging, on few runs of standard test functions."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.harness.functions import FUNCTIONS, Function
from benchmarks.harness.page import table
from benchmarks.harness.peers import PEERS, peer_python
from benchmarks.harness.service import CPU_TIME, Service, running_service
from netfit_engine.common.arrays import Floats

RUNS_PER_INPUT, FRESH_POINTS, NOISE = 10, 1000, 0.05
# Kriging takes minutes on more inputs than this, so such a function gets one design.
MOST_INPUTS_REPEATED = 10
METHOD = """## Small tables against kriging

Standard test functions at {runs} runs an input on Latin hypercubes, exact and with normal noise of
{noise:.0%} of the function's deviation. The peer is SMT's `KRG` with Matérn 5/2, and `eval_noise`
where there is noise; the default job, on `netfit serve`, is told nothing. An error is the RMSE
against the noiseless function at {fresh:,} fresh points, over its deviation. Coverage is the share
of those points, with their noise, inside the predict route's 90% interval. Honesty is the RMSE of
`metrics.test` over that on the same noisy points. Figures are medians of {designs} designs, and
coverage their mean; a function of more than {most} inputs has one design, since `KRG` takes minutes
on it.

The job runs twice: on inputs in the function's own units, and on inputs coded from 0 to 1, as
designs often are. *Coded* is the second run's ratio. `KRG` standardises its inputs, so it runs
once.

Both have one thread, and the peer's time is the CPU time of `KRG.train`.
{cpu_time}"""


@dataclass(frozen=True)
class Design:
    """Runs `x` with their values `y`; `fresh` points with their `truth`, also as `observed`."""

    x: Floats
    y: Floats
    fresh: Floats
    truth: Floats
    observed: Floats
    is_noisy: bool

    @classmethod
    def of(cls, function: Function, noise: float, seed: int) -> "Design":
        x, y = function.runs(RUNS_PER_INPUT * len(function.ranges), seed)
        fresh, truth = function.runs(FRESH_POINTS, 10**6 + seed)
        random, size = np.random.default_rng([seed, 1]), noise * truth.std()
        y, observed = random.normal(y, size), random.normal(truth, size)
        return cls(x, y, fresh, truth, observed, noise > 0)

    def coded(self, function: Function) -> "Design":
        low, high = np.array(function.ranges).T
        return replace(
            self, x=(self.x - low) / (high - low), fresh=(self.fresh - low) / (high - low)
        )

    def error(self, values: Floats) -> float:
        return float(np.sqrt(np.mean((values - self.truth) ** 2)) / self.truth.std())


def measure(tables: Sequence[str] = tuple(FUNCTIONS), splits: int = 3) -> str:
    cases = [(name, noise) for noise in (0.0, NOISE) for name in tables]
    with running_service() as service:
        figures = np.array(
            [_figures(service, FUNCTIONS[name], noise, splits) for name, noise in cases]
        )
    ours, seconds, coverage, honesty, coded, theirs, their_seconds = figures.T
    ratios = ours / theirs
    header = [
        "Function",
        "Inputs",
        "Noise",
        "Error",
        "`KRG`",
        "Ratio",
        "Coded",
        "Coverage",
        "Honesty",
    ]
    rows = [
        [
            *(name, len(FUNCTIONS[name].ranges), f"{noise:.0%}"),
            *(f"{ours[at]:.2g}", f"{theirs[at]:.2g}", f"{ratios[at]:.2f}"),
            *(f"{coded[at] / theirs[at]:.2f}", f"{coverage[at]:.0%}"),
            *(f"{honesty[at]:.2f}", f"{seconds[at]:.2f}", f"{their_seconds[at]:.1f}"),
        ]
        for at, (name, noise) in enumerate(cases)
    ]
    exact, noisy = map(_geometric_mean, np.split(ratios, 2))
    summary = (
        f"The error ratio has a geometric mean of {_geometric_mean(ratios):.2f} ({exact:.2f} "
        f"exact, {noisy:.2f} with noise) and is at most {ratios.max():.2f}. Coded, "
        f"those are {_geometric_mean(coded / theirs):.2f} and {(coded / theirs).max():.2f}. "
        f"Coverage averages "
        f"{coverage.mean():.0%} and is at least {coverage.min():.0%}. Honesty has a geometric mean "
        f"of {_geometric_mean(honesty):.2f}. The time ratio has a geometric mean of "
        f"{_geometric_mean(seconds / their_seconds):.2f}, and is "
        f"{seconds.sum() / their_seconds.sum():.2f} for all together."
    )
    method = METHOD.format(
        runs=RUNS_PER_INPUT,
        noise=NOISE,
        fresh=FRESH_POINTS,
        designs=splits,
        most=MOST_INPUTS_REPEATED,
        cpu_time=CPU_TIME,
    )
    return f"{method}\n\n{table([*header, 'Seconds', '`KRG` seconds'], rows)}\n\n{summary}"


def _figures(service: Service, function: Function, noise: float, count: int) -> Floats:
    seeds = range(count if len(function.ranges) <= MOST_INPUTS_REPEATED else 1)
    designs = [Design.of(function, noise, seed) for seed in seeds]
    ours = [_default_job(service, one) for one in designs]
    coded = [_default_job(service, one.coded(function))[0] for one in designs]
    found = np.column_stack([ours, coded, _kriging(designs)])
    figures: Floats = np.median(found, axis=0)
    figures[2] = found[:, 2].mean()
    return figures


def _default_job(service: Service, design: Design) -> list[float]:
    """Its error, seconds, coverage and honesty."""
    trained = service.train(_columns(design.x) | {"y": design.y}, "y")
    answer = trained.predict(_columns(design.fresh), interval=0.9)
    values, lower, upper = (np.array(answer[key]) for key in ("predictions", "lower", "upper"))
    is_held = (lower <= design.observed) & (design.observed <= upper)
    rmse = np.sqrt(np.mean((values - design.observed) ** 2))
    honesty = trained.result["metrics"]["test"]["rmse"] / rmse
    return [design.error(values), trained.cpu_seconds, is_held.mean(), honesty]


def _kriging(designs: Sequence[Design]) -> list[list[float]]:
    """For each design, its error and seconds."""
    questions = (
        {"x": d.x.tolist(), "y": d.y.tolist(), "fresh": d.fresh.tolist(), "is_noisy": d.is_noisy}
        for d in designs
    )
    printed = subprocess.check_output(
        [peer_python("smt"), PEERS / "smt_kriging.py"],
        input="\n".join(map(json.dumps, questions)),
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    answers = zip(designs, map(json.loads, printed.splitlines()), strict=True)
    return [[design.error(np.array(one["values"])), one["seconds"]] for design, one in answers]


def _columns(x: Floats) -> dict[str, Floats]:
    return {f"x{index + 1}": column for index, column in enumerate(x.T)}


def _geometric_mean(values: Floats) -> float:
    return float(np.exp(np.log(values).mean()))
