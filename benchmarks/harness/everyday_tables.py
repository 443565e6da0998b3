"""The tables that are compared with boosted trees, split, in the form that each learner takes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.harness.catalogue import public_tables

TEST_SHARE = 0.2
SMALL_FOLDS = 5
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class EverydaySplit:
    """`classes` are sorted, and None for a regression. Columns of `text` are `categorical` too."""

    frame: pl.DataFrame
    target: str
    categorical: tuple[str, ...]
    classes: list[Any] | None
    training_rows: NDArray[np.int64]
    test_rows: NDArray[np.int64]
    text: tuple[str, ...]

    @classmethod
    def of(cls, name: str, index: int) -> Self:
        """Return a table's split with this `index`, made as suits its kind.

        A `small` table is cut into folds, one of `groups` into folds of whole groups, and one in
        `time` before its last horizons. Any other is split 80/20 with that seed.
        """
        (table,) = public_tables([name])
        frame = pl.read_csv(table.path, infer_schema_length=None, try_parse_dates=True)
        target, is_regression = table.target, table.facts["task"] == "regression"
        classes = None if is_regression else frame[target].unique().sort().to_list()
        # An index may leave out the columns of words, which can only be categorical.
        words = frame.drop(target).select(pl.col(pl.String)).columns
        categorical = tuple(dict.fromkeys([*table.facts["categorical"], *words]))
        if table.kind == "small":
            shuffled = np.random.default_rng(0).permutation(frame.height)
            is_test = np.arange(frame.height) % SMALL_FOLDS == index
            test, training = shuffled[is_test], shuffled[~is_test]
        elif table.kind == "groups":
            groups = frame[table.facts["group"]].rank("dense").to_numpy().astype(int) - 1
            folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % SMALL_FOLDS
            test, training = np.flatnonzero(folds == index), np.flatnonzero(folds != index)
        elif table.kind == "time":
            steps_left = frame[table.facts["time"]].rank("dense", descending=True).to_numpy() - 1
            horizons = steps_left // table.facts["horizon"]
            test, training = np.flatnonzero(horizons == index), np.flatnonzero(horizons > index)
        else:
            shuffled = np.random.default_rng(index).permutation(frame.height)
            test, training = np.split(shuffled, [round(TEST_SHARE * frame.height)])
        text = tuple(table.facts.get("text", ()))
        return cls(frame, target, categorical, classes, training, test, text)

    @property
    def training(self) -> pl.DataFrame:
        return self.frame[self.training_rows]

    @property
    def test_inputs(self) -> pl.DataFrame:
        return self.frame[self.test_rows].drop(self.target)

    def number_names(self) -> list[str]:
        return self._numbers().columns

    def _numbers(self) -> pl.DataFrame:
        dates = [name for name, kind in self.frame.schema.items() if kind in (pl.Date, pl.Datetime)]
        timed = [name for name in dates if self.frame.schema[name] == pl.Datetime]
        return self.frame.select(
            *(pl.col(name).rank("dense").fill_null(0) for name in self.categorical),
            pl.exclude(self.target, *self.categorical, *dates),
            *(pl.col(name).dt.epoch("d") for name in dates),
            *(pl.col(name).dt.hour().name.suffix(" hour") for name in timed),
            *(pl.col(name).dt.ordinal_day().name.suffix(" day") for name in dates),
            *(pl.col(name).dt.weekday().name.suffix(" weekday") for name in dates),
        )

    def as_numbers(self) -> dict[str, NDArray[np.float64]]:
        """For the peers. The categorical columns come first, with 0 for a missing level."""
        numbers = self._numbers().cast(pl.Float64).to_numpy()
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

    def coverage(self, answer: dict[str, Any]) -> float:
        """Return the share of the test rows that lie within a prediction's bounds or sets."""
        actual = self.frame[self.target][self.test_rows]
        if self.classes:
            return float(np.mean([y in own for y, own in zip(actual, answer["sets"], strict=True)]))
        y = actual.to_numpy()
        return float(np.mean((answer["lower"] <= y) & (y <= answer["upper"])))

    def _actual(self) -> NDArray[np.float64]:
        """The target's values, or their positions in `classes`."""
        target = self.frame[self.target]
        return (target.rank("dense") - 1 if self.classes else target).cast(pl.Float64).to_numpy()
