"""Settles what kind of model a job trains, and how that kind uses its rows."""

import math
from collections import Counter
from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import given
from netfit_engine.defaults import (
    FOLD_ROWS,
    FOLDS,
    HELD_OUT_SHARE,
    LEAST_FOLD_SHARE,
    PARTIAL_FOLDS,
    ROWS_IN_ALL_FOLDS,
    SEARCH_SECONDS,
)
from netfit_engine.families.registry import FAMILIES, PROCESS, TEXTBOOK, UNIVERSAL, family_name
from netfit_engine.model.member import process_among
from netfit_engine.model.model import Model
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.planning.decision import Decision
from netfit_engine.planning.spec import OF_ONE_NETWORK, AutoModel, Blend, Spec
from netfit_engine.validation.splits import FEWEST_HELD_OUT, ByGroup, Split

FEWEST_ROWS_TO_SEARCH = 10
# A model with a Gaussian process keeps one up to this many rows, which is past the usual budget.
# Otherwise it would get worse just when rows were added.
MOST_ROWS_TO_KEEP_PROCESS = 1000


def with_model(spec: Spec, rows: int, groups: int | None, *, is_named: bool) -> Spec:
    """Return the spec of a job that starts afresh, with its kind of model and its split settled.

    A job that names no model gets a blend, or a perceptron if it says how to train one network.
    """
    if isinstance(spec.model, AutoModel):
        spec = _with_search_settings(spec, rows)
    can_compare = rows >= FOLDS and (groups or rows) >= 2
    if isinstance(spec.model, Blend):
        field = spec.first_set(*OF_ONE_NETWORK)
        if is_named and (field or not can_compare):
            message = f"A blend needs {FOLDS} rows, in two groups or more. Use the model mlp."
            if field:
                message = f"A blend cannot work with this {field}. Leave it out, or name a network."
            raise SpecError(field or "model.type", message)
        if not is_named and (field or spec.stopping.is_by_gradient or not can_compare):
            spec = replace(spec, model=FAMILIES[UNIVERSAL if spec.monotone else TEXTBOOK].default)
    if spec.private and isinstance(spec.model, Blend | AutoModel):
        spec = replace(spec, model=replace(spec.model, correction=False))
    split = spec.split
    if family_name(spec.model) == PROCESS:
        if (groups or rows) < 2:
            raise SpecError("split", "A Gaussian process needs 2 groups of rows to be validated.")
        split = replace(split, validation=given(split.validation, 0.0))
        if _sets_no_rows_aside(split) and split.test == "auto" and not split.validation:
            split = replace(split, leave_one_out=True)
    if split.leave_one_out:
        _check_leave_one_out(spec, split)
        split = replace(split, test=0.0)
    if spec.mixes:
        share = fold_share(groups if groups and isinstance(split.by, ByGroup) else rows)
        test = later_share(rows) if split.refit or split.is_ordered else 0.0
        test = given(split.test, test if round(test * rows) >= FEWEST_HELD_OUT else 0.0)
        has_own_folds = isinstance(spec.model, AutoModel) and split.folds
        validation = given(split.validation, 0.0 if has_own_folds else share)
        split = replace(split, validation=validation, test=test)
    return replace(spec, split=split)


def fold_share(rows: int) -> float:
    """Return the share of the rows that each fold of a blend holds out by default."""
    return round(min(max(FOLD_ROWS / rows, LEAST_FOLD_SHARE), 1 / FOLDS), 2)


def later_share(rows: int) -> float:
    """Return the share of test rows for a blend that cannot be tested out of fold."""
    return min(fold_share(rows), HELD_OUT_SHARE)


def fold_count(rows: int, share: float) -> int:
    most = FOLDS if share >= 1 / FOLDS else PARTIAL_FOLDS
    return min(most, math.floor(1 / share + 1e-9), math.ceil(ROWS_IN_ALL_FOLDS / rows))


