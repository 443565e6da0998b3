"""Decides whether a new model may take the place of the one that is served, the holder.

The new rows alone cannot tell. On a table with shuffled targets or other units, the new model
beats the holder just as it does after an ordinary drift. So both are also tried on the old rows,
where a model that has only drifted still follows the pattern, on about the same scale.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from netfit_engine.analysis.succession import units
from netfit_engine.analysis.succession.contest import Answered, Contest
from netfit_engine.validation.paired import LogRatio, optimism_of

# An error is clearly worse if it is this many times another, beyond chance.
CLEARLY_WORSE = 1.05


Reason = Literal[
    "no_worse", "rows_added", "worse", "worse_on_old_rows", "scale_changed", "not_comparable"
]


@dataclass(frozen=True)
class Succession:
    """`rows` are those that decided."""

    reason: Reason
    rows: Contest | None = None
    are_old_rows: bool = False
    rescaling: units.Rescaling | None = None

    @property
    def is_accepted(self) -> bool:
        return self.reason in ("no_worse", "rows_added")


@dataclass(frozen=True)
class Evidence:
    """Both models on the rows of the holder's table, `old`, and on those of the new one's.

    `added` are given if the new table only adds these rows to the old one, and `is_same_job`
    tells whether it was also trained in the same way. `reported` is the holder's own test score.
    """

    metric: str
    old: Contest | None
    new: Contest | None
    added: Contest | None = None
    is_same_job: bool = False
    reported: float | None = None


def judge_succession(evidence: Evidence) -> Succession:
    old, new, added = (
        one.scorable() or None if one else None
        for one in (evidence.old, evidence.new, evidence.added)
    )
    if old and added and (rescaled := units.rescaled_addition(old, added)):
        return Succession("scale_changed", rescaling=rescaled)
    if old and new and _is_untested(old, new):
        found = Succession("not_comparable")
    else:
        found = _by_errors(evidence, old and old.fairest(), new)
    # Rows that are added without contradicting the holder are reason enough to replace it.
    # That does not hold for rows that bring a class, which may be an old one spelt differently.
    is_excused = (
        evidence.is_same_job
        and not (old and old.new.model.classes != old.holder.model.classes)
        and not (old and added and _contradict(added, old.fairest()))
    )
    if found.is_accepted or evidence.added is None or not is_excused:
        return found
    return Succession("rows_added", found.rows, found.are_old_rows)


def _is_untested(old: Contest, new: Contest) -> bool:
    """Whether the new model has seen every row, while the holder has an honest score."""
    return bool(old.new.seen.all() and new.new.seen.all() and not old.holder.seen.all())


def _by_errors(evidence: Evidence, old: Contest | None, new: Contest | None) -> Succession:
    """`old` are the fairest of the old rows, and `new` all of the new ones."""
    metric, fair = evidence.metric, new and new.fairest()
    if old and fair and (rescaled := units.rescaled_target(old, fair)):
        return Succession("scale_changed", rescaling=rescaled)
    real = fair if fair and not fair.is_made_up else None
    excess = real and _corrected_excess(evidence, old, real)
    if excess and excess.exceeds(CLEARLY_WORSE):
        return Succession("worse", real)
    accepted = Succession("no_worse", real or old, are_old_rows=real is None)
    if not (old and old.holder.has_signal):
        return accepted
    refused = Succession("worse_on_old_rows", old, are_old_rows=True)
    has_lost_pattern = old.new.skill < old.holder.skill / 2
    if old.is_made_up:
        # Such rows show only that the two disagree. Real ones may show that the new one is right.
        is_proven = real and new and new.new.only(~new.new.seen).has_signal
        return refused if has_lost_pattern and not is_proven else accepted
    loss = old.excess(metric)
    if not (has_lost_pattern or loss.exceeds(CLEARLY_WORSE)):
        return accepted
    if has_lost_pattern or not (real and excess and _is_drift(loss, excess)):
        return refused
    rescaled = units.rescaled_input(old, real)
    return Succession("scale_changed", rescaling=rescaled) if rescaled else accepted


def _is_drift(on_old: LogRatio, on_new: LogRatio) -> bool:
    """After a drift, the new model gains about as much on the new rows as it loses on the old.

    After its targets were partly spoilt, it gains far less.
    """
    gain, margin = -on_new.estimate, math.hypot(on_old.margin / 2, on_new.margin)
    return gain > max(0, on_old.estimate / 2 - margin)


def _corrected_excess(evidence: Evidence, old: Contest | None, new: Contest) -> LogRatio:
    """Return the new model's error over the holder's on the new rows, without two biases.

    Rows that were rounded or edited are not recognised as the holder's own, so it is not credited
    with a lower error than it had on held-out rows. Nor is it charged for inputs that it lacks.
    """
    metric, excess = evidence.metric, new.excess(evidence.metric)
    is_honest = old and not old.is_made_up and not old.holder.seen.any()
    honest = old.scores(metric)[1] if old and is_honest else evidence.reported
    optimism = optimism_of(metric, new.scores(metric)[1], honest)
    handicap = _handicap(old.holder, new.holder) if old and old.is_made_up else 0.0
    return replace(excess, estimate=excess.estimate - max(optimism - handicap, 0) + handicap)


@np.errstate(all="ignore")
def _handicap(whole: Answered, partial: Answered) -> float:
    """Return the log of the factor by which a model's error grows for want of absent inputs."""
    model, cells = whole.model, whole.model.encoding.cells(whole.table)
    is_absent = np.isnan(model.encoding.cells(partial.table)).all(axis=0)
    shifts = model.values_of_cells(np.where(is_absent, np.nan, cells)) - whole.values
    share = ((shifts**2).mean(axis=0) / ((partial.values - partial.truth) ** 2).mean(axis=0)).mean()
    return float(-0.5 * np.log1p(-np.nan_to_num(share).clip(max=0.99)))


@np.errstate(all="ignore")
def _contradict(added: Contest, old: Contest) -> bool:
    """Whether the holder clearly loses half of its skill on added rows of a kind that it knows."""
    holder = added.holder
    if len(added) < 2 or not old.holder.has_signal:
        return False
    cells = holder.model.encoding.cells(holder.table)
    is_familiar = holder.model.answers(cells).novelty[:, 0] < 1
    if np.count_nonzero(is_familiar) < 2:
        return False
    truth, values, before = holder.truth[is_familiar], holder.values[is_familiar], old.holder.truth
    variances = np.where(before.var(axis=0) > 0, before.var(axis=0), np.inf)
    errors = ((values - truth) ** 2 / variances).mean(axis=1)
    of_the_mean = ((before.mean(axis=0) - truth) ** 2 / variances).mean(axis=1).clip(min=1)
    return LogRatio.of(errors, (of_the_mean + 1 - old.holder.skill) / 2).exceeds(1.0)
