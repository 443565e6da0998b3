"""Prediction intervals whose width depends on the row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.registry import read_network
from netfit_engine.model.ensemble import Ensemble
from netfit_engine.model.member import Member
from netfit_engine.model.uncertainty import Answers, Uncertainty, read_scores
from netfit_engine.preprocess.targets import NumericTargets, Targets
from netfit_engine.table.document import Document, Section

# A novelty of 2 adds this width to each side, in scaled units. The addition grows quadratically, up
# to a largest novelty.
UNFAMILIAR_WIDTH, MOST_NOVELTY = 1.5, 3.0
INPUT_LIMIT = 4.0


@dataclass(frozen=True)
class Noise:
    """A model of the size and the asymmetry of one target's errors, in scaled units.

    The typical error is `size` times the mean of the `members`, which read the scaled prediction
    and the model's `inputs`. `sides` (2, n) are its factors below and above the prediction. They
    are interpolated linearly between the predicted values in `knots` (n,).
    """

    size: float
    knots: Floats
    sides: Floats
    inputs: Integers
    members: tuple[Member, ...] = ()

    def sizes(self, x: Floats, predicted: Floats) -> Floats:
        if not self.members:
            return predicted * 0 + self.size
        return self.size * self._ensemble(self.own_inputs(x, predicted))

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble(self.members)

    def own_inputs(self, x: Floats, predicted: Floats) -> Floats:
        own = (
            np.concatenate([predicted, x[:, self.inputs]], axis=1)
            if len(self.inputs)
            else predicted
        )
        limited: Floats = own / np.sqrt(own * own * INPUT_LIMIT**-2 + 1)
        return limited

    def reordered(self, inputs: Integers) -> "Noise":
        return replace(self, inputs=np.argsort(inputs)[self.inputs])

    def leans(self, predicted: Floats) -> Floats:
        """Return the factors (N, 2) of the spread below and above each prediction."""
        if len(self.knots) == 1:
            return predicted * 0 + self.sides[:, 0]
        passed = (predicted - self.knots[:-1]) / np.diff(self.knots)
        changes: Floats = np.minimum(np.maximum(passed, 0), 1) @ np.diff(self.sides).T
        return changes + self.sides[:, 0]

    def to_document(self) -> Document:
        return {
            "size": self.size,
            "knots": self.knots.tolist(),
            "sides": self.sides.tolist(),
            "inputs": self.inputs.tolist() or None,
            "networks": [member.network.to_document() for member in self.members] or None,
        }

    @classmethod
    def from_document(cls, section: Section, width: int) -> "Noise":
        section.allow_only("size", "knots", "sides", "inputs", "networks")
        knots = section.array("knots", (None,))
        sides = section.array("sides", (2, len(knots)))
        if (np.diff(knots) <= 0).any() or sides.min() <= 0:
            raise section.error("knots", "must ascend, and their sides must be above 0.")
        inputs = section.array("inputs", (None,)) if section.has("inputs") else np.empty(0)
        if not np.isin(inputs, np.arange(width)).all():
            raise section.error("inputs", f"must be whole numbers from 0 to {width - 1}.")
        networks = [
            read_network(one, 1 + len(inputs))
            for one in (section.sections("networks") if section.has("networks") else ())
        ]
        if any(network.outputs != 1 for network in networks):
            raise section.error("networks", "must each have one output.")
        members = tuple(Member(network, link="log") for network in networks)
        return cls(
            section.number("size", positive=True), knots, sides, inputs.astype(np.intp), members
        )


@dataclass(frozen=True)
class RowWidth(Uncertainty):
    """Intervals whose conformal score is the scaled error over the row's spread on that side.

    A bound stays within the target's `limits` (2, K), unless the prediction itself is beyond them.
    """

    targets: NumericTargets
    noise: tuple[Noise, ...]
    limits: Floats

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        predicted, below, above = self.spreads(answers)
        lower = self._free.decode(predicted - quantiles * below)
        upper = self._free.decode(predicted + quantiles * above)
        return within_limits(answers.values, lower, upper, self.limits)

    def scores_of(self, answers: Answers, actual: Floats) -> Floats:
        predicted, below, above = self.spreads(answers)
        errors = self._free.scaled(actual) - predicted
        return np.asarray(np.maximum(-errors / below, errors / above))

    def spreads(self, answers: Answers) -> tuple[Floats, Floats, Floats]:
        """Return the scaled predictions (N, K), and the spreads of the errors below and above."""
        predicted, sides = self._free.scaled(answers.values), []
        for k, noise in enumerate(self.noise):
            sizes = noise.sizes(answers.x, predicted[:, [k]])
            sizes = np.sqrt(sizes * sizes + answers.disagreement[:, [k]])
            sides.append(sizes * noise.leans(predicted[:, [k]]))
        excess = np.minimum(np.maximum(answers.novelty, 1), MOST_NOVELTY) - 1
        spreads = (
            np.concatenate(sides, axis=1) * (1 + 2 * excess) + UNFAMILIAR_WIDTH * excess * excess
        )
        below, above = (self.widened(spreads[:, side::2], answers.unknown) for side in (0, 1))
        return predicted, below, above

    def reordered(self, inputs: Integers) -> "RowWidth":
        return replace(self, noise=tuple(one.reordered(inputs) for one in self.noise))

    def to_document(self) -> Document:
        own = {
            "type": "row_width",
            "scores": self.scores.tolist(),
            "noise": [noise.to_document() for noise in self.noise],
            "limits": self.limits.tolist(),
        }
        return {"uncertainty": own}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        (section := model.section("uncertainty")).allow_only("type", "scores", "noise", "limits")
        scores = read_scores(section, "scores", targets, of_classes=False)
        assert isinstance(targets, NumericTargets)
        noise = read_noise(section, inputs, targets)
        return cls(scores, targets, noise, section.array("limits", (2, targets.width)))

    @cached_property
    def _free(self) -> NumericTargets:
        return self.targets.unbounded()


def read_noise(section: Section, inputs: int, targets: Targets) -> tuple[Noise, ...]:
    noise = tuple(Noise.from_document(one, inputs) for one in section.sections("noise"))
    if len(noise) != targets.width:
        raise section.error("noise", "must have an entry for each target.")
    return noise


def within_limits(values: Floats, lower: Floats, upper: Floats, limits: Floats) -> list[Floats]:
    lower = np.where(values >= limits[0], np.maximum(lower, limits[0]), lower)
    upper = np.where(limits[1] >= values, np.minimum(upper, limits[1]), upper)
    # Rounding in the scaling and its inverse may put a bound on the wrong side of the prediction.
    return [np.minimum(lower, values), np.maximum(upper, values)]
