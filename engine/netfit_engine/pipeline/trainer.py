"""Fits the members of one model to some of the examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.positions import distinct
from netfit_engine.families.base import Fit, Folds, NetworkSpec, Task
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member, process_among
from netfit_engine.model.model import Model
from netfit_engine.optimize.branches import Branch, Branches
from netfit_engine.optimize.run import Run
from netfit_engine.planning.spec import Blend
from netfit_engine.preparation.cores import Cores
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preparation.members import fit_member, seed_of
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.validation.splits import Partition


@dataclass(frozen=True)
class Fitted:
    """A member, and its `outputs` for the rows that were `held_out` from it."""

    member: Member
    fit: Fit[Any]
    held_out: Integers
    outputs: Floats

    @property
    def is_finite(self) -> bool:
        arrays = self.member.network.parameters(), self.outputs
        return all(np.isfinite(array).all() for array in arrays)


@dataclass(frozen=True)
class LeftOut:
    """For training `rows`, the model's `outputs` without each, and their errors' variances."""

    rows: Integers
    outputs: Floats
    variances: Floats


@dataclass(frozen=True)
class Trained:
    """`held_out` are predictions for rows, each by members that did not learn from it."""

    model: Model
    fits: list[Fit[Any]]
    held_out: Predicted
    left_out: LeftOut | None = None


@dataclass(frozen=True)
class Trainer:
    """Works on one partition. `stage` names that work in the history; None keeps it out."""

    encoder: Encoder
    bags: list[Partition]
    run: Run
    cores: Cores
    stage: str | None

    def fit(
        self,
        network: NetworkSpec[Any],
        bag: Partition,
        index: int,
        *,
        is_alone: bool = False,
        start: Member | None = None,
        earlier: tuple[Member, Fit[Any]] | None = None,
        iterations: int | None = None,
        folds: Folds | None = None,
        parent: Model | None = None,
    ) -> Fitted:
        """The member at `index`: from a parent's as a `start`, or as an `earlier` fit chose.

        `folds` and a whole `parent` are for a Gaussian process.
        """
        self.run.begin_fit(
            self.stage if is_alone else self.stage and f"{self.stage}, member {index + 1}"
        )
        codes = FAMILIES[network.model.type].embeds_categories
        validation = self.encoder.rows(bag.validation, codes) if len(bag.validation) else None
        task = Task(
            spec=network,
            encoding=self.encoder.template.encoding,
            train=self.encoder.rows(bag.train, codes),
            validation=validation,
            seed=seed_of(self.encoder.examples.spec.seed, 1, index),
            resources=self.cores.resources,
            start=start.network if start else process_among(parent.members if parent else ()),
            earlier=earlier and earlier[1],
            iterations=iterations,
            folds=folds,
            start_encoding=parent.encoding if parent else None,
            has_amounts=self.encoder.has_amounts,
        )
        member, fit = fit_member(task, self.run, earlier and earlier[0])
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = task.train.y[:0] if validation is None else member.predict(validation.x)
        return Fitted(member, fit, bag.validation, outputs)

    def attempt(self, work: Callable[["Trainer"], Fitted]) -> Fitted | None:
        """Run one fit. In a blend, a fit that fails gives None, and the others go on without it.

        A job that names its network gets the error instead, since it says which setting to change.
        """
        if not isinstance(self.encoder.examples.spec.model, Blend):
            return work(self)
        try:
            fitted = work(self)
        except (TrainingError, np.linalg.LinAlgError):
            self.run.abandon_fit()
            return None
        return fitted if fitted.is_finite else None

    def add(
        self, branches: Branches, count: int, work: Callable[["Trainer"], Fitted]
    ) -> Branch[Fitted | None]:
        """Add an attempt at one of `count` fits that can go on side by side."""
        cores = self.cores.shared_by(count)
        return branches.add(lambda run: replace(self, run=run, cores=cores).attempt(work))

    def ensemble(self, networks: Sequence[NetworkSpec[Any]], starts: Sequence[Member]) -> Trained:
        """A member for each of the networks. `starts` are a parent's members, or none."""

        def member(index: int, trainer: Trainer) -> Fitted:
            start, bag = starts[index] if starts else None, self.bags[index % len(self.bags)]
            one = trainer.fit(networks[index], bag, index, is_alone=len(networks) == 1, start=start)
            return weighted(one, start.weight if start else 1.0)

        first, *others = self._members(len(networks), member)
        # Half trained, a member would only spoil the mean of the others.
        fitted = [first, *(one for one in others if one.fit.stop_reason != "stopped")]
        return self.joined(fitted, fitted)

    def refit(
        self, networks: Sequence[NetworkSpec[Any]], earlier: Trained, starts: Sequence[Member]
    ) -> Trained:
        """The same members on more rows. Each trains for as long as its validation found best."""

        def member(index: int, trainer: Trainer) -> Fitted:
            before, fit = earlier.model.members[index], earlier.fits[index]
            one = trainer.fit(
                networks[index],
                self.bags[0],
                index,
                is_alone=len(earlier.fits) == 1,
                start=starts[index] if starts else None,
                earlier=(before, fit),
                iterations=fit.best_iteration if len(earlier.held_out.rows) else None,
            )
            return weighted(one, before.weight)

        fitted = self._members(len(earlier.fits), member)
        return self.joined(fitted, fitted)

    def joined(self, members: Sequence[Fitted], judged: Sequence[Fitted]) -> Trained:
        """The model of these `members`, with the held-out predictions of those `judged`."""
        template = self.encoder.template
        rows, outputs = mean_held_out(judged)
        with np.errstate(over="ignore", invalid="ignore"):
            held_out = Predicted(rows, template.output.decode(outputs))
        model = replace(template, members=tuple(one.member for one in members))
        return Trained(model, [one.fit for one in members], held_out)

    def _members(self, count: int, member: Callable[[int, "Trainer"], Fitted]) -> list[Fitted]:
        """The members that could be fitted, up to the one during which the run is stopped."""
        fitted: list[Fitted] = []
        if count == 1:
            fitted += filter(None, [self.attempt(partial(member, 0))])
        else:
            with Branches(self.run, self.cores.processes) as branches:
                for branch in [self.add(branches, count, partial(member, i)) for i in range(count)]:
                    fitted += filter(None, [branches.result(branch)])
                    if fitted and self.run.should_stop():
                        break
        if not fitted:
            raise all_failed()
        return fitted


def all_failed() -> TrainingError:
    return TrainingError(
        "diverged",
        "Every network that was tried failed to train. Look for extreme values in the table, and "
        "keep the default scaling.",
    )


def weighted(fitted: Fitted, weight: float) -> Fitted:
    return replace(fitted, member=replace(fitted.member, weight=weight))


def mean_held_out(fitted: Sequence[Fitted]) -> tuple[Integers, Floats]:
    """Each row that any member held out, and the weighted mean of those members' outputs."""
    rows = distinct(np.concatenate([one.held_out for one in fitted]))
    sums, totals = np.zeros((len(rows), fitted[0].outputs.shape[1])), np.zeros((len(rows), 1))
    for one in fitted:
        places = np.searchsorted(rows, one.held_out)
        sums[places] += one.member.weight * one.outputs
        totals[places] += one.member.weight
    return rows, sums / totals
