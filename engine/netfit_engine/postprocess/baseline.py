"""Scores a linear model on the same rows as the job's model, for the user to compare it with."""

from collections.abc import Sequence

from netfit_engine.common.arrays import Integers
from netfit_engine.families.registry import LINEAR_MODEL
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.pilot import Pilot
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.validation.metrics import BY_CLASS, Metrics

MOST_ROWS = 5000


def baseline_metrics(
    model: Model, examples: Examples, parts: Sequence[tuple[Integers, Integers]]
) -> Metrics:
    """Each of the `parts` has the rows that a linear model learns from, and those it predicts."""
    predicted = []
    for train, scored in parts:
        pilot = Pilot(examples, train[:: 1 + len(train) // MOST_ROWS], scored)
        values = pilot.predict(LINEAR_MODEL, examples.spec.transforms, levels=False)[1]
        predicted.append(Predicted(scored, values))
    found = Predicted.pooled(predicted).metrics(model, examples) or {}
    return {"model": "linear"} | {name: one for name, one in found.items() if name not in BY_CLASS}
