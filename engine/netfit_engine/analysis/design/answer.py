"""The designs that were found, in the user's names and units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netfit_engine.analysis.design.limits import Limits
from netfit_engine.analysis.design.problem import LinearConstraint, Value
from netfit_engine.analysis.design.search import Search
from netfit_engine.analysis.design.surface import Surface
from netfit_engine.common.arrays import Floats
from netfit_engine.common.notices import Notice, listing
from netfit_engine.preprocess.review import unfamiliar_warnings

# A value is matched within this share of itself.
MATCHED = 0.01


@dataclass(frozen=True)
class Design:
    """`violations` say by how much it is predicted to miss each constraint that it does miss.

    `probability_of_success` is None if the model's runs are not known.
    """

    inputs: dict[str, Value]
    predictions: dict[str, float]
    lower: dict[str, float] | None
    upper: dict[str, float] | None
    novelty: float | None
    violations: dict[str, float]
    probability_of_success: float | None


@dataclass(frozen=True)
class Designs:
    """If no design meets the constraints, there are no `items` and there is a `nearest_miss`.

    `linear` lists the constraints that the items keep: those that were asked, and those found.
    """

    items: list[Design]
    nearest_miss: Design | None
    interval: float | None
    warnings: list[Notice]
    linear: tuple[LinearConstraint, ...]


def answer(
    search: Search, limits: Limits, points: Floats, count: int, warnings: Sequence[Notice] = ()
) -> Designs:
    notices = [*_warnings(search, points), *warnings]
    if len(points) < count and not search.was_cut_short:
        notices.append(fewer_items(len(points), count))
    return Designs(
        _described(search, limits, points),
        None,
        search.surface.interval,
        notices,
        search.space.linear,
    )


def nearest_miss(search: Search, limits: Limits, point: Floats) -> Designs:
    (miss,) = _described(search, limits, point[None])
    misses = ", ".join(f"{listing([name])} by {by:.4g}" for name, by in miss.violations.items())
    message = (
        f"No design found meets the constraints. The nearest misses {misses or 'narrowly'}. "
        "Loosen a constraint, widen the bounds under `inputs`, or make more runs."
    )
    warnings = [Notice("infeasible", message), *_warnings(search, point[None])]
    return Designs([], miss, search.surface.interval, warnings, search.space.linear)


def fewer_items(found: int, count: int) -> Notice:
    message = f"Only {found} of the {count} items could be found: no other is distinct and allowed."
    return Notice("fewer_items", message)


def missed_matches(
    search: Search, wanted: Mapping[str, float], ends: Sequence[Floats]
) -> list[Notice]:
    """Return a notice for each `wanted` value that lies outside some items' `ends` (N, K)."""
    targets, notices = search.surface.targets, []
    for name, value in wanted.items():
        at = targets.names.index(name)
        nearest = np.clip(value, ends[0][:, at], ends[-1][:, at])
        misses = np.abs(nearest - value)
        if (is_missed := misses > MATCHED * max(abs(value), targets.units[at] / 10)).any():
            message = (
                f"These items do not reach {value:g} for {listing([name])}. The closest of them "
                f"comes to {nearest[is_missed][misses[is_missed].argmin()]:.6g}."
            )
            notices.append(Notice.about_rows("match_missed", message, name, is_missed))
    return notices


def _described(search: Search, limits: Limits, points: Floats) -> list[Design]:
    if not len(points):
        return []
    surface = search.surface
    answers = surface.model.answers(points)
    bounds = [] if surface.interval is None else surface.bounds(points)

    chances = search.success.probabilities(points).tolist()

    def named(values: Floats) -> dict[str, float]:
        return dict(zip(surface.targets.names, values.tolist(), strict=True))

    return [
        Design(
            inputs=search.space.named(point),
            predictions=named(answers.values[at]),
            lower=named(bounds[0][at]) if bounds else None,
            upper=named(bounds[1][at]) if bounds else None,
            novelty=float(answers.novelty[at, 0]) if surface.model.has_novelty else None,
            violations=limits.violations(answers.values[at], [edge[at] for edge in bounds]),
            probability_of_success=chances[at] if len(search.runs.points) else None,
        )
        for at, point in enumerate(points)
    ]


def _warnings(search: Search, points: Floats) -> list[Notice]:
    """Those of the search, and those that a prediction for the points would get."""
    model, warnings = search.surface.model, list(search.space.warnings)
    if search.was_cut_short:
        message = "The search ran out of time, so there may be better items. Raise `max_seconds`."
        warnings.append(Notice("search_cut_short", message))
    if len(points):
        novelty = np.asarray(model.answers(points).novelty)
        warnings += model.review.warnings(points) + unfamiliar_warnings(novelty)
        warnings += _levelled_warnings(search.surface, points)
        if (may_fail := search.success.probabilities(points) < 0.5).any():
            message = "Judged by the runs that failed, these items will probably fail too."
            warnings.append(Notice.about_rows("may_fail", message, None, may_fail))
    return warnings


def _levelled_warnings(surface: Surface, points: Floats) -> list[Notice]:
    outputs = surface.outputs(points)
    is_level = np.asarray(~np.isclose(surface.as_given(outputs), outputs).all(axis=1))
    message = (
        "For these items the model expects a value beyond its range, and gives the end of "
        "that range. They are ranked by what it expects. Make runs there."
    )
    return [Notice.about_rows("levels_off", message, None, is_level)] if is_level.any() else []
