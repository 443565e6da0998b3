"""What the recipes of docs/jobs.md achieve. Nothing here is timed."""

import json

import numpy as np
import polars as pl

from benchmarks.harness.data import data_folder
from benchmarks.harness.page import table
from benchmarks.harness.service import Json, Service, Trained, running_service

SEEDS = range(10)
PRUNING_SEEDS = range(15)
ALL_ROWS = {"validation": 0, "test": 0}

EXACT_SINE: Json = {
    "target": "y",
    "model": {"hidden": [10]},
    "regularizer": {"type": "none"},
    "stopping": {"epsilon": None, "max_iterations": 1000},
    "split": ALL_ROWS,
}
NOISY_SINE: Json = {"target": "y", "model": {"hidden": [20]}, "split": ALL_ROWS}
DENSE: Json = {
    "target": "strength",
    "model": {"hidden": [50]},
    "regularizer": {"type": "bayesian"},
    "stopping": {"max_iterations": 100},
    "split": {"validation": 0},
}
PRUNED = DENSE | {
    "regularizer": {"type": "weight_elimination", "strength": 3e-4},
    "pruning": {"sparsity": 0.7},
}
DIGITS: Json = {"target": "digit", "task": "classification"}
WIDE_DIGITS = DIGITS | {
    "scaling": "minmax",
    "model": {"hidden": [100], "activation": "relu"},
    "stopping": {"max_iterations": 150},
}
LETTER: Json = {"target": "letter", "split": {"by": "order", "test": 0.2}}

Row = tuple[str, str, str]


def measure() -> str:
    with running_service() as service:
        digits = _digits(service, DIGITS), _digits(service, WIDE_DIGITS)
        sines = _exact_sine(service), *_noisy_sine(service)
        rows = [*sines, *_pruning(service), *digits, _letter(service)]
    return f"""## Recipes

Each row is a job's body, sent to `netfit serve` with seeds from 0 up. The seed draws the first
weights, the split and any noise. The strength of weight elimination was chosen among four by
cross-validation, and the second job for digits among six by validation accuracy. Both choices used
other seeds, whose splits share rows with these test parts. Nothing else was tuned.

{table(["Problem", "Job", "Result"], rows)}
"""


def _exact_sine(service: Service) -> Row:
    x = np.linspace(-3, 3, 200)
    results = [service.train({"x": x, "y": np.sin(x)}, **EXACT_SINE, seed=seed) for seed in SEEDS]
    errors = _scores(results, "train", "rmse")
    figure = f"Median RMSE of {len(errors)}: {np.median(errors):.1e} (worst {max(errors):.1e})"
    return "200 exact points of sin x on [−3, 3]", _shown(EXACT_SINE), figure


def _noisy_sine(service: Service) -> list[Row]:
    x, clean = np.linspace(-3, 3, 41), np.linspace(-3, 3, 500)
    rows = []
    for regularizer in ("bayesian", "none"):
        body: Json = NOISY_SINE | {"regularizer": {"type": regularizer}}
        errors = []
        for seed in SEEDS:
            y = np.sin(x) + np.random.default_rng(seed).normal(0, 0.1, len(x))
            trained = service.train({"x": x, "y": y}, **body, seed=seed)
            errors.append(trained.rmse({"x": clean, "y": np.sin(clean)}))
        figure = (
            f"Median RMSE of {len(errors)} on clean points: {np.median(errors):.3f} "
            f"({min(errors):.3f} to {max(errors):.3f})"
        )
        rows.append(("41 points of it, with noise 0.1", _shown(body), figure))
    return rows


def _pruning(service: Service) -> list[Row]:
    concrete = _read("concrete")
    dense, pruned = (
        [service.train(concrete, **body, seed=seed) for seed in PRUNING_SEEDS]
        for body in (DENSE, PRUNED)
    )
    before, after = (np.mean(_scores(results, "test", "rmse")) for results in (dense, pruned))
    sizes = [trained.result["details"]["pruning"] for trained in pruned]
    removed = np.mean([1 - size["weights"] / size["weights_before"] for size in sizes])
    units = np.mean([size["hidden"][0] for size in sizes])
    figure = (
        f"{after:.2f}, or {after / before:.2f} times that, with {removed:.1%} of the weights "
        f"removed and {units:.0f} units left"
    )
    return [
        ("concrete, dense", _shown(DENSE), f"Mean test RMSE of {len(dense)}: {before:.2f}"),
        ("concrete, pruned", _shown(PRUNED), figure),
    ]


def _digits(service: Service, body: Json) -> Row:
    digits = _read("digits")
    results = [service.train(digits, **body, seed=seed) for seed in SEEDS]
    scores = _scores(results, "test", "accuracy")
    figure = f"Mean test accuracy of {len(scores)}: {np.mean(scores):.4f} (worst {min(scores):.4f})"
    return "digits", _shown(body), figure


def _letter(service: Service) -> Row:
    (accuracy,) = _scores([service.train(_read("letter"), **LETTER, seed=0)], "test", "accuracy")
    problem = "letter: the first 16,000 rows train and validate, the last 4,000 test"
    return problem, _shown(LETTER), f"Test accuracy: {accuracy:.4f}"


def _read(name: str) -> pl.DataFrame:
    return pl.read_csv(data_folder() / "tabular" / f"{name}.csv", infer_schema_length=None)


def _scores(results: list[Trained], part: str, metric: str) -> list[float]:
    return [trained.result["metrics"][part][metric] for trained in results]


def _shown(body: Json) -> str:
    return f"`{json.dumps(body)}`"
