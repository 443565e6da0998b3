"""Fits one member of a model, of any family."""

from typing import Any

import numpy as np

from netfit_engine.families.base import Fit, Task
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Decoder, Member
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.optimize.run import Run
from netfit_engine.preprocess.rows import Rows

CALIBRATION_ROWS = 5000


def seed_of(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


def fit_member(task: Task[Any], run: Run, earlier: Member | None) -> tuple[Member, Fit[Any]]:
    """A refit keeps the `earlier` decoder: training rows would make a new one overconfident."""
    fit = FAMILIES[task.spec.model.type].fit(task, run)
    decoder = earlier.decoder if earlier else _decoder(fit, task.validation or task.train)
    return Member(
        fit.network, decoder, link="log" if fit.spec.loss in LOG_LINKED else "identity"
    ), fit


def _decoder(fit: Fit[Any], rows: Rows) -> Decoder | None:
    if fit.codes is None:
        return None
    sample = slice(None, None, -(-len(rows) // CALIBRATION_ROWS))
    return Decoder.calibrate(fit.codes, fit.network.predict(rows.x[sample]), rows.y[sample])
