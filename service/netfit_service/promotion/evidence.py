"""Gathers both models' predictions for the rows on which a new version is judged."""

from dataclasses import dataclass

import numpy as np

from netfit_engine import Blend, Model, Table
from netfit_engine.host import (
    Answered,
    Contest,
    Evidence,
    Integers,
    as_numbers,
    made_up_inputs,
    predicted_targets,
    row_count,
)
from netfit_service.analysis.exposure import MOST_CELLS, Training, exposure_of, row_hashes
from netfit_service.datasets.operations import describe, load_table
from netfit_service.db import Database
from netfit_service.ingest.names import folded
from netfit_service.serving.stored import load_for, with_absent_as_missing

# More rows would make the gate slower, and hardly surer.
_MOST_HELD_OUT, _MOST_LEARNED = 10_000, 2000
_FEWEST_MADE_UP = 8
# These fields of a job do not say how it trains.
_NOT_OF_THE_METHOD = {"dataset_id", "name", "seed", "init_from", "tags", "promote", "webhook"}


@dataclass(frozen=True)
class Version:
    """A model, with its `training` and `reported` test score where those are known."""

    model: Model
    training: Training | None
    reported: float | None = None


@dataclass(frozen=True)
class Gatherer:
    database: Database
    holder: Version
    new: Version

    def gather(self, metric: str) -> Evidence:
        old, new = self.holder.training, self.new.training
        return Evidence(
            metric,
            self._on_rows_of(self.holder),
            self._on_rows_of(self.new),
            self._on_added_rows(),
            is_same_job=bool(old and new and _method(old) == _method(new)),
            reported=self.holder.reported,
        )

    def _on_rows_of(self, owner: Version) -> Contest | None:
        """Try both models on rows of one's table, or on made-up rows if that is not at hand."""
        if (training := owner.training) is None:
            return self._on_made_up_rows(owner.model)
        most = MOST_CELLS // len(training.request.columns)
        held_out = training.held_out.rows if training.held_out else np.empty(0, np.intp)
        rows = np.union1d(
            _thinned(held_out, min(most, _MOST_HELD_OUT)),
            _thinned(np.flatnonzero(training.learned), min(most, _MOST_LEARNED)),
        )
        return self._on_stored_rows(training, rows)

    def _on_added_rows(self) -> Contest | None:
        """None unless the new table has all of the holder's rows, and some more."""
        old, new = self.holder.training, self.new.training
        if not (old and new and len(new.parts) > len(old.parts)):
            return None
        columns = tuple(sorted((*self.new.model.feature_names, *self.new.model.targets)))
        before, after = (one.hashes(self.database, columns) for one in (old, new))
        if not np.isin(before, after).all():
            return None
        # Runs that were repeated exactly add no row of their own, and the last stands for them.
        added = np.flatnonzero(~np.isin(after, before))
        rows = _thinned(added, _MOST_LEARNED) if len(added) else np.array([len(after) - 1])
        return self._on_stored_rows(new, rows)

    def _on_stored_rows(self, training: Training, rows: Integers) -> Contest:
        dataset_id, column = training.request.dataset_id, training.request.sample_weight
        weights = None
        if column is not None:
            weights = as_numbers(load_table(self.database, dataset_id, [column], rows)[column])
        holder, new = (self._answered(one, dataset_id, rows) for one in (self.holder, self.new))
        return Contest(holder, new, weights)

    def _answered(self, version: Version, dataset_id: str, rows: Integers) -> Answered:
        model, training = version.model, version.training
        table = load_for(self.database, model, dataset_id, rows, fills_inputs=True)
        # Rows are recognised by the columns that the dataset has.
        present = {folded(column.name) for column in describe(self.database, dataset_id).columns}
        given = {name: column for name, column in table.items() if folded(name) in present}
        values, seen = model.values(table), exposure_of(self.database, training, given).seen
        if version is self.holder and training is None and version.reported is None:
            # Nothing shows which rows it knows, and with a biased score it could keep out a better.
            seen[:] = True
        if training and training.held_out and len(training.held_out.rows):
            found, places = self._held_out_places(training, given)
            values[found], seen = training.held_out.values[places[found]], seen & ~found
        return Answered(model, table, values, seen)

    def _held_out_places(self, training: Training, table: Table) -> tuple[np.ndarray, Integers]:
        """Return which rows have a held-out prediction from this training, and where it is."""
        assert training.held_out is not None
        columns = training.columns_among(table)
        held_out = training.hashes(self.database, columns)[training.held_out.rows]
        wanted, order = row_hashes(table, columns), np.argsort(held_out)
        places = order[np.searchsorted(held_out, wanted, sorter=order).clip(max=len(order) - 1)]
        found = held_out[places] == wanted
        # A model with a Gaussian process learns anew. Any other keeps what its parent learned.
        request = training.request
        is_raced = isinstance(request.model, Blend) and request.model.networks != "auto"
        if request.init_from and not (request.split.leave_one_out or is_raced):
            parent = Training.of(self.database, training.request.init_from)
            found &= ~exposure_of(self.database, parent, table).seen
        return found, places

    def _on_made_up_rows(self, owner: Model) -> Contest | None:
        models = self.holder.model, self.new.model
        inputs = max(map(made_up_inputs, (owner, *models)), key=row_count)
        if row_count(inputs) < _FEWEST_MADE_UP:
            return None
        tables = [with_absent_as_missing(inputs, model) for model in models]
        targets = predicted_targets(owner, with_absent_as_missing(inputs, owner))
        unseen = np.zeros(row_count(inputs), dtype=bool)
        holder, new = (
            Answered(model, {**table, **targets}, model.values(table), unseen)
            for model, table in zip(models, tables, strict=True)
        )
        return Contest(holder, new, is_made_up=True)


def _thinned(rows: Integers, most: int) -> Integers:
    return rows[:: 1 + len(rows) // most]


def _method(training: Training) -> dict[str, object]:
    return {key: one for key, one in training.submitted.items() if key not in _NOT_OF_THE_METHOD}
