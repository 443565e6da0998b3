"""What a policy makes of one stage."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.notices import Notice
from netfit_engine.model.model import Model
from netfit_engine.pipeline.result import Standing
from netfit_engine.pipeline.trial import Outcome
from netfit_engine.planning.examples import Examples
from netfit_engine.postprocess.correction import Setting
from netfit_engine.postprocess.intervals import LeftOut
from netfit_engine.preparation.predicted import Predicted


@dataclass(frozen=True)
class Trained:
    """A `model` that has only its networks so far, with the outcome behind each member.

    `validated` are predictions for rows, each by networks that held it out. A mix was fitted to
    those, so a model that needs no test rows also has them as `tested`, under a mix that was fitted
    to other rows. A Gaussian process tells the variances of its errors in `left_out`. The
    `examples` are those of the stage's encoder, whose texts are cross-fitted for this model.
    """

    model: Model
    examples: Examples
    outcomes: list[Outcome]
    learned: Integers
    validated: Predicted
    tested: Predicted | None = None
    left_out: LeftOut | None = None
    correction: Setting | None = None
    corrected_rows: Integers | None = None
    search: "Searched | None" = None

    @property
    def held_rows(self) -> Integers:
        """The examples whose inputs are centres of a member or of the correction."""
        corrected = [] if self.corrected_rows is None else [self.corrected_rows]
        return np.unique(np.concatenate([*(one.held_rows for one in self.outcomes), *corrected]))


@dataclass(frozen=True)
class Searched:
    """What a search has to tell beside its model. It is `exhausted` if it ran out of candidates."""

    leaderboard: tuple[Standing, ...]
    tried: int
    is_exhausted: bool
    warnings: tuple[Notice, ...]
