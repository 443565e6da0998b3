"""The wide networks that a search tries beyond the default one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from netfit_engine.common.options import given, settled
from netfit_engine.defaults import GENTLE, ROWS_FOR_WIDE, STEEP, WIDE_HIDDEN_FOR_LONG
from netfit_engine.families.base import Fit, NetworkSpec, Shape
from netfit_engine.families.wide import planning
from netfit_engine.families.wide.options import Wide
from netfit_engine.optimize.soap import Soap
from netfit_engine.optimize.stopping import Stopping

# A run that has not improved for this share of its epochs is overfitting, and ends.
PATIENT_SHARE, FEWEST_WAITED = 0.35, 4
# Only classifiers get this, since it costs a regression up to a quarter more error.
DROPOUT = 0.1


def gained_to_the_end(fits: Sequence[Fit[Wide]]) -> bool:
    """Return whether the held-out loss fell until the last epochs."""
    epochs = sum(settled(fit.spec.stopping.max_iterations) or 0 for fit in fits)
    return sum(fit.best_iteration for fit in fits) >= 0.9 * epochs


def candidates(spec: NetworkSpec[Wide], shape: Shape) -> list[NetworkSpec[Wide]]:
    if shape.has_process and shape.most_rows < ROWS_FOR_WIDE:
        return []
    usual = replace(spec, loss=given(spec.loss, "poisson")) if shape.has_amounts else spec
    # This one stands in for the smooth families, which cannot be monotone.
    smooth = replace(spec, model=Wide(hidden=(32,), embedding=0, steepness=GENTLE))
    return [usual, smooth] if shape.is_monotone else [usual]


def challengers(spec: NetworkSpec[Wide], shape: Shape) -> list[NetworkSpec[Wide]]:
    """Return a network for each kind of table on which the default one falls behind."""

    def variant(length: float, decay: float, **options: Any) -> NetworkSpec[Wide]:
        """`length` and `decay` are multiples of the default epochs and weight decay."""
        model = Wide(**options)
        soap = planning.usual_soap(shape.rows, given(model.hidden, planning.usual_hidden(shape)))
        epochs = round(length * planning.usual_epochs(shape.rows, soap.batch_size))
        soap = replace(
            soap, decay=decay * planning.usual_decay(epochs, shape.rows, soap.batch_size)
        )
        usual = candidates(spec, shape)[0]
        return replace(usual, model=model, optimizer=soap, stopping=_stopping(epochs))

    for_little_noise = variant(4, 0.3, curve_damping=2.0)
    for_redundant_inputs = variant(2, 0.3, curve_damping=2.5, input_dropout=0.1)
    for_informative_values = variant(1, 2.5, curve_damping=1.0)
    for_much_noise = variant(2, 3)
    steepness = _other(planning.usual_steepness(shape))
    otherwise_steep = variant(2, 0.3, curve_damping=2.0, steepness=steepness)
    dropout = DROPOUT * shape.has_classes
    larger = variant(2, 1, hidden=WIDE_HIDDEN_FOR_LONG, curve_damping=2.0, dropout=dropout)
    return [
        for_informative_values,
        for_redundant_inputs,
        for_little_noise,
        otherwise_steep,
        for_much_noise,
        larger,
    ]


def variations(fits: Sequence[Fit[Wide]], shape: Shape) -> list[NetworkSpec[Wide]]:
    spec = fits[0].spec
    model, soap = spec.model, cast(Soap, spec.optimizer)
    epochs, hidden = settled(spec.stopping.max_iterations) or 1, settled(model.hidden)

    def trained(length: float, decay: float) -> NetworkSpec[Wide]:
        optimizer = replace(soap, decay=round(min(settled(soap.decay) * decay, 3.0), 4))
        return replace(spec, optimizer=optimizer, stopping=_stopping(math.ceil(length * epochs)))

    changes: list[dict[str, Any]] = [
        {"input_dropout": min(2 * model.input_dropout, 0.4) or 0.03},
        {"steepness": _other(settled(model.steepness))},
        {
            "embedding": 0 if model.embedding else Wide.embedding,
            "curve_damping": Wide.curve_damping,
        },
        {"hidden": (min(2 * hidden[0], 256),) * len(hidden)},
        {"dropout": 0.0 if model.dropout else DROPOUT * shape.has_classes},
    ]
    for step in (0.5, -0.5) if model.embedding else ():
        changes.append({"curve_damping": min(max(model.curve_damping + step, 1.0), 3.0)})
    return [
        # A network that still improves is not overfitting, so it also needs less decay.
        trained(2, 0.25) if gained_to_the_end(fits) else trained(1, 2.5),
        *(replace(spec, model=replace(model, **change)) for change in changes),
        trained(1, 0.4),
        trained(0.5, 2),
        replace(spec, loss="auto" if spec.loss == "poisson" else spec.loss),
    ]


def _stopping(epochs: int) -> Stopping:
    patience = max(math.ceil(PATIENT_SHARE * epochs), FEWEST_WAITED)
    return Stopping(epsilon=None, patience=patience, max_iterations=epochs)


def _other(steepness: float) -> float:
    return STEEP if steepness == GENTLE else GENTLE
