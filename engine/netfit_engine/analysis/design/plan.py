"""A first plan of runs, for before there is a model."""

from collections.abc import Mapping, Sequence
from datetime import date, time

import numpy as np

from netfit_engine.analysis.design.problem import Domain, Range, Value
from netfit_engine.analysis.design.space import Space
from netfit_engine.common.errors import SpecError
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.table.columns import label_text

MOST_RUNS, MOST_INPUTS = 10_000, 100
# Evening out a hypercube takes time that grows with its cells, and matters less as they do.
_MOST_CELLS_EVENED = 2_000


def plan_runs(inputs: Mapping[str, Domain], count: int, seed: int = 0) -> list[dict[str, Value]]:
    """A Latin hypercube of low discrepancy. It is shorter if fewer distinct runs exist.

    Raises SpecError.
    """
    from scipy.stats import qmc  # Slow to import, and prediction does not need it.

    if not 1 <= count <= MOST_RUNS:
        raise SpecError("count", f"count must be from 1 to {MOST_RUNS:,}.")
    if not 1 <= len(inputs) <= MOST_INPUTS:
        raise SpecError("inputs", f"Give 1 to {MOST_INPUTS} inputs.")
    listed = {name: _listed(one) for name, one in inputs.items() if not isinstance(one, Range)}
    # Listed values are only handed back, so their positions stand in for them.
    features = [_feature(name, domain, listed.get(name)) for name, domain in inputs.items()]
    space = Space.of(features, {name: one for name, one in inputs.items() if name not in listed})
    random, size = np.random.default_rng(seed), len(space.varying)
    evening = "random-cd" if size > 1 and count > 2 and count * size <= _MOST_CELLS_EVENED else None
    points = space.at(qmc.LatinHypercube(size, optimization=evening, rng=random).random(count))
    if len(np.unique(points, axis=0)) < count:
        spare = space.sample(1 << (4 * count).bit_length(), random)
        points = np.vstack([points, random.permutation(spare)])
    _, firsts = np.unique(points, axis=0, return_index=True)
    runs = [space.named(point) for point in points[np.sort(firsts)[:count]]]
    return [run | {name: one[int(str(run[name]))] for name, one in listed.items()} for run in runs]


def _listed(domain: Sequence[Value] | Value) -> list[Value]:
    values = domain if isinstance(domain, Sequence) and not isinstance(domain, str) else [domain]
    spelt = {label_text(v) if isinstance(v, int | float) else str(v): v for v in values}
    return list(spelt.values())


def _feature(name: str, domain: Domain, values: list[Value] | None) -> Feature:
    field = f"inputs.{name}"
    if not isinstance(domain, Range):
        if not values:
            raise SpecError(field, "List one value or more.")
        return CategoricalFeature(name, tuple(map(str, range(len(values)))))
    if domain.min is None or domain.max is None:
        raise SpecError(field, "A plan needs both min and max.")
    if isinstance(domain.min, date):
        return NumericFeature(name, "datetime")
    return NumericFeature(name, "time" if isinstance(domain.min, time) else "numeric")
