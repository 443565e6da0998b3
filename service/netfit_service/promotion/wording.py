"""Says which version an alias now serves, why, and how to change that."""

from typing import Any

import numpy as np

from netfit_engine.host import Contest, Succession, listing
from netfit_service.models.names import DEFAULT_ALIAS
from netfit_service.models.orm import ModelRow
from netfit_service.models.schemas import Metric

Found = dict[str, Any]

_PLAIN_CAUSES = {
    "no_holder": "It is the first version to be served.",
    "forced": "It was forced, so the two versions were not compared.",
    "follows_newest": f"The name follows its newest version, as `{DEFAULT_ALIAS}` was removed.",
}
_JUDGEMENTS = {
    "no_worse": "The new model is not clearly worse.",
    "rows_added": "The new table only adds rows to that of version {holder}.",
    "worse": "The new model is clearly worse.",
    "worse_on_old_rows": "The new model fails on the rows of version {holder}, by more than a "
    "drift would explain. Check that its targets belong to their rows.",
    "not_comparable": "The new model has learned from every row, so no score of it is honest. "
    "Hold some rows out with split.test or split.folds.",
}


def outcome(
    alias: str, new: ModelRow, served: ModelRow, holder: ModelRow | None, cause: str
) -> str:
    ref = new.name if alias == DEFAULT_ALIAS else f"{new.name}@{alias}"
    command = f"`netfit models alias {new.name}@{{}} {alias} --force`"
    if served is not new:
        change = f"To serve version {new.version} all the same, run {command.format(new.version)}."
        return f"{ref} still serves version {served.version}. {cause} {change}"
    change = f" To go back, run {command.format(holder.version)}." if holder else ""
    return f"{ref} now serves version {new.version}. {cause}{change}"


def plainly(reason: str) -> Found:
    return {"reason": reason, "cause": _PLAIN_CAUSES[reason]}


def changed_schema(changes: str) -> Found:
    cause = f"The new model {changes}, which would break the callers."
    return {"reason": "schema_changed", "cause": cause}


def not_comparable(detail: str) -> Found:
    cause = f"The two models cannot be scored on the same rows. {detail}"
    return {"reason": "not_comparable", "cause": cause}


def of_forecasts(objection: tuple[str, str] | None) -> Found:
    agreement = "no_worse", "The new table is as recent as the earlier one, and agrees with it."
    return dict(zip(("reason", "cause"), objection or agreement, strict=True))


def judged(succession: Succession, metric: Metric, holder: int) -> Found:
    reason, rows = succession.reason, succession.rows
    if rescaling := succession.rescaling:
        cause = (
            f"The scale of {listing([rescaling.column])} changed: the new values are about "
            f"{rescaling.factor:.3g} times the old ones. Check their units."
        )
        return {"reason": reason, "cause": cause}
    cause = _JUDGEMENTS[reason].format(holder=holder)
    if rows is None or rows.is_made_up:
        return {"reason": reason, "cause": _without_rows(succession, holder) or cause}
    score, holder_score = rows.scores(metric)
    if score is not None and holder_score is not None:
        whose = f"version {holder}'s" if succession.are_old_rows else "its"
        cause += (
            f" On {len(rows):,} rows of {whose} table, its {metric} is {score:.4g} and version "
            f"{holder}'s is {holder_score:.4g}."
        )
    if reason == "no_worse" and not succession.are_old_rows and rows.excess(metric).exceeds(1.0):
        cause += f" The new error is close to version {holder}'s on rows that it had not seen."
    if not succession.are_old_rows and _lacks_inputs(rows):
        cause += f" Version {holder} was scored without some of its inputs."
    if may_have_seen := bool(rows.holder.seen.any()):
        cause += " Both may have learned from those rows."
    return {
        "reason": reason,
        "cause": cause,
        "metric": metric,
        "score": score,
        "holder_score": holder_score,
        "rows": len(rows),
        "holder_may_have_seen_rows": may_have_seen,
    }


def _lacks_inputs(rows: Contest) -> bool:
    cells = rows.holder.model.encoding.cells(rows.holder.table)
    return bool(np.isnan(cells).all(axis=0).any())


def _without_rows(succession: Succession, holder: int) -> str | None:
    if succession.reason == "no_worse":
        return "Neither model's table is at hand, and nothing else speaks against the new one."
    if succession.reason == "worse_on_old_rows":
        return f"The new model's predictions have little in common with those of version {holder}."
    return None
