"""A job's `promote`: its model takes an alias only from a holder that is no better.

The two are scored outside any transaction. The verdict is stored only if the holder is still the
same, and else they are scored again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from netfit_engine import PARTS, Model
from netfit_engine.host import HeldOutValues, Integers, as_numbers, take
from netfit_service.analysis.comparison import scores_of
from netfit_service.analysis.exposure import MOST_CELLS, exposure_of
from netfit_service.datasets.operations import load_table
from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError
from netfit_service.jobs.orm import JobRow
from netfit_service.jobs.request import JobRequest, Promote
from netfit_service.jobs.schemas import Promotion
from netfit_service.models import aliases
from netfit_service.models.documents import unpack
from netfit_service.models.names import DEFAULT_ALIAS
from netfit_service.models.operations import read_document
from netfit_service.models.orm import ModelRow
from netfit_service.models.scores import choose_metric, is_worse
from netfit_service.serving.stored import load_for
from netfit_service.worker.messages import StaleError

_MOST_ROWS = 100_000
# With this many test rows that are new to the holder too, the others are left out.
_ENOUGH_FRESH_ROWS = 20
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Contender:
    """A new model, with the predictions that it made for rows before it could learn from them."""

    request: JobRequest
    model: Model
    parts: Integers
    held_out: HeldOutValues


@dataclass(frozen=True)
class Verdict:
    holder_id: str | None
    promotion: Promotion

    def apply(self, session: Session, job: JobRow, row: ModelRow) -> tuple[Promotion, list[Notice]]:
        """`row` is the job's new version, whose name is locked."""
        alias, promotion = self.promotion.alias, self.promotion
        holder = aliases.holder(session, row.name, alias, ModelRow.id != row.id)
        if (holder.id if holder else None) != self.holder_id:
            raise StaleError
        if holder and (changes := aliases.changes_between(holder, row)):
            message = f"Unlike version {holder.version}, the new model {changes}."
            refusal = {"promoted": False, "reason": "schema_changed", "message": message}
            promotion = promotion.model_copy(update=refusal)
        # A holder that wins is given `default` if that was not set, or the bare name would move.
        winner = row if promotion.promoted or holder is None else holder
        aliases.move(session, row.name, alias, winner, "promote", job.id)
        if promotion.promoted:
            return promotion, []
        message = f"{row.name}@{alias} stays on version {winner.version}. {promotion.message}"
        if aliases.holder(session, row.name, DEFAULT_ALIAS) is row:
            message += f" The bare name gives the new one, as `{DEFAULT_ALIAS}` is not set."
        return promotion, [Notice(code="not_promoted", message=message)]


def judge(database: Database, name: str, promote: Promote, new: Contender) -> Verdict:
    with database.reading() as session:
        holder = aliases.holder(session, name, promote.alias)
        if holder is None:
            message = "The alias was not set."
            first = Promotion(
                alias=promote.alias, promoted=True, reason="no_holder", message=message
            )
            return Verdict(None, first)
        document = read_document(session, holder.id)
    try:
        found = _compare(database, promote, new, holder, unpack(document))
    except ProblemError as error:
        found = _not_comparable(error.detail)
    return Verdict(
        holder.id, Promotion(alias=promote.alias, holder_version=holder.version, **found)
    )


def _compare(
    database: Database, promote: Promote, new: Contender, holder: ModelRow, old: Model
) -> dict[str, Any]:
    request = new.request
    if (old.targets, old.classes) != (new.model.targets, new.model.classes):
        return _not_comparable("They do not predict the same.")
    tested = np.flatnonzero(new.parts[new.held_out.rows] == PARTS.index("test"))
    most = min(_MOST_ROWS, MOST_CELLS // len(request.columns))
    tested = tested[:: 1 + len(tested) // most]
    if not tested.size:
        return _not_comparable("The split left no test rows.")
    rows, values = new.held_out.rows[tested], new.held_out.values[tested]
    table, old_table = (
        load_for(database, one, request.dataset_id, rows) for one in (new.model, old)
    )

    inherited = exposure_of(database, request.init_from, table)
    exposure = exposure_of(database, holder.id, old_table)
    used = ~inherited.seen
    if used.sum() < min(_FEWEST_ROWS, len(rows)):
        return _not_comparable("The `init_from` model has learned from the test rows.")
    if (fresh := used & ~exposure.seen).sum() >= _ENOUGH_FRESH_ROWS:
        used = fresh

    weights = None
    if column := request.sample_weight:
        weights = as_numbers(load_table(database, request.dataset_id, [column], rows)[column])[used]
    metric = choose_metric(promote.metric, request.task, len(request.targets), "promote.metric")
    score = scores_of(new.model, take(table, used), values[used], weights)[metric]
    holder_score = scores_of(old, take(old_table, used), None, weights)[metric]
    if score is None or holder_score is None:
        return _not_comparable(f"The test rows give no {metric}.")

    is_promoted = not is_worse(metric, score, holder_score)
    may_have_seen = bool(exposure.seen[used].any()) or not exposure.is_complete
    sentences = {
        f"On {used.sum():,} test rows, the new model's {metric} is {score:.4g} and version "
        f"{holder.version}'s is {holder_score:.4g}.": True,
        f"Version {holder.version} may have trained on some of them.": may_have_seen,
        "The `init_from` model may have trained on some of them.": not inherited.is_complete,
        "The new model was scored before it learned from them.": (
            request.split.refit or request.split.leave_one_out
        ),
    }
    return {
        "promoted": is_promoted,
        "reason": "no_worse" if is_promoted else "worse",
        "message": " ".join(sentence for sentence, holds in sentences.items() if holds),
        "metric": metric,
        "score": score,
        "holder_score": holder_score,
        "rows": int(used.sum()),
        "holder_may_have_seen_rows": may_have_seen,
    }


def _not_comparable(cause: str) -> dict[str, Any]:
    message = f"The two cannot be scored on the same rows. {cause}"
    return {"promoted": False, "reason": "not_comparable", "message": message}
