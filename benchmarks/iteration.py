"""The cost of one LM iteration, of its JᵀJ and of one gradient, against PyTorch and bare BLAS."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import geometric_mean, median

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks._speed import SETS, Ask, History, peer
from benchmarks.harness.data import TARGETS, Table, standard_split
from benchmarks.harness.page import table
from netfit_engine import Resources, Spec, train
from netfit_engine.common.arrays import Floats
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.threads import in_order
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.misfit import PerceptronMisfit
from netfit_engine.families.mlp.options import Mlp
from netfit_engine.objective.losses import ErrorLoss
from netfit_engine.objective.misfit import JACOBIAN_ROWS, Misfit
from netfit_engine.objective.regularizers import NoRegularizer
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.preprocess.rows import Rows
from netfit_engine.validation.splits import Split

UNITS = 20
STEPS = {1: 15, 10: 5}
REPEATS = 30
ROUNDS = 3


@dataclass(frozen=True)
class Case:
    """One network on one table, at its first weights."""

    rows: Table
    spec: Spec
    misfit: Misfit
    weights: Floats
    for_peer: dict[str, Floats]

    @classmethod
    def of(cls, name: str, outputs: int) -> "Case":
        rows, targets = _with_outputs(name, outputs)
        spec = Spec(
            target=targets,
            model=Mlp(hidden=(UNITS,)),
            optimizer=LevenbergMarquardt(sampling=False),
            regularizer=NoRegularizer(),
            stopping=Stopping(max_iterations=STEPS[outputs], epsilon=None),
            split=Split(validation=0, test=0),
        )
        model = train(rows, replace(spec, stopping=Stopping(max_iterations=0))).model
        x, y = model.encoding.encode(rows), np.asfortranarray(model.output.encode(rows))
        layout = Layout((x.shape[1], UNITS, outputs), "tanh")
        weights = model.members[0].network.parameters()
        hidden, output = layout.matrices(weights)
        for_peer = {"x": x, "y": y, "hidden": hidden, "output": output}
        return cls(rows, spec, PerceptronMisfit(layout, ErrorLoss(), Rows(x, y)), weights, for_peer)

    def iteration_seconds(self, threads: int = 1) -> float:
        history = History()
        train(self.rows, self.spec, resources=Resources(threads=threads), observer=history)
        return float(np.median(np.diff([record.seconds for record in history.records])))


def measure() -> str:
    with threadpool_limits(1), peer("torch_network.py", "torch") as ask:
        measured = {name: _measure_set(name, ask) for name in SETS}
        arm = Case.of("kin8nm", 1)
        gain = median(arm.iteration_seconds(1) / arm.iteration_seconds(2) for _ in range(9))
        ceiling = median(_bare_seconds(arm, 1) / _bare_seconds(arm, 2) for _ in range(3))
    rows = [
        [name, *(f"{ours * 1e3:.3g} ms, {theirs / ours:.2f}×" for ours, theirs in pairs)]
        for name, pairs in measured.items()
    ]
    means = [
        geometric_mean(theirs / ours for ours, theirs in column)
        for column in zip(*measured.values(), strict=True)
    ]
    rows.append(["Geometric mean", *(f"**{mean:.2f}×**" for mean in means)])
    header = ["Set", "LM", "LM, 10 outputs", "JᵀJ", "Gradient, float32", "Gradient, float64"]
    return f"""## One iteration

A network of {UNITS} tanh units on the training rows of split 0, with one thread each. A cell gives
netfit's time and how many times faster that is than the peer, from medians of alternating runs.

- **LM**: an iteration of `train` with no penalty and `sampling` off, so that both sides form JᵀJ
  from all rows, against a step of torch-levenberg-marquardt in float32 with its Cholesky solver,
  from the same weights. The nine further outputs are fixed random functions of the inputs.
- **JᵀJ**: from the weights to the finished matrix, against a bare float32 `syrk` of a ready
  Jacobian of that shape, in the quicker of its two memory orders.
- **Gradient**: the cost and its gradient over all rows, against PyTorch's autograd.

{table(header, rows)}

On kin8nm an LM iteration runs **{gain:.2f}×** as fast on two threads as on one.
Bare `syrk` calls, shared out in the same way, gain
{ceiling:.2f}× on this machine. Only JᵀJ is shared out for so small a network: the gradient and the
solve are short calls, between which threads would wait for Python's lock.

Of an iteration, JᵀJ takes three quarters or more on the long sets, and under half on yacht.
On kin8nm and naval it is formed from pairs of inputs and of deltas, with fewer operations than
`syrk`. Elsewhere about three quarters of it is `syrk` itself. The rest is the forward and backward
pass and the writing of the Jacobian, which the bare `syrk` is spared, and which weigh most with few
weights or rows."""


def _measure_set(name: str, ask: Ask) -> list[tuple[float, float]]:
    """Our seconds and the peer's, for each column."""
    one, ten = Case.of(name, 1), Case.of(name, 10)
    rounds = [
        [
            (
                one.iteration_seconds(),
                ask(one.for_peer, task="iteration", steps=STEPS[1])["seconds"],
            ),
            (
                ten.iteration_seconds(),
                ask(ten.for_peer, task="iteration", steps=STEPS[10])["seconds"],
            ),
            _product_seconds(one),
            _gradient_seconds(one, np.float32, ask),
            _gradient_seconds(one, np.float64, ask),
        ]
        for _ in range(ROUNDS)
    ]
    return [(ours, theirs) for ours, theirs in np.median(rounds, axis=0)]


def _product_seconds(case: Case) -> tuple[float, float]:
    shape = (len(case.weights), len(case.misfit.rows))
    by_weight = np.random.default_rng(0).random(shape, dtype=np.float32)
    by_row = np.asfortranarray(by_weight)
    bare = min(_seconds(lambda: by_weight @ by_weight.T), _seconds(lambda: by_row @ by_row.T))
    return _seconds(lambda: case.misfit.gauss_newton(case.weights, np.float32)), bare


def _bare_seconds(case: Case, threads: int) -> float:
    blocks = row_blocks(len(case.misfit.rows), JACOBIAN_ROWS)
    block = np.ones((len(case.weights), blocks[0].stop), np.float32)
    return _seconds(lambda: list(in_order(lambda _: block @ block.T, blocks, threads)))


def _gradient_seconds(
    case: Case, precision: type[np.float32 | np.float64], ask: Ask
) -> tuple[float, float]:
    theirs = ask(case.for_peer, task="gradient", precision=precision.__name__, repeats=REPEATS)
    gradient = case.misfit.cost_and_gradient(case.weights, precision)[1]
    np.testing.assert_allclose(np.linalg.norm(gradient), theirs["norm"], rtol=1e-4)
    ours = _seconds(lambda: case.misfit.cost_and_gradient(case.weights, precision))
    return ours, theirs["seconds"]


def _seconds(work: Callable[[], object]) -> float:
    marks = [time.perf_counter()]
    for _ in range(REPEATS):
        work()
        marks.append(time.perf_counter())
    return float(np.median(np.diff(marks)))


def _with_outputs(name: str, outputs: int) -> tuple[Table, tuple[str, ...]]:
    rows = standard_split(name, 0)[0]
    inputs = [column for label, column in rows.items() if label != TARGETS[name]]
    x = np.array([(column - column.mean()) / column.std() for column in inputs if np.ptp(column)])
    directions = np.random.default_rng(0).normal(size=(outputs - 1, len(x))) / np.sqrt(len(x))
    further = {f"output {k}": np.sin(2 * sums) for k, sums in enumerate(directions @ x, start=2)}
    return rows | further, (TARGETS[name], *further)
