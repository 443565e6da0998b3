"""Follows one recipe to a scored model: its policy, any refit, and the finish."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from netfit_engine.common.notices import Notice
from netfit_engine.families.registry import family_name
from netfit_engine.optimize.stopping import StopReason
from netfit_engine.pipeline.finish import Finish, extrapolation_of, with_final_columns
from netfit_engine.pipeline.fixed import refit, train_fixed
from netfit_engine.pipeline.race import train_race
from netfit_engine.pipeline.result import Result
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.search import train_search
from netfit_engine.pipeline.trained import Trained
from netfit_engine.planning.plan import Recipe
from netfit_engine.planning.spec import Extrapolation, Spec

POLICIES = {"fixed": train_fixed, "race": train_race, "search": train_search}
# A search leaves this share of its time for a refit. Any other stage gets an equal share.
REFIT_SHARE_OF_SEARCH = 0.4
_REFITTED = Notice(
    "refitted",
    "After it was scored, the model was trained again on all rows.",
)
_NO_TIME_TO_REFIT = Notice(
    "refit_skipped", "No time was left to train on all rows. Raise stopping.max_seconds."
)


def follow_recipe(recipe: Recipe, runner: Runner) -> Result:
    """Run the recipe's policy, refit its model if that is asked for, and finish it."""
    stages, journal = runner.stages, runner.journal
    spec, examples, count = stages.spec, stages.prepared.examples, len(stages.partitions)
    for_refit = REFIT_SHARE_OF_SEARCH if recipe.policy == "search" else 1 / (count + 1)
    with runner.portion(1 - for_refit * spec.split.refit):
        trained = POLICIES[recipe.policy](recipe, runner)

    # A parent's columns already level off beyond the data, or do not.
    extrapolation: Extrapolation = "trend"
    if recipe.parent is None:
        extrapolation = extrapolation_of(trained[0])
        spec = replace(spec, extrapolation=extrapolation)
    finished = partial(
        with_final_columns,
        extrapolation=extrapolation,
        parent=recipe.parent,
        threads=runner.cores.resources.threads,
    )
    scored, *folds = map(finished, trained)
    spec = spec if spec.mixes else spec.with_network(scored.outcomes[0].fit.spec)
    if runner.is_whole_job:
        journal.observer.spec_chosen(spec)

    final, of_refit = scored, list[Notice]()
    if spec.split.refit and not runner.should_stop():
        if refitted := refit(scored, recipe, runner):
            final = finished(refitted)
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
        comparable=finish.comparable,
        held_rows=examples.positions[final.held_rows],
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
