"""One update of a wide network by SOAP, against the same in PyTorch."""

from statistics import geometric_mean
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks._speed import Ask, History, peer
from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from netfit_engine import Model, Soap, Spec, Split, Stopping, Table, Wide, train
from netfit_engine.families.wide.backprop import EMBEDDING_RATE, Batch, WideLayout
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.objective.losses import ErrorLoss
from netfit_engine.optimize.soap import BASIS_STEPS, FACTOR_STEPS
from netfit_engine.preprocess.rows import Rows
from netfit_engine.table.frames import as_table

USUAL, LARGE = (64, 64, 64), (256, 256, 256)
CASES = [(name, USUAL) for name in ("diamonds", "house_sales", "bike_hour", "pol")]
BATCH_SIZE, BATCHES, EPOCHS, ROUNDS = 256, 32, 4, 3


def measure() -> str:
    with threadpool_limits(1), peer("torch_wide.py", "torch") as ask:
        measured = {case: _seconds(*case, ask) for case in [*CASES, ("diamonds", LARGE)]}
    rows = [
        [
            name,
            f"3 × {hidden[0]}",
            *(f"{s * 1e3:.2f} ms" for s in pair),
            f"{pair[1] / pair[0]:.2f}×",
        ]
        for (name, hidden), pair in measured.items()
    ]
    mean = geometric_mean(measured[case][1] / measured[case][0] for case in CASES)
    rows.insert(len(CASES), ["Geometric mean", "", "", "", f"**{mean:.2f}×**"])
    return f"""## A step of the wide network

One update by SOAP on {BATCH_SIZE} rows, in float32 on one thread, with its share of the
eigenvectors' renewal. netfit's time is that of `train`'s epochs over their updates, and so includes
each epoch's check of the cost. PyTorch runs the same embeddings and layers eagerly, with autograd,
and the same SOAP written with its fused operations. Both must give the same first gradient.
Figures are medians of {ROUNDS} alternating runs.

{table(["Table", "Units", "netfit", "PyTorch", "As fast by"], rows)}"""


def _seconds(name: str, hidden: tuple[int, ...], ask: Ask) -> tuple[float, float]:
    split = EverydaySplit.of(name, 0)
    rows = as_table(split.training.head(BATCHES * BATCH_SIZE), labels=set(split.categorical))
    spec = Spec(
        target=split.target,
        categorical=split.categorical,
        task="regression",
        model=Wide(hidden=hidden),
        optimizer=Soap(batch_size=BATCH_SIZE, learning_rate=0.005),
        stopping=Stopping(max_iterations=EPOCHS),
        split=Split(validation=0, test=0),
    )
    rounds = []
    for _ in range(ROUNDS):
        history = History()
        arrays, norm = _for_peer(train(rows, spec, observer=history).model, rows)
        ours = (history.records[-1].seconds - history.records[0].seconds) / (EPOCHS * BATCHES)
        schedule = {"factor_steps": FACTOR_STEPS, "basis_steps": BASIS_STEPS}
        theirs = ask(arrays, batch_size=BATCH_SIZE, updates=EPOCHS * BATCHES, **schedule)
        np.testing.assert_allclose(theirs["norm"], norm, rtol=1e-3)
        rounds.append((ours, theirs["seconds"]))
    return tuple(np.median(rounds, axis=0))


def _for_peer(model: Model, table: Table) -> tuple[dict[str, Any], float]:
    """The model's layers with new embeddings, its rows, and the norm of their gradient."""
    network = model.members[0].network
    assert isinstance(network, WideNetwork)
    rows = Rows(model.encoding.encode(table, codes=True), model.output.encode(table))
    layout = WideLayout(network, rows, np.float32)
    layout._first_curves[:] = layout._first_tables[:] = 0
    batch, vector = layout.batch(rows), layout.vector(np.random.default_rng(0)).astype(np.float32)
    assert isinstance(batch, Batch)
    arrays = {f"block{at}": block for at, block in enumerate(layout._matrices(vector))} | {
        "cosines": layout._cosines,
        "embedding_rate": EMBEDDING_RATE,
        "numbers": batch.numbers,
        "slots": layout._slots[batch.knots],
        "shares": batch.shares[..., 1],
        "codes": layout._trained_codes[batch.codes],
        "y": batch.y,
    }
    gradient = layout.cost_and_gradient(vector, batch, ErrorLoss().value_and_slopes)[1]
    return arrays, float(np.linalg.norm(gradient)) / len(batch)
