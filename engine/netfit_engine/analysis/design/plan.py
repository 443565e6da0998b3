"""A first plan of runs, for before there is a model."""

from collections.abc import Mapping, Sequence
from datetime import date, time

import numpy as np

from netfit_engine.analysis.design.problem import Domain, LinearConstraint, Range, Value
from netfit_engine.analysis.design.space import Space
from netfit_engine.common.arrays import Floats
from netfit_engine.common.blocks import row_blocks
from netfit_engine.common.errors import SpecError
from netfit_engine.preprocess.features import CategoricalFeature, Feature, NumericFeature
from netfit_engine.table.columns import label_text

MOST_RUNS, MOST_INPUTS = 10_000, 100
# Evening out a hypercube takes time that grows with its cells, and matters less as they do.
_MOST_CELLS_EVENED = 2_000
# Under linear constraints, each run is chosen this many times from this many candidates.
_PASSES, _CANDIDATES = 4, 4096


def plan_runs(
    inputs: Mapping[str, Domain],
    count: int,
    seed: int = 0,
    linear: Sequence[LinearConstraint] = (),
) -> list[dict[str, Value]]:
    """Return runs that fill the space evenly. There are fewer if fewer distinct runs exist.

    Raises SpecError.
    """
    if not 1 <= count <= MOST_RUNS:
        raise SpecError("count", f"count must be from 1 to {MOST_RUNS:,}.")
    if not 1 <= len(inputs) <= MOST_INPUTS:
        raise SpecError("inputs", f"Give 1 to {MOST_INPUTS} inputs.")
    summed = {name for constraint in linear for name in constraint.terms}
    # Listed values that enter no sum are only handed back, so their positions stand in for them.
    listed = {
        n: _listed(one)
        for n, one in inputs.items()
        if not isinstance(one, Range) and n not in summed
    }
    features = [_feature(name, domain, listed.get(name)) for name, domain in inputs.items()]
    space = Space.of(features, {name: one for name, one in inputs.items() if name not in listed})
    space, random = space.within(linear), np.random.default_rng(seed)
    points = _support_points(space, count, random) if linear else _hypercube(space, count, random)
    _, firsts = np.unique(points, axis=0, return_index=True)
    runs = [space.named(point) for point in points[np.sort(firsts)[:count]]]
    return [run | {name: one[int(str(run[name]))] for name, one in listed.items()} for run in runs]


def _hypercube(space: Space, count: int, random: np.random.Generator) -> Floats:
    """Return a Latin hypercube of low discrepancy, and spare points if it repeats any."""
    from scipy.stats import qmc  # Slow to import, and prediction does not need it.

    size = len(space.varying)
    evening = "random-cd" if size > 1 and count > 2 and count * size <= _MOST_CELLS_EVENED else None
    points = space.at(qmc.LatinHypercube(size, optimization=evening, rng=random).random(count))
    if len(np.unique(points, axis=0)) == count:
        return points
    spare = space.sample(1 << (4 * count).bit_length(), random)
    return np.vstack([points, random.permutation(spare)])


def _support_points(space: Space, count: int, random: np.random.Generator) -> Floats:
    """Return the points of an even sample that best stand for it (Mak and Joseph, 2018).

    Each is near the whole sample, and far from those before it. A long plan is the sample itself.
    """
    from scipy.spatial.distance import cdist

    points = space.sample(max(_CANDIDATES, 1 << (2 * count).bit_length()), random)
    # Points that differ only by the rounding of their sums are one run.
    distinct = np.unique(space.coordinates(points).round(9), axis=0, return_index=True)[1]
    points = points[random.permutation(distinct)]
    if not count < min(len(points), _CANDIDATES // 4):
        return np.asarray(points)
    places = space.coordinates(points)
    to_all = np.concatenate(
        [cdist(places[b], places).mean(axis=1) for b in row_blocks(len(places), 256)]
    )
    chosen, to_chosen = list[int](), np.zeros(len(places))
    for turn in range(count * _PASSES):
        if turn >= count:
            to_chosen -= cdist(places[[chosen.pop(0)]], places)[0]
        energies = (len(chosen) + 1) * to_all - to_chosen
        energies[chosen] = np.inf
        chosen.append(int(energies.argmin()))
        to_chosen += cdist(places[chosen[-1:]], places)[0]
    return np.asarray(points[chosen])


def _listed(domain: Sequence[Value] | Value) -> list[Value]:
    values = domain if isinstance(domain, Sequence) and not isinstance(domain, str) else [domain]
    spelt = {label_text(v) if isinstance(v, int | float) else str(v): v for v in values}
    return list(spelt.values())


def _feature(name: str, domain: Domain, values: list[Value] | None) -> Feature:
    field = f"inputs.{name}"
    if not isinstance(domain, Range):
        if values is None:
            return NumericFeature(name)
        if not values:
            raise SpecError(field, "List one value or more.")
        return CategoricalFeature(name, tuple(map(str, range(len(values)))))
    if domain.min is None or domain.max is None:
        raise SpecError(field, "A plan needs both min and max.")
    if isinstance(domain.min, date):
        return NumericFeature(name, "datetime")
    return NumericFeature(name, "time" if isinstance(domain.min, time) else "numeric")
