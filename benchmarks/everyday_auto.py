"""The model `auto` against CatBoost and LightGBM, on the everyday tables."""

from collections.abc import Sequence

from benchmarks._boosting import PROCESSES, compare
from netfit_engine import AutoModel, Stopping


def measure(tables: Sequence[str] | None = None, splits: int = 3, seconds: int = 60) -> str:
    results = compare(tables, splits, model=AutoModel(), stopping=Stopping(max_seconds=seconds))
    return f"""## `auto` against boosted trees

The method of the section above, on its first {splits} splits, with `"model": {{"type": "auto"}}`
and a budget of {seconds} s on one thread. The budget is time on the clock, while {PROCESSES}
single-threaded processes run side by side. The peers are fitted again in this run, at their
defaults: they are not tuned, and have no time limit.

{results}"""
