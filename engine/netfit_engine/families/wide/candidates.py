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
    GENTLE,
    MOST_DECAY,
    MOST_UPDATES,
    STEEP,
    TOTAL_DECAY,
    USUAL_HIDDEN,
    usual_epochs,
    usual_hidden,
    usual_soap,
    usual_steepness,
    weight_count,
)
from netfit_engine.objective.losses import LossName
from netfit_engine.optimize.soap import Soap
from netfit_engine.optimize.stopping import Stopping

# What an update costs beside its arithmetic.
OPERATIONS_PER_UPDATE = 1e7
# A run that has not gained for this share of its epochs is overfitting, and ends.
PATIENT_SHARE, FEWEST_WAITED = 0.35, 4
# Multiples of the usual decay.
LIGHT_DECAY, HEAVY_DECAY = 0.3, 3.0
# For classifiers alone: in a regression, dropping hidden units costs up to a quarter more error.
DROPOUT = 0.1


def gained_to_the_end(fits: Sequence[Fit[Any]]) -> bool:
    """Whether the held-out cost fell until their last epochs."""
    epochs = sum(settled(fit.spec.stopping.max_iterations) or 0 for fit in fits)
    return sum(fit.best_iteration for fit in fits) >= 0.9 * epochs


@dataclass(frozen=True)
class WideCandidate(Candidate):
    """`length`, `decay` and `rate` are multiples of the usual epochs, decay and learning rate."""

    family = "wide"
    can_continue, needs_validation = False, True

    hidden: tuple[int, ...] = USUAL_HIDDEN
    embedding: int = 4
    dropout: float = 0.0
    length: float = 1.0
    decay: float = 1.0
    loss: LossName | Auto = "auto"
    curve_damping: float = Wide.curve_damping
    input_dropout: float = 0.0
    rate: float = 1.0
    steepness: float = GENTLE

    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Wide]:
        soap = usual_soap(rows, self.hidden)
        epochs = max(1, round(self.length * usual_epochs(rows, soap.batch_size)))
        updates = epochs * math.ceil(rows / soap.batch_size)
        decay = round(self.decay * min(MOST_DECAY, TOTAL_DECAY / updates), 4)
        # Twice what was found best leaves the rate time to fall.
        epochs = min(epochs, 2 * (iterations or epochs))
        patience = None if iterations else max(math.ceil(PATIENT_SHARE * epochs), FEWEST_WAITED)
        model = Wide(
            hidden=self.hidden,
            steepness=self.steepness,
            embedding=self.embedding,
            curve_damping=self.curve_damping if self.embedding else Wide.curve_damping,
            dropout=self.dropout,
            input_dropout=self.input_dropout,
        )
        return replace(
            base,
            model=model,
            loss=self.loss,
            optimizer=replace(soap, learning_rate=self.rate * soap.learning_rate, decay=decay),
            stopping=Stopping(epsilon=None, patience=patience, max_iterations=epochs),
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

    @property
    def other_steepness(self) -> float:
        return STEEP if self.steepness == GENTLE else GENTLE

    def longer(self) -> "WideCandidate":
        """A network that still gains is not overfitting, so it also needs less decay."""
        decay = max(self.decay / 2, min(self.decay, LIGHT_DECAY))
        return replace(self, length=2 * self.length, decay=decay)

    def variations(self, shape: Shape) -> list["WideCandidate"]:
        units = self.hidden[0]
        changes: list[dict[str, Any]] = [
            {"length": self.length * 2},
            {"length": self.length / 2},
            {"rate": 2.0 if self.rate == 1 else 1.0},
            {"decay": min(self.decay * 2.5, 9)},
            {"decay": self.decay / 2.5},
            {"input_dropout": min(2 * self.input_dropout, 0.4) or 0.03},
            {"embedding": 0 if self.embedding else 4, "curve_damping": Wide.curve_damping},
            {"steepness": self.other_steepness},
            {"hidden": (min(2 * units, 256),) * len(self.hidden)},
            {"hidden": (units,) * (5 - len(self.hidden))},
        ]
        if shape.has_classes:
            changes.append({"dropout": 0.0 if self.dropout else DROPOUT})
        if self.embedding:
            changes += [
                {"curve_damping": min(max(self.curve_damping + step, 1.0), 3.0)}
                for step in (-0.5, 0.5)
            ]
        if shape.has_amounts:
            changes.append({"loss": "poisson" if self.loss == "auto" else "auto"})
        return [replace(self, **change) for change in changes]


def first_candidates(shape: Shape) -> list[Candidate]:
    """The usual network, and then one for each kind of table on which another does better."""
    usual = WideCandidate(usual_hidden(shape), steepness=usual_steepness(shape))
    usual = replace(usual, loss="poisson" if shape.has_amounts else "auto")
    for_little_noise = replace(usual, length=4.0, decay=LIGHT_DECAY, curve_damping=2.0)
    otherwise_steep = replace(for_little_noise, steepness=usual.other_steepness)
    for_much_noise = replace(usual, length=2.0, decay=HEAVY_DECAY)
    for_redundant_inputs = replace(
        for_little_noise, length=2.0, curve_damping=2.5, input_dropout=0.1
    )
    for_telling_values = replace(usual, curve_damping=1.0)
    larger = replace(usual, hidden=(128, 128, 128), length=2.0, curve_damping=2.0)
    larger = replace(larger, dropout=DROPOUT if shape.has_classes else 0.0)
    return [
        usual,
        for_little_noise,
        for_redundant_inputs,
        otherwise_steep,
        for_much_noise,
        for_telling_values,
        larger,
    ]
