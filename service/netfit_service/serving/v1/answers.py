"""The predict route's answer, as JSON or as a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import polars as pl

from netfit_engine import Model, Prediction
from netfit_engine.host import Floats, Integers, Label, label_text
from netfit_service.errors import Notice, invalid_field
from netfit_service.ingest.style import CsvStyle
from netfit_service.models.outline import predicts_lists
from netfit_service.routing.table_files import XLSX, Cells, Columns, named_columns, write_file
from netfit_service.serving.log.entries import membership
from netfit_service.serving.task import PredictionTask, Reply, warnings_header
from netfit_service.serving.v1.kept import Kept

# Writing a spreadsheet cell takes as long as writing this many JSON numbers.
_SHEET_CELL_EFFORT = 6


@dataclass(kw_only=True)
class RowsTask(PredictionTask):
    """A task of the predict route.

    `file_type` is None for JSON. The answer has a blank row at each of the lines in `gaps`.
    """

    file_type: str | None
    kept: Kept = ()
    row_warnings: bool = False
    gaps: Sequence[int] = ()
    style: CsvStyle = field(default_factory=CsvStyle)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kept or self.gaps or self.file_type:
            rows = len(self.cells)
            if any(len(cells) != rows for _, cells in self.kept):
                raise invalid_field("keep", "A column to keep must have a value for each row.")
            self.values += rows * len(self.kept)
            self.values += len(self.gaps) * self.values // max(rows, 1)
            self.limits.check_values(self.values)
            self.values *= _SHEET_CELL_EFFORT if self.file_type == XLSX else 1
        if len(self.cells) > 1:
            self.limits.check_repeated(self._repeated(), len(self.cells), "max_request_bytes")

    def _repeated(self) -> Iterator[str]:
        """Yield the names and labels that the answer may have in every row."""
        model, options = self.loaded.model, self.options
        labels = sorted(map(label_text, model.classes or ()), key=len)
        yield from labels[-1:]
        if self.file_type is None:
            yield from (name for name, _ in self.kept)
            yield from labels * (options.explain + (options.interval is not None))
            for _ in range(model.output.width * (options.explain + options.gradients)):
                yield from model.feature_names

    def answer(self) -> Reply:
        prediction, warnings = self.predict()
        if self.file_type is None:
            return Reply(self._json(prediction, warnings))
        headers = {"Netfit-Model": self.loaded.ref} | warnings_header(warnings)
        columns = self._table(prediction, warnings)
        if self.gaps:
            places = pl.Series(self._places()).replace(-1, None)
            columns = {name: cells.gather(places) for name, cells in columns.items()}
        return Reply(write_file(columns, self.file_type, self.style), self.file_type, headers)

    def _table(self, prediction: Prediction, warnings: list[Notice]) -> Columns:
        taken = {name for name, _ in self.kept}
        own = list(_columns(self.loaded.model, prediction, warnings))
        if self.row_warnings:
            own.append(("row_warnings", self._row_warnings(prediction)))
        renamed = [(f"predicted_{name}" if name in taken else name, cells) for name, cells in own]
        return named_columns([*self.kept, *renamed])

    def _json(self, prediction: Prediction, warnings: list[Notice]) -> bytes:
        model = self.loaded.model
        body: dict[str, Any] = {"model": self.loaded.identity, "targets": model.targets}
        by_row = _fields(model, prediction, warnings)
        if self.row_warnings:
            by_row["row_warnings"] = self._row_warnings(prediction).to_list()
        if self.kept:
            names = [name for name, _ in self.kept]
            rows = zip(*(cells for _, cells in self.kept), strict=True)
            by_row["kept"] = [dict(zip(names, row, strict=True)) for row in rows]
        if self.gaps:
            places = self._places().tolist()
            by_row = {
                name: [None if at < 0 else rows[at] for at in places]
                for name, rows in by_row.items()
            }
        body |= by_row
        if model.classes is not None:
            body["classes"] = model.classes
        if prediction.baseline is not None:
            body["baseline"] = _by_output(model, prediction.baseline.tolist())
        body["warnings"] = list(map(Notice.model_dump, warnings))
        return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)

    def _row_warnings(self, prediction: Prediction) -> pl.Series:
        marked = [
            (one.code if one.column is None else f"{one.code}: {one.column}", one.concerned)
            for one in prediction.warnings
            if one.concerned is not None
        ]
        most_rows = max((int(concerned.sum()) for _, concerned in marked), default=0)
        self.limits.check_repeated([text for text, _ in marked], most_rows, "max_request_bytes")
        texts = pl.repeat("", len(prediction.values), eager=True)
        for text, concerned in marked:
            rows = np.flatnonzero(concerned)
            texts.scatter(rows, texts.gather(rows) + f"; {text}")
        return texts.str.strip_prefix("; ").replace("", None)

    def _places(self) -> Integers:
        """Return each answer row's position in the table, or -1 for a blank row."""
        assert self.lines is not None
        return np.insert(np.arange(len(self.lines)), np.searchsorted(self.lines, self.gaps), -1)


