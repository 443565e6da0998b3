"""The stages of a job. Each trains a whole model on its own partition of the rows.

The first gives the model that is scored. `split.folds` adds one stage for each fold, and
`split.refit` a last one on all rows.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from netfit_engine.common.arrays import Integers
from netfit_engine.common.options import settled
from netfit_engine.common.positions import union
from netfit_engine.model.model import Model
from netfit_engine.planning.models import fold_count, fold_share
from netfit_engine.planning.spec import AutoModel, Spec
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.validation.splits import Partition

FIRST, REFIT = 0, -1


@dataclass(frozen=True)
class Stage:
    """Networks train on the `folds`, or on all the rows that are `learned` from."""

    index: int
    folds: list[Partition]
    learned: Integers
    encoder: Encoder

    @property
    def label(self) -> str | None:
        """What the history calls it. The folds of a cross-validation are not shown there."""
        return {FIRST: "training", REFIT: "refit"}.get(self.index)


class Stages:
    """Makes each stage when it is asked for. Every process that has the table makes the same."""

    def __init__(self, prepared: Prepared, parent: Model | None) -> None:
        self.prepared, self.parent = prepared, parent
        self.get = lru_cache(maxsize=2)(self._make)

    @property
    def spec(self) -> Spec:
        return self.prepared.examples.spec

    @cached_property
    def partitions(self) -> list[Partition]:
        """Of each stage but the refit. A search validates on `split.folds` in its only stage."""
        is_search = isinstance(self.spec.model, AutoModel)
        return [self.prepared.partition, *([] if is_search else self.prepared.folds)]

    def _make(self, index: int) -> Stage:
        partition = self.prepared.everything if index == REFIT else self.partitions[index]
        if index != REFIT and self.spec.mixes and self.parent is None:
            folds, learned = self._racing_folds(partition), partition.learning
        else:
            count = self.spec.ensemble if self.spec.bagging and index != REFIT else 1
            folds = self.prepared.order.bags(partition, count)
            learned = union(*(fold.train for fold in folds))
        encoder = Encoder.learn(self.prepared.examples, learned, self.parent)
        return Stage(index, folds, learned, encoder)

    def _racing_folds(self, partition: Partition) -> list[Partition]:
        """Return the folds on which candidates are compared."""
        if isinstance(self.spec.model, AutoModel) and self.spec.split.folds:
            return [Partition(f.train, f.test, partition.test) for f in self.prepared.folds[::-1]]
        rows, split = len(self.prepared.examples), self.spec.split
        share = settled(split.validation) or fold_share(rows)
        count = fold_count(rows, share)
        # The share is one of all rows, and the test rows are not among those that are divided.
        share = min(share / (1 - settled(split.test)), 1 / count if count > 1 else 1)
        return self.prepared.for_folds[1].validation_folds(partition, count, share)
