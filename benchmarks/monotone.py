"""Jobs with `monotone`, against CatBoost with the same constraints."""

import sys
from collections.abc import Sequence
from statistics import geometric_mean, mean

import numpy as np
import polars as pl

from benchmarks._speed import peer
from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.page import table
from benchmarks.harness.service import Service, on_each_core

# By table, the inputs in which its target should rise, and those in which it should fall.
CONSTRAINTS = {
    "house_sales": (["sqft_living", "grade", "view", "condition"], []),
    "adult": (["education-num", "hours-per-week", "capital-gain"], []),
    "fiat500": (["engine_power"], ["km", "age_in_days"]),
    "heloc": (["ExternalRiskEstimate", "AverageMInFile"], ["NetFractionRevolvingBurden"]),
    "miami_housing": (["TOT_LVG_AREA", "LND_SQFOOT", "SPEC_FEAT_VAL"], ["OCEAN_DIST"]),
    "insurance": (["age", "bmi", "children"], []),
    "credit_default": (["PAY_0", "PAY_2", "PAY_3"], ["LIMIT_BAL"]),
    "pima_diabetes": (["glucose", "bmi", "pedigree"], []),
}
HOLDOUT = ("miami_housing", "insurance", "credit_default", "pima_diabetes")
SWEPT_ROWS, SWEEP = 100, 25


def measure(tables: Sequence[str] = HOLDOUT, splits: int = 3) -> str:
    cases = [(name, index) for name in tables for index in range(splits)]
    runs = np.reshape(list(on_each_core(_run, cases)), (len(tables), splits, -1))
    rows, ratios = [], []
    for name, (ours, theirs, cost, seconds, their_seconds, falls) in zip(
        tables, runs.transpose(0, 2, 1), strict=True
    ):
        ratios.append(mean(ours) / mean(theirs))
        rising, falling = CONSTRAINTS[name]
        figures = [f"{ratios[-1]:.2f}", f"{mean(cost):.2f}", f"{sum(falls):.0f}"]
        times = [f"{mean(one):.1f} s" for one in (seconds, their_seconds)]
        rows.append([name, ", ".join(rising), ", ".join(falling), *figures, *times])
    header = ["Table", "Increasing", "Decreasing", "Over CatBoost", "Cost", "Violations"]
    overall = ["All", "", "", f"**{geometric_mean(ratios):.2f}**", "", "", "", ""]
    return f"""## Monotone inputs

This is the method of the first section, with {splits} splits of each table. CatBoost gets the same
constraints as its `monotone_constraints`. *Cost* is the held-out error over that of the job without
them, as the job itself reports it, and netfit's time includes that second model. *Violations*
counts the steps that go the wrong way when each input is swept over twice its range, in
{SWEPT_ROWS} test rows.

{table([*header, "CPU time", "CatBoost's"], [*rows, overall])}"""


def _run(service: Service, case: tuple[str, int]) -> list[float]:
    split, (rising, falling) = EverydaySplit.of(*case), CONSTRAINTS[case[0]]
    signs = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
    monotone = dict.fromkeys(rising, "increasing") | dict.fromkeys(falling, "decreasing")
    labels = [name for name in split.categorical if name not in signs]
    trained = service.train(split.training, split.target, categorical=labels, monotone=monotone)

    def predicted(rows: pl.DataFrame) -> np.ndarray:
        return np.array(trained.predict(rows)["probabilities" if split.classes else "predictions"])

    falls = 0
    for name, sign in signs.items():
        low, high = np.quantile(split.frame[name].drop_nulls(), [0, 1])
        sweep = pl.DataFrame({name: np.linspace(low, high, SWEEP) * 2 - (low + high) / 2})
        rows = (
            split.test_inputs.head(SWEPT_ROWS)
            .drop(name)
            .join(sweep, how="cross", maintain_order="left_right")
        )
        values = predicted(rows).reshape(SWEPT_ROWS, SWEEP, -1)[:, :, -1]
        falls += int((sign * np.diff(values) < -1e-12 * np.abs(values).max()).sum())
    columns = split.number_names()
    with peer("boosted_trees.py", "learners") as ask:
        theirs = ask(
            split.as_numbers(),
            name="CatBoost",
            classifies=bool(split.classes),
            categorical=[columns.index(name) for name in labels],
            monotone=[signs.get(name, 0) for name in columns],
        )
    errors = [
        split.error(predicted(split.test_inputs)),
        split.error(np.array(theirs["predictions"])),
    ]
    cost = trained.result["details"]["monotone_cost"][split.target]
    print(case, errors, file=sys.stderr, flush=True)
    return [*errors, cost["with"] / cost["without"], trained.cpu_seconds, theirs["seconds"], falls]
