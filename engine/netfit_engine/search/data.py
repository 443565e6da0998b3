"""The rows on which candidates compete. It holds no test row, unless the spec asks for a refit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.families.base import Resources, Rows, Shape
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.planning import jacobian_rows
from netfit_engine.model.model import Model
from netfit_engine.search.candidates import RECIPES, Candidate, RbfCandidate
from netfit_engine.training.examples import Examples
from netfit_engine.training.planning import plan_network
from netfit_engine.training.spec import Spec
from netfit_engine.training.splits import Division

# A modest core. It is not measured, so that all workers size a trial alike.
OPERATIONS_PER_SECOND = 3e10
RBF_ROWS_PER_SECOND = 20_000
# Levenberg-Marquardt takes its curvature from a sample of about this size.
CURVATURE_ROWS_PER_WEIGHT = 8
# Keeps one confidently wrong row from deciding a search.
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Fold:
    """Positions among the examples. `train` is shuffled, so that any head of it is a sample."""

    train: Integers
    held_out: Integers


@dataclass(frozen=True)
class Arena:
    """All networks share the encoding of `blank`, so that they can be members of one model."""

    spec: Spec
    examples: Examples
    resources: Resources
    division: Division
    folds: tuple[Fold, ...]
    final_rows: Integers
    blank: Model

    @classmethod
    def of(cls, spec: Spec, examples: Examples, resources: Resources) -> "Arena":
        lineup, random = examples.lineup(), np.random.default_rng([spec.seed, 2])
        division = lineup.divide(spec.split)
        pairs = [(fold.train, fold.test) for fold in lineup.folds(spec.split)]
        pairs = pairs or [(division.train, division.validation)]
        if any(len(part) == 0 for pair in pairs for part in pair):
            raise SpecError("split", "Too few rows are left to judge networks by. Use mlp or rbf.")
        folds = tuple(Fold(random.permutation(train), held_out) for train, held_out in pairs)
        seen = np.union1d(division.train, division.validation)
        blank = Model(*examples.part(seen).learn_encoding(None), ())
        final_rows = random.permutation(np.arange(len(examples)) if spec.split.refit else seen)
        return cls(spec, examples, resources, division, folds, final_rows, blank)

    @cached_property
    def shape(self) -> Shape:
        rows = len(self.folds[0].train)
        return Shape(rows, True, self.blank.encoding.width, self.blank.output.width)

    @cached_property
    def held_out_rows(self) -> Integers:
        return np.concatenate([fold.held_out for fold in self.folds])

    @cached_property
    def held_out(self) -> Rows:
        return self.rows(self.held_out_rows)

    def rows(self, positions: Integers) -> Rows:
        return self.examples.part(positions).encode(self.blank.encoding, self.blank.output)

    def evidence(self, values: Floats, rows: Rows) -> Floats:
        """What `cost` needs of predictions, in a form whose mean is that of a blend.

        That is each row's errors (N, K), or the probability (N, 1) given to its class.
        """
        if self.blank.classes is None:
            return values - rows.y
        return np.asarray((values * rows.y).sum(axis=1, keepdims=True))

    def cost(self, evidence: Floats, rows: Rows) -> Floats:
        """The mean of ½‖e‖², or the log loss, over the last two axes."""
        if self.blank.classes is None:
            losses = 0.5 * np.square(evidence).sum(axis=-1)
        else:
            losses = -np.log(evidence[..., 0].clip(min=LEAST_PROBABILITY))
        return np.asarray(np.average(losses, axis=-1, weights=rows.weights))

    def spec_of(self, candidate: Candidate, iterations: int | None = None, rows: int = 0) -> Spec:
        """A planned spec of its own, with no validation rows. Raises SpecError if too large."""
        split = replace(self.spec.split, validation=0.0, folds=None)
        shape = replace(self.shape, rows=rows or self.shape.rows)
        spec = candidate.spec(replace(self.spec, split=split), shape.rows, iterations)
        return plan_network(spec, shape, self.resources, None).spec

    def affordable_rows(self, candidate: Candidate, seconds: float) -> int:
        """How many rows one network can learn from in this time; 0 if it is past the memory."""
        try:
            spec = self.spec_of(candidate)
        except SpecError:
            return 0
        if isinstance(candidate, RbfCandidate):
            return (
                len(self.examples)
                if candidate.on_all_points
                else int(RBF_ROWS_PER_SECOND * seconds)
            )
        sizes = (self.shape.inputs, *candidate.hidden, self.shape.outputs)
        layout, recipe = Layout(sizes, candidate.activation), RECIPES[candidate.method]
        for_each_row, for_each_step = 6 * layout.size + 50 * sum(sizes), 0.0
        if recipe.optimizer.curvature:
            sample = min(self.shape.rows, CURVATURE_ROWS_PER_WEIGHT * layout.size)
            passes = math.sqrt(jacobian_rows(spec, layout))
            for_each_step = layout.size**2 * (layout.size + passes * sample) / 2
        operations = seconds * OPERATIONS_PER_SECOND / recipe.fewest_iterations
        return max(0, int((operations - for_each_step) / for_each_row))
