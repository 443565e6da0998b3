"""Settles what only the rows can tell: what the columns mean, and how the model will be used.

Most jobs then train one model. One whose targets have different gaps, or hold an angle, or whose
rows name their subjects, is divided into *subjobs*, whose models make one composite.
"""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.options import settled
from netfit_engine.common.resources import Cores, Resources
from netfit_engine.defaults import HELD_OUT_SHARE
from netfit_engine.families.registry import family_of
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.examples import Examples, component_names, table_for
from netfit_engine.planning.models import FEWEST_ROWS_TO_SEARCH, fold_share, later_share
from netfit_engine.planning.plan import Recipe, plan_for_table
from netfit_engine.planning.spec import DefaultModel, Spec
from netfit_engine.preparation.angles import is_angle
from netfit_engine.preparation.chronology import dates_of
from netfit_engine.preparation.numbering import category_codes, row_counters
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.preparation.subjects import Subjects, find_subjects
from netfit_engine.preparation.texts.choice import helpful_texts, worded_categories
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import Table, as_categorical, as_numbers, is_missing
from netfit_engine.validation.splits import ByGroup, ByTime, Split

# Targets with more patterns of gaps than this share their models, and so lose some rows.
MOST_PATTERNS = 16
_TO_KEEP = " If it is an amount, give it the transform none."


@dataclass(frozen=True)
class Job:
    """A table, and the `recipe` that was planned from the summaries of its columns."""

    table: Table
    row_numbers: Integers | None
    resources: Resources
    recipe: Recipe

    def examples(self, spec: Spec) -> Examples:
        table = table_for(spec, self.table, self.recipe.parent)
        return Examples.gather(table, spec, self.recipe.parent, self.row_numbers)[0]

    def prepare(self, spec: Spec) -> tuple[Recipe, Prepared, Cores]:
        """Return the recipe, the prepared rows and the cores for one of its subjobs."""
        recipe, table = self.recipe, table_for(spec, self.table, self.recipe.parent)
        if replace(spec, split=recipe.spec.split) == recipe.spec and spec.split.is_random:
            recipe = replace(recipe, spec=spec)
        else:
            recipe = plan_for_table(spec, table, self.resources, recipe.parent)
        cores = Cores.of(self.resources, recipe.memory_bytes)
        by_evidence = any(family_of(one.model).cross_validates for one in recipe.networks)
        prepared = Prepared.of(
            table, recipe.spec, recipe.parent, self.row_numbers, cores, by_evidence=by_evidence
        )
        return recipe, prepared, cores


@dataclass(frozen=True)
class Subjob:
    """Trains a submodel, for which `for_known` and `angle` are as in `Submodel`."""

    spec: Spec
    for_known: str | None = None
    angle: str | None = None

    def spec_after(self, earlier: Spec | None) -> Spec:
        """The subjob for known groups treats columns as the `earlier` one for new groups did."""
        if self.for_known is None or earlier is None:
            return self.spec
        transforms = (self.spec.transforms or {}) | (earlier.transforms or {})
        return replace(self.spec, transforms=transforms or None, warps=earlier.warps)


@dataclass(frozen=True)
class Survey:
    """The whole job's `spec`, with `notices` of what was settled. The fullest subjob is first."""

    spec: Spec
    subjobs: list[Subjob]
    notices: list[Notice]
    is_as_planned: bool

    @property
    def is_composite(self) -> bool:
        return len(self.subjobs) > 1 or self.subjobs[0].angle is not None


def survey(job: Job) -> Survey:
    planned, notices = job.recipe.spec, list[Notice]()
    by_targets = _by_targets(job, notices)
    spec = _with_columns_read(job, by_targets[0].spec, notices)
    is_open = spec.split.by == "auto" or isinstance(spec.split.by, ByTime)
    subjects = find_subjects(job.examples(spec)) if is_open else None
    if spec.split.by == "auto":
        is_plain = len(by_targets) == 1 and subjects is None
        spec = _with_split(job, spec, subjects, notices, keeps_treatments=is_plain)
        if job.recipe.policy != "fixed" and spec.split.validation == fold_share(job.recipe.rows):
            each = (job.examples(_like(one.spec, spec)) for one in by_targets)
            share = fold_share(min(round(len(one) * one.independent_share) for one in each))
            spec = replace(spec, split=replace(spec.split, validation=share))
    subjobs = [replace(by_targets[0], spec=spec)]
    subjobs += [
        replace(one, spec=_affordable(job, _like(one.spec, spec))) for one in by_targets[1:]
    ]
    group = subjects.column if subjects and spec.split.is_ordered else None
    group = spec.split.by.group if isinstance(spec.split.by, ByGroup) else group
    # The words of a text serve for new groups as they do for known ones.
    is_label = group in (spec.features or ()) and spec.treatment(group or "") != "text"
    if (
        group is not None
        and is_label
        and group not in (spec.monotone or ())
        and _may_change_inputs(job, spec)
    ):
        spec = _with_labels(spec, [group])
        subjobs = [own for one in subjobs for own in _for_new_and_known(one, group)]
    whole = _like(planned, spec)
    angles: dict[str, Treatment] = {one.angle: "angle" for one in subjobs if one.angle}
    whole = replace(whole, transforms=(whole.transforms or {}) | angles or None)
    is_as_planned = len(subjobs) == 1 and spec.split.column == planned.split.column
    is_as_planned &= replace(whole, split=planned.split) == planned
    return Survey(whole, subjobs, notices, is_as_planned)


