"""From a table and a spec to a scored model."""

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.data.table import Table
from netfit_engine.families.base import Resources
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.training.examples import Examples
from netfit_engine.training.observer import Observer
from netfit_engine.training.planning import plan_for_table
from netfit_engine.training.result import Result
from netfit_engine.training.scoring import Predicted, check_finite, conclude
from netfit_engine.training.spec import Spec
from netfit_engine.training.splits import PARTS, Partition
from netfit_engine.training.trainer import Trainer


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
    spec = planned.spec
    fits = spec.ensemble * (1 + (spec.split.folds or 0) + spec.split.refit)
    run = Run(observer, fits=fits, max_seconds=spec.stopping.max_seconds, checkpoint=checkpoint)
    examples, dropped = Examples.gather(table, spec, parent, row_numbers)
    trainer, row_order = Trainer(spec, examples, run, resources, parent), examples.row_order()

    partition = row_order.divide(spec.split)
    scored = final = trainer.train(partition, "training")
    chosen = spec.with_network(scored.fits[0].spec)
    observer.spec_chosen(chosen)
    answers = {
        part: Predicted.of(scored.model, examples, getattr(partition, part)) for part in PARTS
    }
    check_finite(scored.model, answers["train"])
    if spec.split.folds and (out_of_fold := _cross_validate(trainer, row_order.folds(spec.split))):
        answers["cross_validation"] = out_of_fold
    if spec.split.refit and not run.stopped:
        everything = np.arange(len(examples))
        refitted = trainer.train(
            Partition(everything, everything[:0], everything[:0]), "refit", scored
        )
        final = scored if run.stopped else refitted
        check_finite(final.model, Predicted.of(final.model, examples, everything))

    held_out = Predicted.pooled([answers[p] for p in ("test", "cross_validation") if p in answers])
    model, metrics, found = conclude(scored.model, final.model, examples, answers, held_out)
    of_fits = (notice for fit in final.fits for notice in fit.warnings)
    return Result(
        model=model,
        spec=chosen,
        stop_reason="stopped" if run.stopped else scored.fits[-1].stop_reason,
        iterations=run.iterations,
        seconds=run.seconds,
        metrics=metrics,
        warnings=tuple(dict.fromkeys((*planned.warnings, *dropped, *of_fits, *found))),
        parts=examples.parts(partition),
        details=final.fits[0].details,
    )


def _cross_validate(trainer: Trainer, folds: list[Partition]) -> Predicted | None:
    """Out-of-fold answers, or None if the run was stopped before all were in."""
    answers = []
    for fold in folds:
        if trainer.run.stopped:
            break
        answers.append(Predicted.of(trainer.train(fold, None).model, trainer.examples, fold.test))
    return None if trainer.run.stopped else Predicted.pooled(answers)
