"""A model exported by netfit. It needs only NumPy.

    predict(rows)                   numbers (N,), a column for each target (N, K), or labels (N,)
    predict_proba(rows)             of a classifier: (N, C), in the order of CLASSES
    predict_interval(rows, 0.9)     lower and upper, each shaped like predict's; or sets of classes

`rows` is a list of dicts, lists in the order of FEATURES, a 2-D array, a dict of columns or a
DataFrame. None and NaN are missing values. Dates are date objects, or text in ISO 8601 or as in
training, in UTC unless they name a zone. Times of day are time objects, or text such as "14:30".
"""

import json
import math
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timezone
from itertools import islice
from typing import Any

import numpy as np

# The model is written here.
MODEL: Any = json.loads("{}")
_MISSING_LABELS: set[str] = set()
_MISSING_NUMBERS: set[str] = set()
_evaluate: Any = None
# The model ends here.

FEATURES = [feature["name"] for feature in MODEL["features"]]
TARGETS, CLASSES = MODEL["targets"], MODEL["classes"]
_ARRAYS = [np.array(array) for array in MODEL["arrays"]]


def predict(rows: Any) -> Any:
    if CLASSES is not None:
        scores = predict_proba(rows)
        if MODEL["threshold"]:
            positive, least = MODEL["threshold"]
            scores[:, positive] = np.where(scores[:, positive] >= least, np.inf, -np.inf)
        return np.array(CLASSES, dtype=object)[scores.argmax(axis=1)]
    return _shaped(_outputs(rows)[0])


def predict_proba(rows: Any) -> Any:
    if CLASSES is None:
        raise ValueError("This model is a regression, and has no probabilities.")
    return _outputs(rows)[0]


def predict_interval(rows: Any, probability: float) -> Any:
    values, *bounds = _outputs(rows, _quantiles(probability))
    if CLASSES is None:
        return tuple(map(_shaped, bounds))
    orders = zip(np.argsort(-values, axis=1, kind="stable"), bounds[0], strict=True)
    return [[CLASSES[at] for at in order if within[at]] for order, within in orders]


def _quantiles(probability: float) -> Any:
    scores = MODEL["scores"]
    rank = max(1, math.ceil(round((len(scores[0]) + 1) * probability, 9)))
    if not 0 < probability < 1 or rank > len(scores[0]):
        raise ValueError(f"{len(scores[0])} held-out errors give no interval of {probability}.")
    return np.array([[each[rank - 1] for each in scores]])


def _shaped(values: Any) -> Any:
    return values if MODEL["as_list"] else values[:, 0]


def _outputs(rows: Any, quantiles: Any = None) -> list[Any]:
    cells = np.column_stack(list(map(_cells, MODEL["features"], _columns(rows))))
    wanted = 1 if quantiles is None else None
    blocks = [
        list(islice(_evaluate(block, quantiles, _ARRAYS), wanted))
        for block in np.array_split(cells, 1 + len(cells) // 1024)
    ]
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _columns(rows: Any) -> list[Any]:
    if isinstance(rows, dict) or hasattr(rows, "columns"):
        return [rows[name] for name in FEATURES]
    rows = list(map(_row, rows))
    return [[row[index] for row in rows] for index in range(len(FEATURES))]


def _row(row: Any) -> Any:
    if isinstance(row, dict):
        return [row[name] for name in FEATURES]
    if len(row) != len(FEATURES):
        raise ValueError(f"Each row needs one value for each of {FEATURES}.")
    return row


def _cells(feature: Any, column: Any) -> Any:
    if feature["type"] == "categorical":
        return _positions(feature["spellings"], column)
    read = {"numeric": _number, "datetime": _since_1970, "time": _since_midnight}[feature["type"]]
    return np.array([math.nan if _is_missing_number(c) else read(feature, c) for c in column])


def _is_null(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in _MISSING_LABELS)


def _is_missing_number(cell: Any) -> bool:
    return _is_null(cell) or (isinstance(cell, str) and cell.strip().lower() in _MISSING_NUMBERS)


def _number(feature: Any, cell: Any) -> float:
    is_text = isinstance(cell, str)
    if is_text and feature["points"] and "." in cell:
        raise ValueError(f"In training, points separated thousands. Pass {cell!r} as a number.")
    return float(feature["spellings"].get(cell.strip().lower(), cell) if is_text else cell)


def _since_1970(feature: Any, cell: Any) -> float:
    time = _date(str(cell).strip(), feature["formats"])
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()  # noqa: UP017


def _date(text: str, formats: list[str]) -> datetime:
    for spelling in [] if re.match(r"\d{4}-\d\d-\d\d", text) else formats:
        with suppress(ValueError):
            return datetime.strptime(text, spelling)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _since_midnight(feature: Any, cell: Any) -> float:
    text, (whole, in_parts) = " ".join(str(cell).split()), feature["formats"]
    parts = re.match(whole, text) and re.match(in_parts, text)
    if not parts:
        raise ValueError(f"{text!r} is not a time of day. Write it like 14:30 or 2:30 PM.")
    hours, minutes, seconds, half = parts.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half in "Pp")
    return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))


def _positions(by_text: dict[str, int], cells: Any) -> Any:
    """Each label's position among the categories, by its text or else its number; or -1."""
    by_value: dict[Any, int] = {}
    for text, index in by_text.items():
        by_value[_value_of(text)] = index if by_value.get(_value_of(text), index) == index else -1

    def position(cell: Any) -> float:
        if _is_null(cell):
            return math.nan
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        text = cell if cell in by_text else unicodedata.normalize("NFC", str(cell).strip())
        if text in by_text:
            return by_text[text]
        return math.nan if text in _MISSING_LABELS else by_value.get(_value_of(text), -1)

    return np.array([position(cell) for cell in cells], dtype=float)


def _value_of(text: str) -> Any:
    try:
        return float(text) if abs(float(text)) < 2**53 else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


def _radial(x: Any, centers: Any, widths: Any, weights: Any, kernel: Any) -> Any:
    outputs = []
    # A block of rows at a time, so that their distances to the centres fit in memory.
    for block in np.array_split(x, 1 + len(x) * len(centers) // 2**18):
        axes = zip(block.T, centers.T, widths, strict=True)
        squares = sum(((values[:, None] - places) / width) ** 2 for values, places, width in axes)
        outputs.append(next(kernel(squares)) @ weights.T)
    return np.concatenate(outputs)
