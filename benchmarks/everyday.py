"""The default job against CatBoost and LightGBM, on the tables that people bring to those."""

from collections.abc import Sequence

from benchmarks._boosting import compare
from benchmarks.harness.service import CPU_TIME


def measure(tables: Sequence[str] | None = None, splits: int = 3) -> str:
    """`tables` may name the groups `general` and `small`, as in `tuning/small`."""
    results = compare(tables, splits, {"netfit": {}})
    return f"""## The default job against boosted trees

Public tables with skewed amounts, counts, categories, dates and classes, each in {splits} shuffled
80/20 splits, with seeds from 0. A table of the kind `small` has five shuffled folds instead. Every
learner is at its defaults on one thread, is given the 80%, and is told the task and which columns
are categorical. netfit is reached through `netfit serve`: the 80% are uploaded as Parquet, a job
names `target`, `task` and `categorical`, and the predict route answers for the other 20%. So any
rows that it holds out come from the 80%. It gets dates as dates; the peers get each as its day
number, its day of the year and its weekday. All are measured in the same run, with one split
on each core at a time.

Error is the RMSE or the log loss on the other 20%, and a peer's time is the CPU time of its `fit`.
{CPU_TIME}

Errors and times are averaged over a table's splits. A ratio is the geometric mean over the tables,
and a table is won by the lower mean error, however small the margin.

The defaults were developed on the tables of `everyday/`, with an inner split of the first split's
80%, whose rows are among the other splits' test rows. The tables of `tuning/` are for development
too. Other tables, such as those of `holdout/`, may therefore show a smaller lead.

{results}"""
