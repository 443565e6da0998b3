"""The model `auto` against CatBoost and LightGBM, on tables that had no part in its development."""

from collections.abc import Sequence

from benchmarks._boosting import compare


def measure(
    tables: Sequence[str] = ("holdout/general",), splits: int = 1, seconds: int = 60
) -> str:
    fields = {"model": {"type": "auto"}, "stopping": {"max_seconds": seconds}}
    return f"""## `auto` against boosted trees

This is the method of the first section, on the first {splits} of its splits, with the model `auto`
for {seconds} s on one thread. The peers are fitted again at their defaults, and are not tuned.

{compare(tables, splits, fields)}"""
