"""The result of training: made in a training process, and stored by the worker."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_engine import Result
from netfit_service.analysis.exposure import Training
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
from netfit_service.promotion.gate import Verdicts, judge

_REPORTED = ("stop_reason", "iterations", "seconds", "metrics", "details")


@dataclass(frozen=True)
class Trained:
    model: Packed
    spec: dict[str, Any]
    result: dict[str, Any]
    warnings: list[Notice]
    parts: bytes
    held_out: bytes | None
    verdicts: Verdicts | None = None

    @classmethod
    def of(cls, request: JobRequest, result: Result, dataset: Dataset) -> "Trained":
        return cls(
            model=Packed.of(remembering(result.model, dataset)),
            spec=request.with_spec(result.spec).to_json(),
            result={name: getattr(result, name) for name in _REPORTED},
            warnings=[Notice(**asdict(notice)) for notice in result.warnings],
            parts=pack_parts(result.parts),
            held_out=pack_held_out(result) if result.held_out else None,
        )

    def prepared(self, database: Database, job_id: str) -> "Trained":
        with database.reading() as session:
            body = session.scalar(select(JobRow.request).filter_by(id=job_id)) or {}
        held_out = unpack_held_out(self.held_out, to_compare=True) if self.held_out else None
        training = Training(body, read_plan(self.spec), unpack_parts(self.parts), held_out)
        asked = Promote(**body["promote"]) if body.get("promote") else None
        verdicts = judge(database, self.spec["name"], self.model, training, asked)
        return replace(self, verdicts=verdicts)

    def store(self, session: Session, job: JobRow) -> None:
        unpack(self.model.document)  # A document that cannot be read back must not be stored.
        row = add_version(
            session, job.name, self.model, self.result["metrics"], job.tags, job_id=job.id
        )
        is_weak = any(one.code == "no_better_than_baseline" for one in self.warnings)
        row.outline = row.outline | {"beats_baseline": not is_weak}
        session.add(BlobRow(job_id=job.id, kind="parts", content=self.parts))
        if self.held_out:
            session.add(BlobRow(job_id=job.id, kind="held_out", content=self.held_out))
        assert self.verdicts is not None
        outcomes, warnings = self.verdicts.apply(session, row, job.id)
        job.spec = self.spec
        result = {"model_id": row.id, "version": row.version, **self.result}
        result |= {name: outcome.model_dump() for name, outcome in outcomes.items()}
        job.result, job.brief_result = result, brief_result(result)
        notices = [notice.model_dump() for notice in (*self.warnings, *warnings)]
        job.warnings = job.warnings + [one for one in notices if one not in job.warnings]
        job.progress = job.progress and {**job.progress, "fraction": 1.0}
        lifecycle.end(session, job, "succeeded")
