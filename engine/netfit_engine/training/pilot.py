"""A quick small network, whose errors on some of the training rows settle how to treat a column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import settled
from netfit_engine.data.targets import ClassTarget
from netfit_engine.data.treatments import Treatment
from netfit_engine.families.base import NetworkSpec, Resources, Shape, Task
from netfit_engine.families.registry import FAMILIES, PILOT_MODEL
from netfit_engine.optimize.run import Run
from netfit_engine.training.encoder import Encoder
from netfit_engine.training.examples import Examples
from netfit_engine.training.finishing import levelled
from netfit_engine.training.members import fit_member
from netfit_engine.training.metrics import score
from netfit_engine.training.spec import Spec

MOST_TRAINING_ROWS, MOST_JUDGING_ROWS = 2000, 2000
# Of a method's usual iterations.
EFFORT = 0.1


@dataclass(frozen=True)
class Pilot:
    """It learns from `train` and predicts `judging`, both positions among the examples."""

    examples: Examples
    train: Integers
    judging: Integers

    @classmethod
    def on(cls, examples: Examples, ordered: Integers) -> "Pilot":
        """It learns from the first 70% of these rows, and is judged on the others."""
        random, (first, last) = (
            np.random.default_rng(0),
            np.split(ordered, [7 * len(ordered) // 10]),
        )
        train = np.sort(random.permutation(first)[:MOST_TRAINING_ROWS])
        return cls(examples, train, np.sort(random.permutation(last)[:MOST_JUDGING_ROWS]))

    def errors(self, transforms: dict[str, Treatment]) -> Floats:
        """Each target's mean squared error (K,) in its transform's units, or the log loss (1,)."""
        spec = replace(self.examples.spec, transforms=transforms, model=PILOT_MODEL, loss="auto")
        examples = replace(self.examples, spec=spec)
        encoder = Encoder.learn(examples, self.train)
        rows, run = encoder.rows(self.train), Run()
        network = self._plan(spec, encoder.shape(len(rows), has_validation=False))
        task = Task(network, encoder.template.encoding, rows, None, 0, Resources())
        model = replace(encoder.template, members=(fit_member(task, run, None)[0],))
        values = levelled(model, examples, self.train).values(examples.part(self.judging).table)
        targets, actual = model.output, model.output.actual(examples.table)[self.judging]
        if isinstance(targets, ClassTarget):
            return np.array([score(targets, actual, values)["log_loss"]])
        errors = (
            targets.scaled(values) - targets.scaled(actual.astype(np.float64))
        ) * targets.scales
        return np.asarray((errors**2).mean(axis=0))

    def _plan(self, spec: Spec, shape: Shape) -> NetworkSpec[Any]:
        usual = Spec(target=spec.target, task=spec.task, model=PILOT_MODEL).network
        planned = FAMILIES[PILOT_MODEL.type].plan(usual, shape, Resources(), ()).spec
        iterations = round(EFFORT * (settled(planned.stopping.max_iterations) or 0))
        return replace(planned, stopping=replace(planned.stopping, max_iterations=iterations))
