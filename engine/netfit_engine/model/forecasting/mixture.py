"""The members of a forecast, and the width of its intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.model.member import Member
from netfit_engine.model.model import Model
from netfit_engine.model.uncertainty import Answers, Uncertainty, read_scores
from netfit_engine.preprocess.targets import Targets
from netfit_engine.series.inputs import Inputs, View
from netfit_engine.table.document import Document, Section

SMOOTHERS = ("smoothing_near", "smoothing_far")


def member_forecasts(inputs: Inputs, networks: Mapping[View, Model]) -> Floats:
    """Return the forecasts (members, N) of the `SMOOTHERS`, and then of the networks."""
    forecasts = list(inputs.smoothed.forecasts.T)
    for view, network in networks.items():
        forecasts.append(
            inputs.base(view) + inputs.unit(view) * network.values(inputs.table(view))[:, 0]
        )
    if "lags" in networks:
        # Smoothing cannot know the seasons of a short series, and the network has the others'.
        is_short = inputs.counts < 2 * max(inputs.reach.smoothed, default=2)
        forecasts[:2] = np.where(
            is_short, forecasts[2 + list(networks).index("lags")], forecasts[:2]
        )
    return np.array(forecasts)


@dataclass(frozen=True)
class StepWidth(Uncertainty):
    """The score is the error over its series' spread, times the steps ahead to the power `growth`.

    `sides` multiply that below and above. No bound lies below `least`.
    """

    growth: float
    sides: Floats
    least: float

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        reach = quantiles * np.sqrt(answers.disagreement)
        lower = np.maximum(answers.values - self.sides[0] * reach, self.least)
        return [lower, answers.values + self.sides[1] * reach]

    def to_document(self) -> Document:
        own = {"scores": self.scores.tolist(), "growth": self.growth, "sides": self.sides.tolist()}
        return {"uncertainty": own | ({"least": self.least} if self.least > -np.inf else {})}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        (section := model.section("uncertainty")).allow_only("scores", "growth", "sides", "least")
        scores = read_scores(section, "scores", targets, of_classes=False)
        least = section.number("least") if section.has("least") else -np.inf
        return cls(scores, section.number("growth"), np.abs(section.array("sides", (2,))), least)