def _by_targets(job: Job, notices: list[Notice]) -> list[Subjob]:
    """Return a subjob for each angle, and for each set of targets that the same rows have."""
    spec = job.recipe.spec
    if spec.task != "regression" or job.recipe.parent is not None:
        return [Subjob(spec)]
    present = {name: ~is_missing(job.table[name]) for name in spec.targets}
    names = sorted(spec.targets, key=lambda name: -np.count_nonzero(present[name]))
    has_rows, patterns = present[names[-1]].sum() >= 2, dict[bytes, list[str]]()
    subjobs = {}
    for name in names:
        own, named = _for_targets(spec, (name,)), name in (spec.transforms or {})
        is_open = not named and spec.scaling == "auto" and spec.loss not in LOG_LINKED
        is_open &= not spec.monotone and name not in (spec.bounds or ())
        if spec.treatment(name) == "angle" or (
            is_open and has_rows and is_angle(job.examples(own))
        ):
            subjobs[name] = Subjob(_for_targets(spec, component_names(name)), angle=name)
            message = f"{listing([name])} is predicted as an angle, whose two ends meet."
            notices += [] if named else [Notice("read_as_angle", message + _TO_KEEP, name)]
        else:
            patterns.setdefault(np.packbits(present[name] | ~has_rows).tobytes(), []).append(name)
    if not subjobs and len(patterns) == 1:
        return [Subjob(spec)]
    alike, step = list(patterns.values()), -(-len(patterns) // MOST_PATTERNS) or 1
    for at in range(0, len(alike), step):
        targets = tuple(name for some in alike[at : at + step] for name in some)
        subjobs[targets[0]] = Subjob(_for_targets(spec, targets))
    return [subjobs[name] for name in names if name in subjobs]


def _with_columns_read(job: Job, spec: Spec, notices: list[Notice]) -> Spec:
    """Return the spec with its texts settled, without row counters, and with codes as labels."""
    spec = _with_texts(job, spec, notices)
    if not _may_change_inputs(job, spec):
        return spec
    if counters := row_counters(job.examples(spec)):
        spec = _without(spec, counters)
        message = f"Left out as the row numbers of a sorted table: {listing(counters)}.{_TO_KEEP}"
        notices.append(Notice("columns_left_out", message, counters[0], len(counters)))
    for name in category_codes(job.examples(spec)) if spec.scaling == "auto" else ():
        spec = _with_labels(spec, [name])
        message = f"The numbers of {listing([name])} predict better as labels.{_TO_KEEP}"
        notices.append(Notice("read_as_labels", message, name))
    return spec


def _with_texts(job: Job, spec: Spec, notices: list[Notice]) -> Spec:
    """Return the spec with the columns whose words help read as text, and without other texts."""
    examples = job.examples(spec)
    texts = [name for name in spec.features or () if spec.treatment(name) == "optional_text"]
    is_open = spec.scaling == "auto" and job.recipe.parent is None and not spec.names_inputs
    helpful = helpful_texts(examples, texts, worded_categories(examples) if is_open else [])
    useless = [name for name in texts if name not in helpful]
    if len(useless) == len(spec.features or ()):
        helpful, useless = useless, []  # A model needs an input, even one that tells nothing.
    for name in (name for name in helpful if name not in texts):
        message = (
            f"{listing([name])} is read as text, since its words predict labels that training has "
            "not seen. To keep it a category, list it in `categorical`."
        )
        notices.append(Notice("read_as_text", message, name))
    if useless:
        message = (
            f"Left out as text that did not lower the held-out loss: {listing(useless)}. To use "
            "one, give it the transform text."
        )
        notices.append(Notice("columns_left_out", message, useless[0], len(useless)))
    return _without(spec, useless).treating(helpful, "text")


def _with_split(
    job: Job,
    spec: Spec,
    subjects: Subjects | None,
    notices: list[Notice],
    *,
    keeps_treatments: bool,
) -> Spec:
    """Return the spec with the split that scores the model as it will be used."""
    examples, split = job.examples(spec), spec.split
    may_hold_out = (split.test or spec.mixes) and not split.leave_one_out
    if may_hold_out and (subjects is None or subjects.are_series) and dates_of(examples):
        prepared = job.prepare(spec)[1]
        date = prepared.optimistic_in
        if date and subjects and _are_new_in_time(examples, subjects, date):
            date = None
        if keeps_treatments:
            spec = replace(spec, transforms=prepared.examples.spec.transforms)
            spec = replace(spec, warps=prepared.examples.spec.warps)
            notices += prepared.warnings
        if date:
            message = (
                f"Later rows by {listing([date])} are harder to predict than random ones, so the "
                "test scores and the intervals are those of the latest rows."
            )
            notices.append(Notice("split_by_time", message, date))
            test = settled(split.test) or later_share(len(examples))
            return replace(spec, split=replace(split, by=ByTime(time=date), test=test, refit=True))
    if (
        subjects is None
        or spec.features == (subjects.column,)
        or subjects.count <= (split.folds or 0)
    ):
        return replace(spec, split=replace(split, by="random"))
    name = subjects.column
    notices[:] = [notice for notice in notices if notice.column != name]
    message = (
        f"The rows come from {subjects.count:,} subjects, which {listing([name])} names. The test "
        "scores are those for new subjects."
    )
    if subjects.fixes_target and name in (spec.features or ()) and _may_change_inputs(job, spec):
        spec, message = _without(spec, [name]), f"{message} It fixes the target, so it is no input."
    notices.append(Notice("split_by_group", message, name, subjects.count))
    return replace(spec, split=replace(split, by=ByGroup(group=name)))


def _are_new_in_time(examples: Examples, subjects: Subjects, date: str) -> bool:
    """Return whether the latest rows are mostly of new subjects, and not later ones of the same."""
    order = np.argsort(as_numbers(examples.table[date]), kind="stable")
    codes = as_categorical(examples.table[subjects.column]).codes[order]
    earlier, later = np.split(codes, [round((1 - HELD_OUT_SHARE) * len(codes))])
    return bool(np.isin(later, earlier).mean() < 0.5)


def _for_new_and_known(subjob: Subjob, group: str) -> list[Subjob]:
    """A model that relies on knowing a group does badly on a new one, so each gets its own."""
    new = known = subjob.spec.split
    if known.is_ordered:
        test = 0.0 if subjob.spec.mixes else known.test
        new = Split(by=ByGroup(group=group), test=test)
    else:
        known = replace(known, by="random", folds=None)
    return [
        replace(subjob, spec=replace(_without(subjob.spec, [group]), split=new)),
        replace(
            subjob, spec=replace(_with_labels(subjob.spec, [group]), split=known), for_known=group
        ),
    ]


def _affordable(job: Job, spec: Spec) -> Spec:
    """A target with a handful of values gets whatever a job of so few rows would get."""
    if spec.mixes and len(job.examples(spec)) < FEWEST_ROWS_TO_SEARCH:
        return replace(spec, model=DefaultModel(), split=Split(by="random"))
    return spec


def _may_change_inputs(job: Job, spec: Spec) -> bool:
    return job.recipe.parent is None and not spec.names_inputs and len(spec.features or ()) > 1


def _like(spec: Spec, other: Spec) -> Spec:
    """Return the spec with the other's inputs and split."""
    spec = _without(
        spec, [name for name in spec.features or () if name not in (other.features or ())]
    )
    texts = [name for name in spec.features or () if other.treatment(name) == "text"]
    return replace(spec.treating(texts, "text"), categorical=other.categorical, split=other.split)


def _for_targets(spec: Spec, targets: tuple[str, ...]) -> Spec:
    others = [name for name in spec.targets if name not in targets]
    bounds = {name: one for name, one in (spec.bounds or {}).items() if name in targets}
    return replace(_without(spec, others), target=targets, bounds=bounds or None)


def _with_labels(spec: Spec, names: list[str]) -> Spec:
    return replace(spec, categorical=tuple(dict.fromkeys((*spec.categorical, *names))))


def _without(spec: Spec, names: list[str]) -> Spec:
    transforms = {n: one for n, one in (spec.transforms or {}).items() if n not in names}
    warps = {n: one for n, one in (spec.warps or {}).items() if n not in names}
    features = tuple(name for name in spec.features or () if name not in names)
    return replace(spec, features=features, transforms=transforms or None, warps=warps or None)
