"""The twelve everyday tables, split, in the form that each learner takes."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.harness.data import data_folder

TEST_SHARE = 0.2
SMALLEST_PROBABILITY = 1e-15


def index() -> dict[str, dict[str, Any]]:
    """Each table's `task`, `target`, `rows`, and its `categorical` columns and `dates`."""
    return dict(json.loads((data_folder() / "everyday" / "index.json").read_text()))


@dataclass(frozen=True)
class EverydaySplit:
    """`classes` are sorted, and None for a regression."""

    frame: pl.DataFrame
    target: str
    categorical: tuple[str, ...]
    classes: list[Any] | None
    training_rows: NDArray[np.int64]
    test_rows: NDArray[np.int64]

    @classmethod
    def of(cls, name: str, seed: int) -> Self:
        facts = index()[name]
        frame = pl.read_csv(data_folder() / "everyday" / f"{name}.csv", infer_schema_length=None)
        frame = frame.with_columns(pl.col(date).str.to_date() for date in facts["dates"])
        target, is_regression = facts["target"], facts["task"] == "regression"
        classes = None if is_regression else frame[target].unique().sort().to_list()
        shuffled = np.random.default_rng(seed).permutation(frame.height)
        test, training = np.split(shuffled, [round(TEST_SHARE * frame.height)])
        return cls(frame, target, tuple(facts["categorical"]), classes, training, test)

    @property
    def training(self) -> pl.DataFrame:
        return self.frame[self.training_rows]

    @property
    def test_inputs(self) -> pl.DataFrame:
        return self.frame[self.test_rows].drop(self.target)

    def as_numbers(self) -> dict[str, NDArray[np.float64]]:
        """For the peers. The categorical columns come first, with 0 for a missing level."""
        dates = [name for name, kind in self.frame.schema.items() if kind == pl.Date]
        x = self.frame.select(
            *(pl.col(name).rank("dense").fill_null(0) for name in self.categorical),
            pl.exclude(self.target, *self.categorical, *dates),
            *(pl.col(name).dt.epoch("d") for name in dates),
            *(pl.col(name).dt.ordinal_day().name.suffix(" day") for name in dates),
            *(pl.col(name).dt.weekday().name.suffix(" weekday") for name in dates),
        )
        numbers = x.cast(pl.Float64).to_numpy()
        return {
            "x": numbers[self.training_rows],
            "y": self._actual()[self.training_rows],
            "test_x": numbers[self.test_rows],
        }

    def error(self, predictions: NDArray[np.float64]) -> float:
        """The RMSE of values (N,), or the log loss of probabilities (N, classes)."""
        actual = self._actual()[self.test_rows]
        if self.classes is None:
            return float(np.sqrt(np.mean((predictions - actual) ** 2)))
        of_truth = predictions[np.arange(len(actual)), actual.astype(int)]
        return float(-np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).mean())

    def _actual(self) -> NDArray[np.float64]:
        """The target's values, or their positions in `classes`."""
        target = self.frame[self.target]
        return (target.rank("dense") - 1 if self.classes else target).cast(pl.Float64).to_numpy()