def _fields(model: Model, prediction: Prediction, warnings: list[Notice]) -> dict[str, Any]:
    """Return the fields of the JSON answer that have an entry for each row."""
    nested = model.classes is not None or predicts_lists(model)
    fields: dict[str, Any] = {}
    if model.classes is None:
        fields["predictions"] = _per_row(prediction.values, nested)
    else:
        fields["predictions"] = _labels(prediction, warnings)
        fields["probabilities"] = _per_row(prediction.values, nested)
    if prediction.lower is not None and prediction.upper is not None:
        fields["lower"] = _per_row(prediction.lower, nested)
        fields["upper"] = _per_row(prediction.upper, nested)
    if prediction.sets is not None:
        fields["sets"] = prediction.sets
    if prediction.novelty is not None:
        fields["novelty"] = np.ascontiguousarray(prediction.novelty)
    if prediction.gradients is not None:
        rows = _by_input([f.name for f in model.gradient_features], prediction.gradients)
        fields["gradients"] = rows if nested else [row[0] for row in rows]
    if prediction.contributions is not None:
        rows = _by_input(model.feature_names, prediction.contributions)
        fields["contributions"] = [_by_output(model, row) for row in rows]
    if prediction.words is not None:
        fields["words"] = [_by_output(model, row) for row in prediction.words]
    return fields


def _per_row(values: Floats, nested: bool) -> Floats:
    return np.ascontiguousarray(values if nested else values[:, 0])


def _labels(prediction: Prediction, warnings: list[Notice]) -> Sequence[Label | None]:
    labels = prediction.labels or []
    if not warnings:
        return labels
    known = np.isfinite(prediction.values.sum(axis=1))
    return [label if is_known else None for label, is_known in zip(labels, known, strict=True)]


def _by_input(names: Sequence[str], figures: Floats) -> list[list[dict[str, float]]]:
    return [[dict(zip(names, one, strict=True)) for one in row] for row in figures.tolist()]


def _by_output(model: Model, entries: list[Any]) -> Any:
    """Key the entries by class or target, or return the only entry if the model has one output."""
    if model.classes is None and not predicts_lists(model):
        return entries[0]
    return dict(zip(map(label_text, model.classes or model.targets), entries, strict=True))


def _columns(
    model: Model, prediction: Prediction, warnings: list[Notice]
) -> Iterator[tuple[str, Cells]]:
    outputs = list(model.targets)
    if model.classes is not None:
        yield model.targets[0], _labels(prediction, warnings)
        outputs = [f"probability_{label_text(label)}" for label in model.classes]
    yield from zip(outputs, prediction.values.T, strict=True)
    if prediction.lower is not None and prediction.upper is not None:
        for index, name in enumerate(outputs):
            yield f"{name}_lower", prediction.lower[:, index]
            yield f"{name}_upper", prediction.upper[:, index]
    if prediction.gradients is not None:
        for index, name in enumerate(outputs):
            for at, feature in enumerate(model.gradient_features):
                yield f"d({name})/d({feature.name})", prediction.gradients[:, index, at]
    if model.classes is not None and prediction.sets is not None:
        names = (f"in_set_{label_text(label)}" for label in model.classes)
        yield from zip(names, membership(model.classes, prediction.sets).T, strict=True)
    if prediction.novelty is not None:
        yield "novelty", prediction.novelty
    yield from _reasons(model, prediction, outputs)


def _reasons(
    model: Model, prediction: Prediction, outputs: list[str]
) -> Iterator[tuple[str, Cells]]:
    if prediction.baseline is not None and prediction.contributions is not None:
        for index, name in enumerate(outputs):
            yield f"{name}_baseline", np.full(len(prediction.values), prediction.baseline[index])
            for at, feature_name in enumerate(model.feature_names):
                yield f"{name}_from_{feature_name}", prediction.contributions[:, index, at]
            for text in model.encoding.texts.values():
                each = (row[index][text.name].items() for row in prediction.words or ())
                spelt = [", ".join(f"{word} {size:+.3g}" for word, size in own) for own in each]
                yield f"{name}_words_of_{text.name}", spelt
