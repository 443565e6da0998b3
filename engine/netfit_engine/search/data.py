"""The rows on which candidates compete. It holds no test row, unless the spec asks for a refit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.data.rows import Rows
from netfit_engine.families.base import Resources, Shape
from netfit_engine.families.candidate import Candidate
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.model import Model
from netfit_engine.training.examples import Examples
from netfit_engine.training.spec import Spec
from netfit_engine.training.splits import Partition

# Keeps one confidently wrong row from deciding a search.
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Fold:
    """Positions among the examples. `train` is shuffled, so that any head of it is a sample."""

    train: Integers
    held_out: Integers


@dataclass(frozen=True)
class SearchData:
    """All networks share the encoding of `template`, so that they can be members of one model."""

    spec: Spec
    examples: Examples
    resources: Resources
    partition: Partition
    folds: tuple[Fold, ...]
    final_rows: Integers
    template: Model

    @classmethod
    def of(cls, spec: Spec, examples: Examples, resources: Resources) -> "SearchData":
        row_order, random = examples.row_order(), np.random.default_rng([spec.seed, 2])
        partition = row_order.divide(spec.split)
        pairs = [(fold.train, fold.test) for fold in row_order.folds(spec.split)]
        pairs = pairs or [(partition.train, partition.validation)]
        if any(len(part) == 0 for pair in pairs for part in pair):
            raise SpecError("split", "Too few rows are left to judge networks by. Use mlp or rbf.")
        folds = tuple(Fold(random.permutation(train), held_out) for train, held_out in pairs)
        seen = np.union1d(partition.train, partition.validation)
        template = Model(*examples.part(seen).learn_encoding(None), ())
        final_rows = random.permutation(np.arange(len(examples)) if spec.split.refit else seen)
        return cls(spec, examples, resources, partition, folds, final_rows, template)

    @cached_property
    def shape(self) -> Shape:
        rows, model = len(self.folds[0].train), self.template
        types = {feature.name: feature.type for feature in model.features}
        return Shape(rows, rows, True, types, model.encoding.width, model.output.width)

    @cached_property
    def held_out_rows(self) -> Integers:
        return np.concatenate([fold.held_out for fold in self.folds])

    @cached_property
    def held_out(self) -> Rows:
        return self.rows(self.held_out_rows)

    def rows(self, positions: Integers) -> Rows:
        return self.examples.part(positions).encode(self.template.encoding, self.template.output)

    def residuals(self, values: Floats, rows: Rows) -> Floats:
        """What `cost` needs of predictions, in a form whose mean is that of a blend.

        That is each row's errors (N, K), or the probability (N, 1) given to its class.
        """
        if self.template.classes is None:
            return values - rows.y
        return np.asarray((values * rows.y).sum(axis=1, keepdims=True))

    def cost(self, residuals: Floats, rows: Rows) -> Floats:
        """The mean of ½‖e‖², or the log loss, over the last two axes."""
        if self.template.classes is None:
            losses = 0.5 * np.square(residuals).sum(axis=-1)
        else:
            losses = -np.log(residuals[..., 0].clip(min=LEAST_PROBABILITY))
        return np.asarray(np.average(losses, axis=-1, weights=rows.weights))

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
