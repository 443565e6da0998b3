"""From a table and a spec to a scored model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.data.encoding import Encoding
from netfit_engine.data.features import NumericFeature
from netfit_engine.data.table import Table, row_count
from netfit_engine.families.base import Resources
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.training.blending import train_blend
from netfit_engine.training.encoder import Encoder
from netfit_engine.training.finishing import JUDGED_ROWS, finished, usual_extrapolation
from netfit_engine.training.network_planning import Networks, bag_count, plan_networks
from netfit_engine.training.observer import Observer
from netfit_engine.training.planning import plan_for_table
from netfit_engine.training.predicted import Predicted
from netfit_engine.training.preparation import Prepared
from netfit_engine.training.process_planning import trains_process
from netfit_engine.training.process_training import train_process
from netfit_engine.training.result import Result
from netfit_engine.training.scoring import check_finite, conclude
from netfit_engine.training.spec import Blend, Extrapolation, Spec
from netfit_engine.training.splits import PARTS, Partition
from netfit_engine.training.trainer import Trained, Trainer


def train_model(
    table: Table,
    spec: Spec,
    resources: Resources,
    observer: Observer,
    *,
    parent: Model | None = None,
    checkpoint: bytes | None = None,
    row_numbers: Integers | None = None,
) -> Result:
    planned = plan_for_table(spec, table, resources, parent)
    spec, networks = planned.spec, planned.networks
    assert networks is not None
    # A process learns its encoding anew, with any new categories.
    start, parent = (parent, None) if trains_process(spec) else (None, parent)
    fits = len(networks.specs) * (bag_count(spec, row_count(table)) if _blends(spec, parent) else 1)
    fits = 1 if trains_process(spec) else fits
    fits *= 1 + (spec.split.folds or 0) + spec.split.refit
    run = Run(observer, fits=fits, max_seconds=spec.stopping.max_seconds, checkpoint=checkpoint)
    prepared = Prepared.of(table, spec, parent, row_numbers, run)
    job, examples, partition = (
        _Job(prepared, networks, run, resources, parent, start),
        prepared.examples,
        prepared.partition,
    )

    scored = final = job.train(partition, "training")
    observer.spec_chosen(chosen := job.chosen_spec(scored))
    predicted = {
        part: Predicted.of(scored.model, examples, getattr(partition, part)) for part in PARTS
    }
    predicted["validation"] = scored.held_out.only(partition.validation)
    if spec.split.leave_one_out and (left_out := scored.left_out):
        predicted["test"] = Predicted(left_out.rows, scored.model.output.decode(left_out.outputs))
        partition = Partition(left_out.rows[:0], left_out.rows[:0], left_out.rows)
    check_finite(scored.model, predicted["train"])
    if spec.split.folds and (out_of_fold := job.cross_validate()):
        predicted["cross_validation"] = out_of_fold
    if spec.split.refit and not run.stopped:
        refitted = job.train(prepared.everything, "refit", scored)
        final = scored if run.stopped else refitted
        check_finite(final.model, Predicted.of(final.model, examples, prepared.everything.train))

    calibration = Predicted.pooled(
        [predicted[p] for p in ("test", "cross_validation") if p in predicted]
    )
    found = conclude(
        prepared,
        scored.model,
        final.model,
        predicted,
        scored.held_out,
        calibration,
        scored.left_out,
    )
    of_fits = (notice for fit in final.fits for notice in fit.warnings)
    return Result(
        model=found.model,
        spec=chosen,
        stop_reason="stopped" if run.stopped else scored.fits[-1].stop_reason,
        iterations=run.iterations,
        seconds=run.seconds,
        metrics=found.metrics,
        warnings=tuple(
            dict.fromkeys((*planned.warnings, *prepared.warnings, *of_fits, *found.warnings))
        ),
        parts=examples.parts(partition),
        details=final.fits[0].details
        | (_shares(final.model) if isinstance(spec.model, Blend) else {}),
        held_out=found.held_out,
    )


@dataclass
class _Job:
    prepared: Prepared
    networks: Networks
    run: Run
    resources: Resources
    parent: Model | None
    # The parent of a Gaussian process.
    start: Model | None
    # Settled by the first training, for the folds and the refit too.
    extrapolation: Extrapolation | None = None

    def train(
        self, partition: Partition, stage: str | None, earlier: Trained | None = None
    ) -> Trained:
        """With `earlier`, it is a refit on more rows."""
        examples = self.prepared.examples
        spec, specs, starts = examples.spec, self.networks.specs, self.networks.starts
        bags = self.prepared.order.bags(
            partition,
            1
            if earlier or (self.parent and isinstance(spec.model, Blend))
            else bag_count(spec, len(examples)),
        )
        learned = np.unique(np.concatenate([bag.train for bag in bags]))
        encoder = Encoder.learn(examples, learned, self.parent)
        trainer = Trainer(encoder, bags, self.run, self.resources, stage)
        if trains_process(spec):
            folds = self.prepared.order.inner_folds(partition.train)
            trained = train_process(trainer, specs, folds, self.start)
            return self._finished(_with_formats(trained, self.start), learned)
        if _blends(spec, self.parent):
            # Planned again, since only now are the inputs and the targets' shape known.
            shape = encoder.shape(len(partition.train), has_validation=earlier is None)
            specs = plan_networks(spec, shape, self.resources, None)[1].specs
            by_family = {network.model.type: network for network in specs}
            specs = (
                tuple(by_family[fit.spec.model.type] for fit in earlier.fits) if earlier else specs
            )
        if earlier is not None:
            trained = trainer.refit(specs, earlier, starts)
        elif _blends(spec, self.parent):
            trained = train_blend(trainer, specs)
        else:
            trained = trainer.ensemble(specs, starts)
        return self._finished(trained, learned)

    def cross_validate(self) -> Predicted | None:
        """Out-of-fold predictions, or None if the run was stopped before all were in."""
        predicted = []
        for fold in self.prepared.folds:
            if self.run.stopped:
                break
            predicted.append(
                Predicted.of(self.train(fold, None).model, self.prepared.examples, fold.test)
            )
        return None if self.run.stopped else Predicted.pooled(predicted)

    def chosen_spec(self, trained: Trained) -> Spec:
        spec = self.prepared.examples.spec
        if self.parent is None and self.extrapolation is not None:
            spec = replace(spec, extrapolation=self.extrapolation)
        return spec if isinstance(spec.model, Blend) else spec.with_network(trained.fits[0].spec)

    def _finished(self, trained: Trained, learned: Integers) -> Trained:
        examples, judged = self.prepared.examples, trained.held_out
        if trained.left_out or not len(judged.rows):
            judged = Predicted.of(
                trained.model, examples, learned[:: 1 + len(learned) // JUDGED_ROWS]
            )
        # A parent's columns already level off, or do not.
        self.extrapolation = self.extrapolation or (
            "trend"
            if self.parent
            else usual_extrapolation(trained.model, examples, learned, judged)
        )
        model = finished(trained.model, examples, learned, judged, self.extrapolation)
        return replace(
            trained, model=model, held_out=trained.held_out.as_from(trained.model, model)
        )


def _blends(spec: Spec, parent: Model | None) -> bool:
    return isinstance(spec.model, Blend) and parent is None


def _with_formats(trained: Trained, parent: Model | None) -> Trained:
    """A parent's callers go on writing their dates as they did."""
    formats = {
        f.name: f.format
        for f in (parent.features if parent else ())
        if isinstance(f, NumericFeature)
    }
    features = tuple(
        replace(one, format=formats.get(one.name)) if isinstance(one, NumericFeature) else one
        for one in trained.model.features
    )
    return replace(trained, model=replace(trained.model, encoding=Encoding(features)))


def _shares(model: Model) -> dict[str, Any]:
    shares: dict[str, float] = {}
    for member, share in zip(model.members, model.shares, strict=True):
        shares[member.network.family] = shares.get(member.network.family, 0.0) + share
    return {
        "members": len(model.members),
        "shares": {name: round(s, 6) for name, s in shares.items()},
    }
