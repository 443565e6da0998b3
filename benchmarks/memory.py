"""Whether the memory that training works in grows with the rows."""

import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness.page import table
from netfit_engine import Iteration, Observer, Spec, train
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.optimize.fixed_rate import Adam
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.optimize.stopping import Stopping

ROWS = (100_000, 1_000_000)
INPUTS, UNITS, ITERATIONS = 8, 20, 3
METHODS: dict[str, AnyMethod] = {
    "Levenberg-Marquardt": LevenbergMarquardt(),
    "The same, `sampling` off": LevenbergMarquardt(sampling=False),
    "L-BFGS": Lbfgs(),
    "Adam": Adam(batch_size=1024),
}


class Gauge(Observer):
    """`working` is the peak of the iterations above what was held as they began."""

    def __init__(self) -> None:
        self.held = self.earlier_peak = self.working = 0

    def iteration(self, record: Iteration) -> None:
        now, peak = tracemalloc.get_traced_memory()
        if record.iteration == 0:
            self.held, self.earlier_peak = now, peak
            tracemalloc.reset_peak()
        else:
            self.working = peak - self.held


def measure() -> str:
    with threadpool_limits(1):
        _peaks(Lbfgs(), 100)  # What a process allocates only once is left out.
        peaks = {name: [_peaks(method, rows) for rows in ROWS] for name, method in METHODS.items()}
    rows = [
        [name, *(f"{size / 1e6:.1f} MB" for sizes in zip(*both, strict=True) for size in sizes)]
        for name, both in peaks.items()
    ]
    header = [f"{part}, {count:,} rows" for part in ("Working", "Whole call") for count in ROWS]
    small, large = (8 * (INPUTS + 1) * count / 1e6 for count in ROWS)
    return f"""## Memory

{ITERATIONS} iterations of {UNITS} tanh units on {INPUTS} random inputs, with the default split, as
`tracemalloc` counts them. The tables themselves take {small:.1f} and {large:.0f} MB. **Working** is
the peak during the iterations, beyond the data. **Whole call** is the peak of all of `train`,
beyond the table: it includes the copies that splitting, scaling and scoring make, which grow with
the rows. Adam also holds the order of an epoch's rows, at 8 bytes each.

{table(["Optimizer", *header], rows)}"""


def _peaks(method: AnyMethod, rows: int) -> tuple[int, int]:
    x = np.random.default_rng(0).normal(size=(INPUTS, rows))
    columns = {f"x{index}": column for index, column in enumerate(x)} | {"y": np.sin(x).sum(axis=0)}
    spec = Spec(
        target="y",
        model=Mlp(hidden=(UNITS,)),
        optimizer=method,
        stopping=Stopping(max_iterations=ITERATIONS),
    )
    gauge = Gauge()
    tracemalloc.start()
    train(columns, spec, observer=gauge)
    whole = max(gauge.earlier_peak, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    return gauge.working, whole
