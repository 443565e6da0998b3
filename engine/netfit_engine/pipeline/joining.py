"""Joins the results of a job's subjobs into that of one composite model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.model.composite import Composite, Submodel, fields_of
from netfit_engine.model.model import Model
from netfit_engine.model.profile import ColumnProfile, Profile
from netfit_engine.pipeline.result import HeldOutValues, Result
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.survey import Subjob, Survey
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature, Feature
from netfit_engine.preprocess.targets import NumericTargets, Targets
from netfit_engine.preprocess.text import TextFeature
from netfit_engine.preprocess.transforms import Angle, Transform
from netfit_engine.table.columns import Table, TablePart, as_numbers
from netfit_engine.validation.metrics import Metrics, score
from netfit_engine.validation.splits import PARTS

MOST_SCORED = 20_000


def joined(survey: Survey, results: Sequence[Result], table: Table) -> Result:
    """The scores are for new groups or, in time, for known ones. The other test score is beside."""
    spec, pairs = survey.spec, list(zip(survey.subjobs, results, strict=True))
    seen = [_as_angle(own, job.angle, table) if job.angle else own for job, own in pairs]
    new, known = (
        [own for (job, _), own in zip(pairs, seen, strict=True) if bool(job.for_known) == is_known]
        for is_known in (False, True)
    )
    tested, other = (known, new) if known and spec.split.is_ordered else (new, known)
    metrics = {part: _by_target(spec, tested, part) for part in tested[0].metrics}
    if other:
        metrics["new_groups" if other is new else "known_groups"] = _by_target(spec, other, "test")
    if len(new) == 1 and not survey.subjobs[0].angle:
        spec = replace(spec, transforms=results[-1].spec.transforms, warps=results[-1].spec.warps)
    reasons = [one.stop_reason for one in results]
    return replace(
        tested[0],
        model=_model(pairs, (known or new)[0].model, _output(spec, new)),
        spec=spec,
        stop_reason=max(reasons, key=lambda one: (one == "stopped", one == "max_seconds")),
        iterations=results[-1].iterations,
        seconds=results[-1].seconds,
        metrics=metrics,
        warnings=tuple(notice for one in results for notice in one.warnings),
        parts=reduce(
            lambda first, other: np.where(first < 0, other, first), (r.parts for r in tested)
        ),
        details=tested[0].details | {"submodels": [_described(*pair) for pair in pairs]},
        held_rows=reduce(np.union1d, (one.held_rows for one in results)),
        held_out=_held_out(spec, tested, [one.held_out for one in tested]),
        comparable=_held_out(
            spec, known or new, [r.comparable or r.held_out for r in known or new]
        ),
    )


def _model(pairs: list[tuple[Subjob, Result]], lead: Model, output: Targets) -> Model:
    """`lead` has all inputs and the most rows, so it describes the table."""
    models = [own.model for _, own in pairs]
    encoding = Encoding(tuple(_shared(one, models) for one in lead.features))
    submodels = (
        Submodel(replace(own.model, profile=None, threshold=None), job.for_known, job.angle)
        for job, own in pairs
    )
    bounds = {name: one for model in models for name, one in model.promises.bounds.items()}
    return Model(
        encoding,
        output,
        novelty=lead.novelty and replace(lead.novelty, encoding=encoding),
        relations=lead.relations,
        promises=replace(lead.promises, bounds=bounds),
        threshold=models[0].threshold,
        profile=lead.profile
        and {n: _shared_profile(n, lead.profile, models) for n in lead.profile},
        **fields_of(Composite(encoding, output, tuple(submodels))),
    )


def _shared_profile(name: str, lead: Profile, models: Sequence[Model]) -> ColumnProfile:
    """Return the lead's profile of a column, or one for the joined cells of a text."""
    if (further := lead[name].further) is None:
        return lead[name]
    each = [model.profile[name] for model in models if model.profile and name in model.profile]
    cells = [np.column_stack([one.background, cast(Floats, one.further)[:, :-2]]) for one in each]
    vectors = np.hstack([np.resize(one, (len(further), one.shape[1])) for one in cells])
    further = np.nan_to_num(np.hstack([vectors[:, 1:], further[:, -2:]]))
    return replace(each[0], background=vectors[:, 0], further=further)


def _shared(feature: Feature, models: Sequence[Model]) -> Feature:
    """Return the feature with all that any submodel knows of its column.

    The labels that only other submodels know come last, so that the profile still holds.
    """
    alike = (one for model in models for one in model.features if one.name == feature.name)
    if isinstance(feature, TextFeature):
        return feature.joined([cast(TextFeature, one) for one in alike])
    if not isinstance(feature, CategoricalFeature):
        return feature
    others = (label for one in alike for label in getattr(one, "categories", ()))
    feature = replace(feature, categories=tuple(dict.fromkeys((*feature.categories, *others))))
    # No network reads these inputs, so one is enough for many levels.
    effects = None if feature.effects is None else np.zeros((feature.levels, 1))
    return replace(feature, effects=effects)


