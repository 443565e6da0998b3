"""The default job against RealMLP, a network whose defaults were tuned on many tables."""

from collections.abc import Sequence

from benchmarks._boosting import compare


def measure(tables: Sequence[str] = ("holdout/general", "holdout/small"), splits: int = 1) -> str:
    return f"""## The default job against RealMLP

This is the method of the first section, on the first {splits} of its splits. The peer is
pytabkit's RealMLP with its tuned defaults (Holzmüller and others, 2024). It takes no missing
numbers, so it gets each as the training rows' median. As a classifier it stops early by the log
loss, on which it is scored, and then goes without label smoothing, as its authors advise.

{compare(tables, splits, {}, ["RealMLP"])}"""
