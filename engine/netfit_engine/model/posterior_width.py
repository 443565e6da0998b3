"""Intervals from a Gaussian process, which shrink at its training rows and grow between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.families.network import GaussianProcess
from netfit_engine.model.member import Member, process_among
from netfit_engine.model.row_width import MOST_NOVELTY, Noise, read_noise, within_limits
from netfit_engine.model.uncertainty import (
    Answers,
    Posterior,
    Uncertainty,
    read_scores,
)
from netfit_engine.preprocess.targets import NumericTargets, Targets
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class PosteriorWidth(Uncertainty):
    """Intervals whose conformal score is the scaled error over the predicted standard deviation.

    If the process's single noise level does not suit all rows, that deviation is multiplied by the
    sizes from each target's `noise`. A bound stays within the target's `limits` (2, K), unless the
    prediction itself is beyond them.
    """

    targets: NumericTargets
    process: GaussianProcess
    limits: Floats
    noise: tuple[Noise, ...] = ()

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        variances = self.process.variance(answers.x[:, : self.process.inputs])
        deviations = np.sqrt(variances + self.process.noise + answers.disagreement)
        # Inputs saturate beyond the data, which hides from the process how far away a row is. So
        # the interval also widens with the novelty.
        doubt = 2 * np.minimum(np.maximum(answers.novelty, 1), MOST_NOVELTY) - 1
        predicted = self._free.scaled(answers.values)
        if self.noise:
            sizes = [one.sizes(answers.x, predicted[:, [k]]) for k, one in enumerate(self.noise)]
            deviations = deviations * np.concatenate(sizes, axis=1)
        spreads = quantiles * self.widened(deviations * doubt, answers.unknown)
        lower, upper = map(self._free.decode, (predicted - spreads, predicted + spreads))
        return within_limits(answers.values, lower, upper, self.limits)

    def posterior(self) -> Posterior:
        return self.process

    def reordered(self, inputs: Integers) -> "PosteriorWidth":
        process = self.process.reordered(inputs[: self.process.inputs])
        return replace(self, process=process, noise=tuple(n.reordered(inputs) for n in self.noise))

    def to_document(self) -> Document:
        own = {"type": "posterior", "scores": self.scores.tolist(), "limits": self.limits.tolist()}
        noise = {"noise": [one.to_document() for one in self.noise]} if self.noise else {}
        return {"uncertainty": own | noise}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        (section := model.section("uncertainty")).allow_only("type", "scores", "limits", "noise")
        scores = read_scores(section, "scores", targets, of_classes=False)
        assert isinstance(targets, NumericTargets)
        if (process := process_among(members)) is None:
            raise section.error("type", "posterior needs a member that is a Gaussian process.")
        noise = read_noise(section, inputs, targets) if section.has("noise") else ()
        return cls(scores, targets, process, section.array("limits", (2, targets.width)), noise)

    @cached_property
    def _free(self) -> NumericTargets:
        return self.targets.unbounded()
