"""RBF networks against SciPy's RBFInterpolator, and their time and memory on many rows."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy.interpolate import RBFInterpolator
from threadpoolctl import threadpool_limits

from benchmarks.harness.page import table
from netfit_engine import Spec, Table, train
from netfit_engine.common.arrays import Floats
from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.kernels import KernelName, kernel_blocks
from netfit_engine.families.rbf.options import AllCenters, Rbf
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.solvers.interpolation import interpolate
from netfit_engine.objective.regularizers import NoRegularizer
from netfit_engine.preprocess.rows import Rows
from netfit_engine.validation.splits import Split

T = TypeVar("T")
CENTERS, PREDICTED, REPEATS = 4000, 4000, 7
# The kernel, its name in SciPy, SciPy's epsilon at a width of 1, the degree, and the inputs.
CASES: list[tuple[KernelName, str, float, int, int]] = [
    ("gaussian", "gaussian", 0.5**0.5, 0, 8),
    ("multiquadric", "multiquadric", 1.0, 0, 8),
    ("thin_plate", "thin_plate_spline", 1.0, 1, 8),
    ("gaussian", "gaussian", 0.5**0.5, 0, 32),
]
ROWS, FRESH_ROWS = (10_000, 125_000, 1_000_000), 50_000
ALL_ROWS = Split(validation=0, test=0)


def measure() -> str:
    with threadpool_limits(1):
        versus = [_against_scipy(*case) for case in CASES]
    # A process for each size, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        streamed = list(pool.map(_streamed, ROWS))
    against = [
        "Kernel",
        "Inputs",
        "Fit",
        "Whole job",
        "Predict",
        "In the kernel",
        "Largest difference",
    ]
    return f"""## RBF networks: speed and memory

Strict interpolation of {CENTERS:,} standard normal points at a width of 1, and prediction at
{PREDICTED:,} others, on one thread. Each figure is how many times as fast as SciPy's
`RBFInterpolator` netfit is, by medians of {REPEATS} alternating runs. *Fit* does what SciPy does:
from points to weights. *Whole job* is `train`, which also checks the table and scores every row.
These matrices are well conditioned, so netfit factorises in float32 and refines in float64. One
near to singular needs a factorisation in float64, and its fit takes 1.5 to 2 times as long.

{table(against, versus)}

*In the kernel* is the share of a prediction's time that goes from squared distances to kernel
values, mostly in NumPy's float64 `exp`, `log` or `sqrt`. NumPy vectorises the first two only with
AVX-512, so the ratio depends on the processor. Float32 would lose the agreement with SciPy.

`{{"type": "rbf"}}` with every default, on 8 inputs with noise of deviation 0.1, one thread and one
run. The RMSE is of {FRESH_ROWS:,} fresh rows. The number of centres bounds it, far above the noise:
in 8 dimensions, three times as many lower it by a sixth. The time includes learning widths and
scoring every row. The peak is the whole process's, with Python and the table.

{table(["Rows", "Seconds", "Peak memory", "Kernel chosen", "Centres", "RMSE"], streamed)}"""


def _against_scipy(
    kernel: KernelName, name: str, epsilon: float, degree: int, inputs: int
) -> list[object]:
    (x, y), (new, _) = _sample(CENTERS, inputs, 0), _sample(PREDICTED, inputs, 1)
    model = Rbf(kernel=kernel, centers=AllCenters(), width=1.0, degree=1 if degree else 0)
    spec = Spec(
        target="y", model=model, regularizer=NoRegularizer(), scaling="none", split=ALL_ROWS
    )

    def once() -> list[float]:
        theirs, their_fit = _timed(
            lambda: RBFInterpolator(x, y, kernel=name, epsilon=epsilon, degree=degree)
        )
        basis = Basis(kernel, x, np.ones(inputs), degree)
        _, fit = _timed(lambda: interpolate(basis, Points.of(Rows(x, y[:, None])), 0.0))
        result, job = _timed(lambda: train({**_columns(x), "y": y}, spec))
        expected, their_prediction = _timed(lambda: theirs(new))
        found, prediction = _timed(lambda: result.model.predict(_columns(new)))
        difference = np.abs(found.values[:, 0] - expected).max()
        share = _kernel_seconds(basis, new) / prediction
        return [their_fit, fit, job, their_prediction, prediction, share, difference]

    their_fit, fit, job, their_prediction, prediction, share, difference = np.median(
        [once() for _ in range(REPEATS)], axis=0
    )
    ratios = [_ratio(their_fit, ours) for ours in (fit, job)]
    ratios.append(_ratio(their_prediction, prediction))
    return [f"`{kernel}`", inputs, *ratios, f"{share:.0%}", f"{difference:.0e}"]


def _ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.1f}× ({ours:.2f} s)"


def _kernel_seconds(basis: Basis, x: Floats) -> float:
    blocks = (basis.distances.squares(x[block]) for block in kernel_blocks(len(x), CENTERS))
    return sum(_timed(partial(basis.kernel.apply, squares))[1] for squares in blocks)


def _streamed(rows: int) -> list[object]:
    x, y = _sample(rows, 8, 0)
    spec = Spec(target="y", model=Rbf(), split=ALL_ROWS)
    with threadpool_limits(1):
        result = train({**_columns(x), "y": y}, spec)
    assert isinstance(result.spec.model, Rbf)
    fresh_x, fresh_y = _sample(FRESH_ROWS, 8, 1)
    errors = result.model.predict(_columns(fresh_x)).values[:, 0] - fresh_y
    # Unlike getrusage's, this peak does not start at that of the parent process.
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return [
        f"{rows:,}",
        f"{result.seconds:.1f}",
        f"{peak / 1e6:,.0f} MB",
        f"`{result.spec.model.kernel}`",
        f"{result.details['centers']:,}",
        f"{np.sqrt(np.mean(errors**2)):.3f}",
    ]


def _sample(rows: int, inputs: int, seed: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(seed)
    x = random.normal(size=(inputs, rows))
    signal = np.sin(x[0] * x[1]) + np.abs(x[2]) + np.tanh(x[3:].sum(axis=0))
    return x.T, signal + 0.1 * random.normal(size=rows)


def _columns(x: Floats) -> Table:
    return {f"x{index}": column for index, column in enumerate(x.T)}


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began
