"""The result of training: made in a training process, and stored by the worker."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_engine import Result
from netfit_service.datasets.schemas import Dataset
from netfit_service.datasets.spelling import remembering
from netfit_service.db import Database
from netfit_service.errors import Notice
from netfit_service.jobs import lifecycle
from netfit_service.jobs.held_out import pack_held_out, unpack_held_out
from netfit_service.jobs.operations import brief_result
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.jobs.predictions import pack_parts, unpack_parts
from netfit_service.jobs.request import JobRequest, Promote, read_plan
from netfit_service.models.documents import Packed, unpack
from netfit_service.models.operations import add_version
from netfit_service.models.orm import ModelRow
from netfit_service.worker.promotion import Contender, Verdict, judge

_REPORTED = ("stop_reason", "iterations", "seconds", "metrics", "details")


@dataclass(frozen=True)
class Trained:
    model: Packed
    spec: dict[str, Any]
    result: dict[str, Any]
    warnings: list[Notice]
    parts: bytes
    held_out: bytes | None
    verdict: Verdict | None = None

    @classmethod
    def of(cls, request: JobRequest, result: Result, dataset: Dataset) -> "Trained":
        return cls(
            model=Packed.of(remembering(result.model, dataset)),
            spec=request.with_spec(result.spec).to_json(),
            result={name: getattr(result, name) for name in _REPORTED},
            warnings=[Notice(**asdict(notice)) for notice in result.warnings],
            parts=pack_parts(result.parts),
            held_out=pack_held_out(result.held_out, result.parts) if result.held_out else None,
        )

    def prepared(self, database: Database, job_id: str) -> "Trained":
        with database.reading() as session:
            body = session.scalar(select(JobRow.request).filter_by(id=job_id))
        if not (body and body.get("promote") and self.held_out):
            return self
        request, model = read_plan(self.spec), unpack(self.model.document)
        new = Contender(request, model, unpack_parts(self.parts), unpack_held_out(self.held_out))
        verdict = judge(database, self.spec["name"], Promote(**body["promote"]), new)
        return replace(self, verdict=verdict)

    def store(self, session: Session, job: JobRow) -> None:
        unpack(self.model.document)  # A document that cannot be read back must not be stored.
        row, warnings = add_version(
            session, job.name, self.model, self.result["metrics"], job.tags, job_id=job.id
        )
        session.add(BlobRow(job_id=job.id, kind="parts", content=self.parts))
        if self.held_out:
            session.add(BlobRow(job_id=job.id, kind="held_out", content=self.held_out))
        if warnings and _shares_name_by_chance(session, job, row.version):
            warnings = [one for one in warnings if one.code != "schema_changed"]
        job.spec = self.spec
        result = {"model_id": row.id, "version": row.version, **self.result}
        if self.verdict:
            promotion, refusals = self.verdict.apply(session, job, row)
            result["promotion"], warnings = promotion.model_dump(), warnings + refusals
        job.result, job.brief_result = result, brief_result(result)
        notices = [notice.model_dump() for notice in (*self.warnings, *warnings)]
        job.warnings = job.warnings + [one for one in notices if one not in job.warnings]
        job.progress = job.progress and {**job.progress, "fraction": 1.0}
        lifecycle.end(session, job, "succeeded")


def _shares_name_by_chance(session: Session, job: JobRow, version: int) -> bool:
    """Whether neither this job nor that of the version before was given a name."""
    earlier = session.scalar(
        select(JobRow.request)
        .select_from(ModelRow)
        .outerjoin(JobRow, JobRow.id == ModelRow.job_id)
        .where(ModelRow.name == job.name, ModelRow.version < version)
        .order_by(ModelRow.version.desc())
        .limit(1)
    )
    return earlier is not None and not earlier.get("name") and not job.request.get("name")