def learns_anew(spec: Spec, rows: int, parent: Model) -> bool:
    """Return whether a job with a parent trains a new model, on the parent's inputs.

    A Gaussian process has no weights to go on from, since each of its rows is a centre, and a
    composite's submodels depend on the table. The vectors of a text have learned the parent's rows,
    so networks that met those rows again would rely on them too much. A monotone network starts
    from weights that keep its promise.
    """
    if parent.composite or parent.encoding.texts or spec.monotone or parent.promises.monotone:
        return True
    has_process, model = process_among(parent.members) is not None, spec.model
    families = given(model.networks, ()) if isinstance(model, Blend) else (family_name(model),)
    if PROCESS in families or spec.split.leave_one_out:
        if not has_process:
            raise SpecError("init_from", "That model is no Gaussian process. Leave init_from out.")
        return True
    return (
        has_process
        and _is_open_blend(spec)
        and not (
            spec.first_set("loss", *OF_ONE_NETWORK) or spec.first_rule or spec.split.is_ordered
        )
        and FOLDS <= rows <= MOST_ROWS_TO_KEEP_PROCESS / math.sqrt(len(spec.targets))
    )


def with_inherited_model(spec: Spec, parent: Model) -> Spec:
    """Return the spec of a job that goes on from its parent's weights."""
    if isinstance(spec.model, AutoModel):
        raise _chosen_by_search("init_from")
    # Trimming concerns this job's rows, and is no part of the model.
    reshapes = any(
        name not in spec.targets or treatment in ("log", "angle")
        for name, treatment in (spec.transforms or {}).items()
    )
    if fixed := spec.first_set("scaling", "warps", "extrapolation") or (reshapes and "transforms"):
        raise SpecError(fixed, f"init_from fixes the {fixed}. Leave {fixed} out.")
    if spec.decision is None and (kept := parent.threshold):
        spec = replace(spec, decision=Decision(positive=kept.positive, threshold=kept.probability))
    counts = Counter(member.network.family for member in parent.members)
    if _is_open_blend(spec) and len(counts) == 1:
        spec = replace(spec, model=FAMILIES[next(iter(counts))].default)
    members = len(parent.members) if _is_open_blend(spec) else counts[spec.model.type]
    if not members:
        raise SpecError(
            "model.type", f"init_from fixes it at {' and '.join(counts)}. Leave `model` out."
        )
    if spec.ensemble not in (1, members):
        raise SpecError("ensemble", f"init_from fixes it at {members}. Leave it out.")
    return replace(spec, ensemble=members)


def _is_open_blend(spec: Spec) -> bool:
    return isinstance(spec.model, Blend) and spec.model.networks == "auto"


def _sets_no_rows_aside(split: Split) -> bool:
    return split.test in ("auto", 0) and not (split.folds or split.refit or split.is_ordered)


def _check_leave_one_out(spec: Spec, split: Split) -> None:
    if not spec.mixes and family_name(spec.model) != PROCESS:
        raise SpecError(
            "split.leave_one_out",
            "Only a Gaussian process can leave out each row. Use split.folds, or the model rbf "
            "with gaussian_process.",
        )
    if not _sets_no_rows_aside(split) or (split.validation and not spec.mixes):
        raise SpecError(
            "split.leave_one_out",
            "leave_one_out learns from all rows and tests on all. It cannot go with held-out "
            "shares, folds, a refit or a split in order.",
        )


def _with_search_settings(spec: Spec, rows: int) -> Spec:
    if field := spec.first_set("loss", "huber_delta", *OF_ONE_NETWORK) or spec.first_rule:
        raise _chosen_by_search(field)
    if rows < FEWEST_ROWS_TO_SEARCH:
        message = f"{rows} rows are too few to search, which takes {FEWEST_ROWS_TO_SEARCH}."
        raise SpecError("model.type", f"{message} Leave `model` out.")
    if spec.split.folds and given(spec.split.validation, 0.0):
        message = "A search validates on folds or on a share of the rows. Give only one of them."
        raise SpecError("split.folds", message)
    return replace(spec, stopping=Stopping(max_seconds=spec.stopping.max_seconds or SEARCH_SECONDS))


def _chosen_by_search(field: str) -> SpecError:
    return SpecError(
        field,
        f"The model auto chooses how each network is trained, so it takes no {field}. "
        "Leave it out, or use the model mlp or rbf.",
    )
