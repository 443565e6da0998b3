"""How often prediction intervals hold rows that the model never saw, and how tightly."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

import numpy as np

from benchmarks._speed import as_arrays, peer
from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from netfit_engine import Spec, train
from netfit_engine.common.arrays import Floats

PROBABILITY = 0.9
LARGE, LARGE_SPLITS = ("kin8nm", "naval", "power_plant", "protein"), 3
METHOD = """## Prediction intervals

90% intervals on the first {splits} standard splits, or {large} of a table over 5,000 rows.
A default job is given the 90%, of which it holds out its own rows to calibrate, and is asked about
the other 10%. The peer is MAPIE's conformalised quantile regression on LightGBM at its defaults,
which holds out the same share. The interval score is the width plus 20 times any miss, in the
target's units; lower is better. All are means over the splits."""


def measure(tables: Sequence[str] = tuple(TARGETS), splits: int = 10) -> str:
    peer_python("learners")
    counts = {name: min(splits, LARGE_SPLITS) if name in LARGE else splits for name in tables}
    with ProcessPoolExecutor(2) as pool:
        runs = {
            name: [pool.submit(_split, name, i) for i in range(counts[name])] for name in tables
        }
        means = {name: np.mean([run.result() for run in runs[name]], axis=0) for name in tables}
    rows = [
        [
            name,
            f"{rmse:.4g}",
            f"{held:.1%}",
            f"{peer_held:.1%}",
            f"{ours:.4g}",
            f"{theirs:.4g}",
            f"{ours / theirs:.2f}",
        ]
        for name, (rmse, held, ours, peer_held, theirs) in means.items()
    ]
    ratio = geometric_mean(figures[2] / figures[4] for figures in means.values())
    header = ["Table", "RMSE", "Held", "MAPIE held", "Interval score", "MAPIE's", "Ratio"]
    method = METHOD.format(splits=splits, large=min(splits, LARGE_SPLITS))
    return f"{method}\n\n{table(header, [*rows, ['Geometric mean', *[''] * 5, f'{ratio:.2f}']])}"


def _split(name: str, index: int) -> list[float]:
    """netfit's RMSE, and then the coverage and the interval score of netfit and of the peer."""
    (seen, unseen), target = standard_split(name, index), TARGETS[name]
    result = train(seen, Spec(target=target, seed=index))
    answer, truth = result.model.predict(unseen, interval=PROBABILITY), unseen[target]
    assert answer.lower is not None
    assert answer.upper is not None
    # A small table is scored by folds, and then the peer gets the usual share.
    share = result.spec.split.test or 0.15
    with peer("mapie_cqr.py") as ask:
        arrays = as_arrays(seen, unseen, target)
        theirs = ask(arrays, probability=PROBABILITY, calibration_share=share, seed=index)
    return [
        float(np.sqrt(np.mean((answer.values[:, 0] - truth) ** 2))),
        *_scores(answer.lower[:, 0], answer.upper[:, 0], truth),
        *_scores(np.array(theirs["lower"]), np.array(theirs["upper"]), truth),
    ]


def _scores(lower: Floats, upper: Floats, truth: Floats) -> tuple[float, float]:
    misses = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    scores = upper - lower + 2 / (1 - PROBABILITY) * misses
    return float(np.mean(misses == 0)), float(scores.mean())
