"""The cost against time of every optimizer, from the same first weights."""

from typing import get_args

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks._speed import History
from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import PLOTS, table
from netfit_engine import Spec, train
from netfit_engine.common.arrays import Floats
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.objective.regularizers import WeightDecay
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.validation.splits import Split

SETS = ("energy", "kin8nm")
UNITS, DECAY, SEEDS = 20, 1e-6, 3
TIMES = np.geomspace(1e-3, 0.5, 200)
TABULATED = (0.05, 0.5)
PLOT = "optimizers.png"


def measure() -> str:
    with threadpool_limits(1):
        curves = {
            name: {kind().type: _curve(name, kind()) for kind in get_args(AnyMethod)}
            for name in SETS
        }
    _draw(curves)
    header = [f"{name}, {seconds} s" for name in SETS for seconds in TABULATED]
    rows = [
        [
            f"`{method}`",
            *(
                f"{cost:.2g}"
                for name in SETS
                for cost in np.interp(TABULATED, TIMES, curves[name][method])
            ),
        ]
        for method in curves[SETS[0]]
    ]
    return f"""## Optimizers

The lowest cost so far of each optimizer at its defaults: {UNITS} tanh units with a weight decay of
{DECAY:g}, on the training rows of split 0 and one thread. Medians of {SEEDS} sets of first weights,
which all optimizers share. A cost of 0.5 is that of predicting the mean.

![Cost against time for each optimizer]({PLOT})

{table(["Optimizer", *header], rows)}"""


def _curve(name: str, method: AnyMethod) -> Floats:
    rows, curves = standard_split(name, 0)[0], []
    for seed in range(SEEDS):
        spec = Spec(
            target=TARGETS[name],
            model=Mlp(hidden=(UNITS,)),
            optimizer=method,
            regularizer=WeightDecay(strength=DECAY),
            stopping=Stopping(epsilon=None, max_iterations=None, max_seconds=float(TIMES[-1])),
            split=Split(validation=0, test=0),
            seed=seed,
        )
        history = History()
        train(rows, spec, observer=history)
        seconds, costs = np.transpose([(record.seconds, record.cost) for record in history.records])
        reached = np.searchsorted(seconds[1:], TIMES, side="right")
        curves.append(np.minimum.accumulate(costs)[reached])
    return np.asarray(np.median(curves, axis=0))


def _draw(curves: dict[str, dict[str, Floats]]) -> None:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    for index, (name, by_method) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(1, len(curves), index, xlabel="Seconds", ylabel="Cost")
        for method, costs in by_method.items():
            axes.loglog(TIMES, costs, label=method if index == 1 else None)
        axes.set_title(f"{name}, {len(standard_split(name, 0)[0][TARGETS[name]]):,} rows")
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(PLOTS / PLOT, dpi=110)
