"""A name's log, with each prediction beside the outcome of its id."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import select

from netfit_engine import Model, Table
from netfit_service.db import Database
from netfit_service.ingest.arrays import engine_column
from netfit_service.models.operations import load_model, resolve
from netfit_service.models.orm import ModelRow
from netfit_service.models.scores import tested_scores
from netfit_service.serving.log import chunks
from netfit_service.serving.log.orm import LogChunkRow


@dataclass(frozen=True)
class Version:
    """A version that has logged predictions. `tested` are the scores that its job claimed."""

    id: str
    number: int
    model: Model
    tested: dict[str, Any] | None


def outcome_columns(model: Model) -> list[str]:
    """Return the names of the outcomes' columns, in which labels and numbers are kept apart."""
    return [f"{'class' if model.classes else 'number'} of {name}" for name in model.targets]


def actual_table(frame: pl.DataFrame, model: Model) -> Table:
    kind = "categorical" if model.classes else "numeric"
    pairs = zip(model.targets, outcome_columns(model), strict=True)
    return {name: engine_column(frame[column], kind) for name, column in pairs}


@dataclass(frozen=True)
class Log:
    """The log of a bare name, or that of the one version that any other reference stands for."""

    database: Database
    ref: str
    retention: chunks.Retention

    @cached_property
    def name(self) -> str:
        return self._resolved[0]

    @cached_property
    def versions(self) -> list[Version]:
        is_logged = select(LogChunkRow.id).where(LogChunkRow.model_id == ModelRow.id).exists()
        query = select(ModelRow.id, ModelRow.version, ModelRow.metrics)
        query = query.where(ModelRow.name == self.name, is_logged).order_by(ModelRow.version)
        with self.database.reading() as session:
            rows = session.execute(query).all()
        return [
            Version(id_, number, load_model(self.database, id_), tested_scores(metrics))
            for id_, number, metrics in rows
            if self.ref == self.name or id_ == self._resolved[1]
        ]

    @cached_property
    def outcomes(self) -> pl.DataFrame:
        """The latest of each id."""
        with self.database.reading() as session:
            frame = chunks.read(session, LogChunkRow.name == self.name, chunks.OUTCOMES)
        return frame.drop("time").unique("id", keep="last")

    def ids(self) -> pl.Series:
        """Return the ids of all versions' predictions."""
        with self.database.reading() as session:
            frame = chunks.read(
                session, LogChunkRow.name == self.name, ~chunks.OUTCOMES, columns=["id", "time"]
            )
        return frame.filter(pl.col("time") >= self.retention.since)["id"]

    def predictions(
        self, version: Version, *conditions: Any, with_inputs: bool = False
    ) -> pl.DataFrame:
        """Return a version's rows, the oldest first, with the column `is_matched` and outcomes."""
        with self.database.reading() as session:
            frame = chunks.read(
                session, LogChunkRow.model_id == version.id, *conditions, with_inputs=with_inputs
            )
        names = outcome_columns(version.model)
        kind = pl.String if version.model.classes else pl.Float64
        blank = pl.DataFrame(schema={"id": pl.String} | dict.fromkeys(names, kind))
        outcomes = pl.concat([blank, self.outcomes], how="diagonal")[["id", *names]]
        frame = frame.filter(pl.col("time") >= self.retention.since)
        frame = frame.join(outcomes, on="id", how="left", maintain_order="left")
        return frame.with_columns(
            is_matched=pl.Series(
                np.all([frame[n].is_not_null() for n in names], axis=0), dtype=pl.Boolean
            )
        )

    @cached_property
    def _resolved(self) -> tuple[str, str]:
        with self.database.reading() as session:
            row = resolve(session, self.ref)
            return row.name, row.id


def first_of_each(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that count: a later prediction for an id may have known its outcome."""
    return frame.filter(pl.col("id").is_first_distinct())
