"""The test error of `{"type": "rbf"}` on three noisy public tables."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import table
from netfit_engine import Spec, train
from netfit_engine.families.rbf.options import Rbf
from netfit_engine.training.splits import Split

# How many of the standard splits are run, how many there are, and the best published error.
SETS = {"wine_quality_red": (20, 20, 0.61), "power_plant": (5, 20, 3.19), "protein": (2, 5, 3.85)}


def measure() -> str:
    header = ["Table", "Splits", "Test RMSE", "Range", "Best published", "Centres", "Seconds"]
    return f"""## RBF networks: accuracy

`{{"type": "rbf"}}` with every default, trained on all training rows of the standard 90/10 splits,
on one thread. The larger tables use only their first splits; the error is the mean over those.
Published errors are over all splits: WGBoost for the first two tables and concrete dropout for
protein, from table 1 of Matsubara, arXiv:2405.09536, whose row indices may differ from ours.

{table(header, map(_row, SETS))}"""


def _row(name: str) -> list[object]:
    splits, of, published = SETS[name]
    errors, centers, seconds = np.array([_trial(name, index) for index in range(splits)]).T
    return [
        name,
        f"{splits} of {of}",
        f"{errors.mean():.3f}",
        f"{errors.min():.3f} to {errors.max():.3f}",
        published,
        f"{np.median(centers):,.0f}",
        f"{np.median(seconds):.0f}",
    ]


def _trial(name: str, index: int) -> tuple[float, int, float]:
    (rows, test), target = standard_split(name, index), TARGETS[name]
    began = time.perf_counter()
    with threadpool_limits(1):
        result = train(rows, Spec(target=target, model=Rbf(), split=Split(validation=0, test=0)))
    seconds = time.perf_counter() - began
    errors = result.model.values(test)[:, 0] - test[target]
    return float(np.sqrt(np.mean(errors**2))), result.details["centers"], seconds
