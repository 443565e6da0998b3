"""The model `auto` against published errors and scikit-learn, on the standard splits."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from benchmarks._speed import as_arrays, peer
from benchmarks.harness.data import CLASSES, TARGETS, Table, data_folder, standard_split
from benchmarks.harness.page import table
from benchmarks.harness.peers import peer_python
from benchmarks.harness.service import Service, on_each_core

PUBLISHED = {
    "yacht": (0.476, "c"),
    "energy": (0.42, "a"),
    "concrete": (4.15, "a"),
    "wine_quality_red": (0.61, "a"),
    "kin8nm": (0.07, "b"),
    "naval": (0.000015, "d"),
    "power_plant": (3.19, "a"),
    "protein": (3.85, "b"),
}
LARGE = ("kin8nm", "naval", "power_plant", "protein", "letter")
IDENTIFIERS = ("PassengerId", "Name", "Ticket", "Cabin")
LETTER_TRAINING_ROWS = 16_000
CLASS_FOLDS = 5
LARGE_BUDGET_FACTOR = 6


@dataclass(frozen=True)
class Scores:
    """Test RMSE or accuracy on one split. `time_used` is auto's share of its budget."""

    auto: float
    mlp: float
    boosting: float
    time_used: float


def measure(
    tables: Sequence[str] = (*PUBLISHED, *CLASSES), splits: int = 20, seconds: int = 20
) -> str:
    """`seconds` is the budget on a small set, and `splits` the most that any set has."""
    peer_python("learners")
    runs = [(name, split) for name in tables for split in range(min(splits, _splits(name)))]
    # The long runs go first, so that the cores finish together.
    runs.sort(key=lambda run: run[0] not in LARGE)
    scored = on_each_core(partial(_score, small_seconds=seconds), runs)
    by_set = {
        name: [scores for run, scores in zip(runs, scored, strict=True) if run[0] == name]
        for name in tables
    }
    return _section(by_set, seconds, min(splits, CLASS_FOLDS))


def _splits(name: str) -> int:
    if name in CLASSES:
        return 1 if name == "letter" else CLASS_FOLDS
    return 5 if name in LARGE else 20


def _score(service: Service, run: tuple[str, int], small_seconds: int) -> Scores:
    name, split = run
    classifies, target = name in CLASSES, (TARGETS | CLASSES)[name]
    training, test = _class_split(name, split) if classifies else standard_split(name, split)
    seconds = small_seconds * (LARGE_BUDGET_FACTOR if name in LARGE else 1)
    trained = service.train(
        training,
        target,
        task="classification" if classifies else "regression",
        model={"type": "auto"},
        stopping={"max_seconds": seconds},
        split={"test": 0},
        seed=split,
    )
    if classifies:
        ours = np.mean(np.array(trained.predict(test)["predictions"]) == test[target])
    else:
        ours = trained.rmse(test)
    arrays = as_arrays(training, test, target)
    with peer("sklearn_defaults.py") as ask:
        mlp, boosting = (
            ask(arrays, name=learner, classifies=classifies, seed=split)["score"]
            for learner in ("mlp", "boosting")
        )
    scores = Scores(float(ours), mlp, boosting, trained.result["seconds"] / seconds)
    print(name, split, scores, file=sys.stderr, flush=True)
    return scores


def _class_split(name: str, fold: int) -> tuple[Table, Table]:
    """All learners get the same numbers: labels numbered, and categories one-hot."""
    frame = pl.read_csv(data_folder() / "tabular" / f"{name}.csv", infer_schema_length=None)
    frame = frame.drop(IDENTIFIERS, strict=False).with_columns(pl.col(CLASSES[name]).rank("dense"))
    frame = frame.to_dummies(pl.selectors.string()).cast(pl.Float64)
    is_test = np.random.default_rng(0).permutation(frame.height) % CLASS_FOLDS == fold
    if name == "letter":
        is_test = np.arange(frame.height) >= LETTER_TRAINING_ROWS
    training = {column.name: column.to_numpy()[~is_test] for column in frame}
    return training, {column.name: column.to_numpy()[is_test] for column in frame}


