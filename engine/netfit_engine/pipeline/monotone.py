"""Tells what `monotone` costs, by the score of the same job without it."""

from dataclasses import replace

from netfit_engine.common.notices import Notice, listing
from netfit_engine.pipeline.result import Result
from netfit_engine.planning.spec import Blend
from netfit_engine.preparation.survey import Subjob


def unconstrained(subjob: Subjob) -> Subjob:
    """Return a subjob that is scored on the same rows as this one. Its model is not kept."""
    spec = replace(subjob.spec, monotone=None, split=replace(subjob.spec.split, refit=False))
    if isinstance(spec.model, Blend):
        spec = replace(spec, model=replace(spec.model, networks="auto"))
    return replace(subjob, spec=spec)


def with_cost(result: Result, free: Result) -> Result:
    """Return the result with its held-out error beside that of the `free` one, if both have one."""
    metric = "log_loss" if result.model.classes else "rmse"
    for part in ("test", "cross_validation", "validation"):
        if not ((own := result.metrics.get(part)) and (other := free.metrics.get(part))):
            continue
        each = [one.get("per_target") or {result.model.targets[0]: one} for one in (own, other)]
        costs, notices = {}, []
        for name, scores in each[0].items():
            error, without = scores[metric], each[1][name][metric]
            costs[name] = {"metric": metric, "with": error, "without": without}
            message = (
                "With monotone inputs, the held-out "
                f"{'log loss' if result.model.classes else 'RMSE'} of "
                f"{listing([name])} is {error:.4g}. Without them it would be {without:.4g}."
            )
            if (positive := result.model.promises.positive) is not None:
                message += f" The directions are those of the probability of {listing([positive])}."
            notices.append(Notice("monotone_cost", message, name))
        details = result.details | {"monotone_cost": costs}
        return replace(result, details=details, warnings=(*result.warnings, *notices))
    return result
