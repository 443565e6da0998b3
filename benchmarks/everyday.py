"""The default job against CatBoost and LightGBM, on larger tables that it was developed on."""

from collections.abc import Sequence

from benchmarks._boosting import compare


def measure(tables: Sequence[str] = ("everyday",), splits: int = 3) -> str:
    return f"""## The default job on the everyday tables

This is the method of the first section, with {splits} splits of each table of `everyday/`. The
defaults were developed on these tables and those of `tuning/`, so the lead here overstates that on
yours.

{compare(tables, splits, {})}"""
