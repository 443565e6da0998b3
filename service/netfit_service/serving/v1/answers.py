"""The predict route's answer, as JSON or as CSV."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from netfit_engine import Model, Prediction
from netfit_engine.host import Floats, Label, label_text
from netfit_service.errors import Notice
from netfit_service.models.outline import predicts_lists
from netfit_service.serving.task import PredictionTask, Reply, bounded, membership
from netfit_service.serving.v1.csv_writer import write_csv

# Proxies refuse answers whose headers pass 4 or 8 kB.
_HEADER_BYTES = 3000


class JsonTask(PredictionTask):
    def answer(self) -> Reply:
        model = self.loaded.model
        prediction, warnings = self.predict()
        nested = model.classes is not None or predicts_lists(model)
        body: dict[str, Any] = {"model": self.loaded.identity, "targets": model.targets}
        if model.classes is None:
            body["predictions"] = _per_row(prediction.values, nested)
        else:
            body["predictions"] = _labels(prediction, warnings)
            body["classes"] = model.classes
            body["probabilities"] = _per_row(prediction.values, nested)
        if prediction.lower is not None and prediction.upper is not None:
            body["lower"] = _per_row(prediction.lower, nested)
            body["upper"] = _per_row(prediction.upper, nested)
        if prediction.sets is not None:
            body["sets"] = prediction.sets
        if prediction.novelty is not None:
            body["novelty"] = np.ascontiguousarray(prediction.novelty)
        if prediction.gradients is not None:
            body["gradients"] = _named_gradients(model, prediction.gradients, nested)
        body["warnings"] = [warning.model_dump() for warning in warnings]
        return Reply(orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY))


class CsvTask(PredictionTask):
    def answer(self) -> Reply:
        prediction, warnings = self.predict()
        columns: dict[str, Any] = {}
        for name, values in _columns(self.loaded.model, prediction, warnings):
            while name in columns:
                name += "_"
            columns[name] = values
        headers = {"Netfit-Model": self.loaded.ref}
        if warnings:
            headers["Netfit-Warnings"] = _as_header(warnings)
        return Reply(write_csv(columns), "text/csv", headers)


def _per_row(values: Floats, nested: bool) -> Floats:
    return np.ascontiguousarray(values if nested else values[:, 0])


def _labels(prediction: Prediction, warnings: list[Notice]) -> Sequence[Label | None]:
    labels = prediction.labels or []
    if not warnings:
        return labels
    known = np.isfinite(prediction.values.sum(axis=1))
    return [label if is_known else None for label, is_known in zip(labels, known, strict=True)]


def _named_gradients(model: Model, gradients: Floats, nested: bool) -> list[Any]:
    names = [feature.name for feature in model.gradient_features]
    rows = [[dict(zip(names, one, strict=True)) for one in row] for row in gradients.tolist()]
    return rows if nested else [row[0] for row in rows]


def _columns(model: Model, prediction: Prediction, warnings: list[Notice]) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = []
    outputs = list(model.targets)
    if model.classes is not None:
        columns.append((model.targets[0], _labels(prediction, warnings)))
        outputs = [f"probability_{label_text(label)}" for label in model.classes]
    numbers = list(zip(outputs, prediction.values.T, strict=True))
    if prediction.lower is not None and prediction.upper is not None:
        for index, name in enumerate(outputs):
            numbers.append((f"{name}_lower", prediction.lower[:, index]))
            numbers.append((f"{name}_upper", prediction.upper[:, index]))
    if prediction.gradients is not None:
        numbers += [
            (f"d({name})/d({feature.name})", prediction.gradients[:, index, position])
            for index, name in enumerate(outputs)
            for position, feature in enumerate(model.gradient_features)
        ]
    columns += [(name, np.where(np.isfinite(v), v, np.nan)) for name, v in numbers]
    if model.classes is not None and prediction.sets is not None:
        names = (f"in_set_{label_text(label)}" for label in model.classes)
        columns += zip(names, membership(model.classes, prediction.sets).T, strict=True)
    if prediction.novelty is not None:
        columns.append(("novelty", prediction.novelty))
    return columns


def _as_header(warnings: list[Notice]) -> str:
    """As many as fit, as JSON in printable ASCII, so that no column name can break the header."""
    for most in range(len(warnings), 0, -1):
        text = json.dumps([warning.model_dump() for warning in bounded(warnings, most)])
        if len(text) <= _HEADER_BYTES:
            return text
    return json.dumps([{"code": "more_warnings", "message": "Ask for JSON to read the warnings."}])
