"""Fits the members of one model to some of the examples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.data.rows import Rows
from netfit_engine.families.base import Fit, Resources, Task
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Decoder, Member
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.training.examples import Examples
from netfit_engine.training.spec import Spec
from netfit_engine.training.splits import Partition

CALIBRATION_ROWS = 5000


@dataclass(frozen=True)
class Trained:
    model: Model
    fits: list[Fit[Any]]


@dataclass(frozen=True)
class Trainer:
    spec: Spec
    examples: Examples
    run: Run
    resources: Resources
    parent: Model | None = None

    def train(
        self, partition: Partition, stage: str | None, earlier: Trained | None = None
    ) -> Trained:
        """`stage` names this work in the history. With `earlier`, it is a refit on more rows."""
        task, blank = self._prepare(partition)
        members: list[Member] = []
        fits: list[Fit[Any]] = []
        for index in range(self.spec.ensemble):
            is_one_of_many = stage is not None and self.spec.ensemble > 1
            self.run.begin_fit(f"{stage}, member {index + 1}" if is_one_of_many else stage)
            parent = None if self.parent is None else self.parent.members[index]
            own = replace(
                task,
                seed=seed_of(self.spec.seed, 1, index),
                start=None if parent is None else parent.network,
            )
            if earlier is not None:
                iterations = (
                    earlier.fits[index].best_iteration if self.spec.split.validation else None
                )
                own = replace(own, earlier=earlier.fits[index], iterations=iterations)
            before = None if earlier is None else earlier.model.members[index]
            member, fit = fit_member(own, self.run, before)
            if members and fit.stop_reason == "stopped":
                break  # Half trained, it would only spoil the mean of the others.
            members.append(member if parent is None else replace(member, weight=parent.weight))
            fits.append(fit)
            if self.run.should_stop():
                break
        return Trained(replace(blank, members=tuple(members)), fits)

    def _prepare(self, partition: Partition) -> tuple[Task[Any], Model]:
        """The encoded rows, and a model that has all but its members."""
        train = self.examples.part(partition.train)
        encoding, targets = train.learn_encoding(self.parent)
        validation = None
        if len(partition.validation):
            validation = self.examples.part(partition.validation).encode(encoding, targets)
        rows = train.encode(encoding, targets)
        task = Task(self.spec.network, encoding, rows, validation, 0, self.resources)
        return task, Model(encoding, targets, ())


def seed_of(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


def fit_member(task: Task[Any], run: Run, earlier: Member | None) -> tuple[Member, Fit[Any]]:
    """A refit keeps the `earlier` decoder: training rows would make a new one overconfident."""
    fit = FAMILIES[task.spec.model.type].fit(task, run)
    decoder = earlier.decoder if earlier else _decoder(fit, task.validation or task.train)
    return Member(fit.network, decoder), fit


def _decoder(fit: Fit[Any], rows: Rows) -> Decoder | None:
    if fit.codes is None:
        return None
    sample = slice(None, None, -(-len(rows) // CALIBRATION_ROWS))
    return Decoder.calibrate(fit.codes, fit.network.predict(rows.x[sample]), rows.y[sample])
