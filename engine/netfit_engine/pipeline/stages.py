"""Trains the model of one stage of a job: the first training, a fold or the refit."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from netfit_engine.common.arrays import Integers
from netfit_engine.common.positions import union
from netfit_engine.families.base import NetworkSpec
from netfit_engine.model.model import Model
from netfit_engine.optimize.branches import Branches
from netfit_engine.optimize.run import Run
from netfit_engine.pipeline.blending import train_blend
from netfit_engine.pipeline.process import train_process
from netfit_engine.pipeline.trainer import Trained, Trainer
from netfit_engine.planning.networks import Networks, bag_count, plan_networks
from netfit_engine.planning.process import trains_process
from netfit_engine.planning.spec import Blend, Extrapolation, Spec
from netfit_engine.preparation.cores import Cores
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preparation.extrapolation import JUDGED_ROWS, finished, usual_extrapolation
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.validation.splits import Partition


def most_fits(spec: Spec, networks: Networks, rows: int, parent: Model | None) -> int:
    """In all stages together, which share the time limit and the progress."""
    bags = bag_count(spec, rows) if _blends(spec, parent) else 1
    in_a_stage = 1 if trains_process(spec) else len(networks.specs) * bags
    return in_a_stage * _stage_count(spec)


def encoding_parent(spec: Spec, parent: Model | None) -> Model | None:
    """A process learns its encoding anew, with any new categories."""
    return None if trains_process(spec) else parent


@dataclass
class Stages:
    prepared: Prepared
    networks: Networks
    run: Run
    cores: Cores
    parent: Model | None
    # Settled by the first training, for the folds and the refit too.
    extrapolation: Extrapolation | None = None

    def first_and_folds(self) -> Generator[Trained]:
        """The first training and then each fold's, until the run is stopped."""
        stages: list[tuple[Partition, str | None]] = [(self.prepared.partition, "training")]
        stages += [(fold, None) for fold in self.prepared.folds]
        if len(stages) == 1:
            yield self._finished(*self._train(*stages[0], None, self.cores, self.run))
            return
        cores, fits = self.cores.shared_by(len(stages)), self.run.fits // _stage_count(self._spec)
        with Branches(self.run, self.cores.processes) as branches:
            for branch in [
                branches.add(partial(self._train, *stage, None, cores), fits) for stage in stages
            ]:
                yield self._finished(*branches.result(branch))
                if self.run.stopped:
                    return

    def cross_validate(self, folds: Iterable[Trained]) -> Predicted | None:
        """Out-of-fold predictions, or None if the run was stopped before all were in."""
        predicted = [
            Predicted.of(trained.model, self.prepared.examples, fold.test)
            for trained, fold in zip(folds, self.prepared.folds, strict=False)
        ]
        return None if self.run.stopped else Predicted.pooled(predicted)

    def refit(self, earlier: Trained) -> Trained:
        everything = self.prepared.everything
        return self._finished(*self._train(everything, "refit", earlier, self.cores, self.run))

    def chosen_spec(self, trained: Trained) -> Spec:
        spec = self._spec
        if encoding_parent(spec, self.parent) is None and self.extrapolation is not None:
            spec = replace(spec, extrapolation=self.extrapolation)
        return spec if isinstance(spec.model, Blend) else spec.with_network(trained.fits[0].spec)

    @property
    def _spec(self) -> Spec:
        return self.prepared.examples.spec

    def _train(
        self,
        partition: Partition,
        stage: str | None,
        earlier: Trained | None,
        cores: Cores,
        run: Run,
    ) -> tuple[Trained, Integers]:
        """Also gives the rows that any member learned from."""
        examples, order, spec = self.prepared.examples, self.prepared.order, self._spec
        has_one_bag = earlier or (self.parent and isinstance(spec.model, Blend))
        bags = order.bags(partition, 1 if has_one_bag else bag_count(spec, len(examples)))
        learned = union(*(bag.train for bag in bags))
        encoder = Encoder.learn(examples, learned, encoding_parent(spec, self.parent))
        trainer = Trainer(encoder, bags, run, cores, stage)
        specs, starts = self.networks.specs, self.networks.starts
        if trains_process(spec):
            trained = train_process(trainer, specs, order.inner_folds(partition.train), self.parent)
        elif _blends(spec, self.parent):
            trained = self._blend(trainer, len(partition.train), earlier)
        elif earlier:
            trained = trainer.refit(specs, earlier, starts)
        else:
            trained = trainer.ensemble(specs, starts)
        return trained, learned

    def _blend(self, trainer: Trainer, rows: int, earlier: Trained | None) -> Trained:
        # Planned again, since only now are the inputs and the targets' shape known.
        shape = trainer.encoder.shape(rows, has_validation=earlier is None)
        specs = plan_networks(self._spec, shape, self.cores.resources, None)[1].specs
        if earlier is None:
            return train_blend(trainer, specs)
        return trainer.refit(_for_each_fit(specs, earlier), earlier, self.networks.starts)

    def _finished(self, trained: Trained, learned: Integers) -> Trained:
        examples, judged, model = self.prepared.examples, trained.held_out, trained.model
        if trained.left_out or not len(judged.rows):
            judged = Predicted.of(model, examples, learned[:: 1 + len(learned) // JUDGED_ROWS])
        if self.extrapolation is None:
            # A parent's columns already level off, or do not.
            inherits = encoding_parent(self._spec, self.parent) is not None
            self.extrapolation = (
                "trend" if inherits else usual_extrapolation(model, examples, learned, judged)
            )
        final = finished(model, examples, learned, judged, self.extrapolation)
        return replace(trained, model=final, held_out=trained.held_out.as_from(model, final))


def _stage_count(spec: Spec) -> int:
    return 1 + (spec.split.folds or 0) + spec.split.refit


def _blends(spec: Spec, parent: Model | None) -> bool:
    return isinstance(spec.model, Blend) and parent is None


def _for_each_fit(
    specs: Sequence[NetworkSpec[Any]], earlier: Trained
) -> tuple[NetworkSpec[Any], ...]:
    by_family = {network.model.type: network for network in specs}
    return tuple(by_family[fit.spec.model.type] for fit in earlier.fits)
