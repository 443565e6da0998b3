"""The gate: a new version takes an alias only if it serves the alias's callers as well.

The two models are tried outside any transaction. The verdict is stored only if the holder is still
the same, and else they are tried again.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy.orm import Session

from netfit_engine import Forecaster
from netfit_engine.host import judge_succession, objection_to
from netfit_service.analysis.exposure import Training
from netfit_service.db import UNAVAILABLE, Database
from netfit_service.errors import Notice, ProblemError, StaleError
from netfit_service.jobs.request import Promote
from netfit_service.models import aliases
from netfit_service.models.documents import Packed, unpack
from netfit_service.models.names import DEFAULT_ALIAS
from netfit_service.models.operations import read_document
from netfit_service.models.orm import ModelRow
from netfit_service.models.outline import differences, obstacles
from netfit_service.models.schemas import Outline, Promotion
from netfit_service.models.scores import choose_metric, reported_score
from netfit_service.promotion import wording
from netfit_service.promotion.evidence import Gatherer, Version

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    """`found` has the `reason`, its `cause` in words, and any figures of a `Promotion`."""

    alias: str
    holder_id: str | None
    was_set: bool
    promoted: bool
    found: dict[str, Any]

    def apply(self, session: Session, row: ModelRow, job_id: str | None) -> Promotion:
        """Move the alias or keep it. `row` is the new version, whose name is locked."""
        holder = aliases.holder(session, row.name, self.alias, ModelRow.id != row.id)
        is_set = aliases.pointed_at(session, row.name, self.alias) is not None
        if (holder.id if holder else None, is_set) != (self.holder_id, self.was_set):
            raise StaleError
        served, figures = row if self.promoted or holder is None else holder, dict(self.found)
        if figures["reason"] != "follows_newest":
            aliases.move(session, row.name, self.alias, served, "promote", job_id)
        cause = figures.pop("cause")
        return Promotion(
            alias=self.alias,
            promoted=self.promoted,
            version=served.version,
            message=wording.outcome(self.alias, row, served, holder, cause),
            holder_version=holder.version if holder else None,
            **figures,
        )


@dataclass(frozen=True)
class Verdicts:
    """On the bare name, and on the alias that a job's `promote` names if it has one."""

    serving: Verdict
    promotion: Verdict | None

    def apply(
        self, session: Session, row: ModelRow, job_id: str | None = None
    ) -> tuple[dict[str, Promotion], list[Notice]]:
        """Return the outcomes by their fields in a job's result, and the warnings of them."""
        holder = aliases.holder(session, row.name, DEFAULT_ALIAS, ModelRow.id != row.id)
        outcomes = {"serving": self.serving.apply(session, row, job_id)}
        if self.promotion is self.serving:
            outcomes["promotion"] = outcomes["serving"]
        elif self.promotion:
            outcomes["promotion"] = self.promotion.apply(session, row, job_id)
        return outcomes, warnings_of(row, holder, list(outcomes.values()))


def warnings_of(row: ModelRow, holder: ModelRow | None, outcomes: list[Promotion]) -> list[Notice]:
    refusals = dict.fromkeys(one.message for one in outcomes if not one.promoted)
    warnings = [Notice(code="not_promoted", message=message) for message in refusals]
    if holder and (changes := differences(Outline(**holder.outline), Outline(**row.outline))):
        message = f"Unlike version {holder.version}, version {row.version} of {row.name} {changes}."
        warnings.insert(0, Notice(code="schema_changed", message=message))
    return warnings


def judge(
    database: Database, name: str, packed: Packed, training: Training | None, asked: Promote | None
) -> Verdicts:
    """Judge a model that is about to become the next version of `name`."""
    gate = _Gate(database, name, packed, training)
    promotion = gate.verdict(asked, is_asked=True) if asked else None
    if promotion and promotion.alias == DEFAULT_ALIAS:
        return Verdicts(promotion, promotion)
    return Verdicts(gate.verdict(Promote(alias=DEFAULT_ALIAS), is_asked=False), promotion)


@dataclass(frozen=True)
class _Gate:
    database: Database
    name: str
    packed: Packed
    training: Training | None

    def verdict(self, promote: Promote, *, is_asked: bool) -> Verdict:
        with self.database.reading() as session:
            holder = aliases.holder(session, self.name, promote.alias)
            is_set = aliases.pointed_at(session, self.name, promote.alias) is not None
            document = read_document(session, holder.id) if holder else b""
        passed = Verdict(promote.alias, holder.id if holder else None, is_set, True, {})
        if holder is None:
            return replace(passed, found=wording.plainly("no_holder"))
        if not (is_set or is_asked):
            return replace(passed, found=wording.plainly("follows_newest"))
        if promote.force:
            return replace(passed, found=wording.plainly("forced"))
        try:
            promoted, found = self._compare(promote, holder, document)
        except UNAVAILABLE:
            raise
        except ProblemError as error:
            promoted, found = False, wording.not_comparable(error.detail)
        except Exception:
            # A fault here must not cost the model that was just trained.
            logger.exception("The new version of %s could not be compared.", self.name)
            promoted, found = False, wording.not_comparable("The service's log has the cause.")
        return replace(passed, promoted=promoted, found=found)

    def _compare(
        self, promote: Promote, holder: ModelRow, document: bytes
    ) -> tuple[bool, dict[str, Any]]:
        old, new = Outline(**holder.outline), self.packed.outline
        if changes := obstacles(old, new):
            return False, wording.changed_schema(changes)
        earlier, model = unpack(document), unpack(self.packed.document)
        if isinstance(earlier, Forecaster) and isinstance(model, Forecaster):
            objection = objection_to(model, earlier)
            return objection is None, wording.of_forecasts(objection)
        metric = choose_metric(promote.metric, new.task, len(new.targets), "promote.metric")
        reported = reported_score(holder.metrics, metric)
        evidence = Gatherer(
            self.database,
            Version(earlier, Training.of(self.database, holder.id), reported),
            Version(model, self.training),
        ).gather(metric)
        # Added rows may bring a new class. Otherwise, other classes mean another question.
        if old.classes != new.classes and evidence.added is None:
            return False, wording.changed_schema(differences(old, new))
        succession = judge_succession(evidence)
        return succession.is_accepted, wording.judged(succession, metric, holder.version)
