"""Wide networks as a `Family`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import geometric_mean

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import settled
from netfit_engine.defaults import EPOCHS, LONGER
from netfit_engine.families.base import OPERATIONS_PER_SECOND, Fit, NetworkSpec, Shape
from netfit_engine.families.family import Family
from netfit_engine.families.network import Network
from netfit_engine.families.wide import fitting, planning, variants
from netfit_engine.families.wide.initial import MOST_PLAIN_LEVELS
from netfit_engine.families.wide.network import WideNetwork
from netfit_engine.families.wide.options import Wide
from netfit_engine.families.wide.stack import Stack

# What an update costs beside its arithmetic.
OPERATIONS_PER_UPDATE = 1e7


class WideFamily(Family[Wide]):
    default = Wide()
    embeds_categories = can_be_monotone = True
    plan = staticmethod(planning.plan)
    fit = staticmethod(fitting.fit)
    candidates = staticmethod(variants.candidates)
    challengers = staticmethod(variants.challengers)
    variations = staticmethod(variants.variations)

    def seconds(self, spec: NetworkSpec[Wide], shape: Shape) -> float:
        size = min(getattr(spec.optimizer, "batch_size", None) or shape.rows, shape.rows)
        updates = (settled(spec.stopping.max_iterations) or EPOCHS) * math.ceil(shape.rows / size)
        # The optimizer's own work on a weight is about that of 150 rows.
        update = OPERATIONS_PER_UPDATE + 4 * (size + 150) * planning.weight_count(spec.model, shape)
        return updates * update / OPERATIONS_PER_SECOND

    def row_bytes(self, spec: NetworkSpec[Wide], shape: Shape) -> int:
        """A row has its plain inputs, a place on each curve, each embedded code and its targets."""
        if shape.is_monotone:
            return super().row_bytes(spec, shape)
        embedded = [width for width in shape.category_widths if width > MOST_PLAIN_LEVELS + 1]
        curves = len(shape.features) - len(shape.category_widths)
        numbers = shape.inputs - sum(embedded) + curves + len(embedded) + shape.outputs + 1
        return numbers * (8 if spec.precision == "double" else 4)

    def after(self, spec: NetworkSpec[Wide], earlier: Sequence[Fit[Wide]]) -> NetworkSpec[Wide]:
        """Train longer if they improved until the end, and shorter if they soon overfitted.

        A shorter run lets the learning rate fall before the best epoch is reached.
        """
        best = geometric_mean(max(fit.best_iteration, 1) for fit in earlier)
        planned = settled(spec.stopping.max_iterations) or 0
        is_gaining = variants.gained_to_the_end(earlier)
        epochs = round(LONGER * planned) if is_gaining else min(round(2 * best), planned)
        return replace(spec, stopping=replace(spec.stopping, max_iterations=epochs))

    def stack(self, networks: Sequence[Network]) -> Callable[[Floats], Sequence[Floats]]:
        wide = [network for network in networks if isinstance(network, WideNetwork)]
        return Stack(wide) if len(set(map(Stack.shape, wide))) == 1 else super().stack(networks)