def _means(runs: Sequence[Scores]) -> tuple[float, float, float]:
    auto, mlp, boosting = np.mean([(run.auto, run.mlp, run.boosting) for run in runs], axis=0)
    return auto, mlp, boosting


def _standard_error(runs: Sequence[Scores]) -> float:
    if len(runs) == 1:
        return 0.0
    return float(np.std([run.auto for run in runs], ddof=1) / np.sqrt(len(runs)))


def _lead(runs: Sequence[Scores], other_rmse: float) -> float:
    """How far auto's RMSE is below another, or 0 within a standard error of it."""
    lead = other_rmse - _means(runs)[0]
    return lead if abs(lead) > _standard_error(runs) else 0.0


def _tally(leads: Iterable[float]) -> str:
    signs = np.sign(list(leads))
    return f"ahead on {sum(signs > 0)}, level on {sum(signs == 0)} and behind on {sum(signs < 0)}"


def _regression_row(name: str, runs: Sequence[Scores]) -> list[str]:
    (auto, mlp, boosting), (published, source) = _means(runs), PUBLISHED[name]
    ours = f"{auto:.4g} ± {_standard_error(runs):.2g}"
    others = [f"{other:.4g} ({auto / other:.2f})" for other in (published, mlp, boosting)]
    others[0] += f" [{source}]"
    return [name, str(len(runs)), f"**{ours}**" if _lead(runs, published) > 0 else ours, *others]


def _section(by_set: dict[str, list[Scores]], seconds: int, folds: int) -> str:
    regressions = {name: runs for name, runs in by_set.items() if name in PUBLISHED}
    accuracies = {
        name: np.round(_means(runs), 4) for name, runs in by_set.items() if name in CLASSES
    }
    regression = table(
        ["Set", "Splits", "auto", "Best published", "MLP", "Boosting"],
        (_regression_row(*item) for item in regressions.items()),
    )
    classification = table(
        ["Set", "auto", "MLP", "Boosting"],
        ([name, *(f"{mean:.4f}" for mean in means)] for name, means in accuracies.items()),
    )
    published = _tally(_lead(runs, PUBLISHED[name][0]) for name, runs in regressions.items())
    by_rmse, by_accuracy = (
        [_tally(_lead(runs, _means(runs)[i]) for runs in regressions.values()) for i in (1, 2)],
        [_tally(means[0] - means[i] for means in accuracies.values()) for i in (1, 2)],
    )
    time_used = [run.time_used for runs in by_set.values() for run in runs]
    return f"""## Accuracy of `auto`

One configuration for all sets, on one core: {seconds} s for each split of a small set, and
{seconds * LARGE_BUDGET_FACTOR} s for {", ".join(LARGE)}.
Each search is a job on `netfit serve` that is given only the training rows, and the predict route
answers for the test rows. Each of the machine's cores has a server with one slot and one thread.
The peers are scikit-learn's MLP, on scaled inputs and targets, and its HistGradientBoosting, both
at their defaults and with no time limit.

Mean test RMSE on the standard splits, with its standard error. In brackets is auto's error as a
share of the other's. Within one standard error is level, and bold is ahead of the best published
figure. Against that figure, auto is {published};
against the MLP, {by_rmse[0]};
against boosting, {by_rmse[1]}.

{regression}

[a] WGBoost and [b] concrete dropout, from table 1 of Matsubara, arXiv:2405.09536: the same
protocol, with the same rows not confirmed. [c] A deep and [d] a sparse Gaussian process, from
hughsalimbeni/bayesian_benchmarks, on other random 90/10 splits; the last is given there only as
0.001 of the target's deviation, so a few per cent either way is a tie.

Test accuracy, as the mean over {folds} seeded folds. For letter, the first
{LETTER_TRAINING_ROWS:,} rows train and the others test.
Against the MLP, auto is {by_accuracy[0]};
against boosting, {by_accuracy[1]}.

{classification}

A search took a median of {np.median(time_used):.0%} of its budget, and at most
{max(time_used):.0%}. [Where it is weak](auto.md#where-it-is-weak) has likely causes of its losses.
"""
