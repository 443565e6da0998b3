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
METHODS: dict[str, AnyMethod | None] = {
    "The default job": None,
    "Levenberg-Marquardt": LevenbergMarquardt(),
    "The same, `sampling` off": LevenbergMarquardt(sampling=False),
    "L-BFGS": Lbfgs(),
    "Adam": Adam(batch_size=1024),
}


class Gauge(Observer):
    """`working` is the highest peak of a network's iterations above what was held as they began."""

    def __init__(self) -> None:
        self.held = self.earlier_peak = self.working = 0
        self.stage: str | None = None

    def iteration(self, record: Iteration) -> None:
        now, peak = tracemalloc.get_traced_memory()
        if record.stage != self.stage:
            self.stage, self.held = record.stage, now
            self.earlier_peak = max(self.earlier_peak, peak)
            tracemalloc.reset_peak()
        else:
            self.working = max(self.working, peak - self.held)


def measure() -> str:
    with threadpool_limits(1):
        _peaks(Lbfgs(), 100)  # What a process allocates only once is left out.
        peaks = {name: [_peaks(method, rows) for rows in ROWS] for name, method in METHODS.items()}
    small, large = (8 * (INPUTS + 1) * count for count in ROWS)
    rows = [
        [
            name,
            *(f"{size / 1e6:.1f} MB" for sizes in zip(*both, strict=True) for size in sizes),
            f"{both[-1][1] / large:.2f}",
        ]
        for name, both in peaks.items()
    ]
    header = [f"{part}, {count:,} rows" for part in ("Working", "Whole call") for count in ROWS]
    return f"""## Memory

Bytes as `tracemalloc` counts them, on {INPUTS} random inputs. The tables themselves take
{small / 1e6:.1f} and {large / 1e6:.0f} MB. The default job names only its target. Each optimizer
runs {ITERATIONS} iterations of {UNITS} tanh units, with the default split. **Working** is the peak
during a network's iterations, beyond its data; small batches add the order of an epoch's rows, at
8 bytes each. **Whole call** is the peak of all of `train`, beyond the table: one encoded copy of
the rows, their positions, and what scoring takes. **Ratio** is that over the larger table's size.

{table(["Job", *header, "Ratio"], rows)}"""


def _peaks(method: AnyMethod | None, rows: int) -> tuple[int, int]:
    x = np.random.default_rng(0).normal(size=(INPUTS, rows))
    columns = {f"x{index}": column for index, column in enumerate(x)} | {"y": np.sin(x).sum(axis=0)}
    spec = Spec(target="y")
    if method is not None:
        model, stopping = Mlp(hidden=(UNITS,)), Stopping(max_iterations=ITERATIONS)
        spec = Spec(target="y", model=model, optimizer=method, stopping=stopping)
    gauge = Gauge()
    tracemalloc.start()
    train(columns, spec, observer=gauge)
    whole = max(gauge.earlier_peak, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    return gauge.working, whole
