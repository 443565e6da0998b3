"""Predictions for some of the examples."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.threads import in_order
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.table.columns import TablePart
from netfit_engine.validation.metrics import Metrics, score

BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Predicted:
    """Predictions `values`, as from `Model.values`, for the examples at the positions `rows`."""

    rows: Integers
    values: Floats

    @classmethod
    def of(cls, model: Model, examples: Examples, rows: Integers, threads: int = 1) -> "Predicted":
        values = np.empty((len(rows), model.output.width))

        def predict(block: slice) -> None:
            values[block] = model.values(TablePart(examples.table, rows[block]))

        list(in_order(predict, row_blocks(len(rows), BLOCK_ROWS), threads))
        return cls(rows, values)

    @classmethod
    def pooled(cls, parts: list["Predicted"]) -> "Predicted":
        return cls(
            np.concatenate([p.rows for p in parts]), np.concatenate([p.values for p in parts])
        )

    def only(self, rows: Integers) -> "Predicted":
        return self._where(np.isin(self.rows, rows, kind="table"))

    def without(self, rows: Integers) -> "Predicted":
        return self._where(np.isin(self.rows, rows, kind="table", invert=True))

    def _where(self, is_kept: Mask) -> "Predicted":
        return Predicted(self.rows[is_kept], self.values[is_kept])

    def sample(self, most: int) -> "Predicted":
        """Return up to `most` of the rows, chosen at random with a fixed seed."""
        kept = np.random.default_rng(0).permutation(len(self.rows))[:most]
        return Predicted(self.rows[kept], self.values[kept])

    def as_from(self, before: Model, after: Model) -> "Predicted":
        """Return these predictions of `before`, decoded instead by the targets of `after`."""
        if isinstance(before.output, ClassTarget):
            return self
        return Predicted(self.rows, after.output.decode(before.output.scaled(self.values)))

    def metrics(self, model: Model, examples: Examples) -> Metrics | None:
        """Return the scores of these predictions, or None if there are no rows."""
        if len(self.rows) == 0:
            return None
        weights = None if examples.weights is None else examples.weights[self.rows]
        groups = None if examples.groups is None else examples.groups[self.rows]
        actual = model.output.actual(examples.table)[self.rows]
        return score(model.output, actual, self.values, weights, groups, model.threshold)
