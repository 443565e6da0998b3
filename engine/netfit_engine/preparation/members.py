"""Fits one member of a model, of any family."""

from typing import Any

import numpy as np

from netfit_engine.families.base import Fit, Task
from netfit_engine.families.registry import family_of
from netfit_engine.model.member import Decoder, Member
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.optimize.run import Run
from netfit_engine.preprocess.rows import Rows

CALIBRATION_ROWS = 5000


def seed_of(*numbers: int) -> int:
    """Return a seed that is determined by these numbers."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


def fit_network(
    task: Task[Any], run: Run, earlier: Decoder | None = None
) -> tuple[Fit[Any], Decoder | None]:
    """Fit the task's network, and return the fit and its decoder, if it needs one.

    A refit keeps the `earlier` decoder, since one calibrated on training rows would be
    overconfident.
    """
    fit = family_of(task.spec.model).fit(task, run)
    return fit, earlier or _decoder(fit, task.validation or task.train)


def member_of(fit: Fit[Any], decoder: Decoder | None) -> Member:
    return Member(fit.network, decoder, link="log" if fit.spec.loss in LOG_LINKED else "identity")


def _decoder(fit: Fit[Any], rows: Rows) -> Decoder | None:
    if fit.codes is None:
        return None
    sample = slice(None, None, -(-len(rows) // CALIBRATION_ROWS))
    return Decoder.calibrate(fit.codes, fit.network.predict(rows.x[sample]), rows.y[sample])
