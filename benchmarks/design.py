"""How near `suggest` comes to a function's least value in few runs, beside SMT's EGO."""

import json
import os
import subprocess
import time

import numpy as np

from benchmarks.harness.functions import FUNCTIONS, Function
from benchmarks.harness.page import table
from benchmarks.harness.peers import PEERS, peer_python
from netfit_engine import DesignProblem, Range, Spec, plan_runs, suggest_runs, train
from netfit_engine.common.arrays import Floats

FIRST_RUNS_PER_INPUT = 5
# The runs in all, the least value, and the seeds that the peer gets.
CASES = {"Branin": (30, 0.397887, 0), "Hartmann 6": (60, -3.322368, 1)}
METHOD = f"""## Suggested runs against EGO

From a plan of {FIRST_RUNS_PER_INPUT} runs an input, each further run is suggested by a default job
trained on all so far, within the function's ranges. The gap is the best run's value less the
function's least. The peer is SMT's `EGO` with expected improvement and its default `KRG`, from the
same plan. It takes minutes for a seed, so it gets only the first seed of Hartmann 6, which is too
few to rank the two. Times are CPU seconds on one thread for a step; the peer's include its fit."""


def measure(splits: int = 10) -> str:
    header = ["Function, runs", "By", "Median gap", "Gap of each seed", "Suggestion", "Training"]
    rows = []
    for name, (runs, least, peer_seeds) in CASES.items():
        for by, loop, seeds in (("netfit", _ours, splits), ("EGO", _peers, peer_seeds)):
            if not seeds:
                continue
            values, *times = np.array([loop(FUNCTIONS[name], runs, s) for s in range(seeds)]).T
            gaps = values - least
            each = ", ".join(f"{gap:.2g}" for gap in gaps)
            seconds = [f"{one.mean():.2f} s" if one.any() else "" for one in times]
            rows.append([f"{name}, {runs}", by, f"{np.median(gaps):.2g}", each, *seconds])
    return f"{METHOD}\n\n{table(header, rows)}"


def _first_runs(function: Function, seed: int) -> tuple[dict[str, Range], Floats]:
    inputs = {f"x{at}": Range(*ends) for at, ends in enumerate(function.ranges)}
    plan = plan_runs(inputs, FIRST_RUNS_PER_INPUT * len(inputs), seed)
    return inputs, np.array([list(run.values()) for run in plan])


def _ours(function: Function, runs: int, seed: int) -> tuple[float, float, float]:
    inputs, x = _first_runs(function, seed)
    problem, seconds = DesignProblem(minimize="y", inputs=inputs, seed=seed), []
    while len(x) < runs:
        made = dict(zip(inputs, x.T, strict=True)) | {"y": function.formula(*x.T)}
        began = time.process_time()
        model = train(made, Spec(target="y")).model
        trained = time.process_time()
        (item,) = suggest_runs(model, problem, runs=made).items
        seconds.append((time.process_time() - trained, trained - began))
        x = np.vstack([x, np.array(list(item.inputs.values()))])
    suggesting, training = np.mean(seconds, axis=0)
    return float(function.formula(*x.T).min()), suggesting, training


def _peers(function: Function, runs: int, seed: int) -> tuple[float, float, float]:
    _, x = _first_runs(function, seed)
    made = {"x": x.tolist(), "y": function.formula(*x.T).tolist()}
    message: object = made | {"ranges": function.ranges, "more": runs - len(x), "seed": seed}
    with subprocess.Popen(
        [peer_python("smt"), PEERS / "smt_ego.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    ) as peer:
        assert peer.stdout is not None
        while True:
            print(json.dumps(message), file=peer.stdin, flush=True)
            if "x" not in (reply := json.loads(peer.stdout.readline())):
                return reply["least"], reply["seconds"], 0.0
            message = function.formula(*np.array(reply["x"]).T).tolist()
