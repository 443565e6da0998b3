"""The default job against CatBoost and LightGBM, on the tables that people bring to those."""

from collections.abc import Sequence

from benchmarks._boosting import PROCESSES, compare


def measure(tables: Sequence[str] | None = None, splits: int = 3) -> str:
    results = compare(tables, splits, {"netfit": {}})
    return f"""## The default job against boosted trees

Public tables with skewed amounts, counts, categories, dates and classes, each in {splits} shuffled
80/20 splits, with seeds from 0. Every learner is at its defaults on one thread, is given the 80%,
and is told the task and which columns are categorical. netfit runs
`train(table, Spec(target=…, categorical=…, task=…))`, so any rows that it holds out come from the
80%. It gets dates as dates; the peers get each as its day number, its day of the year and its
weekday. All are measured in the same run, in {PROCESSES} single-threaded processes side by side.

Error is the RMSE or the log loss on the other 20%, and time is the CPU time of training. Both are
averaged over a table's splits. A ratio is the geometric mean over the tables, and a table is won
by the lower mean error, however small the margin.

The defaults were developed on these tables, with an inner split of the first split's 80%. Those
rows are among the other splits' test rows, so other tables may show a smaller lead.

{results}"""
