"""The policy of a job whose networks are known: each is trained once, and becomes a member."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netfit_engine.common.positions import distinct
from netfit_engine.model.ensemble import adjusted
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.stages import REFIT, Stage
from netfit_engine.pipeline.trained import Trained
from netfit_engine.pipeline.trial import Outcome, Trial, all_failed
from netfit_engine.planning.plan import Recipe
from netfit_engine.planning.spec import AutoModel
from netfit_engine.postprocess.intervals import LeftOut
from netfit_engine.preparation.predicted import Predicted


def train_fixed(recipe: Recipe, runner: Runner) -> list[Trained]:
    """Return the model of each stage. After a stop, only that of the first."""
    count, spec = len(recipe.networks), recipe.spec
    starts = recipe.starts or (None,) * count
    trials = [
        Trial(
            key=f"{stage}.{index}",
            network=recipe.networks[index],
            stage=stage,
            fold=index if spec.bagging else 0,
            seed=index,
            label=None if stage else _label("training", index, count),
            start=starts[index],
        )
        for stage in range(len(runner.stages.partitions))
        for index in range(count)
    ]
    outcomes, weights = runner.run(trials), [start.weight if start else 1.0 for start in starts]
    firsts = range(0, count if runner.stopped else len(trials), count)
    sharpness = recipe.parent.sharpness if recipe.parent and spec.mixes else None
    return [
        _joined(runner.stages.get(at // count), outcomes[at : at + count], weights, sharpness)
        for at in firsts
    ]


def refit(earlier: Trained, recipe: Recipe, runner: Runner) -> Trained | None:
    """Train the same members on all rows, each for as long as its validation rows found best.

    Return None if the job was stopped, or if a search had no time left for it.
    """
    count, is_search = len(earlier.outcomes), isinstance(recipe.spec.model, AutoModel)
    trials = [
        Trial(
            key=f"refit.{index}",
            network=outcome.network,
            stage=REFIT,
            fold=None,
            seed=index,
            label=None if is_search else _label("refit", index, count),
            cost=max(outcome.seconds, 1e-3),
            start=recipe.starts[index] if len(recipe.starts) == count else None,
            earlier=outcome,
            iterations=outcome.fit.best_iteration if len(earlier.validated.rows) else None,
        )
        for index, outcome in enumerate(earlier.outcomes)
    ]
    outcomes = runner.run(trials)
    is_cut_short = any(one and one.fit.stop_reason == "max_seconds" for one in outcomes)
    if runner.stopped or (is_search and is_cut_short):
        return None
    stage = runner.stages.get(REFIT)
    weights = [member.weight for member in earlier.model.members]
    trained = _joined(stage, outcomes, weights, earlier.model.sharpness)
    model = trained.model
    if (setting := earlier.correction) and len(setting.widths) == model.encoding.width:
        threads = runner.cores.resources.threads
        correction, rows = setting.correction(stage.encoder, model.ensemble, stage.learned, threads)
        return replace(trained, model=replace(model, correction=correction), corrected_rows=rows)
    return trained


def _label(stage: str, index: int, count: int) -> str:
    return stage if count == 1 else f"{stage}, member {index + 1}"


def _joined(
    stage: Stage,
    outcomes: Sequence[Outcome | None],
    weights: Sequence[float],
    sharpness: float | None,
) -> Trained:
    """A member that a stop cut short would spoil the others' mean, so it is kept only alone."""
    fitted = {index: one for index, one in enumerate(outcomes) if one}
    if not fitted:
        raise all_failed()
    whole = {index: one for index, one in fitted.items() if one.fit.stop_reason != "stopped"}
    kept, template = whole or dict(list(fitted.items())[:1]), stage.encoder.template
    held = {index: stage.folds[index % len(stage.folds)].validation for index in kept}
    rows = distinct(np.concatenate(list(held.values())))
    sums, totals = np.zeros((len(rows), template.output.width)), np.zeros((len(rows), 1))
    for index, outcome in kept.items():
        places = np.searchsorted(rows, held[index])
        sums[places] += weights[index] * outcome.outputs
        totals[places] += weights[index]
    with np.errstate(over="ignore", invalid="ignore"):
        validated = Predicted(rows, template.output.decode(adjusted(sums / totals, sharpness)))
    members = tuple(replace(one.member, weight=weights[index]) for index, one in kept.items())
    model = replace(template, members=members, sharpness=sharpness)
    trained = Trained(model, stage.encoder.examples, list(kept.values()), stage.learned, validated)
    if (found := trained.outcomes[0].fit.cross_validated) is None:
        return trained
    tested = Predicted(stage.learned, template.output.decode(found.outputs))
    return replace(
        trained,
        tested=tested if stage.encoder.examples.spec.split.leave_one_out else None,
        left_out=LeftOut(stage.learned, found.outputs, found.variances),
    )