def _output(spec: Spec, results: Sequence[Result]) -> Targets:
    lines: dict[str, tuple[float, float, Transform]] = {}
    for own in (one.model.output for one in results):
        if not isinstance(own, NumericTargets):
            return own
        lines |= zip(
            own.names, zip(own.centers, own.scales, own.transforms, strict=True), strict=True
        )
    centers, scales, transforms = zip(*(lines[name] for name in spec.targets), strict=True)
    as_list = not isinstance(spec.target, str)
    return NumericTargets(spec.targets, np.array(centers), np.array(scales), as_list, transforms)


def _as_angle(result: Result, name: str, table: Table) -> Result:
    """Return the result with its target, scores and predictions in terms of the angle."""
    actual = as_numbers(table[name])
    angle, components = Angle.fit(actual), result.model
    center, scale = np.array([[angle.low + angle.period / 2], [angle.period / 4]])
    output = NumericTargets((name,), center, scale, False, (angle,))

    def turned(own: HeldOutValues | None) -> HeldOutValues | None:
        return own and HeldOutValues(own.rows, angle.of_components(own.values))

    def scores(rows: Integers, values: Floats) -> Metrics | None:
        return score(output, actual[rows, None], values) if len(rows) else None

    train = np.flatnonzero(
        result.parts >= 0 if not (result.parts == 0).any() else result.parts == 0
    )
    train, held_out = train[:: 1 + len(train) // MOST_SCORED], turned(result.held_out)
    metrics = {
        "train": scores(train, angle.of_components(components.values(TablePart(table, train))))
    }
    for part in PARTS[1:] if held_out else ():
        assert held_out is not None
        is_own = result.parts[held_out.rows] == PARTS.index(part)
        metrics[part] = scores(held_out.rows[is_own], held_out.values[is_own])
    standings = result.leaderboard and tuple(
        replace(one, spec=replace(one.spec, target=name, transforms={name: "angle"}))
        for one in result.leaderboard
    )
    return replace(
        result,
        model=replace(components, output=output),
        metrics=metrics,
        leaderboard=standings,
        held_out=held_out,
        comparable=turned(result.comparable),
    )


def _by_target(spec: Spec, results: Sequence[Result], part: str) -> Metrics | None:
    each = [(one.model.targets, one.metrics.get(part)) for one in results]
    merged = _merged(spec, each)
    baseline = _merged(spec, [(names, own and own.get("baseline")) for names, own in each])
    return merged and merged | ({"baseline": {"model": "linear"} | baseline} if baseline else {})


def _merged(spec: Spec, each: Sequence[tuple[tuple[str, ...], Metrics | None]]) -> Metrics | None:
    """Return the scores of all targets, given some at a time, or None if any are lacking."""
    found: dict[str, Metrics] = {}
    for names, own in each:
        if own is None:
            return None
        own = {name: one for name, one in own.items() if name not in ("baseline", "model")}
        found |= own.get("per_target") or {names[0]: own}
    if len(found) == 1:
        return found[spec.targets[0]]
    explained = [one["r2"] for one in found.values() if one["r2"] is not None]
    r2 = sum(explained) / len(explained) if explained else None
    return {"r2": r2, "per_target": {name: found[name] for name in spec.targets}}


def _held_out(
    spec: Spec, results: Sequence[Result], each: Sequence[HeldOutValues | None]
) -> HeldOutValues | None:
    """Return the predictions for the rows that all of these results held out."""
    found = [one for one in each if one]
    if len(each) == 1 or len(found) < len(each):
        return each[0] if len(each) == 1 else None
    rows = reduce(np.intersect1d, (one.rows for one in found))
    values = np.empty((len(rows), len(spec.targets)))
    for result, own in zip(results, found, strict=True):
        order = np.argsort(own.rows)
        places = order[np.searchsorted(own.rows, rows, sorter=order)]
        values[:, [spec.targets.index(name) for name in result.model.targets]] = own.values[places]
    return HeldOutValues(rows, values)


def _described(subjob: Subjob, result: Result) -> dict[str, object]:
    targets = [subjob.angle] if subjob.angle else list(result.spec.targets)
    about = {
        "targets": targets,
        "for_known": subjob.for_known,
        "transforms": result.spec.transforms,
    }
    return about | result.details
