"""The unit of work: one network fitted on one fold. A trial does not know where it runs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, are_among
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.resources import Resources
from netfit_engine.families.base import Fit, Folds, NetworkSpec, Task
from netfit_engine.families.network import Radial
from netfit_engine.families.registry import family_of
from netfit_engine.model.member import Decoder, Member
from netfit_engine.optimize.run import Run
from netfit_engine.pipeline.stages import REFIT, Stages
from netfit_engine.planning.promises import directions_of
from netfit_engine.preparation.members import fit_network, member_of, seed_of


@dataclass(frozen=True)
class Outcome:
    """The `fit` of a trial's `network`, and its `outputs` for the fold's validation rows.

    It `is_unfinished` if it ended at the trial's own count of `iterations`. `held_rows` are the
    examples whose inputs are centres of the network.
    """

    network: NetworkSpec[Any]
    fit: Fit[Any]
    decoder: Decoder | None
    outputs: Floats
    seconds: float
    is_unfinished: bool
    held_rows: Integers

    @property
    def member(self) -> Member:
        return member_of(self.fit, self.decoder)


@dataclass(frozen=True, eq=False)
class Trial:
    """Fits the `network` on one `fold` of a `stage` or, if that is None, on all the stage's rows.

    `key` is unique within the job, and `label` names the trial's points in the history. `cost` is
    its expected time, relative to other trials. It may go on from a `start`. On more rows than an
    `earlier` outcome had, it keeps what that chose, and runs for the given `iterations`. It learns
    from a sample if there are over `most_rows`.
    """

    key: str
    network: NetworkSpec[Any]
    stage: int
    fold: int | None
    seed: int
    label: str | None
    cost: float = 1.0
    start: Member | None = None
    earlier: Outcome | None = None
    iterations: int | None = None
    most_rows: int | None = None


def carry_out(trial: Trial, stages: Stages, run: Run, resources: Resources) -> Outcome | None:
    """Return the trial's outcome, or None if it fails in a blend, which goes on without it.

    A job that names its network gets the error instead, since that says which setting to change.
    """
    if not stages.spec.mixes:
        return _fit(trial, stages, run, resources)
    try:
        outcome = _fit(trial, stages, run, resources)
    except (TrainingError, np.linalg.LinAlgError):
        return None
    arrays = outcome.fit.network.parameters(), outcome.outputs
    return outcome if all(np.isfinite(array).all() for array in arrays) else None


def all_failed() -> TrainingError:
    return TrainingError(
        "diverged",
        "Every network that was tried failed to train. Look for extreme values in the table, and "
        "keep the default scaling.",
    )


def _fit(trial: Trial, stages: Stages, run: Run, resources: Resources) -> Outcome:
    stage, family = stages.get(trial.stage), family_of(trial.network.model)
    train, held_out = stage.learned, stage.learned[:0]
    if trial.fold is not None:
        train, held_out = stage.folds[trial.fold].train, stage.folds[trial.fold].validation
    seed = seed_of(stages.spec.seed, 1, trial.seed)
    if trial.most_rows is not None and len(train) > trial.most_rows:
        train = np.sort(np.random.default_rng(seed).permutation(train)[: trial.most_rows])
    encoder, codes = stage.encoder, family.embeds_categories
    task = Task(
        spec=trial.network,
        encoding=encoder.template.encoding,
        train=encoder.rows(train, codes),
        validation=encoder.rows(held_out, codes) if len(held_out) else None,
        seed=seed,
        resources=resources,
        start=trial.start.network if trial.start else None,
        earlier=trial.earlier.fit if trial.earlier else None,
        iterations=trial.iterations,
        has_amounts=encoder.has_amounts,
        directions=directions_of(encoder.examples),
    )
    if family.cross_validates and trial.stage != REFIT:
        task = replace(task, folds=_inner_folds(stages, train))
    fit, decoder = fit_network(task, run, trial.earlier.decoder if trial.earlier else None)
    outputs = task.train.y[:0]
    if task.validation is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = member_of(fit, decoder).predict(task.validation.x)
    is_unfinished = trial.iterations is not None and fit.stop_reason == "max_iterations"
    held = train[:0]
    if isinstance(fit.network, Radial):
        held = train[are_among(task.train.x, fit.network.centers)]
    return Outcome(trial.network, fit, decoder, outputs, run.seconds, is_unfinished, held)


def _inner_folds(stages: Stages, train: Integers) -> Folds:
    examples, order = stages.prepared.for_folds
    of_rows, groups = np.zeros(len(train), np.intp), examples.groups
    for index, fold in enumerate(order.inner_folds(train)):
        of_rows[np.searchsorted(train, fold.validation)] = index
    return Folds(of_rows, train if groups is None else groups[train])
