"""The default job against CatBoost and LightGBM, on tables that had no part in its development."""

from collections.abc import Sequence

from benchmarks._boosting import METHOD, compare


def measure(tables: Sequence[str] = ("holdout/general", "holdout/small"), splits: int = 3) -> str:
    return f"""## The default job against boosted trees

These are the public tables of `holdout/`, by whose scores no default was chosen. A general table
has {splits} splits.

{METHOD}

{compare(tables, splits, {})}"""
