"""The model `auto` against CatBoost and LightGBM, on the everyday tables."""

from collections.abc import Sequence

from benchmarks._boosting import compare


def measure(tables: Sequence[str] | None = None, splits: int = 3, seconds: int = 60) -> str:
    """`seconds` is the longer of two budgets, and six times the other."""
    jobs = {
        f"{budget:g} s": {"model": {"type": "auto"}, "stopping": {"max_seconds": budget}}
        for budget in (seconds, seconds / 6)
    }
    return f"""## `auto` against boosted trees

The method of the section above, on {splits} of its splits, with `"model": {{"type": "auto"}}`
and two budgets, on a server with one slot and one thread. A budget is time on the clock, with one
server on each of the machine's cores. The peers are fitted again in this run, at their defaults:
they are not tuned, and have no time limit.
The search, too, was developed on the tables of `everyday/`.

{compare(tables, splits, jobs)}"""
