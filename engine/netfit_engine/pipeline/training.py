"""From a table and a spec to a scored model."""

from contextlib import closing
from typing import Any

from netfit_engine.common.arrays import Integers
from netfit_engine.families.base import Resources
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.result import Result
from netfit_engine.pipeline.scoring import check_finite, conclude
from netfit_engine.pipeline.stages import Stages, encoding_parent, most_fits
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.planning.spec import Blend, Spec
from netfit_engine.preparation.cores import Cores
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.table.columns import Table, row_count
from netfit_engine.validation.splits import Partition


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
    fits = most_fits(spec, networks, row_count(table), parent)
    run = Run(observer, fits=fits, max_seconds=spec.stopping.max_seconds, checkpoint=checkpoint)
    cores = Cores.of(resources, planned.memory_bytes)
    prepared = Prepared.of(table, spec, encoding_parent(spec, parent), row_numbers, run, cores)
    stages = Stages(prepared, networks, run, cores, parent)
    examples, partition = prepared.examples, prepared.partition

    with closing(stages.first_and_folds()) as trainings:
        scored = final = next(trainings)
        observer.spec_chosen(chosen := stages.chosen_spec(scored))
        out_of_fold = stages.cross_validate(trainings) if spec.split.folds else None
    predicted = {
        "train": Predicted.of(scored.model, examples, partition.train, resources.threads),
        "validation": scored.held_out.only(partition.validation),
        "test": Predicted.of(scored.model, examples, partition.test, resources.threads),
    }
    if spec.split.leave_one_out and (left_out := scored.left_out):
        predicted["test"] = Predicted(left_out.rows, scored.model.output.decode(left_out.outputs))
        partition = Partition(left_out.rows[:0], left_out.rows[:0], left_out.rows)
    check_finite(scored.model, predicted["train"])
    if out_of_fold:
        predicted["cross_validation"] = out_of_fold
    if spec.split.refit and not run.stopped:
        refitted = stages.refit(scored)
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
        cores,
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
        details=final.fits[0].details | _members(spec, final.model),
        held_out=found.held_out,
    )


def _members(spec: Spec, model: Model) -> dict[str, Any]:
    """What was kept, which is less than was asked for if the job was stopped."""
    if not isinstance(spec.model, Blend):
        return {"members": len(model.members)} if spec.ensemble > 1 else {}
    shares: dict[str, float] = {}
    for member, share in zip(model.members, model.shares, strict=True):
        shares[member.network.family] = shares.get(member.network.family, 0.0) + share
    return {
        "members": len(model.members),
        "shares": {name: round(s, 6) for name, s in shares.items()},
    }
