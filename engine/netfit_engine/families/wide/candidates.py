"""The wide networks that a search can try."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from netfit_engine.common.options import Auto, settled
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.candidate import OPERATIONS_PER_SECOND, Candidate
from netfit_engine.families.wide.options import Wide
from netfit_engine.families.wide.planning import (
    MOST_DECAY,
    MOST_UPDATES,
    TOTAL_DECAY,
    USUAL_HIDDEN,
    usual_epochs,
    usual_soap,
    weight_count,
)
from netfit_engine.objective.losses import LossName
from netfit_engine.optimize.soap import Soap
from netfit_engine.optimize.stopping import Stopping

# What an update costs beside its arithmetic.
OPERATIONS_PER_UPDATE = 1e7


def gained_to_the_end(fits: Sequence[Fit[Any]]) -> bool:
    """Whether the held-out cost fell until their last epochs."""
    epochs = sum(settled(fit.spec.stopping.max_iterations) or 0 for fit in fits)
    return sum(fit.best_iteration for fit in fits) >= 0.9 * epochs


@dataclass(frozen=True)
class WideCandidate(Candidate):
    """`length` and `decay` are multiples of the usual number of epochs and the usual decay."""

    family = "wide"
    can_continue, needs_validation = False, True

    hidden: tuple[int, ...] = USUAL_HIDDEN
    embedding: int = 4
    dropout: float = 0.0
    length: float = 1.0
    decay: float = 1.0
    loss: LossName | Auto = "auto"

    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Wide]:
        soap = usual_soap(rows, self.hidden)
        epochs = max(1, round(self.length * usual_epochs(rows, soap.batch_size)))
        updates = epochs * math.ceil(rows / soap.batch_size)
        decay = round(self.decay * min(MOST_DECAY, TOTAL_DECAY / updates), 4)
        # Twice what was found best leaves the rate time to fall.
        epochs = min(epochs, 2 * (iterations or epochs))
        return replace(
            base,
            model=Wide(hidden=self.hidden, embedding=self.embedding, dropout=self.dropout),
            loss=self.loss,
            optimizer=replace(soap, decay=decay),
            stopping=Stopping(epsilon=None, max_iterations=epochs),
        )

    def affordable_rows(self, planned: NetworkSpec[Wide], shape: Shape, seconds: float) -> int:
        """Unless the table is long, fewer rows would only mean more passes over them."""
        assert isinstance(planned.optimizer, Soap)
        size, weights = planned.optimizer.batch_size, weight_count(planned.model, shape)
        updates = (settled(planned.stopping.max_iterations) or 0) * math.ceil(shape.rows / size)
        allowed = (
            seconds
            * OPERATIONS_PER_SECOND
            / (updates * (OPERATIONS_PER_UPDATE + 4 * size * weights))
        )
        return sys.maxsize if allowed >= 1 else int(allowed * shape.rows) * (updates > MOST_UPDATES)

    def gains_from_restart(self, fits: Sequence[Fit[Any]]) -> bool:
        return gained_to_the_end(fits)

    def longer(self) -> "WideCandidate":
        return replace(self, length=2 * self.length)

    def variations(self, shape: Shape) -> list["WideCandidate"]:
        units = self.hidden[0]
        changes: list[dict[str, Any]] = [
            {"length": self.length * 2},
            {"length": self.length / 2},
            {"decay": min(self.decay * 3, 9)},
            {"decay": self.decay / 3},
            {"dropout": 0.0 if self.dropout else 0.15},
            {"embedding": 0 if self.embedding else 4},
            {"hidden": (min(2 * units, 256),) * len(self.hidden)},
            {"hidden": (units,) * (5 - len(self.hidden))},
        ]
        if shape.has_amounts:
            changes.append({"loss": "poisson" if self.loss == "auto" else "auto"})
        return [replace(self, **change) for change in changes]
