"""A quick network on some of the rows, to settle how to treat a column or to give a baseline."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.options import Choice, settled
from netfit_engine.families.base import TaskName
from netfit_engine.families.registry import SMALL_MODEL
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Blend
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preparation.extrapolation import levelled
from netfit_engine.preparation.quick import quick_member
from netfit_engine.preprocess.scaling import size_of
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import as_numbers, summarize
from netfit_engine.validation.metrics import score

MOST_TRAINING_ROWS, MOST_JUDGING_ROWS = 2000, 2000
# A step takes the square of the inputs, so a category of more levels enters by its effects.
MOST_PILOT_LEVELS = 6


@dataclass(frozen=True)
class PilotErrors:
    """`costs` are each target's mean squared error on its transform's scale, or the log loss.

    `plain_costs` are on a straight scale. On that, both count in the pilot's `units`.
    """

    residuals: Floats
    costs: Floats
    plain_costs: Floats

    @property
    def cost(self) -> float:
        """The geometric mean of the `costs`."""
        return float(np.exp(np.log(self.costs.clip(min=1e-300)).mean()))

    def persistence(self, order: Integers) -> float:
        """The correlation between the errors of neighbours in this order."""
        centred = (self.residuals - self.residuals.mean(axis=0))[order]
        squares = (centred**2).sum(axis=0).clip(min=1e-300)
        return float(((centred[1:] * centred[:-1]).sum(axis=0) / squares).mean())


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

    def predict(
        self, network: Choice, transforms: dict[str, Treatment] | None, *, levels: bool
    ) -> tuple[Model, Floats]:
        """Its model, and its values for the judging rows."""
        table = self.examples.part(self.train).table
        transforms = transforms and {
            name: "effects"
            if treatment == "one_hot" and summarize(name, table[name]).distinct > MOST_PILOT_LEVELS
            else treatment
            for name, treatment in transforms.items()
        }
        spec = replace(
            self.examples.spec, transforms=transforms, model=Blend(), loss="squared_error"
        )
        examples = replace(self.examples, spec=spec)
        encoder = Encoder.learn(examples, self.train)
        task: TaskName = settled(spec.task)
        member = quick_member(network, task, encoder.template.encoding, encoder.rows(self.train))
        model = replace(encoder.template, members=(member,))
        model = levelled(model, examples, self.train) if levels else model
        return model, model.values(examples.part(self.judging).table)

    def errors(self, transforms: dict[str, Treatment]) -> "PilotErrors":
        model, values = self.predict(SMALL_MODEL, transforms, levels=True)
        targets, actual = model.output, model.output.actual(self.examples.table)[self.judging]
        if isinstance(targets, ClassTarget):
            residuals = values - np.equal.outer(actual, range(targets.width))
            log_loss = np.array([score(targets, actual, values)["log_loss"]])
            return PilotErrors(residuals, log_loss, log_loss)
        is_log = [transform.name == "log" for transform in targets.transforms]
        errors = targets.scaled(values) - targets.scaled(actual.astype(np.float64))
        errors *= targets.scales / np.where(is_log, 1.0, self.units)
        plain = (values - actual) / self.units
        return PilotErrors(errors, (errors**2).mean(axis=0), (plain**2).mean(axis=0))

    @property
    def units(self) -> Floats:
        """Of each numeric target's errors, so that their squares neither overflow nor vanish."""
        table, names = self.examples.table, self.examples.spec.targets
        return np.array([size_of(as_numbers(table[name])) for name in names])
