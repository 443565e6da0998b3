"""The test error of `{"type": "rbf"}` on three noisy public tables."""

from collections.abc import Sequence

import numpy as np

from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import table
from benchmarks.harness.service import CPU_TIME, Service, running_service

# How many of the standard splits are run, how many there are, and the best published error.
SETS = {"wine_quality_red": (20, 20, 0.61), "power_plant": (5, 20, 3.19), "protein": (2, 5, 3.85)}


def measure(tables: Sequence[str] = tuple(SETS), splits: int = 20) -> str:
    """`splits` is the most that any table has."""
    with running_service() as service:
        rows = [_row(service, name, splits) for name in tables]
    header = ["Table", "Splits", "Test RMSE", "Range", "Best published", "Centres", "CPU seconds"]
    return f"""## RBF networks: accuracy

`{{"type": "rbf"}}` with every default, trained on all training rows of the standard 90/10 splits,
as a job on `netfit serve` with one thread. The predict route answers for the test rows.
The larger tables use only their first splits; the error is the mean over those.
Published errors are over all splits: WGBoost for the first two tables and concrete dropout for
protein, from table 1 of Matsubara, arXiv:2405.09536, whose row indices may differ from ours.

{CPU_TIME}

{table(header, rows)}"""


def _row(service: Service, name: str, most_splits: int) -> list[object]:
    splits, of, published = SETS[name]
    trials = [_trial(service, name, index) for index in range(min(splits, most_splits))]
    errors, centers, seconds = np.array(trials).T
    return [
        name,
        f"{len(trials)} of {of}",
        f"{errors.mean():.3f}",
        f"{errors.min():.3f} to {errors.max():.3f}",
        published,
        f"{np.median(centers):,.0f}",
        f"{np.median(seconds):.0f}",
    ]


def _trial(service: Service, name: str, index: int) -> tuple[float, int, float]:
    (rows, test), target = standard_split(name, index), TARGETS[name]
    trained = service.train(rows, target, model={"type": "rbf"}, split={"validation": 0, "test": 0})
    return trained.rmse(test), trained.result["details"]["centers"], trained.cpu_seconds
