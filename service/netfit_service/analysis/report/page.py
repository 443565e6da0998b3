"""Gathers what is known of a model, and fills the report's template with it."""

import json
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from sqlalchemy import or_, select

from netfit_service.analysis.outcomes.log import Log
from netfit_service.analysis.outcomes.performance import performance
from netfit_service.analysis.report.evidence import digest_of, evidence_of
from netfit_service.datasets.orm import DatasetRow
from netfit_service.db import utc_now
from netfit_service.jobs.orm import JobRow
from netfit_service.models.operations import describe, load_model
from netfit_service.models.orm import MoveRow
from netfit_service.models.privacy import without_identifiers

# Each measure's name for a reader, and what it means.
MEASURES = {
    "rmse": ("Typical error (RMSE)", "The root of the mean squared error. Lower is better."),
    "mae": ("Mean error (MAE)", "The mean size of the errors. Lower is better."),
    "r2": ("Variance explained (R²)", "1 is perfect, and 0 is no better than the average."),
    "mase": ("Scaled error (MASE)", "Below 1, it beats repeating the last season."),
    "accuracy": ("Accuracy", "The share of rows whose class was predicted rightly."),
    "roc_auc": ("Ranking (ROC AUC)", "1 ranks every row rightly, and 0.5 is chance."),
    "log_loss": ("Log loss", "It punishes sure but wrong probabilities. Lower is better."),
}
_MOST_MOVES = 100


def report(log: Log) -> str:
    """Return the report on the one version that `log` is of."""
    database = log.database
    described = without_identifiers(describe(database, log.ref))
    moves = select(MoveRow).filter_by(name=described.name).order_by(MoveRow.id.desc())
    is_own = or_(MoveRow.from_version == described.version, MoveRow.to_version == described.version)
    with database.reading() as session:
        job = session.get(JobRow, described.job_id) if described.job_id else None
        dataset = session.get(DatasetRow, job.dataset_id) if job else None
        history = session.scalars(moves.where(is_own).limit(_MOST_MOVES)).all()
    evidence = None
    if job and dataset and not described.forecast:
        evidence = evidence_of(database, load_model(database, described.id), job)
    metrics = described.metrics or {}
    part = next(
        (one for one in ("test", "cross_validation", "validation", "train") if metrics.get(one)),
        None,
    )
    # A webhook's address may hold a secret, and given centres may be rows.
    spec = {
        name: one
        for name, one in (job.spec if job else {}).items()
        if one is not None and name != "webhook"
    }
    if isinstance(centers := spec.get("model", {}).get("centers"), dict):
        spec["model"] = spec["model"] | {"centers": {"type": centers.get("type")}}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": _figure, "by_target": _by_target}
    return templates.get_template("report.html.jinja").render(
        model=described,
        job=job,
        dataset=dataset,
        digest=dataset and digest_of(database, dataset.id),
        part=part,
        scores=metrics.get(part or ""),
        measures=MEASURES,
        evidence=evidence,
        live=[*performance(log, "month").items],
        history=history,
        spec=spec,
        spec_text=json.dumps(spec, indent=2, ensure_ascii=False),
        release=version("netfit"),
        now=utc_now(),
    )


def _figure(value: object) -> str:
    if not isinstance(value, int | float) or not math.isfinite(value):
        return value if isinstance(value, str) else "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _by_target(scores: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    return dict((scores or {}).get("per_target") or {"": scores or {}})
