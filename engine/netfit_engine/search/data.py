"""The rows on which candidates compete. It holds no test row, unless the spec asks for a refit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.positions import union
from netfit_engine.families.base import Resources, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.validation.held_out import HeldOut
from netfit_engine.validation.splits import Partition


@dataclass(frozen=True)
class Fold:
    """Positions among the examples. `train` is shuffled, so that any head of it is a sample."""

    train: Integers
    held_out: Integers


@dataclass(frozen=True)
class SearchData:
    """All networks share the encoding of `template`, so that they can be members of one model."""

    encoder: Encoder
    resources: Resources
    partition: Partition
    folds: tuple[Fold, ...]
    final_rows: Integers

    @classmethod
    def of(cls, prepared: Prepared, resources: Resources) -> "SearchData":
        examples, partition = prepared.examples, prepared.partition
        random = np.random.default_rng([examples.spec.seed, 2])
        pairs = [(fold.train, fold.test) for fold in prepared.folds]
        pairs = pairs or [(partition.train, partition.validation)]
        if any(len(part) == 0 for pair in pairs for part in pair):
            raise SpecError("split", "Too few rows are left to judge networks by. Use mlp or rbf.")
        folds = tuple(Fold(random.permutation(train), held_out) for train, held_out in pairs)
        seen = union(partition.train, partition.validation)
        final_rows = random.permutation(
            prepared.everything.train if examples.spec.split.refit else seen
        )
        return cls(Encoder.learn(examples, seen), resources, partition, folds, final_rows)

    @property
    def examples(self) -> Examples:
        return self.encoder.examples

    @property
    def spec(self) -> Spec:
        return self.examples.spec

    @property
    def template(self) -> Model:
        return self.encoder.template

    @cached_property
    def shape(self) -> Shape:
        return self.encoder.shape(len(self.folds[0].train), has_validation=True)

    @cached_property
    def held_out_rows(self) -> Integers:
        return np.concatenate([fold.held_out for fold in self.folds])

    @cached_property
    def held_out(self) -> HeldOut:
        return self.judges(self.held_out_rows)

    def judges(self, positions: Integers, codes: bool = False) -> HeldOut:
        return HeldOut(self.encoder.rows(positions, codes), self.examples.classes is not None)

    def spec_of(self, candidate: Candidate, iterations: int | None = None, rows: int = 0) -> Spec:
        """A planned spec of its own, with no validation rows. Raises SpecError if too large."""
        rows = rows or self.shape.rows
        shape = replace(self.shape, rows=rows, most_rows=rows)
        network = candidate.spec(self.spec.network, rows, iterations)
        planned = FAMILIES[candidate.family].plan(network, shape, self.resources, ())
        split = replace(self.spec.split, validation=0.0, folds=None)
        return replace(self.spec.with_network(planned.spec), split=split)

    def affordable_rows(self, candidate: Candidate, seconds: float) -> int:
        """How many rows one network can learn from in this time; 0 if it is past the memory."""
        try:
            planned = self.spec_of(candidate).network
        except SpecError:
            return 0
        return candidate.affordable_rows(planned, self.shape, seconds)
