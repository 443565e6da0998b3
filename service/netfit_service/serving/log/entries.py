"""What a request leaves for the log, and the columns that it is stored in."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netfit_engine import Categorical, Model, Prediction
from netfit_engine.host import (
    CategoricalFeature,
    Column,
    Feature,
    Floats,
    Label,
    as_categorical,
    label_text,
)
from netfit_service.errors import Fault
from netfit_service.serving.cells import invalid_values
from netfit_service.serving.log.chunks import INPUT, TIME

LONGEST_ID = 200
Ids = list[str] | pl.Series


@dataclass(slots=True)
class Entry:
    """One request's rows. `spelt` has its texts, and its labels where the model lacks one."""

    ids: Ids
    prediction: Prediction
    spelt: Mapping[str, Column]
    interval: float | None
    nanoseconds: int = field(default_factory=time.time_ns)


def checked_ids(column: str, cells: Sequence[Any] | pl.Series) -> Ids:
    """Return the ids as they were spelt, with a number as its digits. Each row must have one.

    Accents are composed, since some programs save them apart from their letters.
    """
    if isinstance(cells, pl.Series):
        texts = cells.cast(pl.String).str.normalize("NFC")
        is_fit = texts.str.len_chars().is_between(1, LONGEST_ID).fill_null(False)
        if is_fit.all():
            return texts
        unfit = int((~is_fit).arg_true()[0])
    else:
        ids = [label_text(one) if isinstance(one, (str, int, float)) else "" for one in cells]
        ids = [normalize("NFC", one) for one in ids]
        if all(ids) and max(map(len, ids), default=0) <= LONGEST_ID:
            return ids
        unfit = next(at for at, one in enumerate(ids) if not 0 < len(one) <= LONGEST_ID)
    message = f"Each row needs an id: a number, or a text of up to {LONGEST_ID} characters."
    raise invalid_values([Fault(row=unfit, column=column, message=message)])


def frame_of(model: Model, entries: Sequence[Entry]) -> pl.DataFrame:
    """Return the entries' rows. Outputs and inputs are named by their positions in the model."""
    sizes, predictions = [len(one.ids) for one in entries], [one.prediction for one in entries]
    intervals = np.array([one.interval for one in entries], float)
    columns: dict[str, Any] = {
        "id": pl.Series(list(chain.from_iterable(one.ids for one in entries)), dtype=pl.String),
        "time": pl.Series(np.repeat([one.nanoseconds // 1000 for one in entries], sizes)).cast(
            TIME
        ),
        "interval": np.repeat(intervals, sizes),
    }
    values = np.concatenate([one.values for one in predictions])
    matrices, has_bounds = {"value": values}, ~np.isnan(columns["interval"])
    bounded = [one.prediction for one in entries if one.interval is not None]
    if model.classes:
        labels = chain.from_iterable(one.labels or () for one in predictions)
        positions = {label: at for at, label in enumerate(model.classes)}
        columns["class"] = np.fromiter(map(positions.__getitem__, labels), np.int16)
    for kind in bound_kinds(model) if bounded else ():
        matrices[kind] = np.full(values.shape, np.nan)
        if model.classes:
            sets = [own for one in bounded for own in one.sets or ()]
            matrices[kind][has_bounds] = membership(model.classes, sets)
        else:
            matrices[kind][has_bounds] = np.concatenate([getattr(one, kind) for one in bounded])
    for kind, matrix in matrices.items():
        columns |= {f"{kind} {at}": own for at, own in enumerate(matrix.T)}
    return pl.DataFrame(columns | dict(_inputs(model, entries, sizes)), nan_to_null=True)


def bound_kinds(model: Model) -> tuple[str, ...]:
    return ("in_set",) if model.classes else ("lower", "upper")


def matrix_of(frame: pl.DataFrame, kind: str, model: Model) -> Floats:
    """Return one kind of a frame's outputs (N, K), with NaN where a row has none."""
    blank = pl.Series(dtype=pl.Float64).clear(frame.height)
    each = (frame.get_column(f"{kind} {at}", default=blank) for at in range(model.output.width))
    return np.array([column.to_numpy() for column in each]).T


def inputs_of(frame: pl.DataFrame, model: Model) -> dict[str, pl.Series]:
    """Return a frame's inputs by name, as a table would have them."""
    inputs = {one.name: _typed(one, frame[f"{INPUT}{at}"]) for at, one in enumerate(model.features)}
    for name, source in ((f.name, getattr(f, "unit_of", None)) for f in model.features):
        if source in inputs:
            unit = (" " + inputs.pop(name)).fill_null("")
            inputs[source] = inputs[source].cast(pl.String) + unit
    return inputs


def membership(classes: Sequence[Label], sets: list[list[Label]]) -> NDArray[np.bool_]:
    """(N, C): whether each row's set holds each class, for answers that cannot hold lists."""
    places = {label: at for at, label in enumerate(classes)}
    rows = np.repeat(np.arange(len(sets)), np.fromiter(map(len, sets), np.intp))
    within = np.zeros((len(sets), len(classes)), dtype=bool)
    within[rows, [places[label] for labels in sets for label in labels]] = True
    return within


def texts_of(column: Column) -> pl.Series:
    labels: Categorical = as_categorical(column)
    return pl.Series([*map(label_text, labels.levels), None], dtype=pl.String).gather(labels.codes)


def _inputs(model: Model, entries: Sequence[Entry], sizes: list[int]) -> Iterator[tuple[str, Any]]:
    cells = np.concatenate([np.asarray(one.prediction.cells) for one in entries])
    spelt = [
        (end - len(one.ids), one.spelt)
        for one, end in zip(entries, np.cumsum(sizes), strict=True)
        if one.spelt
    ]
    for at, feature in enumerate(model.features):
        if feature.type not in ("categorical", "text"):
            yield f"{INPUT}{at}", cells[:, at]
            continue
        labels = np.full(len(cells), None)
        if isinstance(feature, CategoricalFeature):
            labels = np.array([*feature.categories, None])[
                np.nan_to_num(cells[:, at], nan=-1).astype(np.intp)
            ]
        for start, own in (
            (start, as_categorical(one[feature.name]))
            for start, one in spelt
            if feature.name in one
        ):
            texts = np.array([*map(label_text, own.levels), None])
            labels[start : start + len(own.codes)] = texts[own.codes]
        yield f"{INPUT}{at}", pl.Series(labels.tolist(), dtype=pl.String)


def _typed(feature: Feature, cells: pl.Series) -> pl.Series:
    if feature.type not in ("datetime", "time"):
        return cells
    moments = (cells * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return moments if feature.type == "datetime" else moments.dt.to_string("%H:%M:%S")
