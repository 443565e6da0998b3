"""Fits a quick network to a sample of rows, to choose a column's treatment or give a baseline."""

from dataclasses import dataclass, replace
from functools import cached_property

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
from netfit_engine.preprocess.text import EmbeddedTexts
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import Categorical, Column, as_categorical, as_numbers, summarize
from netfit_engine.validation.metrics import score

MOST_TRAINING_ROWS, MOST_VALIDATION_ROWS = 2000, 2000
# A step's cost is quadratic in the inputs, so a feature with more levels is target-encoded.
MOST_PILOT_LEVELS = 6


@dataclass(frozen=True)
class PilotErrors:
    """A pilot's errors on its validation rows.

    `costs` are each target's mean squared error on its transformed scale, or a classifier's log
    loss. `plain_costs` are the same without the transform. Untransformed errors are measured in the
    pilot's `units`.
    """

    residuals: Floats
    costs: Floats
    plain_costs: Floats

    @property
    def cost(self) -> float:
        """The geometric mean of the `costs`."""
        return float(np.exp(np.log(self.costs.clip(min=1e-300)).mean()))

    def persistence(self, order: Integers) -> float:
        """Return the lag-1 autocorrelation of the residuals, taken in this order."""
        centred = (self.residuals - self.residuals.mean(axis=0))[order]
        squares = (centred**2).sum(axis=0).clip(min=1e-300)
        return float(((centred[1:] * centred[:-1]).sum(axis=0) / squares).mean())


@dataclass(frozen=True)
class Pilot:
    """A quick fit to the rows `train`, scored on `validation`. Both index the examples."""

    examples: Examples
    train: Integers
    validation: Integers

    @classmethod
    def on(cls, examples: Examples, ordered: Integers) -> "Pilot":
        """Return a pilot that trains on the first 70% of `ordered` and validates on the rest."""
        random, (first, last) = (
            np.random.default_rng(0),
            np.split(ordered, [7 * len(ordered) // 10]),
        )
        train = np.sort(random.permutation(first)[:MOST_TRAINING_ROWS])
        return cls(examples, train, np.sort(random.permutation(last)[:MOST_VALIDATION_ROWS]))

    def predict(
        self, network: Choice, transforms: dict[str, Treatment] | None, *, levels: bool
    ) -> tuple[Model, Floats]:
        """Fit the `network`, and return its model and its predictions for the validation rows.

        With `levels`, the model is clipped beyond the range of its training rows.
        """
        table, labels = self.examples.part(self.train).table, self._texts_as_labels
        transforms = transforms and {
            name: "effects"
            if name in labels
            or (
                treatment == "one_hot" and summarize(name, table[name]).distinct > MOST_PILOT_LEVELS
            )
            else treatment
            for name, treatment in transforms.items()
        }
        spec = replace(
            self.examples.spec, transforms=transforms, model=Blend(), loss="squared_error"
        )
        examples = replace(self.examples, spec=spec).with_columns(labels)
        encoder = Encoder.learn(examples, self.train)
        task: TaskName = settled(spec.task)
        member = quick_member(network, task, encoder.template.encoding, encoder.rows(self.train))
        model = replace(encoder.template, members=(member,))
        model = levelled(model, examples, self.train) if levels else model
        return model, model.values(examples.part(self.validation).table)

    def errors(self, transforms: dict[str, Treatment]) -> "PilotErrors":
        """Fit a small network with these treatments, and return its validation errors."""
        model, values = self.predict(SMALL_MODEL, transforms, levels=True)
        targets, actual = model.output, model.output.actual(self.examples.table)[self.validation]
        if isinstance(targets, ClassTarget):
            residuals = values - np.equal.outer(actual, range(targets.width))
            log_loss = np.array([score(targets, actual, values)["log_loss"]])
            return PilotErrors(residuals, log_loss, log_loss)
        is_log = [transform.name == "log" for transform in targets.transforms]
        errors = targets.scaled(values) - targets.scaled(actual.astype(np.float64))
        errors *= targets.scales / np.where(is_log, 1.0, self.units)
        plain = (values - actual) / self.units
        return PilotErrors(errors, (errors**2).mean(axis=0), (plain**2).mean(axis=0))

    @cached_property
    def _texts_as_labels(self) -> dict[str, Column]:
        """Words take longer to learn than a pilot, so it learns only the texts that repeat."""
        spec = self.examples.spec
        names = (name for name in spec.features or () if spec.treatment(name) == "text")
        texts = {name: as_categorical(self.examples.table[name]) for name in names}
        return {
            name: Categorical(np.where(one.are_repeated, one.codes, -1), one.levels)
            for name, one in texts.items()
            if not isinstance(one, EmbeddedTexts)
        }

    @property
    def units(self) -> Floats:
        """A unit for each numeric target, in which squared errors neither overflow nor vanish."""
        table, names = self.examples.table, self.examples.spec.targets
        return np.array([size_of(as_numbers(table[name])) for name in names])
