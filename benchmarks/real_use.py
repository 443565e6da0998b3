"""The default job on new subjects and on later rows, where a random split is optimistic."""

from collections.abc import Sequence

from benchmarks._boosting import compare


def measure(tables: Sequence[str] = ("holdout/groups", "holdout/time"), splits: int = 1) -> str:
    return f"""## New subjects and later rows

This is the method of the first section, but with other test rows. A table of *groups* has several
rows for each subject, and is cut into five folds of whole subjects. A table in *time* is tested on
its last horizon, from {splits} origin. No learner is told which column names the subjects or the
time.

{compare(tables, splits, {}, ["CatBoost"])}"""
