"""The one way from a table and a spec to a scored model."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from netfit_engine.common.arrays import Integers
from netfit_engine.common.notices import Notice
from netfit_engine.common.resources import Cores, Resources
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.families.registry import family_name, family_of
from netfit_engine.model.model import Model
from netfit_engine.optimize.stopping import StopReason
from netfit_engine.pipeline.finish import Finish, extrapolation_of, with_final_columns
from netfit_engine.pipeline.fixed import refit, train_fixed
from netfit_engine.pipeline.journal import Journal
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.race import train_race
from netfit_engine.pipeline.result import Result
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.search import train_search
from netfit_engine.pipeline.sharing import Exchange
from netfit_engine.pipeline.stages import Stages
from netfit_engine.pipeline.trained import Trained
from netfit_engine.planning.examples import table_for
from netfit_engine.planning.plan import Recipe, plan_for_table
from netfit_engine.planning.spec import Extrapolation, Spec
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import with_clocks
from netfit_engine.table.frames import Frame, local_clocks

POLICIES = {"fixed": train_fixed, "race": train_race, "search": train_search}
# A search leaves this share of its time for a refit. Any other stage gets an equal share.
REFIT_SHARE_OF_SEARCH = 0.4
_REFITTED = Notice(
    "refitted",
    "The model was trained again on all rows. Metrics and intervals are from before that.",
)
_NO_TIME_TO_REFIT = Notice(
    "refit_skipped", "No time was left to train on all rows. Raise stopping.max_seconds."
)


def train(
    table: Frame,
    spec: Spec,
    *,
    resources: Resources | None = None,
    parent: Model | None = None,
    observer: Observer | None = None,
    checkpoint: bytes | None = None,
    row_numbers: Integers | None = None,
    exchange: Exchange | None = None,
) -> Result:
    """Train a model on a table, or go on from a `parent`, and return it with its scores.

    The `observer` follows the run, and its last `checkpoint` resumes one. Messages name rows by
    their `row_numbers`. Raises SpecError, TrainingError or UnreadableCheckpointError.
    """
    resources, journal = resources or Resources(), Journal(observer or Observer(), checkpoint)
    clocks = parent.clocks if parent else local_clocks(table)
    table = table_for(spec, table, parent, clocks)
    with one_blas_thread():
        recipe = plan_for_table(spec, table, resources, parent)
        cores = Cores.of(resources, recipe.memory_bytes)
        by_evidence = any(family_of(one.model).cross_validates for one in recipe.networks)
        prepared = Prepared.of(
            table, recipe.spec, recipe.parent, row_numbers, cores, by_evidence=by_evidence
        )
        stages = Stages(prepared, recipe.parent)
        journal.rest_on([stages.spec.transforms, stages.spec.warps])
        result = _follow(recipe, Runner(stages, journal, cores, exchange or Exchange()))
    if parent is not None and recipe.parent is None:
        result = replace(result, model=_with_formats(result.model, parent))
    encoding = Encoding(with_clocks(result.model.features, clocks))
    return replace(result, model=replace(result.model, encoding=encoding))


def _follow(recipe: Recipe, runner: Runner) -> Result:
    """Run the recipe's policy, refit its model if that is asked for, and finish it."""
    stages, journal = runner.stages, runner.journal
    spec, examples, count = stages.spec, stages.prepared.examples, len(stages.partitions)
    for_refit = REFIT_SHARE_OF_SEARCH if recipe.policy == "search" else 1 / (count + 1)
    with runner.portion(1 - for_refit * spec.split.refit):
        trained = POLICIES[recipe.policy](recipe, runner)

    # A parent's columns already level off beyond the data, or do not.
    extrapolation: Extrapolation = "trend"
    if recipe.parent is None:
        extrapolation = extrapolation_of(trained[0], examples)
        spec = replace(spec, extrapolation=extrapolation)
    scored, *folds = (with_final_columns(one, examples, extrapolation) for one in trained)
    spec = spec if spec.mixes else spec.with_network(scored.outcomes[0].fit.spec)
    journal.observer.spec_chosen(spec)

    final, of_refit = scored, list[Notice]()
    if spec.split.refit and not runner.should_stop():
        if refitted := refit(scored, recipe, runner):
            final = with_final_columns(refitted, examples, extrapolation)
        of_refit = [_REFITTED] if refitted else [] if runner.stopped else [_NO_TIME_TO_REFIT]

    finish = Finish(stages, runner.cores, scored, folds, final)
    model, metrics, of_model = finish.model_and_scores()
    search, fits = scored.search, [one.fit for one in final.outcomes]
    warnings = [*recipe.warnings, *stages.prepared.warnings, *(search.warnings if search else ())]
    warnings += [*(notice for fit in fits for notice in fit.warnings), *of_model, *of_refit]
    return Result(
        model=model,
        spec=spec,
        stop_reason="stopped" if runner.stopped else _stop_reason(scored),
        iterations=max(0, (search.tried if search else journal.points) - 1),
        seconds=journal.seconds,
        metrics=metrics,
        warnings=tuple(dict.fromkeys(warnings)),
        parts=examples.parts(finish.partition),
        details=_details(spec, final, scored),
        leaderboard=search.leaderboard if search else None,
        held_out=finish.held_out,
    )


def _stop_reason(trained: Trained) -> StopReason:
    """A mix reports the time limit if that cut any member short, and else its leading member."""
    if trained.search is not None:
        return "no_progress" if trained.search.is_exhausted else "max_seconds"
    reasons = [one.fit.stop_reason for one in trained.outcomes]
    return "max_seconds" if "max_seconds" in reasons else reasons[0]


def _details(spec: Spec, final: Trained, scored: Trained) -> dict[str, Any]:
    """Return figures on the members that were kept, which after a stop are fewer than planned."""
    model, details = final.model, dict[str, Any]()
    for outcome in final.outcomes[:1] + [one for one in final.outcomes if one.fit.cross_validated]:
        details |= outcome.fit.details
    if spec.mixes or spec.ensemble > 1:
        details["members"] = len(model.members)
    if spec.mixes:
        shares: dict[str, float] = defaultdict(float)
        for outcome, share in zip(final.outcomes, model.shares, strict=True):
            shares[family_name(outcome.network.model)] += share
        details["shares"] = {name: round(share, 6) for name, share in shares.items()}
        details["correction_centers"] = len(model.correction.centers) if model.correction else 0
    return details | ({"trials": scored.search.tried} if scored.search else {})


def _with_formats(model: Model, parent: Model) -> Model:
    """A parent's callers go on writing their dates and numbers as they did."""
    earlier = {feature.name: feature for feature in parent.features}
    features = tuple(
        replace(one, format=earlier[one.name].format, missing=earlier[one.name].missing)
        for one in model.features
    )
    return replace(model, encoding=Encoding(features))
