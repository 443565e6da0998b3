"""What a model's own table says of it, as figures over many rows and never as single rows."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import select

from netfit_engine import Model, evaluate
from netfit_engine.host import ScoredRows, scorable_rows, segments_of, take
from netfit_service.datasets.orm import ChunkRow
from netfit_service.db import Database
from netfit_service.jobs.held_out import unpack_held_out
from netfit_service.jobs.orm import BlobRow, JobRow
from netfit_service.models.outline import outline_of
from netfit_service.models.privacy import identifier_columns
from netfit_service.serving.stored import load_for

MOST_ROWS, ROWS_FOR_IMPORTANCE = 50_000, 4000
MOST_GROUPS, FEWEST_IN_GROUP = 10, 5


@dataclass(frozen=True)
class Plot:
    """For groups of rows with like predictions: their mean prediction, truth, and its spread."""

    title: str
    points: list[tuple[float, float, float]]


@dataclass(frozen=True)
class Evidence:
    """It comes from `rows` that were each predicted by networks that had not learned from them."""

    rows: int
    plots: list[Plot]
    importance: dict[str, float]
    segments: list[Any]


def evidence_of(database: Database, model: Model, job: JobRow) -> Evidence | None:
    with database.reading() as session:
        packed = session.get(BlobRow, (job.id, "held_out"))
    if packed is None or not len((held_out := unpack_held_out(packed.content)).rows):
        return None
    step = 1 + len(held_out.rows) // MOST_ROWS
    table = load_for(database, model, job.dataset_id, held_out.rows[::step], fills_inputs=True)
    usable = np.flatnonzero(scorable_rows(model, table))
    if not len(usable):
        return None
    table, values = take(table, usable), held_out.values[::step][usable]
    sample = take(table, np.arange(0, len(usable), 1 + len(usable) // ROWS_FOR_IMPORTANCE))
    hidden = identifier_columns(outline_of(model))
    segments = [one for one in segments_of(model, table, values, None) if one.column not in hidden]
    plots = _plots(ScoredRows.of(model, model.output.actual(table), values, []))
    return Evidence(len(usable), plots, evaluate(model, sample, ()).importance, segments)


def digest_of(database: Database, dataset_id: str) -> str:
    """Return the SHA-256 of a dataset as it is stored."""
    query = select(ChunkRow.parquet).filter_by(dataset_id=dataset_id).order_by(ChunkRow.first_row)
    digest = hashlib.sha256()
    with database.reading() as session:
        for chunk in session.scalars(query.execution_options(yield_per=1)):
            digest.update(chunk)
    return digest.hexdigest()


def _plots(scored: ScoredRows) -> list[Plot]:
    """A classifier is plotted by its positive class or, without one, by its likeliest."""
    model, rows = scored.model, np.arange(len(scored))
    outputs: dict[str, Any] = {name: at for at, name in enumerate(model.targets)}
    if model.classes and scored.decision:
        outputs = {f"Probability of {scored.decision.positive}": scored.decision.position}
    elif model.classes:
        outputs = {"Probability of the likeliest class": scored.values.argmax(axis=1)}
    count, plots = min(MOST_GROUPS, len(rows) // FEWEST_IN_GROUP), []
    for title, at in outputs.items() if count > 1 else ():
        predicted, errors = scored.values[rows, at], scored.errors[rows, at]
        points = []
        for group in np.array_split(np.argsort(predicted, kind="stable"), count):
            spread = errors[group].std() * (2 / len(group) ** 0.5 if model.classes else 1)
            mean = predicted[group].mean()
            points.append((float(mean), float(mean - errors[group].mean()), float(spread)))
        plots.append(Plot(title, points))
    return plots
